"""Random documents with emoji, accents and line breaks read back the same from every format."""

import shutil
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from tests.support import marked
from tests.support.properties import seeded

WORDS = [
    "tea",
    "Öl",
    "cafe\u0301",
    "😀",
    "👍🏽",
    "a😀b",
    "茶",
    "&",
    "<",
    '"',
    "it's",
    "#",
    ",",
    "7",
    "O",
]


@st.composite
def documents(draw, gaps):
    """Spans are whole words and do not overlap. Each text starts with a word of its own."""
    result = []
    for number in range(draw(st.integers(1, 3))):
        text, spans = f"Text{number}", []
        for _ in range(draw(st.integers(2, 4))):
            for word in draw(st.lists(st.sampled_from(WORDS), max_size=2)):
                text += draw(gaps) + word
            text += draw(gaps)
            words = draw(gaps).join(draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)))
            spans.append((len(text), len(text + words), draw(st.sampled_from(["Ort", "x-y"]))))
            text += words
        ends = st.permutations(range(len(spans))).map(lambda order: tuple(order[:2]))
        links = draw(st.lists(ends, min_size=1, max_size=3, unique=True))
        result.append((text, spans, [(*x, draw(st.sampled_from(["für", "of"]))) for x in links]))
    return result


SPACED = documents(st.just(" "))
ANY = documents(st.sampled_from([" ", "  ", "\r\n", "\n", "\t"]))


@pytest.fixture
def examples(put, tmp_path):
    def examples(content, **options):
        shutil.rmtree(tmp_path / "all", ignore_errors=True)
        return load_corpus(put(content, "all/data"), ReadOptions(**options), {}).splits["train"]

    return examples


@pytest.mark.parametrize(
    ("write", "texts", "has_relations"),
    [
        (marked.native, ANY, True),
        (marked.doccano, ANY, True),
        (marked.prodigy, ANY, True),
        (marked.label_studio, ANY, True),
        (partial(marked.label_studio, count=marked.utf16), ANY, True),
        (marked.label_studio_csv, ANY, False),
        (marked.argilla, ANY, False),
        (marked.brat, ANY, True),
        (marked.docbin, ANY, True),
        (marked.spert, SPACED, True),
        (marked.tag_lists, SPACED, False),
        (partial(marked.tag_lists, scheme="BILU"), SPACED, False),
        (partial(marked.tag_lists, scheme="BIES"), SPACED, False),
        (marked.tag_columns, SPACED, False),
        (partial(marked.tag_columns, separator=" "), SPACED, False),
    ],
)
@seeded(15)
@given(st.data())
def test_documents_read_back(examples, write, texts, has_relations, data):
    written = data.draw(texts)
    read = [(e.text, list(e.spans), list(e.relations)) for e in examples(write(written))]
    assert read == [(x, y, relations if has_relations else []) for x, y, relations in written]


@pytest.mark.parametrize(
    ("write", "rows", "texts"),
    [
        (marked.tacred, marked.pairs, SPACED),
        (marked.opennre, marked.pairs, SPACED),
        (marked.inline_tags, marked.pairs, ANY),
        (marked.blocks, marked.pairs, SPACED),
        (marked.three_lines, marked.singles, SPACED),
        (marked.semeval, marked.singles, ANY),
        (marked.aspect_lists, marked.singles, ANY),
    ],
)
@seeded(15)
@given(st.data())
def test_rows_with_targets_read_back(examples, write, rows, texts, data):
    written = rows(data.draw(texts))
    read = examples(write(written))
    assert [(e.text, *e.target_spans, *e.labels) for e in read] == written


@seeded(15)
@given(ANY)
def test_relations_become_rows_and_rows_become_relations(examples, written):
    rows = examples(marked.native(written), task="target-classification")
    assert [(e.text, *e.target_spans, *e.labels) for e in rows] == marked.pairs(written)
    again = examples(marked.inline_tags(marked.pairs(written)), task="extraction")
    assert marked.pairs((e.text, e.spans, e.relations) for e in again) == marked.pairs(written)
