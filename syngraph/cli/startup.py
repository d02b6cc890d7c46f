"""Importing the heavy libraries in less time. A library must not do this to its caller."""

import atexit
import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

# PyG imports these for uses that no command has. With transformers and pandas, which they
# bring along, they take longer than torch and the rest of PyG together.
_UNUSED_BY_COMMANDS = ("torch._dynamo", "torch_geometric.datasets")


class _StandIn(ModuleType):
    """Gives way to the real module if it is used after all."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":  # Someone is only looking it over.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def import_graph_libraries() -> None:
    """Call it before anything that imports PyG."""
    if "torch_geometric" in sys.modules:
        return
    atexit.register(gc.freeze)  # Or Python walks all that was imported, before it ends.
    with without_collecting():
        importlib.import_module("torch")
        stand_ins = {x: _StandIn(x) for x in _UNUSED_BY_COMMANDS if x not in sys.modules}
        sys.modules.update(stand_ins)
        try:
            importlib.import_module("torch_geometric")
        finally:
            for name, stand_in in stand_ins.items():
                if sys.modules.get(name) is stand_in:
                    del sys.modules[name]


@contextmanager
def without_collecting() -> Iterator[None]:
    """Imports make a million objects that all stay, and the collector would walk them often."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
