"""A trained model: what it is, its folder, and its answers."""
