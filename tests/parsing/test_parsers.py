"""One contract for both real parsers."""

import shutil
import unicodedata

import pytest

import syngraph
from syngraph.config import ParsingConfig
from syngraph.data.example import examples_of, parse_examples
from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.table_reader import read_file
from syngraph.parsing import pipeline
from syngraph.parsing.parser import ParserInfo
from syngraph.parsing.registry import load_parser, reload_parser
from syngraph.parsing.spacy_download import find_spacy_model
from tests.support.samples import assert_forest, reviews

AWKWARD = [
    "The cat's bowl isn't full",
    "a well-made 64GB stick  costs $9",
    "  cafe\u0301\tnoir\r\n",
    "Superb",
    "qzx vvk",
    "🙂🙂 !!!",
    "\u200b",
    "a\x00b",
    "[SEP]",
    "x" * 150,
    "",
    " \n ",
]


@pytest.fixture(params=["spacy", "stanza"])
def parser(request):
    folder = f":{request.getfixturevalue('tiny_stanza')}" if request.param == "stanza" else ""
    return load_parser(request.param + folder, "en")


def parse(strings, parser, workers=1):
    examples = parse_examples(examples_of(strings), parser, ParsingConfig(), workers=workers)
    return [example.parsed for example in examples]


def test_words_cover_the_text_and_point_into_it(parser):
    for text, tree in zip(AWKWARD, parse(AWKWARD, parser), strict=True):
        assert_forest(tree)
        assert tree.text == text
        covered = {index for span in tree.spans for index in range(*span)}
        assert covered >= {index for index, char in enumerate(text) if not char.isspace()}
        for word, (start, end) in zip(tree.words, tree.spans, strict=True):
            assert word == unicodedata.normalize("NFC", text[start:end])


def test_contractions_are_split_into_words(parser):
    assert parse(["It isn't full"], parser)[0].words == ("It", "is", "n't", "full")


@pytest.mark.parametrize("text", ["It rained today. We left early.", "top\r\n\r\nbottom"])
def test_several_sentences_are_one_forest(parser, text):
    assert parse([text], parser)[0].heads.count(None) == 2


@pytest.mark.parametrize(
    "parser", ["spacy", pytest.param("stanza", marks=pytest.mark.slow)], indirect=True
)
def test_workers_give_the_same_trees_in_order(parser, monkeypatch):
    monkeypatch.setattr(pipeline, "_BATCH_CHARACTERS", 200)
    strings = [text for text, _ in reviews()[:60]]
    assert parse(strings, parser, workers=2) == parse(strings, parser)


def test_stanzas_heads_agree_with_a_treebank(tiny_stanza, corpora):
    examples = read_file(corpora / "ewt" / "test.conllu", ReadOptions(), labelled=False).examples
    gold = [example.tree for example in examples[:25]]
    found = parse([tree.text for tree in gold], load_parser(f"stanza:{tiny_stanza}", "en"))

    def arcs(trees):
        return {
            (index, word.span, tree.spans[word.head])
            for index, tree in enumerate(trees)
            for word in tree.rows()
            if word.head is not None
        }

    # Heads that were off by one, or by a sentence, would agree almost nowhere.
    assert len(arcs(found) & arcs(gold)) > 0.35 * len(arcs(gold))


def test_parse_gives_the_tree_of_the_papers_example():
    tree = syngraph.parse("The monkey eats an apple")
    assert tree.heads == (1, 2, None, 4, 2)
    assert tree.relations == ("det", "nsubj", "ROOT", "det", "dobj")
    assert tree.tags == ("DET", "NOUN", "VERB", "DET", "NOUN")


def test_auto_takes_stanza_only_when_it_is_on_disk(tiny_stanza, monkeypatch, notes):
    assert load_parser("auto", "en").name == "spacy:en_core_web_sm"
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(tiny_stanza))
    assert load_parser("auto", "en").name == "stanza"
    assert "Parsing with stanza" in notes.text


def test_a_parser_is_known_by_its_weights_wherever_it_lies(tmp_path, notes):
    shutil.copytree(find_spacy_model("en_core_web_sm"), tmp_path / "first")
    record = ParserInfo.of(load_parser(f"spacy:{tmp_path / 'first'}", "en"), ParsingConfig())
    assert record.is_named_by(f"spacy:{tmp_path / 'other' / '..' / 'first'}")
    (tmp_path / "first").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="If it has moved"):
        reload_parser(record)
    assert reload_parser(record, f"spacy:{tmp_path / 'moved'}").version == record.version
    with pytest.raises(InputError, match="different parsers give"):
        reload_parser(record, "spacy:en_core_web_md")

    (tmp_path / "moved").rename(tmp_path / "first")
    (tmp_path / "first" / "parser" / "model").write_bytes(b"retrained")
    reload_parser(record)
    assert "Scores may differ" in notes.text


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("corenlp", "no parser 'corenlp'"),
        ("spacy:./nowhere", "neither a folder"),
        ("stanza:nowhere", r"no readable resources\.json"),
    ],
)
def test_an_unknown_parser_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load_parser(spec, "en")
