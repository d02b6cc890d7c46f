"""What annotation and survey tools export, in the shapes that each describes."""

import csv
import json

import pandas as pd
import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus
from tests.support.tables import delimited, workbook

A, B, C, D = "the lid is bent", "it came a day late", "all is well here", "the box was wet"


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def task(text, answer, **more):
    return {"text": text, "_input_hash": len(text) * ord(text[4]), "answer": answer, **more}


def test_prodigy_learns_only_what_was_accepted(load, notes):
    content = jsonl(
        task(A, "accept", label="fault"),
        task(B, "Reject ", label="fault"),
        task(C, "ignore", label="delay"),
        task(D, "accept", label="delay"),
    )
    expected = {"train": [(A, "fault"), (D, "delay")]}
    assert load(content) == load(content, label_column="label", learn_none=True) == expected
    assert "1 row marked as rejected: row 2" in notes.text
    assert "1 row marked as ignored: row 3" in notes.text


def test_prodigy_with_one_label_learns_it_against_the_rest(load):
    answers = {A: "accept", B: "reject", C: "ignore"}
    content = jsonl(*(task(text, answer, label="FAULT") for text, answer in answers.items()))
    assert load(content) == {"train": [(A, "FAULT"), (B, "(none)")]}


def test_prodigy_pools_the_verdicts_on_a_text(load):
    verdicts = [(A, "accept", "accept"), (B, "reject", "accept"), (C, "reject", "reject")]
    content = jsonl(
        *(task(text, first, label="fault") for text, first, _ in verdicts),
        *(task(text, second, label="delay") for text, _, second in verdicts),
    )
    assert load(content) == {"train": [(A, "fault|delay"), (B, "delay"), (C, "(none)")]}


@pytest.mark.parametrize(("style", "nothing"), [("multiple", [(C, "(none)")]), ("single", [])])
def test_prodigys_choices(load, style, nothing):
    asked = {"options": [{"id": "x", "text": "The x"}], "config": {"choice_style": style}}
    content = jsonl(
        task(A, "accept", accept=["fault", "delay"], **asked),
        task(B, "reject", accept=["fault"], **asked),
        task(C, "accept", accept=[], **asked),
    )
    assert load(content) == {"train": [(A, "fault|delay"), *nothing]}


@pytest.mark.parametrize("kind", ["verdicts", "choices"])
def test_prodigys_annotators_vote(load, notes, kind):
    def vote(text, yes):
        if kind == "choices":
            return task(text, "accept", accept=["fault" if yes else "(none)"])
        return task(text, "accept" if yes else "reject", label="fault")

    votes = {A: [1, 1, 0], B: [0, 0, 1], C: [1, 0]}
    content = jsonl(*(vote(text, yes) for text in votes for yes in votes[text]))
    assert load(content) == {"train": [(A, "fault"), (B, "(none)")]}
    assert "evenly divided: row 7" in notes.text


def test_prodigys_answer_may_be_the_label_or_judge_one_of_another_name(load):
    answers = {A: "accept", B: "reject", C: "ignore"}
    plain = jsonl(*(task(text, answer) for text, answer in answers.items()))
    named = jsonl(*(task(text, answer, topic=text[:2]) for text, answer in answers.items()))
    expected = {"train": [(A, "accept"), (B, "reject")]}
    assert load(plain) == load(named, label_column="answer") == expected
    assert load(named) == {"train": [(A, "th")]}


def test_answers_on_other_texts_or_targets_are_not_pooled(load):
    parts = {"lid": "fault", "bent": "shape"}
    content = jsonl(*(task(A, "accept", part=x, label=label) for x, label in parts.items()))
    assert load(content, target_columns=("part",)) == {"train": [(A, "fault"), (A, "shape")]}
    header = ("id", "annotator", "annotation_id", "text", "why", "remark")
    joined = delimited([header, (1, 1, 1, A, "fault", ""), (1, 1, 1, B, "delay", "")])
    assert load(joined) == {"train": [(A, "fault"), (B, "delay")]}


