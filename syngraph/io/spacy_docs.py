"""A spaCy ``Doc`` as a document in our own form."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from syngraph.errors import InputError
from syngraph.utils.formatting import quote_list

if TYPE_CHECKING:
    from spacy.tokens import Doc

# Where spaCy keeps doc._.rel, even if the extension is not registered, and two plainer places.
_RELATION_KEYS = (("._.", "rel", None, None), "rel", "relations")


def doc_record(doc: "Doc", place: str) -> dict[str, Any]:
    """Its ``text``, and its ``spans`` and ``relations`` if it was annotated with those.

    The spans are its ``ents`` and those of every group in its ``spans``. Errors name ``place``.
    """
    if not doc.has_annotation("ENT_IOB") and not doc.spans:
        return {"text": doc.text}
    groups = [("entity", doc.ents), *doc.spans.items()]
    found = {(x.start_char, x.end_char, x.label_ or key): x for key, group in groups for x in group}
    by_token: dict[object, int] = {}
    for position, span in enumerate(found.values()):
        by_token.setdefault(span.start, position)
    given = next(filter(None, map(doc.user_data.get, _RELATION_KEYS)), ())
    return {
        "text": doc.text,
        "spans": [{"start": start, "end": end, "label": label} for start, end, label in found],
        "relations": list(_relations(given, by_token, place)),
    }


def _relations(given: Any, by_token: Mapping[object, int], place: str) -> Iterator[object]:
    """From scores by the first tokens of two spans, or from a list in our own form."""
    if isinstance(given, list | tuple):
        yield from given
        return
    for pair, scores in given.items() if isinstance(given, Mapping) else [(given, None)]:
        match pair, scores:
            case (head, tail), Mapping() if all(
                isinstance(x, int | float) for x in scores.values()
            ):
                labels = [label for label, score in scores.items() if score >= 0.5]
                if not labels or (head in by_token and tail in by_token):
                    for label in labels:
                        yield {"head": by_token[head], "tail": by_token[tail], "label": label}
                    continue
        raise InputError(
            f"{place}: doc._.rel must map the first tokens of two spans to their labels' scores, "
            f"as in {{(0, 4): {{'causes': 1.0}}}}. It has {quote_list([pair])}."
        )
