"""Training many times over, to learn about the models or about the data."""
