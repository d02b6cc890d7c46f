"""A spaCy ``Doc`` as a document in our own form."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from syngraph.data.spans import ENTITY, SPACY_RELATIONS
from syngraph.errors import InputError
from syngraph.utils.formatting import quote_list

if TYPE_CHECKING:
    from spacy.tokens import Doc

_RELATION_KEYS = SPACY_RELATIONS, "rel", "relations"


def doc_record(doc: "Doc", place: str) -> dict[str, Any]:
    """Its ``text``, and its ``spans`` and ``relations`` if it was annotated with those.

    The spans are its ``ents`` and those of every group in its ``spans``. Errors name ``place``.
    """
    if not doc.has_annotation("ENT_IOB") and not doc.spans:
        return {"text": doc.text}
    groups = [(ENTITY, doc.ents), *doc.spans.items()]
    found = {(x.start_char, x.end_char, x.label_ or key): x for key, group in groups for x in group}
    by_token: dict[object, int] = {}
    for position, span in enumerate(found.values()):
        by_token.setdefault(span.start, position)
    given = next(filter(None, map(doc.user_data.get, _RELATION_KEYS)), ())
    return {
        "text": doc.text,
        "spans": [{"start": start, "end": end, "label": label} for start, end, label in found],
        "relations": _relations(given, by_token, place),
    }


def _relations(given: Any, by_token: Mapping[object, int], place: str) -> list[object]:
    """From scores by the first tokens of two spans, or from a list in our own form."""
    if isinstance(given, list | tuple):
        return list(given)
    try:
        return [
            {"head": by_token[head], "tail": by_token[tail], "label": label}
            for (head, tail), scores in given.items()
            for label, score in scores.items()
            if score >= 0.5
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{place}: doc._.rel must map the first tokens of two spans to their labels' scores, "
            f"as in {{(0, 4): {{'causes': 1.0}}}}. It is {quote_list([given])}."
        ) from None
