"""Examples, corpora and their splits, and the arrays that a network reads."""
