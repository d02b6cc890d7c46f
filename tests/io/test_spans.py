"""Spans and relations, in the forms of tools and corpora."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, load_split
from syngraph.io.documents import load_documents
from syngraph.io.table_reader import read_file, read_partly_labelled
from syngraph.io.write import write_xlsx
from tests.support import marked
from tests.support.marked import jsonl, prodigy_task, span_objects, studio_result, studio_task

TEXT, OTHER = "Hot tea warms cold hands", "Nothing else"
TEA, HANDS, WARMS = (0, 7, "drink"), (19, 24, "body"), (0, 1, "warms")
DOCUMENT = (TEXT, [TEA, HANDS], [WARMS])
SPANS_ONLY = (TEXT, [TEA, HANDS], [])


def as_tuples(examples):
    return [(e.text, list(e.spans), list(e.relations)) for e in examples]


@pytest.fixture
def documents(put):
    def documents(content, name="data", **options):
        return as_tuples(
            load_corpus(put(content, name), ReadOptions(**options), {}).splits["train"]
        )

    return documents


def test_a_missing_list_is_not_annotated_and_an_empty_one_is(put, notes):
    rows = [{"text": "a"}, {"text": "b", "spans": None}, {"text": "c", "spans": []}]
    path = put(jsonl(rows) + marked.native([DOCUMENT]))
    file = read_partly_labelled(path, ReadOptions(), remembered=None, known_labels=())
    assert [e.spans for e in file.examples] == [None, None, (), (TEA, HANDS)]
    assert "2 spans ('body', 'drink'), 1 relation ('warms')" in notes.text


def test_spans_after_the_sampled_rows_are_found(documents):
    rows = [(f"text {at}", [], []) for at in range(2_001)]
    assert documents(marked.native([*rows, DOCUMENT]))[-1] == DOCUMENT


def test_offsets_that_cut_words_and_texts_that_are_gone_are_noted(documents, notes):
    documents(marked.native([(TEXT, [(0, 6, "drink")], []), ("", [TEA], [])]))
    assert "cut a word in 1 span of 1: row 1" in notes.text
    assert "1 row with no text: row 2" in notes.text


def test_groups_splits_and_spellings(put, notes):
    def row(text, label, link, split):
        spans, relations = [(0, 1, label), (2, 3, "Tool")], [{"head": 0, "tail": 1, "label": link}]
        record = {"text": text, "spans": span_objects(spans), "relations": relations}
        return record | {"split": split, "author": text[0]}

    rows = [row("a b", "Tool", "tool", "train"), row("c d", "tool ", "tool", "train")]
    path = put(jsonl([*rows, row("e f", "TOOL", "tool", "test")]))
    corpus = load_corpus(path, ReadOptions(group_column="author"), {})
    assert [e.group for e in corpus.splits["train"]] == ["a", "c"]
    assert [e.all_labels for e in (*corpus.splits["train"], *corpus.splits["test"])] == [
        ("Tool", "tool")
    ] * 3
    assert corpus.reading.task == "extraction"


def test_text_labels_and_spans_are_never_dropped_silently(documents, load, notes):
    content = jsonl([{"text": TEXT, "entities": [TEA, HANDS], "cats": ["cosy"]}])
    assert documents(content) == [SPANS_ONLY]
    assert "left out 'cats'" in notes.text
    expected = {"train": [(TEXT, "cosy")]}
    assert load(content, task="text-classification") == expected
    assert load(content, label_column="cats") == expected
    assert notes.text.count("left out the spans") >= 2
    with pytest.raises(InputError, match="labels spans, and not whole texts"):
        load(marked.native([DOCUMENT]), task="text-classification")


def test_a_list_that_a_service_added_does_not_replace_the_label(load, notes):
    row = {"text": TEXT, "label": "cosy", "hits": [{"start": 0, "end": 3, "type": "url"}]}
    assert load(jsonl([row, row])) == {"train": [(TEXT, "cosy")] * 2}
    assert "left out the spans" in notes.text


def test_relations_in_an_unknown_form_are_named(load, notes):
    load(jsonl([{"text": TEXT, "label": "cosy", "triples": [["tea", "warms", "hands"]]}] * 2))
    assert "left out 'triples'" in notes.text


def test_lists_of_relations_in_an_unknown_form_are_named(documents, notes):
    row = {"text": TEXT, "spans": [TEA, HANDS], "relations": {"arg1": [0], "arg2": [1]}}
    assert documents(jsonl([row])) == [SPANS_ONLY]
    assert "left out 'relations.arg1', 'relations.arg2'" in notes.text


LINK = {"head": 0, "tail": 1, "label": "warms"}
LINK_FIELDS = {key: [value] for key, value in LINK.items()}
SPAN_FIELDS = {"start": [0, 19], "end": [7, 24], "label": ["drink", "body"]}
TOKEN_FIELDS = {"start": [0, 4], "end": [2, 5], "type": ["drink", "body"]}


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "spans": [TEA, HANDS], "links": [LINK]},
        {"text": TEXT, "label": {"entities": [TEA, HANDS], "relations": [LINK]}},
        {"text": TEXT, "spans": SPAN_FIELDS, "relations": [LINK]},
        {"text": TEXT, "spans": SPAN_FIELDS, "relations": LINK_FIELDS},
        {"tokens": TEXT.split(), "entities": TOKEN_FIELDS, "relations": LINK_FIELDS},
        {"tokens": TEXT.split(), "spans": [(0, 2, "drink"), (4, 5, "body")], "edges": [LINK]},
        json.loads(marked.tag_lists([DOCUMENT])) | {"relations": [LINK]},
        json.loads(marked.tag_lists([DOCUMENT])) | {"relations": LINK_FIELDS},
    ],
)
def test_relations_are_found_by_their_keys(documents, row):
    assert documents(jsonl([row, row])) == [DOCUMENT] * 2


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("q.suggestion", {"text": TEXT, "q.suggestion": [TEA, HANDS]}),
        ("Prediction", {"text": TEXT, "Prediction": [TEA, HANDS]}),
        ("data.entities", studio_task(TEXT) | {"data": {"text": TEXT, "entities": [TEA, HANDS]}}),
    ],
)
def test_spans_that_no_annotator_marked_count_only_on_request(documents, notes, name, row):
    with pytest.raises(InputError):
        documents(json.dumps([row]))
    assert f"left out '{name}', whose spans no annotator marked" in notes.text
    assert documents(json.dumps([row]), label_column=name) == [SPANS_ONLY]


def test_imported_spans_do_not_replace_label_studios_choices(load):
    choice = {"result": [{"from_name": "mood", "value": {"choices": ["cosy"]}}]}
    task = studio_task(TEXT, choice) | {"data": {"text": TEXT, "entities": span_objects([TEA])}}
    assert load(json.dumps([task])) == {"train": [(TEXT, "cosy")]}


def test_a_test_file_is_read_as_the_training_file_was(put):
    path = put(marked.native([DOCUMENT]))
    reading = load_corpus(path, ReadOptions(task="target-classification"), {}).reading
    test = put(marked.label_studio([DOCUMENT]), "test.json")
    [row] = load_split(test, None, ReadOptions(), role="test", remembered=reading).splits["test"]
    assert (row.target_spans, row.labels) == ([TEA[:2], HANDS[:2]], ("warms",))
    extractor = ReadOptions(task="extraction")
    empty = put(marked.native([(OTHER, [], [])]))
    assert load_split(empty, None, ReadOptions(), role="test", remembered=extractor).has_spans
    with pytest.raises(InputError, match="marks no spans or targets"):
        load_split(
            put("text,label\na b,x\n"), None, ReadOptions(), role="test", remembered=extractor
        )


@pytest.mark.parametrize("task", ["text-classification", "extraction"])
@pytest.mark.parametrize(
    "content",
    [
        *(write([DOCUMENT]) for write in (marked.doccano, marked.prodigy, marked.label_studio)),
        *(write([DOCUMENT]) for write in (marked.brat, marked.tag_columns, marked.spert)),
        *(write(marked.pairs([DOCUMENT])) for write in (marked.tacred, marked.blocks)),
        *(write(marked.singles([DOCUMENT])[:1]) for write in (marked.semeval, marked.three_lines)),
    ],
)
def test_any_model_gets_the_texts_to_predict(put, content, task):
    remembered = ReadOptions(text_columns=("body",), task=task)
    file = read_file(put(content, "data"), ReadOptions(), labelled=False, remembered=remembered)
    assert [(e.text, e.targets, e.spans) for e in file.examples] == [(TEXT, (), None)]


@pytest.mark.parametrize(
    ("spans", "relations", "message"),
    [
        ([{"start": 0, "end": 3}], [], "a span needs"),
        ([{"start": 0, "end": 99, "label": "x"}], [], "do not fit a text of 24"),
        ([{"start": 0, "end": 3, "label": "x", "text": "tea"}], [], "is 'tea', but .* hold 'Hot'"),
        ([TEA], [{"head": 0, "tail": 1, "label": "x"}], "joins the spans 0 and 1"),
        ([TEA], [{"from_id": 0, "to_id": 1, "type": "x"}], "a relation needs"),
        ([TEA], "none", "expected a list"),
    ],
)
def test_a_faulty_annotation_names_its_row(documents, spans, relations, message):
    faulty = jsonl([{"text": TEXT, "spans": spans, "relations": relations}])
    with pytest.raises(InputError, match=f"data, row 2: .*{message}"):
        documents(marked.native([DOCUMENT]) + faulty)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([[TEXT, {"entities": [TEA, HANDS]}]]),
        jsonl(
            [{"text": TEXT, "ents": span_objects([TEA, HANDS]), "tokens": [{"start": 0, "end": 3}]}]
        ),
        jsonl(
            [{"text": TEXT, "ner": {"start": [0, 19], "end": [7, 24], "tag": ["drink", "body"]}}]
        ),
        f'text;spans\n{TEXT};"{[TEA, HANDS]}"\n',
    ],
)
def test_other_lists_of_spans(documents, content):
    assert documents(content) == [SPANS_ONLY]


def test_prodigy_counts_accepted_tasks_and_joins_one_annotators_passes(documents, notes):
    tasks = [
        prodigy_task(TEXT, [(8, 13, "drink")], answer="reject"),
        prodigy_task(TEXT, [TEA]),
        prodigy_task(TEXT, [HANDS]),
        prodigy_task(OTHER, [(0, 7, "body")], answer="ignore"),
        {"text": "No spans", "answer": "accept"},
    ]
    assert documents(jsonl(tasks)) == [SPANS_ONLY, ("No spans", [], [])]
    assert "marked as rejected: row 1" in notes.text


def test_prodigys_answers_about_single_spans(documents, notes):
    task = prodigy_task(TEXT, [TEA, (8, 13, "drink"), HANDS], _view_id="ner")
    for span, answer in zip(task["spans"], ["accept", "reject", "accept"], strict=True):
        span["answer"] = answer
    assert documents(jsonl([task])) == [SPANS_ONLY]
    assert "Spans that were not asked about count as absent" in notes.text


def test_prodigy_joins_tokens_that_are_not_spans(documents):
    task = prodigy_task(TEXT, [TEA, (19, 24, None)], [WARMS]) | {"spans": span_objects([TEA])}
    assert documents(jsonl([task])) == [(TEXT, [TEA, (19, 24, "entity")], [WARMS])]


def test_prodigys_highlights_are_not_the_annotation(load):
    task = prodigy_task(TEXT, [TEA], label="cosy", _view_id="classification")
    assert load(jsonl([task])) == {"train": [(TEXT, "cosy")]}


VOTES = [DOCUMENT, (TEXT, [(0, 8, "drink"), HANDS], [WARMS]), (TEXT, [TEA, (8, 13, "body")], [])]


@pytest.mark.parametrize(
    "write",
    [
        lambda votes: jsonl(prodigy_task(*x, _annotator_id=at) for at, x in enumerate(votes)),
        lambda votes: json.dumps(
            [studio_task(TEXT, *({"result": studio_result(*x)} for x in votes))]
        ),
        lambda votes: {f"user{at}.jsonl": marked.doccano([x]) for at, x in enumerate(votes)},
        lambda votes: {
            **{f"user{at}": marked.brat([x]) for at, x in enumerate(votes)},
            "idle": marked.brat([(TEXT, [], [])]),
        },
    ],
)
def test_the_majority_decides_each_span_and_a_tie_skips_the_text(documents, write):
    assert documents(write(VOTES)) == [DOCUMENT]
    with pytest.raises(InputError, match="1 row on which the annotators are evenly divided"):
        documents(write(VOTES[1:]), "tied")


def test_label_studio_counts_neither_cancelled_work_nor_predictions(documents, notes):
    right, wrong = {"result": studio_result(*DOCUMENT)}, {"result": studio_result(TEXT, [TEA])}
    tasks = [
        studio_task(TEXT, wrong | {"was_cancelled": True}, right),
        studio_task(TEXT, wrong, wrong, right | {"ground_truth": True}),
        studio_task(OTHER) | {"predictions": [wrong]},
    ]
    assert documents(json.dumps(tasks)) == [DOCUMENT] * 2
    assert "no annotator has answered: row 3" in notes.text
    assert documents(json.dumps(tasks[0])) == [DOCUMENT]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"direction": "left"}, [(1, 0, "warms")]),
        ({"direction": "bi"}, [WARMS, (1, 0, "warms")]),
        ({"labels": []}, [(0, 1, "related")]),
    ],
)
def test_label_studios_relations(documents, changes, expected):
    *regions, relation = studio_result(*DOCUMENT)
    content = json.dumps([studio_task(TEXT, {"result": [relation | changes, *regions]})])
    assert documents(content) == [(TEXT, [TEA, HANDS], expected)]


def test_label_studios_choice_for_each_region(documents, put, notes):
    def export(*spans):
        regions = studio_result(TEXT, spans)
        values = (
            {"start": x[0], "end": x[1], "choices": [y]} for x, y in zip(spans, "ab", strict=True)
        )
        choices = [region | {"from_name": "mood", "value": next(values)} for region in regions]
        return json.dumps([studio_task(TEXT, {"result": regions + choices})])

    rows = load_corpus(put(export(TEA, (19, 24, "drink"))), ReadOptions(), {}).splits["train"]
    assert [(e.targets[0].text, *e.labels) for e in rows] == [("Hot tea", "a"), ("hands", "b")]
    assert documents(export(TEA, HANDS)) == [SPANS_ONLY]
    assert "from 'kind', and not from 'mood'" in notes.text
    moods = documents(export(TEA, HANDS), label_column="mood", task="extraction")
    assert moods == [(TEXT, [(0, 7, "a"), (19, 24, "b")], [])]


@pytest.mark.parametrize("text", ["text", "title"])
def test_label_studio_with_two_controls_on_one_text_or_on_two(documents, notes, text):
    [other] = studio_result(OTHER if text == "title" else TEXT, [(0, 3, "start")])
    other |= {"id": "other", "from_name": "second", "to_name": text}
    task = studio_task(TEXT, {"result": [*studio_result(*DOCUMENT), other]})
    task["data"]["title"] = OTHER
    content, both = json.dumps([task]), (TEXT, [TEA, HANDS, (0, 3, "start")], [WARMS])
    assert documents(content) == [both if text == "text" else DOCUMENT]
    assert ("and not from 'second'" in notes.text) == (text == "title")
    assert documents(content, label_column="second") == [(task["data"][text], [both[1][2]], [])]


def test_label_studios_regions_may_lack_their_words(documents):
    results = studio_result(*DOCUMENT)
    results[0]["value"]["text"] = ""
    assert documents(json.dumps([studio_task(TEXT, {"result": results})])) == [DOCUMENT]


def test_label_studios_html_regions_are_refused(documents):
    value = {"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "hypertextlabels": ["x"]}
    with pytest.raises(InputError, match="HyperText"):
        documents(json.dumps([studio_task(TEXT, {"result": [{"value": value}]})]))


def test_argilla_counts_submitted_responses(documents):
    right, wrong = span_objects([TEA, HANDS]), span_objects([TEA])
    flat = {"text": TEXT, "q.responses": [wrong, right, wrong], "q.suggestion": wrong}
    flat["q.responses.status"] = ["draft", "submitted", "discarded"]
    nested = {"fields": {"text": TEXT}, "status": "completed"}
    nested["responses"] = {"q": [{"value": right, "user_id": "u"}]}
    older = {"text": TEXT, "annotation": right, "annotation_agent": "u", "status": "Validated"}
    for rows in ([flat], [nested], [older, older | {"status": "Discarded"}]):
        assert documents(json.dumps(rows)) == [SPANS_ONLY]


@pytest.mark.parametrize(("start", "is_noted"), [(5, True), (3, False)])
def test_doccanos_offsets_count_utf16_unless_they_were_imported(documents, notes, start, is_noted):
    row = {"id": 1, "text": "🍵🍵 green tea", "label": [[start, start + 5, "x"]], "Comments": []}
    assert documents(jsonl([row])) == [(row["text"], [(3, 8, "x")], [])]
    assert ("UTF-16" in notes.text) == is_noted


def test_brats_events_attributes_and_broken_spans(documents, notes):
    lines = ["T1\tdrink 0 3;4 7\tHot tea", "T2\tbody 19 24\thands", "T3\tact 8 13\twarms"]
    lines += [
        "E1\tact:T3 By:T1 Of2:T2",
        "A1\tSure E1",
        "#1\tAnnotatorNotes T1\tok",
        "*\tLike T1 T2",
    ]
    folder = {"train1.txt": TEXT, "train1.ann": "\n".join(lines), "b.txt": OTHER, "tools.conf": "x"}
    relations = [(2, 0, "By"), (2, 1, "Of"), (0, 1, "Like")]
    assert documents(folder) == [(TEXT, [TEA, HANDS, (8, 13, "act")], relations)]
    assert "left out 1 attribute" in notes.text
    with pytest.raises(InputError, match=r"train1\.ann, line 1: .*'T9'"):
        documents(folder | {"train1.ann": "R1\tx Arg1:T9 Arg2:T9"})


@pytest.mark.parametrize("saved", ["\ufeffa\nb tea", "a\r\nb tea", "a\nb tea"])
@pytest.mark.parametrize("start", [4, 5])
def test_brat_after_line_ends_or_a_byte_order_mark_changed(documents, saved, start):
    [(text, [span], _)] = documents(
        {"a.txt": saved, "a.ann": f"T1\tx {start} {start + 3}\ttea\r\n"}
    )
    assert span[:2] == (len(text) - 3, len(text))


def test_a_text_without_its_brat_folder_is_pointed_to_it(put, notes):
    with pytest.raises(InputError):
        load_corpus(put(marked.brat([DOCUMENT]), "data") / "0.txt", ReadOptions(), {})
    assert "give its folder instead" in notes.text


def test_a_folder_of_brat_splits(put):
    folder = put({"train": marked.brat([DOCUMENT]), "dev": marked.brat([SPANS_ONLY])}, "data")
    splits = load_corpus(folder, ReadOptions(), {}).splits
    assert {x: as_tuples(y) for x, y in splits.items()} == {
        "train": [DOCUMENT],
        "val": [SPANS_ONLY],
    }


def test_a_docbins_entities_and_categories(documents, load):
    def docbin(**options):
        doc = Doc(Vocab(), words=TEXT.split(), spaces=[True] * 4 + [False], **options)
        doc.cats = {"cosy": 1.0, "grim": 0.0}
        return DocBin(docs=[doc]).to_bytes()

    with_entities = docbin(ents=["B-drink", "I-drink", "O", "O", "B-body"])
    assert documents(with_entities) == [SPANS_ONLY]
    expected = {"train": [(TEXT, "cosy")]}
    assert load(docbin()) == load(with_entities, task="text-classification") == expected
    with pytest.raises(InputError, match="damaged spaCy DocBin"):
        load(with_entities[:-20])
    too_short = DocBin(docs=[marked.spacy_doc("Hot", [])])
    too_short.span_groups = [marked.spacy_doc(*DOCUMENT).spans.to_bytes()]
    with pytest.raises(InputError, match="damaged spaCy DocBin"):
        load(too_short.to_bytes())


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("I-x I-x B-x I-y O", [(0, 3, "x"), (4, 5, "x"), (6, 7, "y")]),
        ("x x O y y", [(0, 3, "x"), (6, 9, "y")]),
        ("B I O B B", [(0, 3, "entity"), (6, 7, "entity"), (8, 9, "entity")]),
        ("U-x B-x L-x S-x E-x", [(0, 1, "x"), (2, 5, "x"), (6, 7, "x"), (8, 9, "x")]),
    ],
)
def test_tag_schemes(documents, tags, expected):
    row = {"tokens": list("abcde"), "pos_tags": ["NN"] * 5, "tags": tags.split()}
    assert documents(jsonl([row])) == [("a b c d e", expected, [])]


@pytest.mark.parametrize(
    "tags",
    [
        "B-drink I-drink O O B-body",
        '"B-drink,I-drink,O,O,B-body"',
        "\"['B-drink', 'I-drink', 'O', 'O', 'B-body']\"",
    ],
)
def test_a_tag_for_each_word_of_a_text(documents, tags):
    assert documents(f"pos,sentence,labels\nA N V A N,{TEXT},{tags}\n") == [SPANS_ONLY]


@pytest.mark.parametrize("tags", ["b-drink i-drink o o b-body", "drink-B drink-I O O body-B"])
def test_tags_in_lower_case_or_with_suffixes(documents, tags):
    assert documents(jsonl([{"tokens": TEXT.split(), "ner_tags": tags.split()}])) == [SPANS_ONLY]


def test_a_token_that_looks_like_a_comment_is_kept(documents):
    found = documents("#id=1\nTea\tB-drink\n#a=b\tO\nup\tO\n\nGo\tO\n")
    assert found == [("Tea #a=b up", [(0, 3, "drink")], []), ("Go", [], [])]


def test_lists_as_numpy_prints_them(documents):
    row = "['Hot' 'tea' 'warms' 'cold' 'hands'],['B-drink' 'I-drink' 'O' 'O' 'B-body']\n"
    assert documents(f"tokens,ner_tags\n{row}") == [SPANS_ONLY]


def test_a_token_in_each_row_of_a_workbook_or_json(documents, tmp_path):
    header, rows = (
        ("sentence", "word", "tag"),
        [("1", "Tea", "B-x"), ("1", "up", "O"), ("2", "Go", "O")],
    )
    write_xlsx(path := tmp_path / "tokens.xlsx", [header, *rows])
    expected = [("Tea up", [(0, 3, "x")], []), ("Go", [], [])]
    assert documents(path.read_bytes()) == expected
    assert documents(jsonl(dict(zip(header, row, strict=True)) for row in rows)) == expected


def test_numbered_tags_need_their_names(documents):
    row = {"tokens": ["Hot", "tea"], "ner_tags": [1, 2]}
    with pytest.raises(InputError, match=r"are numbers.*Parquet"):
        documents(jsonl([row]))
    features = {"ner_tags": {"feature": {"names": ["O", "B-drink", "I-drink"]}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(
        pa.Table.from_pylist([row], metadata=metadata), out := pa.BufferOutputStream()
    )
    assert documents(out.getvalue().to_pybytes()) == [("Hot tea", [TEA], [])]


@pytest.mark.parametrize(
    "content",
    [
        "-DOCSTART- -X- -X- O\r\n\r\nTea NN B-NP B-x\r\n, , O O\r\n\r\n\r\nGo VB B-VP O",
        "# sent_id = 1\n1\tTea\tB-x\n2\t,\tO\n\n# sent_id = 2\n1\tGo\tO\n",
        "B-x\tTea\nO\t,\n\t\nO\tGo\n".encode("utf-16"),
        'Sentence #,Word,POS,Tag\nSentence: 1,Tea,NN,B-x\n,",",",",O\nSentence: 2,Go,VB,O\n',
        "sentence_id;words;labels\n0;Tea;B-x\n0;,;O\n1;Go;O\n",
    ],
)
def test_a_token_on_each_line(documents, content):
    assert documents(content) == [("Tea ,", [(0, 3, "x")], []), ("Go", [], [])]


@pytest.mark.parametrize("labels", [("S", "M", "L"), ("O", "A", "O"), ("B-list", "I-95", "B-list")])
def test_labels_that_look_like_tags_stay_labels(load, labels):
    rows = list(zip(["shirt", "coat", "hat"], labels, strict=True))
    assert load("text\tlabel\n" + "".join(f"{x}\t{y}\n" for x, y in rows)) == {"train": rows}


def test_triplets(documents):
    content = f"{TEXT}####[([1], [0], 'POS'), ([4], [2, 3], 'NEG')]\r\n{OTHER}####[]\r\n"
    spans = [(4, 7, "aspect"), (0, 3, "opinion"), (19, 24, "aspect"), (8, 18, "opinion")]
    assert documents(content) == [(TEXT, spans, [(0, 1, "POS"), (2, 3, "NEG")]), (OTHER, [], [])]
    with pytest.raises(InputError, match="line 1: after ####, expected triplets"):
        documents(content.replace("[4]", "[5]"))


def test_docs_and_dicts_from_python():
    doc, record = marked.spacy_doc(*DOCUMENT), json.loads(marked.native([DOCUMENT]))
    assert as_tuples(load_documents([doc, record]).splits["train"]) == [DOCUMENT] * 2
    doc.user_data["._.", "rel", None, None] = {(0, 5): {"warms": 1.0}}
    with pytest.raises(InputError, match=r"Document 1: doc\._\.rel must map"):
        load_documents([doc])
    with pytest.raises(InputError, match="Document 2 is a Doc without annotations"):
        load_documents([record, Doc(Vocab(), words=["tea"])])
