"""Documents with spans, from the work of one annotator or of several."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from syngraph.data.arrow_examples import Examples
from syngraph.data.example import Example, encodable, is_blank
from syngraph.data.input_file import InputFile
from syngraph.data.labels import LeftOut
from syngraph.data.spans import ENTITY, Annotated, LabelledSpan, Relation, SpanChecker
from syngraph.data.targets import is_whole_words
from syngraph.errors import InputError
from syngraph.io.markup.base import Annotation, SpanMarkup
from syngraph.io.offsets import OffsetConverter, holds_its_words
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count

log = logging.getLogger(__name__)


def with_spans(texts: InputFile, markup: SpanMarkup, *, names_unlabelled: bool) -> InputFile:
    """``names_unlabelled`` is whether a span without a label gets a general one."""
    name, left_out = texts.table.name, dict(texts.left_out)
    checker, converter = SpanChecker(), OffsetConverter(may_count_utf16=markup.may_count_utf16)
    default = ENTITY if names_unlabelled else ""

    def checked(example: Example, annotation: Annotation) -> Annotated:
        text, place = example.text, f"{name}, row {example.row}"
        mentions = converter.convert(text, annotation.mentions, example.row)
        spans = [LabelledSpan(x.start, x.end, encodable(x.label) or default) for x in mentions]
        result = checker.check(text, spans, annotation.relations, example.row, place)
        if wrong := next((x for x in mentions if not holds_its_words(text, x)), None):
            raise InputError(
                f"{place}: a span is {quote_list([wrong.words])}, but its offsets, {wrong.start} "
                f"and {wrong.end}, hold {quote_list([text[wrong.start : wrong.end]])}. The text "
                "may have been edited since. Fix the text or the offsets, or name another "
                "--text-column."
            )
        return result

    def documents() -> Iterator[Example]:
        for example, votes in zip(texts.examples, markup.rows, strict=True):
            if is_blank(example.text) or not votes:
                yield example
                continue
            agreed = (
                votes
                if isinstance(votes, LeftOut)
                else _majority([checked(example, x) for x in votes])
            )
            if isinstance(agreed, LeftOut):
                left_out[example.row] = agreed
                yield example
            else:
                yield replace(example, spans=agreed[0], relations=agreed[1])

    examples = Examples.spill(documents())
    _check_spans(examples, name)
    converter.note_conversions(name)
    checker.note_repairs(name)
    return replace(texts, examples=examples, left_out=left_out, task="extraction")


def _check_spans(documents: Sequence[Example], name: str) -> None:
    """Many spans that cut words are the only sign of offsets that are counted in another way."""
    labels, total, cutting = set[str](), 0, []
    for document in documents:
        labels.update(document.all_labels)
        spans = document.spans or ()
        total += len(spans)
        cutting += [
            document.row for x in spans if not is_whole_words(document.text, x.start, x.end)
        ]
    check_label_count(labels, name)
    if 5 * len(cutting) > total:
        log.warning(
            "%s: the offsets cut a word in %s of %s: row %s. Check that they count "
            "characters from 0, and that the end is excluded.",
            name,
            plural(len(cutting), "span"),
            f"{total:,}",
            quote_list(dict.fromkeys(cutting), 5),
        )


def _majority(votes: Sequence[Annotated]) -> Annotated | LeftOut:
    """The spans and relations that most annotators marked. A tie on any decides nothing.

    To leave out a disputed span would teach that it is none.
    """
    if len(votes) == 1:
        return votes[0]
    spans = Counter(span for marked, _ in votes for span in marked)
    links = Counter((x[head], x[tail], label) for x, found in votes for head, tail, label in found)
    half = len(votes) / 2
    if half in spans.values() or half in links.values():
        return LeftOut.TIED
    kept = {span: at for at, span in enumerate(x for x, count in spans.items() if count > half)}
    agreed = (link for link, count in links.items() if count > half)
    return tuple(kept), tuple(Relation(kept[head], kept[tail], x) for head, tail, x in agreed)