def test_a_column_of_other_answers_is_not_prodigys(read):
    assert read("text,label,answer\na b,x,reject\nc d,y,later\n") == [("a b", "x"), ("c d", "y")]


def annotation(*choices, name="topic", kind="choices", **more):
    return {"result": [{"from_name": name, "type": kind, "value": {kind: choices}}], **more}


def studio(*tasks):
    return json.dumps(
        [
            {
                "id": at,
                "annotations": given,
                "predictions": [annotation("guess")],
                "data": {"x": text},
            }
            for at, (text, *given) in enumerate(tasks)
        ]
    )


def test_label_studio_takes_the_majority_of_the_annotations(load, read, notes):
    fault, delay = annotation("fault"), annotation("delay")
    content = studio(
        (A, annotation("fault", "delay"), delay, annotation("delay", "fault")),
        (B, fault, fault, annotation("delay", ground_truth=True)),
        (C, annotation("fault", was_cancelled=True)),
        (D, fault, delay),
    )
    expected = {"train": [(A, "fault|delay"), (B, "delay")]}
    for options in ({}, {"label_column": "topic"}, {"label_column": "annotations"}):
        assert load(content, learn_none=True, **options) == expected
    assert "1 row that no annotator has answered: row 3" in notes.text
    assert "1 row on which the annotators are evenly divided: row 4" in notes.text
    assert read(content, labelled=False) == [A, B, C, D]


def test_label_studio_with_several_questions_asks_for_one(read):
    path = annotation(["goods", "broken"], name="area", kind="taxonomy")["result"]
    stars = {"from_name": "mood", "value": {"rating": 4}}
    span = {"from_name": "part", "value": {"start": 4, "end": 7, "choices": ["lid"]}}
    content = studio((A, {"result": [*path, stars, span]}))
    with pytest.raises(InputError, match=r"columns 'area', 'mood'\. Name one with --label-column"):
        read(content, task="text-classification")
    assert read(content, label_column="area") == [(A, "goods > broken")]
    assert read(content, label_column="mood") == [(A, "4")]


@pytest.mark.parametrize("form", ["JSON-MIN", "CSV"])
def test_label_studio_with_a_row_for_each_annotation(load, form):
    both = {"choices": ["fault", "delay"]}
    given = [(1, A, both), (2, B, "fault"), (2, B, "delay"), (2, B, "delay"), (3, C, "")]
    given += [(4, D, [{"taxonomy": [["goods", "wet"]]}])]
    rows = [
        {"id": task, "text": text, "why": why, "annotator": 1, "annotation_id": why and at}
        for at, (task, text, why) in enumerate(given, start=1)
    ]
    written = [[x if isinstance(x, str) else json.dumps(x) for x in row.values()] for row in rows]
    content = delimited([rows[0], *written]) if form == "CSV" else json.dumps(rows)
    expected = [(A, "fault|delay"), (B, "delay"), (D, "goods > wet")]
    assert load(content, learn_none=True) == {"train": expected}


def short_export(form, *tasks):
    """As label-studio-sdk 2.1's converter writes each task's data and its results, or ``None``."""
    rows = []
    for at, (data, results) in enumerate(tasks, start=1):
        own = ("annotator", "annotation_id", "lead_time")
        rows.append({**data, "id": at, **(results or {}), **dict.fromkeys(own, results and at)})
    if form == "JSON-MIN":
        return json.dumps(rows)
    header = sorted({name for row in rows for name in row})
    cells = ([row.get(name) for name in header] for row in rows)
    body = ([json.dumps(x) if isinstance(x, list | dict) else x for x in row] for row in cells)
    return delimited([header, *body], quoting=csv.QUOTE_NONNUMERIC)


