"""Writing a graph as GraphML that any reader opens."""

import os
from collections.abc import Mapping
from typing import IO

import networkx as nx

from syngraph.utils.formatting import printable


def write_graphml(graph: "nx.MultiDiGraph[str]", file: str | os.PathLike[str] | IO[bytes]) -> None:
    """Save an extractor's graph for networkx, Gephi or Cytoscape.

    GraphML has no lists, so ``row_numbers`` becomes a string such as ``"1 4 9"``. Control
    characters, which XML forbids, are written as escapes.
    """
    plain: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    for name, attributes in graph.nodes(data=True):
        plain.add_node(printable(name), **_plain(attributes))
    # The key becomes the edge's id, which must be unique in the whole file.
    for number, (head, tail, attributes) in enumerate(graph.edges(data=True)):
        plain.add_edge(printable(head), printable(tail), number, **_plain(attributes))
    nx.write_graphml(plain, file)


def _plain(attributes: Mapping[str, object]) -> dict[str, object]:
    def plain(value: object) -> object:
        if isinstance(value, list):
            value = " ".join(map(str, value))
        return printable(value) if isinstance(value, str) else value

    return {name: plain(value) for name, value in attributes.items()}
