"""The stored formats of models, exports and prepared data."""