@pytest.mark.parametrize("form", ["JSON-MIN", "CSV"])
@pytest.mark.parametrize("question", ["sentiment", "why"])
def test_label_studio_learns_the_answers_and_not_an_imported_label(load, read, form, question):
    answers = {A: {question: "fault"}, B: {question: "delay"}, C: None}
    content = short_export(form, *(({"text": x, "label": "old"}, answers[x]) for x in answers))
    assert load(content) == {"train": [(A, "fault"), (B, "delay")]}
    assert read(content, remembered=ReadOptions(label_column="label"))[0] == (A, "fault")
    assert read(content, label_column="label")[0] == (A, "old")
    assert read(content.replace("annotation_id", "Annotation Id"))[0] == (A, "fault")


def test_label_studio_asks_if_nothing_shows_which_label_was_imported(read):
    content = short_export("CSV", ({"text": A, "label": "old"}, {"sentiment": "bad"}))
    with pytest.raises(InputError, match="'label', 'sentiment'"):
        read(content)


def test_label_studios_unannotated_task_does_not_keep_its_imported_label(load, notes):
    tasks = [({"text": A, "label": "old"}, {"label": "fault"}), ({"text": B, "label": "old"}, None)]
    assert load(short_export("JSON-MIN", *tasks)) == {"train": [(A, "fault")]}
    assert "1 row that no annotator has answered: row 2" in notes.text


@pytest.mark.parametrize("form", ["JSON-MIN", "CSV"])
def test_label_studios_nested_choices_are_paths_in_every_form(load, form):
    one, two = ["goods", "bent"], [["post", "late"], ["goods"]]
    short = short_export(
        form, ({"text": A}, {"why": one}), ({"text": B}, {"why": {"choices": two}})
    )
    expected = {"train": [(A, "goods > bent"), (B, "post > late|goods")]}
    assert load(short) == load(studio((A, annotation(one)), (B, annotation(*two)))) == expected


RESPONSES = {
    A: [(["fault", "delay"], "submitted")],
    B: [(["fault"], "draft"), (["fault"], "discarded"), (["delay"], "submitted")],
    C: [],
}
FLAT = pd.DataFrame(
    {
        "text": text,
        "category": "shop",
        "label.responses": [value for value, _ in given],
        "label.responses.status": [status for _, status in given],
        "label.suggestion": ["guess"],
    }
    for text, given in RESPONSES.items()
)


@pytest.mark.parametrize(
    "content",
    [
        FLAT.to_json(orient="records", lines=True),
        FLAT.to_parquet(),
        FLAT.to_csv(),
    ],
    ids=["flat", "Parquet", "CSV"],
)
def test_argilla_counts_only_submitted_responses(load, content):
    assert load(content) == {"train": [(A, "fault|delay"), (B, "delay")]}


def nested(*records):
    """As ``Record.to_dict`` of argilla 2.8 writes them: a response has no status."""
    return json.dumps(
        [
            {
                "id": str(at),
                "fields": {"text": text},
                "metadata": {},
                "suggestions": {"why": {"value": "guess", "score": 0.5, "agent": "a model"}},
                "responses": {"why": [{"value": x, "user_id": "u"} for x in given]}
                if given
                else {},
                "vectors": {},
                "status": status,
                "_server_id": None,
            }
            for at, (text, status, *given) in enumerate(records)
        ]
    )


def test_argillas_nested_records_count_only_where_no_draft_could_decide(load, notes):
    content = nested(
        (A, "completed", "fault", "fault"),
        (B, "pending", "delay"),
        (C, "completed", "fault", "delay", "delay"),
        (D, "pending"),
    )
    assert load(content) == {"train": [(A, "fault")]}
    assert "2 rows whose responses may be drafts" in notes.text


def test_argillas_nested_records_are_refused_if_none_is_completed(read):
    content = nested((A, "pending", "fault"), (B, "pending", "delay"))
    with pytest.raises(InputError, match=r"to_list\(flatten=True\)"):
        read(content)
    assert read(content, labelled=False) == [A, B]


