import json

import numpy as np
import pytest

from syngraph.config import ParsingConfig
from syngraph.data.checks import check_corpus
from syngraph.data.example import Example, examples_of, parse_examples
from syngraph.data.featurizer import Featurizer
from syngraph.data.options import ReadOptions
from syngraph.data.splits import assign_folds
from syngraph.data.targets import Target
from syngraph.data.tokenization import SubwordTokenizer, WordTokenizer
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, load_lists, load_split
from syngraph.io.table_reader import read_file
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.features.transformer import Transformer
from syngraph.models.graph_transform import GraphTransform
from syngraph.parsing.registry import load_parser
from syngraph.storage.prepared import open_prepared, write_prepared
from syngraph.tasks.target_arrays import tagged_spans, target_distances
from syngraph.tasks.target_finding import TaggedRows
from syngraph.training.fit import rows_digest
from syngraph.transforms import ChainGraph, PruneToTargets
from tests.support.samples import conllu, target_graphs, tree_of, write_csv

HEADER = ("text", "aspect", "aspect_start", "aspect_end", "label")
BY_ASPECT = ReadOptions(target_columns=("aspect",))


def parse(rows, **limit):
    parser = load_parser("spacy", "en")
    return list(parse_examples(examples_of(rows), parser, ParsingConfig(**limit)))


def marked(example):
    words = np.array(example.parsed.words)
    return [" ".join(words[target]) for target in example.target_mask.T]


@pytest.mark.parametrize(
    ("text", "target", "found"),
    [
        ("Batteries? The BATTERY is fine", "battery", ("BATTERY", 15, 22)),
        ("a cart for art", "art", ("art", 11, 14)),
        ("the wine\n list", "wine list", ("wine\n list", 4, 14)),
        ("I like C++.", "c++", ("C++", 7, 10)),
        ("a cafe\u0301 or a cafe", "cafe", ("cafe", 13, 17)),
        ("a cafe\u0301", "café", ("cafe\u0301", 2, 7)),
        ("the chef’s soup", "chef's soup", ("chef’s soup", 4, 15)),
        ("the chef's soup", "chef’s", ("chef's", 4, 10)),
        ("a „fresh“ roll", '"fresh" roll', ("„fresh“ roll", 2, 14)),
        ("slow wi\u2011fi", "wi-fi", ("wi\u2011fi", 5, 10)),
        ("open 9-5", "9–5", ("9-5", 5, 8)),
        ("so… tea—hot", "so... tea--hot", ("so… tea—hot", 0, 11)),
        ("so... tea--hot", "so… tea—hot", ("so... tea--hot", 0, 14)),
        ("这个电池很好", "电池", ("电池", 2, 4)),
        ("the batteries", "batter", ("batter", None, None)),
        ("the batteries", np.array([4, 10]), ("batter", 4, 10)),
    ],
)
def test_a_target_is_the_first_whole_word_match(text, target, found):
    assert examples_of([(text, target)])[0].targets == (found,)


def test_offsets_decide_and_guesses_are_counted(tmp_path, notes):
    text = "tea, then more tea"
    rows = [
        (text, "Tea", "15.0", 18, "a"),
        (text, "tea", "", "", "b"),
        (text, "price", "", "", "a"),
    ]
    rows += [(text, "", "", "", ""), ("", "", "", "", "a")]
    corpus = load_corpus(write_csv(tmp_path / "rows.csv", rows, HEADER), BY_ASPECT, {})
    assert [row.targets[0][1:] for row in corpus.splits["train"]] == [
        (15, 18),
        (0, 3),
        (None, None),
    ]
    assert "in 1 row the target occurs several times, so the first is taken: row 2." in notes.text
    assert "in 1 row the target is not in the text, so it is read after it: row 3." in notes.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("tea " * 300, "", ""), "1,199 characters, and the limit is 1,000"),
        (("tea", 4, 99), "do not fit a text of 8 characters"),
        (("tea", 3, 3), "do not fit"),
        (("tea", -3, 8), "do not fit"),
        (("tea", 5, ""), "two whole numbers"),
        (("tea", "five", 8), "two whole numbers"),
        (("tea", 0, 4), "hold 'good'"),
    ],
)
def test_a_bad_target_names_its_row(tmp_path, cells, message):
    rows = [("good tea", "tea", 5, 8, "a"), ("good tea", *cells, "b")]
    with pytest.raises(InputError, match=f"rows.csv, row 2: .*{message}"):
        load_corpus(write_csv(tmp_path / "rows.csv", rows, HEADER), BY_ASPECT, {})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a b", "a" * 1_001), "Text 2: the target has 1,001 characters, and the limit is 1,000"),
        (("a " * 600, (0, 1_001)), "Text 2: the target has 1,001 characters"),
        (("a b", 5), r"Text 2: a target is a string or \(start, end\)"),
        ("a b", "Text 2 has 0 targets"),
        (("a b", "a", "b"), "Text 2 has 2 targets"),
    ],
)
def test_a_bad_row_in_python_is_named(row, message):
    with pytest.raises(InputError, match=message):
        examples_of([("a b", "a"), row])


