"""One graph of all that an extractor found in many documents."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import networkx as nx

from syngraph.tasks.extracted import ExtractedDocument, FoundSpan


def merge_mentions(documents: Iterable[ExtractedDocument]) -> "nx.MultiDiGraph[str]":
    """Spans with the same label and spelling are one node, as ``Extractor.graph`` describes."""
    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    for document in documents:
        graph.graph["span_labels"] = list(document.span_labels)
        names = [_add_node(graph, span) for span in document.spans]
        for name in names:
            _count(graph.nodes[name], document.example.row)
        for head, tail, label, _ in document.relations:
            graph.add_edge(names[head], names[tail], label, label=label)
            _count(graph[names[head]][names[tail]][label], document.example.row)
    return graph


def _add_node(graph: "nx.MultiDiGraph[str]", span: FoundSpan) -> str:
    """A line break inside a name, or the way that an accent is encoded, is no other spelling."""
    text = unicodedata.normalize("NFC", " ".join(span.text.split()))
    graph.add_node(name := f"{text} ({span.label})", text=text, label=span.label)
    return name


def _count(attributes: dict[str, Any], row: int) -> None:
    attributes["count"] = attributes.get("count", 0) + 1
    rows = attributes.setdefault("row_numbers", [])
    if rows[-1:] != [row]:
        rows.append(row)
