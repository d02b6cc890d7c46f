"""What is asked of a document, and how a network's outputs answer it. Only NumPy is needed.

A new task is a subclass of ``Task`` in a module of its own, listed in ``registry.py``.
"""
