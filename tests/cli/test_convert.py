"""convert, and the loop through Label Studio."""

import io
import json
from xml.etree import ElementTree

import pytest

from syngraph.data.example import Example, examples_of
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.io.label_studio_tasks import LabelStudioTasks
from syngraph.tasks.extracted import ExtractedDocument, FoundRelation, FoundSpan
from syngraph.tasks.prediction import Prediction
from tests.support import marked

TEXT = "🍵 tea\r\nwarms <b> hands"
DOCUMENT = (TEXT, [(2, 5, "drink"), (17, 22, "body")], [(0, 1, "warms")])


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def training_rows(path, **options):
    return list(load_corpus(path, ReadOptions(**options), {}).splits["train"])


def test_convert_writes_our_own_form(run, put):
    path = put(marked.doccano([DOCUMENT]), "export.jsonl")
    assert lines(run("convert", path).stdout) == lines(marked.native([DOCUMENT]))
    targets = [{"text": "tea", "start": 2, "end": 5}, {"text": "hands", "start": 17, "end": 22}]
    rows = lines(run("convert", path, "--task", "target-classification").stdout)
    assert rows == [{"text": TEXT, "targets": targets, "labels": ["warms"]}]
    assert lines(run("convert", put("one\ntwo\n", "a.txt")).stdout) == [
        {"text": "one"},
        {"text": "two"},
    ]
    assert "would replace the input" in run("convert", path, "--out", path, status=2).stderr


@pytest.mark.parametrize(
    "content",
    [
        {"train": marked.brat([DOCUMENT]), "test": marked.brat([("Hm", [], [])])},
        marked.semeval(marked.singles([DOCUMENT])),
        marked.inline_tags(marked.pairs([DOCUMENT])),
        json.dumps([{"text": "a b", "aspects": [{"category": "cost", "polarity": "x|y"}]}]),
        "text,label\na b,x|y\nc d,\n",
    ],
)
def test_what_convert_writes_reads_back_the_same(run, put, tmp_path, content):
    run("convert", put(content, "data"), "--out", out := tmp_path / "rows.jsonl")
    assert run("convert", out).stdout == out.read_text(encoding="utf-8")


def corrected(tasks):
    """As Label Studio exports them once each prediction has been submitted unchanged."""
    return json.dumps([x | {"id": 1, "annotations": x["predictions"]} for x in json.loads(tasks)])


def through_label_studio(answers):
    writer, stream = LabelStudioTasks(), io.StringIO()
    writer.write(stream, answers)
    offered = {each.get("value") for each in ElementTree.fromstring(writer.config()).iter()}
    return corrected(stream.getvalue()), offered


def test_an_extractors_output_can_be_trained_on(put):
    spans = tuple(FoundSpan(*x, TEXT[slice(*x[:2])], 0.9) for x in DOCUMENT[1])
    found = [ExtractedDocument(Example(1, TEXT), spans, (FoundRelation(0, 1, "warms", 0.8),))]
    found.append(ExtractedDocument(Example(2, "Hm"), note="a note"))
    export, offered = through_label_studio(found)
    assert offered >= {"drink", "body", "warms", "$text"}
    for content in (export, marked.jsonl(each.to_dict() for each in found)):
        read = [(e.text, list(e.spans), list(e.relations)) for e in training_rows(put(content))]
        assert read == [DOCUMENT, ("Hm", [], [])]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([TEXT, "Hm"], {}),
        ([(TEXT, "tea"), (TEXT, "hands")], {"task": "target-classification"}),
        ([(TEXT, "tea", "hands"), (TEXT, "warms", "tea")], {"task": "target-classification"}),
        ([(TEXT, "tea"), (TEXT, "cost")], {}),
        ([(TEXT, "tea", "cost"), (TEXT, "tea", "hands")], {}),
        ([(TEXT, "tea"), (TEXT, "cost")], {"target_columns": ("data.target",)}),
    ],
)
def test_a_classifiers_output_can_be_trained_on(put, rows, options):
    scores = {"a": 0.6, 'b<"': 0.6, "c": 0.1}
    found = [
        Prediction(x, labels, scores, subject={"targets": [t._asdict() for t in x.targets]})
        for x, labels in zip(examples_of(rows), [("a",), ("a", 'b<"')], strict=True)
    ]
    expected = [(each.example.text, each.example.targets, each.labels) for each in found]
    export, offered = through_label_studio(found)
    assert offered >= scores.keys()
    for content, given in ((export, options), (marked.jsonl(x.to_dict() for x in found), {})):
        read = training_rows(put(content), **given)
        assert [(e.text, e.targets, e.labels) for e in read] == expected


def test_predict_writes_tasks_and_prints_their_config(run, model, put):
    texts = put("a fine film\na dull film\n", "texts.txt")
    result = run("predict", model, texts, "--format", "label-studio")
    assert '<Choices name="label" toName="text">' in result.stderr
    predicted = lines(run("predict", model, texts, "--format", "jsonl").stdout)
    read = training_rows(put(corrected(result.stdout)))
    assert [[e.text, *e.labels] for e in read] == [[x["text"], x["label"]] for x in predicted]
