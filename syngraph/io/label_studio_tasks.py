"""Predictions as tasks for Label Studio, to be corrected there.

Its editor counts offsets in code points and a CRLF as two, as Python does.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TextIO
from xml.etree import ElementTree

from syngraph.data.spans import ENTITY
from syngraph.data.targets import TARGET_COLUMNS
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction

Json = dict[str, Any]


class LabelStudioTasks:
    """Writes tasks, and then gives the labelling config that shows them.

    Args:
        span_labels, relation_labels: An extractor's, so that the config also offers those that
            were never predicted. A classifier's are in its predictions.
    """

    def __init__(
        self,
        span_labels: Iterable[str] = (),
        relation_labels: Iterable[str] = (),
        *,
        is_multi_label: bool = False,
    ) -> None:
        self._spans, self._relations = set(span_labels), set(relation_labels)
        self._choices: set[str] = set()
        self._shown = {"text": None}
        self._is_multi_label = is_multi_label

    def write(self, stream: TextIO, answers: Iterable[ExtractedDocument | Prediction]) -> None:
        stream.write("[")
        for number, task in enumerate(self._tasks(list(answers))):
            stream.write(f"{',' if number else ''}\n{json.dumps(task)}")
        stream.write("\n]\n")

    def config(self) -> str:
        view = ElementTree.Element("View")

        def control(tag: str, item: str, values: set[str], **attributes: str) -> None:
            if values:
                element = ElementTree.SubElement(view, tag, attributes)
                element.extend([ElementTree.Element(item, value=x) for x in sorted(values)])

        several = {"choice": "multiple"} if self._is_multi_label else {}
        control("Relations", "Relation", self._relations)
        control("Labels", "Label", self._spans, name="spans", toName="text", **several)
        for name in self._shown:
            ElementTree.SubElement(view, "Text", name=name, value=f"${name}")
        control("Choices", "Choice", self._choices, name="label", toName="text", **several)
        ElementTree.indent(view)
        return ElementTree.tostring(view, encoding="unicode")

    def _tasks(self, answers: Sequence[ExtractedDocument | Prediction]) -> Iterator[Json]:
        predictions = [each for each in answers if isinstance(each, Prediction)]
        targets = [x for each in predictions for x in each.example.targets if x.text]
        if targets and all(target.start is not None for target in targets):
            for _, rows in groupby(predictions, lambda each: each.example.text):
                yield self._with_targets(list(rows))
            return
        for each in answers:
            yield self._with_choices(each) if isinstance(each, Prediction) else self._document(each)

    def _document(self, found: ExtractedDocument) -> Json:
        spans = enumerate(found.spans)
        regions = [self._region(found.text, at, x[:2], [x.label], x.score) for at, x in spans]
        relations = [self._relation(x.head, x.tail, [x.label]) for x in found.relations]
        scores = [x.score for x in found.spans] + [x.score for x in found.relations]
        return _task(found, [*regions, *relations], scores)

    def _with_choices(self, found: Prediction) -> Json:
        """A target that is not in the text cannot be a region, so targets are shown below it."""
        self._choices.update(found.scores)
        results = [_result("label", "choices", {"choices": found.labels})] if found.labels else []
        task = _task(found, results, [max(found.scores.values(), default=0.0)])
        for name, (words, start, end) in zip(TARGET_COLUMNS, found.example.targets, strict=False):
            self._shown[name] = None
            task["data"] |= {name: words, f"{name}_start": start, f"{name}_end": end}
        return task

    def _with_targets(self, rows: Sequence[Prediction]) -> Json:
        """One target is a region with its label. Two are regions with a relation between them."""
        regions: dict[tuple[int, int], Json] = {}
        relations, scores, text = [], [], rows[0].example.text
        for row in (each for each in rows if each.top and not each.example.has_blank_target):
            spans, labels = row.example.target_spans, row.labels or (str(row.top),)
            scores.append(score := max(row.scores.values()))
            for span in spans:
                names = labels if len(spans) == 1 else [ENTITY]
                regions.setdefault(span, self._region(text, len(regions), span, names, score))
            (self._spans if len(spans) == 1 else self._relations).update(row.scores)
            if len(spans) == 2:
                head, tail = (regions[span]["id"] for span in spans)
                relations.append(self._relation(head, tail, labels))
        return _task(rows[0], [*regions.values(), *relations], scores)

    def _region(
        self, text: str, name: int, span: tuple[int, int], labels: Sequence[str], score: float
    ) -> Json:
        self._spans.update(labels)
        value = {"start": span[0], "end": span[1], "text": text[slice(*span)], "labels": labels}
        return {"id": str(name), **_result("spans", "labels", value), "score": score}

    def _relation(self, head: object, tail: object, labels: Sequence[str]) -> Json:
        self._relations.update(labels)
        ends = {"from_id": str(head), "to_id": str(tail)}
        return {"type": "relation", **ends, "direction": "right", "labels": labels}


def _result(control: str, kind: str, value: Json) -> Json:
    return {"from_name": control, "to_name": "text", "type": kind, "value": value}


def _task(found: ExtractedDocument | Prediction, results: list[Json], scores: list[float]) -> Json:
    """Its score is its lowest, so that sorting by it puts the doubtful tasks first."""
    prediction = {"model_version": "syngraph", "score": min(scores, default=0.0), "result": results}
    data = {"text": found.example.text, "row": found.example.row}
    return {"data": data, "predictions": [prediction]}
