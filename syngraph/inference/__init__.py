"""Predictions from any back end. Nothing here imports torch."""
