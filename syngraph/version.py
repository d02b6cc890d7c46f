"""Here, and not in the metadata, since the package is in two distributions."""

__version__ = "0.1.0"
