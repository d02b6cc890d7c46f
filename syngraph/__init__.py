"""Text classifiers that read syntax, on PyTorch Geometric.

The names below are the public interface. They are imported on first use, so that
``import syngraph`` and ``syngraph --help`` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from syngraph.classifier import Classifier, load
    from syngraph.errors import InputError, SyngraphError
    from syngraph.graphs.dataset import GraphDataset
    from syngraph.parsing.single import parse
    from syngraph.tree import Tree

__version__ = "0.1.0"
__all__ = ["Classifier", "GraphDataset", "InputError", "SyngraphError", "Tree", "load", "parse"]

_MODULES = {
    "Classifier": "classifier",
    "GraphDataset": "graphs.dataset",
    "InputError": "errors",
    "SyngraphError": "errors",
    "Tree": "tree",
    "load": "classifier",
    "parse": "parsing.single",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'syngraph' has no attribute {name!r}")
    return getattr(import_module(f"syngraph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
