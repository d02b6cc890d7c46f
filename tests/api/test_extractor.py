import pickle

import numpy as np
import pytest
from sklearn.base import clone

import syngraph
from syngraph.tasks.span_arrays import MOST_CANDIDATES
from syngraph.training.extraction import best_threshold
from tests.support.documents import SETTINGS, document, documents, joined
from tests.support.tiny_encoders import TINY_BERT

pytestmark = pytest.mark.xdist_group("extractor")

NEW = documents(30, seed=1, sentences=1)
TEXTS = [each["text"] for each in NEW]


def triples(found):
    spans = found.spans
    return {(spans[x.head].text, x.label, spans[x.tail].text) for x in found.relations}


def scores(found):
    return [x.score for each in found for x in (*each.spans, *each.relations)]


def quick(settings=(), **arguments):
    settings = SETTINGS | {"training.epochs": 1, "context.syntax": False} | dict(settings)
    return syngraph.Extractor(vectors="learned", settings=settings, **arguments)


def test_it_finds_spans_and_directed_relations(extractor):
    text = "  Nothing happened that week.\nThese ferries are made by Elm Mills."
    [found] = extractor.predict([text])
    assert [(x.text, x.label) for x in found.spans] == [
        ("ferries", "product"),
        ("Elm Mills", "company"),
    ]
    assert all(text[x.start : x.end] == x.text for x in found.spans)
    assert triples(found) == {("Elm Mills", "makes", "ferries")}
    assert extractor.score(NEW) > 0.95


def test_spans_may_nest(extractor):
    [found] = extractor.predict(["The Bank of Oslo makes rope."])
    assert ("Bank of Oslo", "based in", "Oslo") in triples(found)


def test_a_document_gives_what_its_sentences_give_alone(extractor):
    [whole], alone = extractor.predict([joined(NEW)["text"]]), extractor.predict(TEXTS)
    assert [x.text for x in whole.spans] == [x.text for each in alone for x in each.spans]
    assert triples(whole) == set().union(*map(triples, alone))
    assert sorted(scores([whole])) == pytest.approx(sorted(scores(alone)), abs=1e-4)


def test_neighbours_in_a_batch_change_no_score(extractor):
    alone = [found for text in TEXTS[:8] for found in extractor.predict([text])]
    assert scores(alone) == pytest.approx(scores(extractor.predict(TEXTS)[:8]), abs=1e-5)


def test_odd_texts_each_get_an_answer(extractor):
    found = extractor.predict(["", " ", None, "\u200b", "😀", "x" * 5_000, "Это не по-английски."])
    assert [each.note for each in found[:3]] == ["blank text"] * 3
    assert not any(each.spans for each in found[:3])
    assert found[-1].note
    assert extractor.predict([]) == []


def test_a_crowded_sentence_keeps_its_spans_and_says_so(extractor):
    model = pickle.loads(pickle.dumps(extractor)).set_params(threshold=0.0)
    [found] = model.predict(["Norvik makes wool, " * 45])
    assert len(found.spans) > MOST_CANDIDATES
    assert "relations may be missing" in found.note


def test_a_threshold_overrules_the_tuned_ones(extractor, extractor_folder):
    model = syngraph.load(extractor_folder)
    usual = scores(model.predict(TEXTS))
    assert usual == pytest.approx(scores(extractor.predict(TEXTS)), abs=1e-6)
    threshold = float(np.median(usual))
    found = model.set_params(threshold=threshold).predict(TEXTS)
    assert 0 < len(scores(found)) < len(usual)
    assert all(x.score >= threshold for each in found for x in each.relations)
    assert clone(model).get_params()["settings"]["context.width"] == SETTINGS["context.width"]


@pytest.mark.parametrize("int8", [False, True])
def test_an_export_finds_the_same(extractor, tmp_path, int8):
    extractor.export(tmp_path / "export", int8=int8, check=TEXTS)
    exported = syngraph.load(tmp_path / "export")
    texts = [*TEXTS, "Oslo", "", joined(NEW)["text"].replace(".", ",")]
    ours, theirs = exported.predict(texts), extractor.predict(texts)
    assert list(map(triples, ours[:-1])) == list(map(triples, theirs[:-1]))
    if not int8:
        assert scores(ours) == pytest.approx(scores(theirs), abs=1e-4)
    assert exported.score(NEW) == extractor.score(NEW)


