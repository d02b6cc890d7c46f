"""Targets as corpora and tables place them."""

import json

import pytest

from syngraph.data.options import ReadOptions
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus, load_split
from syngraph.io.table_reader import read_file
from tests.support import marked
from tests.support.tables import delimited

TEXT = "tea, then more tea"
SECOND = [(TEXT, ("tea", 15, 18), "good")]


def as_tuples(examples):
    return [(e.text, *e.targets, *e.labels) for e in examples]


@pytest.fixture
def rows(put):
    def rows(content, *targets, **options):
        reading = ReadOptions(target_columns=targets, **options)
        return as_tuples(load_corpus(put(content, "data"), reading, {}).splits["train"])

    return rows


@pytest.mark.parametrize(
    "names",
    [("from", "to"), ("Start", "End"), ("term_from", "term_to"), ("char_start", "char_end")],
)
def test_offsets_under_their_usual_names(rows, names):
    table = [("text", "term", *names, "mood"), (TEXT, "tea", 15, 18, "good")]
    assert rows(delimited(table), "term") == SECOND


@pytest.mark.parametrize("cells", [("me", "you"), (1990, 1995)])
def test_columns_that_only_have_such_names_are_not_offsets(rows, cells):
    table = [("text", "term", "from", "to", "label"), (TEXT, "tea", *cells, "good")]
    assert rows(delimited(table), "term") == [(TEXT, ("tea", 0, 3), "good")]


def test_setfits_ordinal(rows):
    header = ("text", "span", "label", "ordinal")
    assert rows(delimited([header, (TEXT, "tea", "good", 1)]), "span") == SECOND
    with pytest.raises(InputError, match="ordinal is 2, but the text has 'tea' 2 times"):
        rows(delimited([header, (TEXT, "tea", "good", 2)]), "span")


@pytest.mark.parametrize(
    ("text", "start", "note"),
    [
        ("tea 🍵🍵 tea", 9, "UTF-16"),
        ("tea\r\n\r\ntea", 5, "CRLF line break as one"),
        ("🍵 tea\r\n\r\n\r\ntea", 9, "UTF-16"),
        ("tea\n\ntea", 7, "line break as two"),
        ("tea cafe\u0301 tea", 9, "its accent as one"),
    ],
)
def test_offsets_that_count_otherwise_are_converted(rows, notes, text, start, note):
    table = [("text", "it", "it_start", "it_end", "label"), (text, "tea", start, start + 3, "x")]
    assert rows(delimited(table), "it") == [(text, ("tea", len(text) - 3, len(text)), "x")]
    assert note in notes.text


@pytest.mark.parametrize("cells", [("NULL", 0, 0), ("NULL", "", ""), ("", -1, -1)])
def test_an_implicit_aspect_is_skipped(rows, notes, cells):
    table = [("text", "it", "from", "to", "label"), (TEXT, "tea", 15, 18, "good")]
    assert rows(delimited([*table, ("Never again", *cells, "bad")]), "it") == SECOND
    assert "1 row with a blank target: row 2" in notes.text


@pytest.mark.parametrize("name", ["aspect", "about"])
def test_a_target_column_that_nobody_named_is_pointed_out(rows, notes, name):
    rows(delimited([("text", name, "label"), (TEXT, "tea", "good"), (TEXT, "more", "bad")]))
    assert f"pass --target-column '{name}'" in notes.text


def test_a_column_for_each_aspect(rows, put):
    content = "text,taste,cost\nyum,Positive,\nmeh,negative,neutral\n"
    names, taste, cost = ("taste", "cost"), ("taste", None, None), ("cost", None, None)
    expected = [("yum", taste, "Positive"), ("meh", taste, "negative"), ("meh", cost, "neutral")]
    assert rows(content, flag_columns=names) == expected
    reading = load_corpus(put(content), ReadOptions(flag_columns=names), {}).reading
    test = load_split(put(content), None, ReadOptions(), role="test", remembered=reading)
    assert as_tuples(test.splits["test"]) == expected
    new = read_file(put("text\nwow\n"), ReadOptions(), labelled=False, remembered=reading)
    assert as_tuples(new.examples) == [("wow", taste), ("wow", cost)]

    sparse = rows("text,taste,cost\nyum,good,none\nmeh,none,bad\n", flag_columns=names)
    assert sparse[:2] == [("yum", taste, "good"), ("yum", cost, "none")]

    stars = "text,taste,cost\nyum,5,\n"
    with pytest.raises(InputError, match="pass --task target-classification"):
        rows(stars, flag_columns=names)
    assert rows(stars, flag_columns=names, task="target-classification") == [("yum", taste, "5")]


