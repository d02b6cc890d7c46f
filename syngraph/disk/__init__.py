"""What syngraph keeps on disk, and how it gets there whole."""