def test_offsets_may_hold_another_style_of_quote(tmp_path):
    file = write_csv(tmp_path / "rows.csv", [("the chef’s soup", "chef's", 4, 10, "a")], HEADER)
    assert load_corpus(file, BY_ASPECT, {}).splits["train"][0].targets == (("chef’s", 4, 10),)


@pytest.mark.parametrize("blank", ["", " ", None, float("nan"), (4, 5)])
def test_a_blank_target_keeps_its_place_and_is_parsed(blank):
    first, second = parse([("good tea", blank, "price"), ("good tea", "tea", blank)], max_words=1)
    assert (first.targets, first.has_blank_target) == ((Target(""), Target("price")), True)
    assert (marked(first), marked(second)) == (["", "price"], ["tea", ""])


def test_rows_with_a_blank_target_are_skipped_and_named(tmp_path, notes):
    rows = [("good tea", "tea", 5, 8, "a"), ("never again", "", 0, 0, "b")]
    file = write_csv(tmp_path / "rows.csv", rows, HEADER)
    assert read_file(file, BY_ASPECT, labelled=False).examples[1].targets == (Target(""),)
    for corpus in (
        load_corpus(file, BY_ASPECT, {}),
        load_split(file, None, BY_ASPECT, role="test"),
        load_lists([row[:2] for row in rows], [["a"], ["b"]], None),
    ):
        assert [[row.text for row in split] for split in corpus.splits.values()] == [["good tea"]]
    for name in ("rows.csv", "The training data"):
        assert f"{name}: skipped 1 row with a blank target: row 2." in notes.text


def test_rows_that_are_yet_to_be_labelled_have_their_targets(tmp_path):
    rows = [("good tea", "tea", 5, 8, label) for label in ("a", "")] + [("x y", "x", 7, 9, "")]
    file = read_file(write_csv(tmp_path / "rows.csv", rows, HEADER), BY_ASPECT, labelled=True)
    assert [row.targets[0].text for row in file.examples] == ["tea", "tea", ""]


def test_a_column_named_target_is_a_label_unless_it_is_named(tmp_path):
    file = write_csv(tmp_path / "rows.csv", [("good tea", "tea", "a")], ("text", "target", "mood"))
    [plain] = load_corpus(file, ReadOptions(), {}).splits["train"]
    [named] = load_corpus(file, ReadOptions(target_columns=("target",)), {}).splits["train"]
    assert (plain.labels, plain.targets) == (("tea",), ())
    assert (named.labels, named.targets) == (("a",), (("tea", 5, 8),))


def test_a_files_trees_take_a_target_that_is_not_in_the_text(tmp_path):
    file = tmp_path / "trees.conllu"
    blank = conllu([(tree_of("good tea"), "a")])
    file.write_text("# aspect = price\n" + blank + "\n" + blank, encoding="utf-8")
    [row] = load_corpus(file, BY_ASPECT, {}).splits["train"]
    assert (row.parsed.heads, marked(row)) == ((None, 0, None), ["price"])


def test_rows_of_one_text_are_no_conflict_and_share_a_fold(notes):
    rows = [(f"tea {at} and cake", target) for at in range(9) for target in ("tea", "cake", "mood")]
    corpus = load_lists(rows, [["a"], ["b"], ["a"]] * 9, None)
    check_corpus(corpus)
    assert "different labels" not in notes.text
    folds = assign_folds(list(corpus.splits["train"]), 3, seed=0)
    assert folds[::3] == folds[1::3] == folds[2::3]
    check_corpus(load_lists(rows[:1] * 2, [["a"], ["b"]], None))
    assert "different labels" in notes.text


def test_prepared_data_keeps_its_targets_and_is_told_apart_by_them(tmp_path):
    keys, digests = set(), set()
    for at, row in enumerate(["tea or cake", ("tea or cake", "tea"), ("tea or cake", "mood")]):
        corpus, out = load_lists([row], [["a"]], None), tmp_path / str(at)
        keys.add(write_prepared(corpus, out, ParsingConfig(), workers=1, overwrite=False).key)
        assert json.loads((out / "prepared.json").read_bytes())["targets"] == min(at, 1)
        [stored] = open_prepared(out)[0].splits["train"]
        assert stored.tree == parse([row])[0].tree
        digests.add(rows_digest([stored]))
    assert (len(keys), len(digests), marked(stored)) == (3, 3, ["mood"])


