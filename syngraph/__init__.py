"""Text classifiers that read syntax, on PyTorch Geometric.

The names below are the public interface. They are imported on first use, so that
``import syngraph`` and ``syngraph --help`` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from syngraph.utils.telemetry import turn_off_telemetry
from syngraph.version import __version__ as __version__

turn_off_telemetry()

if TYPE_CHECKING:
    from syngraph.api.classifier import Classifier
    from syngraph.api.dataset import GraphDataset
    from syngraph.api.discover import discover
    from syngraph.api.extractor import Extractor
    from syngraph.api.load import load
    from syngraph.data.corpus import parse
    from syngraph.errors import InputError, SyngraphError
    from syngraph.evaluation.significance import significance
    from syngraph.explain.explanation import Explanation
    from syngraph.explain.extraction import ExtractionExplanation
    from syngraph.explain.summary import Summary
    from syngraph.io.graphml import write_graphml
    from syngraph.labelling.topics import Topic, Topics
    from syngraph.models.inspect import Insides
    from syngraph.tasks.extracted import ExtractedDocument
    from syngraph.tree import Tree
    from syngraph.viz.capsules import plot_capsules
    from syngraph.viz.graph import plot_graph
    from syngraph.viz.trees import plot_adjacency, plot_tree, to_networkx

_MODULES = {
    "Classifier": "api.classifier",
    "Explanation": "explain.explanation",
    "ExtractedDocument": "tasks.extracted",
    "ExtractionExplanation": "explain.extraction",
    "Extractor": "api.extractor",
    "GraphDataset": "api.dataset",
    "InputError": "errors",
    "Insides": "models.inspect",
    "Summary": "explain.summary",
    "SyngraphError": "errors",
    "Topic": "labelling.topics",
    "Topics": "labelling.topics",
    "Tree": "tree",
    "discover": "api.discover",
    "load": "api.load",
    "parse": "data.corpus",
    "plot_adjacency": "viz.trees",
    "plot_capsules": "viz.capsules",
    "plot_graph": "viz.graph",
    "plot_tree": "viz.trees",
    "significance": "evaluation.significance",
    "to_networkx": "viz.trees",
    "write_graphml": "io.graphml",
}
__all__ = [
    "Classifier",
    "Explanation",
    "ExtractedDocument",
    "ExtractionExplanation",
    "Extractor",
    "GraphDataset",
    "InputError",
    "Insides",
    "Summary",
    "SyngraphError",
    "Topic",
    "Topics",
    "Tree",
    "discover",
    "load",
    "parse",
    "plot_adjacency",
    "plot_capsules",
    "plot_graph",
    "plot_tree",
    "significance",
    "to_networkx",
    "write_graphml",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'syngraph' has no attribute {name!r}")
    return getattr(import_module(f"syngraph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
