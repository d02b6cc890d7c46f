"""Documents with spans from Python, as dicts or spaCy ``Doc``s."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, as_list, examples_of, is_blank, is_missing
from syngraph.data.options import ReadOptions
from syngraph.data.spans import SpanChecker
from syngraph.errors import InputError
from syngraph.io.spacy_docs import doc_record


def documents_of(documents: Iterable[object]) -> list[Example]:
    """A dict must have a ``text`` and ``spans``, and may have ``relations``."""
    numbered = enumerate(as_list(documents, "documents"), start=1)
    records = [_as_record(document, f"Document {row}") for row, document in numbered]
    checker, examples = SpanChecker(), []
    for each, record in zip(examples_of([x["text"] for x in records]), records, strict=True):
        lists = record["spans"], record.get("relations") or []
        spans, relations = checker.read(each.text, *lists, each.row, f"Document {each.row}")
        examples.append(replace(each, spans=spans, relations=relations))
    checker.note_repairs("The documents")
    return examples


def _as_record(document: Any, place: str) -> Mapping[str, Any]:
    if hasattr(document, "user_data"):  # Importing spaCy to ask for the type would be slow.
        if "spans" not in (document := doc_record(document, place)):
            raise InputError(
                f"{place} is a Doc without annotations. Set its ents, to an empty list if it has "
                "none, or its spans."
            )
    elif not isinstance(document, Mapping) or not {"text", "spans"} <= document.keys():
        raise InputError(
            f"{place} must be a spaCy Doc, or a dict with a 'text' and a list of 'spans'."
        )
    return dict(document)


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
    return Corpus({"train": rows}, ReadOptions(exact_labels=True, task="extraction"))