def test_it_trains_on_spans_alone_with_an_encoder(tmp_path):
    rows = [{"text": each["text"], "spans": each["spans"]} for each in documents(60)]
    settings = {"context.width": 32, "context.syntax": False, "training.learning_rate": 0.01}
    model = syngraph.Extractor(encoder=TINY_BERT, epochs=8, settings=settings).fit(rows)
    found = model.evaluate(NEW)
    assert found["spans"]["micro"]["f1"] == model.score(NEW) > 0.8
    assert found["relations"]["micro"]["recall"] == 0
    model.export(tmp_path / "export")
    assert syngraph.load(tmp_path / "export").score(NEW) == model.score(NEW)


def test_what_cannot_be_learned_is_counted():
    text = "Norvik makes very strong blue rope. Porto buys it."
    rows = [
        document(text, [(0, 6, "company"), (36, 41, "place")], [(0, 1, "sells to")]),
        document(text, [(0, 6, "company"), (13, 34, "product")], [(0, 1, "makes")]),
        document(text, [(0, 4, "company"), (36, 39, "place")]),
        document(text, [(30, 41, "product")]),
        document(text, [(0, 6, "company"), (0, 6, "place")]),
    ]
    assert quick({"head.max_words": 3}).fit(rows).notes_ == [
        "Left out 1 relation between different sentences: training row 1.",
        "Left out 1 span of over 3 words (head.max_words): training row 2.",
        "Left out 1 relation of spans that were left out: training row 2.",
        "Widened 2 spans to whole words: training row 3.",
        "Left out 1 span that a sentence ends in: training row 4.",
        "Left out 1 span on words that have another label: training row 5.",
    ]


def test_a_few_long_documents_are_enough_to_validate_on():
    info = quick().fit(documents(10, sentences=30))._model.info
    assert info.rows == {"train": 9, "val": 1}


def test_few_sentences_are_all_trained_on(notes):
    info = quick().fit(documents(10, sentences=15))._model.info
    assert (info.rows["train"], info.val_score) == (10, None)
    assert "10 rows are too few to validate on" in notes.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([document("Oslo", [(0, 9, "place")])], "Document 1: a span's offsets, 0 and 9"),
        ([document("Oslo", [(0, 4, "place")], [(0, 1, "in")])], "joins the spans 0 and 1"),
        ([{"text": "Oslo", "spans": [{"start": 0}]}], "needs whole numbers"),
        (["Oslo"], "Document 1 must be"),
        ([document("Oslo")], "No training document has a span"),
    ],
)
def test_bad_documents_are_refused(rows, message):
    with pytest.raises(syngraph.InputError, match=message):
        quick().fit(rows)


def test_a_classifier_s_preset_is_refused():
    with pytest.raises(syngraph.InputError, match="only classifies texts"):
        syngraph.Extractor("textcnn").fit(NEW)


def test_suggest_picks_new_documents_that_it_is_unsure_of(extractor):
    known = documents(150)[0]["text"]
    odd = ["Oslo makes Norvik based in rope paint.", "wool, Turin and Leeds are made by paint."]
    pool = [known, "", *["Nothing happened that week."] * 3, *odd]
    assert set(extractor.suggest(pool, top=10)) == {2, 5, 6}
    assert extractor.suggest(pool, top=10)[-1] == 2
    assert len(set(extractor.suggest(TEXTS, top=3))) == 3


def test_the_threshold_is_nearly_the_best_for_calibrated_scores():
    random = np.random.default_rng(0)
    found = random.beta(0.4, 0.6, 20_000)
    right, wanted = random.random(len(found)) < found, 10_000

    def f1(threshold):
        return 2 * right[found >= threshold].sum() / (wanted + (found >= threshold).sum())

    assert f1(best_threshold(found, right, wanted)) > max(map(f1, np.linspace(0, 1, 101))) - 0.002
