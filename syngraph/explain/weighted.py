"""The parts of an explanation."""

from syngraph.explain.explanation import Arc, Phrase, WeightedWord

__all__ = ["Arc", "Phrase", "WeightedWord"]