@pytest.mark.parametrize(
    "tagged",
    [
        "<e2>Steam</e2> leaves the <e1>pot</e1>",
        "<e2> Steam </e2> leaves the <e1> pot </e1>",
        "[E2] Steam [/E2] leaves the [E1] pot [/E1]",
        "<obj>Steam</obj> leaves the <subj>pot</subj>",
        "<object>Steam</object> leaves the <subject>pot</subject>",
        '<e2:GAS>Steam</e2:GAS> leaves the <e1 type="TOOL">pot</e1>',
    ],
)
def test_inline_tags(rows, notes, tagged):
    content = delimited(
        [("sentence", "kind"), (tagged, "from"), (tagged, "from"), ("no tags", "x")]
    )
    assert rows(content) == [("Steam leaves the pot", ("pot", 17, 20), ("Steam", 0, 5), "from")] * 2
    assert "blank target: row 3" in notes.text
    assert rows(content, task="text-classification")[0] == (tagged, "from")


@pytest.mark.parametrize(
    "aspects",
    [
        [{"term": "then", "polarity": "positive"}],
        [{"aspect": "then", "label": "positive"}],
        [{"start": 5, "end": 9, "sentiment": "positive"}],
        [["then", "positive"]],
        {"term": ["then"], "polarity": ["positive"], "from": [5], "to": [9]},
    ],
)
def test_lists_of_aspects(rows, aspects):
    content = json.dumps([{"text": TEXT, "aspects": aspects}])
    assert rows(content) == [(TEXT, ("then", 5, 9), "positive")]


def test_opennre_with_character_offsets(rows):
    ends = {"h": {"name": "tea", "pos": [15, 18]}, "t": {"name": "then", "pos": [5, 9]}}
    content = json.dumps([{"text": TEXT, "relation": "after", **ends}])
    assert rows(content) == [(TEXT, ("tea", 15, 18), ("then", 5, 9), "after")]


OPINIONS = f"""<Reviews>
<Review rid="r1"><sentences><sentence id="r1:0">
<text>{TEXT}</text><Opinions>
<Opinion target="tea" category="DRINK#TASTE" polarity="good" from="15" to="18"/>
<Opinion target="NULL" category="PLACE#COST" polarity="bad" from="0" to="0"/>
</Opinions></sentence></sentences></Review></Reviews>"""


def test_semevals_later_form_has_targets_and_categories(rows, notes):
    assert rows(OPINIONS, group_column="review_id") == SECOND
    assert "left out the aspect categories" in notes.text
    found = [(target[0], label) for _, target, label in rows(OPINIONS, "category")]
    assert found == [("DRINK#TASTE", "good"), ("PLACE#COST", "bad")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE r [<!ENTITY a "aaa">]>\n' + OPINIONS, "defines XML entities"),
        (OPINIONS.replace("then", "&"), r"not valid XML .*line 3"),
        ("$T$ is hot\ntea\n1\nmore $T$\n1\n$T$ too\ncake\n0\n", "line 4: expected a text with"),
        ('1\t"<e1>a</e1> <e2>b</e2>"\nx\ny\n', "line 3: 'y' is not a numbered sentence"),
        (
            marked.tacred([("a b", (0, 1), (2, 3), "x")]).replace("1", "5"),
            "token indexes do not fit",
        ),
    ],
)
def test_a_faulty_file_names_the_cause(rows, content, message):
    with pytest.raises(InputError, match=message):
        rows(content)


def test_rows_with_targets_become_documents_within_their_split(put):
    table = [("text", "it", "label", "split"), (TEXT, "then", "a", "train")]
    table += [(TEXT, "more", "b", "test"), (TEXT, "more", "c", "train")]
    options = ReadOptions(target_columns=("it",), task="extraction")
    splits = load_corpus(put(delimited(table)), options, {}).splits
    assert {name: [e.spans for e in each] for name, each in splits.items()} == {
        "train": [((5, 9, "a"), (10, 14, "c"))],
        "test": [((10, 14, "b"),)],
    }


def test_a_labels_direction_and_the_lack_of_a_relation_carry_over_to_documents(put):
    labels = {"a b": "In(e1,e2)", "c d": "In(e2,e1)", "e f": "no_relation"}
    path = put(marked.tacred((text, (0, 1), (2, 3), label) for text, label in labels.items()))
    found = load_corpus(path, ReadOptions(task="extraction"), {}).splits["train"]
    assert [e.relations for e in found] == [((0, 1, "In"),), ((1, 0, "In"),), ()]
    assert found[2].spans == ((0, 1, "SUBJ"), (2, 3, "OBJ"))