def test_a_response_with_a_status_of_its_own_is_judged_by_it(read):
    given = [{"user_id": "u", "value": x, "status": x} for x in ("draft", "submitted")]
    assert read(jsonl({"text": A, "why": given})) == [(A, "submitted")]


def test_argillas_responses_are_annotators_and_not_several_labels(read):
    assert read(jsonl({"text": A, "label.responses": ["x", "y", "y"]})) == [(A, "y")]


def test_argillas_question_goes_by_its_name_and_other_responses_are_not_its(read):
    assert read(FLAT.to_csv(), label_column="label")[0] == (A, "fault|delay")
    content = delimited([("text", "kind", "poll.responses"), *((A, "x", n) for n in range(3))])
    assert read(content) == [(A, "x")] * 3


def test_argilla_1_leaves_out_discarded_records(load):
    guess = {"prediction": [{"label": "guess", "score": 0.9}], "annotation_agent": "me"}
    given = [(A, ["x", "y"], "Validated"), (B, "x", "Discarded"), (C, None, "Default")]
    content = jsonl(*({"text": t, "annotation": x, "status": s, **guess} for t, x, s in given))
    assert load(content, learn_none=True) == {"train": [(A, "x|y")]}


CATS = {A: {"fault": 1.0, "delay": 1.0}, B: {"delay": True}, C: {"fault": 0.0, "delay": 0}, D: {}}


@pytest.mark.parametrize(
    "content",
    [
        jsonl(*({"text": text, "cats": cats} for text, cats in CATS.items())),
        jsonl(*({"text": text, "labels": cats} for text, cats in CATS.items())),
        json.dumps([[text, {"cats": cats}] for text, cats in CATS.items()]),
        delimited([("text", "cats"), *CATS.items()]),
    ],
    ids=["cats", "labels", "pairs", "CSV"],
)
def test_spacys_cats(read, content):
    assert read(content) == [(A, "fault|delay"), (B, "delay"), (C, "(none)"), (D, "")]


def test_cats_by_name_and_as_an_earlier_model_knew_them(read):
    content = jsonl({"text": A, "cats": {"a": 1, "b.c": 1}})
    assert read(content, label_column="cats") == [(A, "a|b.c")]
    earlier = ReadOptions(flag_columns=("cats.a", "cats.b.c"))
    assert read(content, remembered=earlier) == [(A, "cats.a|cats.b.c")]
    with pytest.raises(InputError, match=r"row 1: 'cats\.a' has '0\.7', where 0 or 1"):
        read(jsonl({"text": A, "cats": {"a": 0.7}}))


def test_doccano_joins_labels_with_a_hash(read):
    def labels(*cells, header=("id", "text", "label"), **options):
        rows = [(at, A, cell, "")[: len(header)] for at, cell in enumerate(cells)]
        return [label for _, label in read(delimited([header, *rows]), **options)]

    assert labels("a#b", "a", "b") == ["a|b", "a", "b"]
    assert labels("C##Go", "C#", header=("ID", "Text", "Label", "Comments")) == ["C#|Go", "C#"]
    assert labels("FOOD#PRICE", "FOOD#TASTE") == ["FOOD#PRICE", "FOOD#TASTE"]
    assert labels("a#b", "a", "b", label_separator="") == ["a#b", "a", "b"]
    assert read(f"__label__a {A} __comment__is it so\n") == [(A, "a")]


def doccano(suffix, rows, comment=()):
    """As the formatters and writers of doccano 1.8 export texts with their labels."""
    table = pd.DataFrame(
        {"id": at, "text": text, "label": labels, "Comments": list(comment)}
        for at, (text, labels) in enumerate(rows.items(), start=1)
    )
    if suffix == "jsonl":
        return table.to_json(orient="records", lines=True)
    if suffix == "csv":
        joined = {name: table[name].map("#".join) for name in ("label", "Comments")}
        return table.assign(**joined).to_csv(index=False)
    labels = table["label"].map(lambda names: " ".join(f"__label__{name}" for name in names))
    comments = " ".join(f"__comment__{each}" for each in comment)
    return (labels + " " + table["text"] + " " + comments).to_csv(index=False, header=False)


