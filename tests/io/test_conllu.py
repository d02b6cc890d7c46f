import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.table_reader import read_file
from tests.support.samples import assert_forest


def lines(*rows):
    """Rows of (id, form, head) or (id, form, head, misc)."""
    return "".join(
        f"{number}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t{misc[0] if misc else '_'}\n"
        for number, form, head, *misc in rows
    )


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "trees.txt").write_text(content, encoding="utf-8")
        return read_file(tmp_path / "trees.txt", ReadOptions(**options), labelled=True).examples

    return read


def test_contractions_and_elided_words_shift_nothing(read):
    words = [(1, "It", 4), ("2-3", "isn't", "_"), (2, "is", 4), (3, "n't", 4), (4, "full", 0)]
    words += [("4.1", "gone", "_"), ("5-6", "du", "_"), (5, "de", 4), (6, "le", 5)]
    [example] = read("# label = a\n# text = It  isn't full du\n" + lines(*words))
    tree = example.tree
    assert tree.words == ("It", "is", "n't", "full", "de", "le")
    assert tree.heads == (3, 3, 3, None, 3, 4)
    assert [tree.text[a:b] for a, b in tree.spans] == ["It", "is", "n't", "full", "du", "du"]


def test_newdoc_joins_sentences_into_one_forest(read):
    sentence = lines((1, "We", 2), (2, "left", 0, "SpaceAfter=No"), (3, ".", 2)) + "\n"
    content = f"# label = a\n{sentence}# newdoc\n# label = b|c\n# by = x\n{sentence}{sentence}"
    alone, document = read(content, group_column="by")
    assert (alone.text, alone.labels, alone.group) == ("We left.", ("a",), None)
    assert (document.text, document.labels, document.group) == (
        "We left. We left.",
        ("b", "c"),
        "x",
    )
    assert document.tree.heads == (1, None, 1, 4, None, 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (lines((1, "a", 0), (2, "b", 3), (3, "c", 2)), "line 3: the heads form a cycle"),
        (lines((1, "a", 0), (2, "b", 2)), "line 3: the heads form a cycle"),
        (lines((1, "a", 0), (2, "b", 9)), "line 3: the head must be from 0 to 2"),
        (lines((1, "a", "_"), (2, "b", 0)), "line 2: the head must be"),
        (lines((1, "a", 0), (1, "b", 0)), "line 3: expected word 2"),
        (lines((1, "a", 0)) + "2\tb\t_\n", "line 3: a word needs 10 columns"),
        (lines((1, "a", 0), ("3-4", "bc", "_"), (2, "b", 1)), "line 3: .*range"),
    ],
)
def test_a_broken_tree_is_refused_with_its_line(read, words, message):
    with pytest.raises(InputError, match=message):
        read("# label = a\n" + words)


def test_trees_without_labels_say_how_to_add_them(read):
    with pytest.raises(InputError, match="# label = NAME"):
        read("# sent_id = 1\n" + lines((1, "a", 0)))


def test_a_real_treebank(corpora):
    source = read_file(corpora / "ewt" / "test.conllu", ReadOptions(), labelled=False)
    trees = [example.tree for example in source.examples]
    assert sum(tree.heads.count(None) for tree in trees) == 2077
    for tree in trees:
        assert_forest(tree)
        assert [tree.text[start:end] for start, end in tree.spans] == list(tree.words)


@pytest.mark.parametrize("lines", [["1-2\tdu"] * 2, ["9" * 5_000 + "\tdu"]])
def test_odd_word_numbers_are_refused(read, lines):
    with pytest.raises(InputError, match=f"line {len(lines)}"):
        read("".join(line + "\t_" * 8 + "\n" for line in lines))


def test_without_heads_the_sentences_are_raw_text(read, notes):
    parsed, bare = lines((1, "a", 0)), lines((1, "b", "_"), (2, "c", "_"))
    examples = read(f"# label = x\n{parsed}\n# label = y\n{bare}")
    assert [(e.text, e.labels, e.tree) for e in examples] == [
        ("a", ("x",), None),
        ("b c", ("y",), None),
    ]
    assert "line 5: this sentence has no heads" in notes.text


@pytest.mark.parametrize(
    ("columns", "words", "heads"),
    [
        ("ID FORM HEAD DEPREL MY:TAG", "1\tso\t2\tadvmod\tO\n2\tslow\t0\troot\tO\n", (1, None)),
        ("FORM UPOS", "so\tADV\nslow\tADJ\n", None),
        ("FORM", "so\nslow\n", None),
    ],
)
def test_conllu_plus_declares_its_columns(read, columns, words, heads):
    [example] = read(f"# global.columns = {columns}\n# label = a\n{words}")
    assert (example.text, example.tree and example.tree.heads) == ("so slow", heads)
