"""A few-shot classifier on an encoder's text vectors, which is solved for without gradients."""

from syngraph.models.prototypes.classifier import PrototypeClassifier
from syngraph.models.prototypes.support import SupportSet

__all__ = ["PrototypeClassifier", "SupportSet"]
