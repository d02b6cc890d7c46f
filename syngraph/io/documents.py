"""Documents with spans from Python, as dicts."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, as_list, examples_of, is_blank, is_missing
from syngraph.data.options import ReadOptions
from syngraph.data.spans import SpanChecker
from syngraph.errors import InputError


def documents_of(documents: Iterable[object]) -> list[Example]:
    """Each must have a ``text`` and ``spans``, and may have ``relations``."""
    records = as_list(documents, "documents")
    for row, record in enumerate(records, start=1):
        if not isinstance(record, Mapping) or not {"text", "spans"} <= record.keys():
            raise InputError(f"Document {row} must be a dict with a 'text' and a list of 'spans'.")
    checker, examples = SpanChecker(), []
    for each, record in zip(examples_of([x["text"] for x in records]), records, strict=True):
        lists = record["spans"], record.get("relations") or []
        spans, relations = checker.read(each.text, *lists, each.row, f"Document {each.row}")
        examples.append(replace(each, spans=spans, relations=relations))
    checker.note_repairs("The documents")
    return examples


def load_documents(documents: Iterable[object], groups: Iterable[object] | None = None) -> Corpus:
    examples = documents_of(documents)
    keys = [None] * len(examples) if groups is None else as_list(groups, "groups")
    if len(keys) != len(examples):
        raise InputError(
            f"There are {len(examples):,} documents and {len(keys):,} groups. Give one for each."
        )
    rows = Examples.spill(
        replace(example, group=None if is_missing(key) else str(key))
        for example, key in zip(examples, keys, strict=True)
        if not is_blank(example.text)
    )
    if not rows:
        raise InputError("No document has a text, so there is nothing to learn.")
    return Corpus({"train": rows}, ReadOptions(exact_labels=True))
