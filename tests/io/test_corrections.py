"""A later file corrects an earlier one, also when it is a sheet that syngraph wrote."""

import csv
import io

import pytest

from syngraph.data.checks import check_corpus
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.io.write import write_csv
from tests.support.tables import delimited, workbook

OLD = "text,label\nthe lid is bent,delay\nit's a day late,delay\nthe box was wet,fault\n"
SUGGESTED = ["suggested_label", "suggestion_score"]


@pytest.fixture
def corpus_of(put):
    def corpus_of(*contents, **options):
        paths = [put(content, f"{at}.csv") for at, content in enumerate(contents)]
        return load_corpus(paths, ReadOptions(**options), {})

    return corpus_of


def learned(corpus, split="train"):
    return sorted((example.text, *example.labels) for example in corpus.splits[split])


def written(*rows):
    write_csv(stream := io.StringIO(), rows, raw=False)
    return stream.getvalue()


def test_the_later_file_wins_and_the_changes_are_counted(corpus_of, notes):
    new = "text,label\nThe lid  is bent,fault\nit’s a day late,delay\nthe box was wet,\n"
    assert learned(corpus_of(OLD, new)) == [
        ("The lid  is bent", "fault"),
        ("it’s a day late", "delay"),
        ("the box was wet", "fault"),
    ]
    assert "1.csv comes later, so it replaces 2 rows of" in notes.text
    assert "This corrects 1 label." in notes.text


def test_the_command_line_decides_and_not_the_order_of_reading(corpus_of):
    unclear = "text,team,split\na a,x,train\nb b,x,test\n"
    clear = "text,label,split\na a,y,train\nb b,y,test\nc c,x,train\n"
    for files, label in (((unclear, clear), "y"), ((clear, unclear), "x")):
        corpus = corpus_of(*files)
        assert learned(corpus) == [("a a", label), ("c c", "x")]
        assert learned(corpus, "test") == [("b b", label)]


def test_only_the_same_occurrence_of_the_same_target_is_corrected(corpus_of):
    header, text = ("text", "part", "part_start", "part_end", "label"), "tea, cake and tea"
    old = [(text, "tea", 0, 3, "a"), (text, "cake", 5, 9, "a"), (text, "tea", 14, 17, "a")]
    new = [(f" {text}", "tea", 15, 18, "b")]
    corpus = corpus_of(*(delimited([header, *x]) for x in (old, new)), target_columns=("part",))
    found = [(e.targets[0].start, *e.labels) for e in corpus.splits["train"]]
    assert found == [(0, "a"), (5, "a"), (15, "b")]


def test_a_correction_stays_in_its_group(corpus_of):
    files = "text,label,user\na a,x,ida\n", "text,label\na a,y\n"
    [row] = corpus_of(*files, group_column="user").splits["train"]
    assert (row.labels, row.group) == (("y",), "ida")


def test_conflicts_within_a_file_are_listed_by_row(corpus_of, notes):
    check_corpus(corpus_of(OLD + "the box was wet,delay\nThe lid is bent,fault\n"))
    assert "2 training texts have different labels: rows 1, 5; rows 3, 4." in notes.text


def test_what_was_written_is_read_back_as_it_was(read):
    texts = ["- too slow", "=1+1", "@ida the kids' menu", "'- Hi,' she said", "'tis fine", "'-5"]
    sheet = written(["text", "label", *SUGGESTED], *([x, "-ve", "+ve", "0.5"] for x in texts))
    assert "'=1+1,'-ve" in sheet
    assert read(sheet) == [(text, "-ve") for text in texts]


def test_a_guard_goes_even_after_the_sheet_was_trimmed_or_converted(corpus_of, read):
    trimmed = written(["text", "label"], ["- it's slow", "-ve"])
    converted = workbook(A=list(csv.reader(io.StringIO(trimmed))))
    for sheet in (trimmed, converted):
        assert learned(corpus_of("text,label\n- it's slow,+ve\n", sheet)) == [
            ("- it's slow", "-ve")
        ]
    assert read("text,label\n'@ida thanks',a\n") == [("'@ida thanks'", "a")]


@pytest.mark.parametrize("offsets", [["6", "9"], ["7", "10"]], ids=["without guard", "with guard"])
def test_a_guard_does_not_shift_a_target(corpus_of, offsets):
    header = ["text", "part", "part_start", "part_end", "label", *SUGGESTED]
    sheet = written(header, ["- the lid is bent", "lid", *offsets, "bad", "bad", "0.9"])
    [row] = corpus_of(sheet, target_columns=("part",)).splits["train"]
    assert (row.text, row.targets) == ("- the lid is bent", (("lid", 6, 9),))
