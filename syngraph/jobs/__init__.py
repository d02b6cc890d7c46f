"""Whole jobs, from paths to results: what the commands call."""
