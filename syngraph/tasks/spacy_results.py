"""An extractor's results on a spaCy ``Doc``."""

from collections.abc import Mapping, Sequence
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans

from syngraph.data.spans import SPACY_RELATIONS
from syngraph.errors import InputError
from syngraph.parsing.segments import overlapping_ranges
from syngraph.tree import Tree


def annotated_doc(
    tree: Tree,
    spans: Sequence[tuple[int, int, str, str, float]],
    relations: Sequence[Mapping[str, Any]],
    given: Doc | None,
) -> Doc:
    """A copy of ``given``, or else a ``Doc`` of the tree in which the spans were found."""
    if given is None:
        doc, words = tree.to_spacy(), tree.spans
    elif isinstance(given, Doc) and given.text == tree.text:
        doc, words = given.copy(), tuple((x.idx, x.idx + len(x)) for x in given if x.text.strip())
        doc.spans.clear()
        doc.user_data.pop(SPACY_RELATIONS, None)
    else:
        raise InputError("doc must be a spaCy Doc of the text in which these spans were found.")
    tokens = [token.i for token in doc if token.text.strip()]
    starts, ends = overlapping_ranges([span[:2] for span in spans], words)
    keys = [
        (tokens[start], tokens[end - 1] + 1, label)
        for start, end, (_, _, label, _, _) in zip(starts, ends, spans, strict=True)
    ]
    scores = {key: span[-1] for key, span in zip(keys, spans, strict=True)}
    doc.set_ents(filter_spans(Span(doc, *key) for key in scores))
    # The entities come first, since that is the order in which a Doc's spans are read.
    order = list(dict.fromkeys([*((x.start, x.end, x.label_) for x in doc.ents), *scores]))
    group, attributes = [Span(doc, *key) for key in order], {"scores": [scores[x] for x in order]}
    doc.spans["sc"] = SpanGroup(doc, name="sc", spans=group, attrs=attributes)
    positions = {key: at for at, key in enumerate(order)}
    doc.user_data["relations"] = [
        {**each, **{end: positions[keys[each[end]]] for end in ("head", "tail")}}
        for each in relations
    ]
    return doc
