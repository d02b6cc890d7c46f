"""The layers that syngraph's models run on, for use in any PyG model.

A layer that reads whole texts takes PyG's ``x`` and ``batch``, or else a padded ``x`` of shape
``(graphs, nodes, channels)`` with a boolean ``mask``, in which true means keep. A text's nodes
are in the order of its words. With ``in_channels=-1``, a layer takes its width from its first
input.
"""

from syngraph.nn.attention import SelfAttention
from syngraph.nn.class_capsules import ClassCapsules
from syngraph.nn.conv import SyntaxConv, TypedSyntaxConv
from syngraph.nn.losses import margin_loss
from syngraph.nn.routed_capsules import RoutedCapsules
from syngraph.nn.routing import DynamicRouting, squash
from syngraph.nn.spans import PairEncoder, SpanEncoder

__all__ = [
    "ClassCapsules",
    "DynamicRouting",
    "PairEncoder",
    "RoutedCapsules",
    "SelfAttention",
    "SpanEncoder",
    "SyntaxConv",
    "TypedSyntaxConv",
    "margin_loss",
    "squash",
]