@pytest.mark.parametrize("comment", [(), ("well, maybe",)])
def test_doccanos_fasttext_lines_may_be_quoted(read, comment):
    rows = {"late, again": ["x"], 'a "new" lid': ["x", "y"], "two\n\nlines": ["y"], "no, none": []}
    rows[A] = ["x"]
    expected = [(text, "|".join(labels)) for text, labels in rows.items()]
    assert read(doccano("txt", rows, comment), "all.txt") == expected


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "txt"])
def test_doccanos_annotators_vote(put, notes, suffix):
    votes = {
        "admin": {A: [], B: [], C: [], D: []},
        "ida": {A: ["x", "y"], B: ["y"], C: ["x"], D: []},
        "jon": {A: ["x", "y"], B: [], C: ["y"], D: []},
        "kim": {A: ["y"]},
    }
    folder = put({f"{x}.{suffix}": doccano(suffix, rows) for x, rows in votes.items()}, "export")
    put("\n", f"export/lea.{suffix}")
    for data in (folder, sorted(folder.iterdir())):
        corpus = load_corpus(data, ReadOptions(), {})
        assert [(e.text, *e.labels) for e in corpus.splits["train"]] == [(A, "x", "y"), (B, "y")]
        assert [e.text for e in corpus.unlabelled] == [D]
    assert "evenly divided: row 3" in notes.text


def test_a_later_doccano_export_corrects_an_earlier_one(put):
    files = [put(doccano("jsonl", {A: [x]}), f"{x}/admin.jsonl") for x in ("old", "new")]
    assert [e.labels for e in load_corpus(files, ReadOptions(), {}).splits["train"]] == [("new",)]


IDS = ("StartDate", "Status", "ResponseId", "Q1", "Q2")
WORDING = ("Start Date", "Response Type", "Response ID", "Topic", "Comment")
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in IDS]
REPLIES = [
    ("2024-03-01", "IP Address", "R_1", "fault", A),
    ("2024-03-02", "Imported", "R_2", "delay", B),
]


@pytest.mark.parametrize(
    "content",
    [
        delimited([IDS, WORDING, IMPORT_IDS, *REPLIES]),
        delimited([IDS, WORDING, IMPORT_IDS, *REPLIES], delimiter="\t").encode("utf-16"),
        "Spring survey\n\n" + delimited([IDS, WORDING, IMPORT_IDS, *REPLIES]),
        delimited([row[3:] for row in (IDS, WORDING, IMPORT_IDS, *REPLIES)]),
        workbook(A=[IDS, WORDING, *REPLIES]),
        delimited(
            [
                ("ID", "What is it about?", "What happened?"),
                ("", "Response", "Open-Ended Response"),
                *((at, *row[3:]) for at, row in enumerate(REPLIES)),
            ]
        ),
    ],
    ids=["Qualtrics", "TSV", "title", "trimmed", "xlsx", "SurveyMonkey"],
)
def test_a_surveys_header_has_several_rows(read, content):
    assert read(content) == [(A, "fault"), (B, "delay")]
    assert read(content, labelled=False) == [A, B]


@pytest.mark.parametrize("states", [("Survey Preview", "Survey Test", "Spam"), (1, 2, 8)])
def test_qualtrics_previews_and_spam_are_not_learned_from(put, read, notes, states):
    others = [("2024-03-03", status, "R_3", "test", f"{C} {status}") for status in states]
    content = delimited([IDS, WORDING, IMPORT_IDS, *REPLIES, *others])
    corpus = load_corpus(put(content), ReadOptions(learn_none=True), {})
    assert ([e.text for e in corpus.splits["train"]], len(corpus.unlabelled)) == ([A, B], 0)
    assert "skipped 3 rows marked as a preview, a test or spam: row 3, 4, 5" in notes.text
    assert len(read(content, labelled=False)) == 5
