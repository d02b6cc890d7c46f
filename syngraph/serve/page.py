"""The page on which a person tries the served model."""

from collections.abc import Sequence
from urllib.parse import parse_qs

from syngraph.data.example import examples_of, is_blank
from syngraph.data.targets import MAX_TARGETS
from syngraph.explain.explanation import DEFAULT_METHOD, Explanation
from syngraph.explain.extraction_view import ExtractionView
from syngraph.explain.view import ExplanationView
from syngraph.serve.batcher import Batcher
from syngraph.tasks.prediction import Prediction
from syngraph.utils.formatting import ellipsize
from syngraph.viz.html import render


async def render_page(batcher: Batcher, name: str, body: bytes, most_explained: int) -> str:
    """The form, with the answer to ``body`` if it was submitted."""
    info, form = batcher.predictor.info, parse_qs(body.decode(errors="replace"))
    texts = [text.replace("\r\n", "\n") for text in form.get("text", [])[:1]]
    targets = [*form.get("target", []), *[""] * MAX_TARGETS][: info.task.targets]
    examples = examples_of((text, *targets) if targets else text for text in texts)
    views: Sequence[object]
    notes: list[str] = []
    if info.task.extracts:
        views = list(map(ExtractionView, await batcher.explain_extractions(examples)))
    else:
        if info.task.finds_targets and is_blank(targets[0]):
            found = await batcher.find_targets(examples_of(texts))
            rows = [each.example for each in found if each.example.targets]
            examples = examples_of((row.text, row.target_spans[0]) for row in rows)
            notes = _about_found(found, most_explained)
        explained = await batcher.explain(examples[:most_explained], None, DEFAULT_METHOD)
        views, notes = list(map(ExplanationView, explained)), notes + _about_absent(explained)
    lines = "".join(texts).split("\n")
    return render(
        "try.html", title=name, info=info, lines=lines, targets=targets, views=views, notes=notes
    )


def _about_found(found: Sequence[Prediction], most: int) -> list[str]:
    if len(found) > most:
        return [f"These are the first {most:,} of {len(found):,} features."]
    return [
        f"There is no answer ({each.note}). To ask about a feature, type its words above."
        for each in found
        if not each.example.targets
    ]


def _about_absent(explained: Sequence[Explanation]) -> list[str]:
    absent = (x for each in explained if each.labels for x in each.targets or () if x.start is None)
    return [
        f"“{ellipsize(target.text, 60)}” is not in the text, so the model treats it as a category "
        "and judges the whole text."
        for target in absent
    ]
