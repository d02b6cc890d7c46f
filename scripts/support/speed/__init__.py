"""The measurements of ``scripts/benchmark-speed``, one a module."""
