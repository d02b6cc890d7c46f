"""What is asked of a document, and how a network's outputs answer it. Only NumPy is needed."""