def test_a_target_takes_whole_words():
    assert marked(*parse([("The batteries drain fast", (6, 16), (20, 21))])) == [
        "batteries drain",
        "fast",
    ]


@pytest.mark.parametrize("keep", ["head", "head-and-tail"])
def test_truncation_by_words_keeps_what_is_around_the_targets(keep):
    text = (
        "so, " * 50
        + "a dim screen there "
        + "so, " * 50
        + "one big battery pack here "
        + "so " * 50
    )
    [row] = parse([(text, "screen", "battery pack")], max_words=7, keep=keep)
    assert " ".join(row.parsed.words) == "dim screen there big battery pack here"
    assert marked(row.truncated(ParsingConfig(max_words=1))) == ["screen", "battery pack"]
    assert marked(*parse([(text, "value")], max_words=2, keep=keep)) == ["value"]


@pytest.mark.parametrize("family", ["wordpiece", "byte-level", "sentencepiece"])
def test_truncation_by_tokens_keeps_the_targets(encoders, family):
    transformer = Transformer(find_encoder(str(encoders[family])))
    featurizer = Featurizer(
        SubwordTokenizer(transformer.backend_tokenizer, 24, "head"), ParsingConfig()
    )
    filler = "unrefrigerated " * 30
    [row] = featurizer.truncate(parse([(f"{filler}plot {filler}story {filler}", "story", "plot")]))
    [graph] = target_graphs(featurizer, [row])
    tokens = (graph["token_id"][slice(*graph["token_span"][x][0])] for x in graph["target_mask"].T)
    assert [transformer.tokenizer.decode(ids).strip() for ids in tokens] == ["story", "plot"]
    assert len(graph["token_id"]) <= 24


# Three sentences. The targets are "a" and "e f".
FOREST = tree_of("a b c d e f g h", [1, None, 1, None, 3, 4, 3, None])
IN_FOREST = Example(1, FOREST.text, tree=FOREST, targets=(Target("a", 0, 1), Target("e f", 8, 11)))


@pytest.mark.parametrize(
    ("transform", "line", "tree", "path"),
    [
        (None, [-4, -3, -2, -1, 0, 0, 1, 2], [0, 1, 2, 3, 4, 5, 4, 5], [0, 0, 1, 0, 0, 0, 1, 2]),
        (ChainGraph(), [-4, -3, -2, -1, 0, 0, 1, 2], [*range(8)], [0, 0, 0, 0, 0, 0, 1, 2]),
        (PruneToTargets(0), [-4, -3, -1, 0, 0], [0, 1, 3, 4, 5], [0] * 5),
    ],
    ids=["tree", "chain", "pruned"],
)
def test_distances_follow_the_edges_after_a_transform(transform, line, tree, path):
    step = transform and GraphTransform(
        transform, word_tokens=True, notes_unread=False, relations=[]
    )
    [graph] = target_graphs(
        Featurizer(WordTokenizer({}), ParsingConfig(), transform=step), [IN_FOREST]
    )
    assert graph["line_distance"][:, 1].tolist() == line
    assert graph["tree_distance"][:, 0].tolist() == tree
    assert graph["path_distance"][:, 0].tolist() == path


def test_a_target_that_a_transform_dropped_is_far_from_everything():
    found = target_distances(
        {"target_mask": np.zeros((2, 2), bool), "edge_index": np.array([[0], [1]])}
    )
    assert min(distances.min() for distances in found.values()) > 100


def test_tags_are_the_union_of_a_texts_targets_and_give_their_spans_back():
    text = "good wine list tea here"
    rows = parse([(text, "wine list"), (text, "list"), (text, "tea"), (text, "mood")])
    tagged = TaggedRows(rows, "en", by_sentence=False)
    tags = [arrays["bio_tag"] for arrays in tagged.arrays([{}] * len(rows))]
    assert [each.tolist() for each in tags] == [[0, 1, 2, 1, 0]] * 3 + [[0, 1, 2, 1, 0, -1]]
    assert tagged_spans(rows[0].parsed, np.eye(3)[tags[0]]) == [(5, 14), (15, 18)]
    truncated = rows[0].parsed.keeping([0, 1, 3])
    assert tagged_spans(truncated, np.eye(3)[[0, 1, 2]]) == [(5, 9), (15, 18)]
