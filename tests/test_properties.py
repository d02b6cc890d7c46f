"""What must hold of any table and of any string. The examples are seeded."""

import csv
import gzip
import json
import unicodedata

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import syngraph
from syngraph.data.options import ReadOptions
from syngraph.io.table_reader import read_file
from syngraph.io.write import needs_guard, write_xlsx
from tests.support.properties import seeded
from tests.support.samples import assert_forest, reviews
from tests.support.tables import delimited, frame
from tests.support.tiny_encoders import SMALL_BERT


def strings(characters):
    """Mostly of what breaks readers and tokenizers."""
    troubles = [*",;|\t\"'\\\r\n #=[]{}", "\r\n", "\n\n", '""', "text", "label", "__label__a"]
    troubles += ["null", "\x00", "\ufeff", "\u200b", "e\u0301", "\u2028", "n't", "[SEP]", "_x000D_"]
    return st.lists(st.sampled_from(troubles) | characters, max_size=12).map("".join)


@st.composite
def tables(draw):
    header = draw(st.permutations(draw(st.sampled_from(HEADERS))))
    cells = st.tuples(*[strings(st.characters(codec="utf-8"))] * len(header))
    # Two kinds of line are no rows: an empty one, and the header again.
    real = cells.filter(
        lambda row: any(row) and tuple(c.lstrip("\ufeff") for c in row) != (*header,)
    )
    return [tuple(header), *draw(st.lists(real, min_size=1, max_size=6))]


HEADERS = [("text", "label"), ("Text", "Sentiment", "id"), ("text", "class", "Größe", "a b")]
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])


def read_back(path):
    table = read_file(path, ReadOptions(), labelled=False).table
    return [table.columns, *table.rows]


@seeded(100)
@given(table=tables(), dialect=DIALECTS, encoding=ENCODINGS, packed=st.booleans())
def test_any_table_in_any_dialect_reads_back_the_same(
    tmp_path, notes, table, dialect, encoding, packed
):
    # Python quotes only the line breaks that it ends lines with, and a spreadsheet all of them.
    ending = dialect["lineterminator"]
    # A reader removes a formula guard, so such a cell does not come back as it was written.
    assume(not any(cell.startswith("'") and needs_guard(cell) for row in table for cell in row))
    lines = (delimited([row], **dialect | {"lineterminator": "\r\n"})[:-2] for row in table)
    content = "".join(line + ending for line in lines).encode(encoding)
    (tmp_path / "a.csv").write_bytes(gzip.compress(content) if packed else content)
    notes.clear()
    try:
        found, said = read_back(tmp_path / "a.csv"), notes.text
    except syngraph.InputError as error:
        found, said = None, str(error)
    # A cell that looks like several rows cannot be told from a stray quote, and gets a message.
    cells = [cell for row in table for cell in row if dialect["delimiter"] in cell]
    is_ambiguous = any("\n" in cell or "\r" in cell for cell in cells)
    assert found == table or (is_ambiguous and "quote" in said)


@seeded(100)
@given(
    table=tables(),
    form=st.sampled_from(["columns", "index", "records", "split", "lines", "parquet", "xlsx"]),
)
def test_any_table_in_any_format_reads_back_the_same(tmp_path, table, form):
    path = tmp_path / "a"
    if form == "xlsx":
        write_xlsx(path, map(list, table))
    elif form == "parquet":
        frame(table).to_parquet(path)
    elif form == "lines":
        records = (dict(zip(table[0], row, strict=True)) for row in table[1:])
        path.write_bytes("\n".join(json.dumps(r, ensure_ascii=False) for r in records).encode())
    else:
        frame(table).to_json(path, orient=form)
    assert read_back(path) == table


def assert_true_spans(tree):
    assert_forest(tree)
    assert list(tree.spans) == sorted(tree.spans)
    covered = {at for start, end in tree.spans for at in range(start, end)}
    assert all(letter.isspace() or at in covered for at, letter in enumerate(tree.text))
    for word, (start, end) in zip(tree.words, tree.spans, strict=True):
        assert word in unicodedata.normalize("NFC", tree.text[start:end])


@pytest.mark.parametrize("parser", ["spacy", "words"])
@seeded(100)
@given(text=strings(st.characters() | st.characters(categories=["Cs", "Mn", "Zs", "Cf"])))
def test_any_string_gives_one_forest_with_true_spans(parser, text):
    tree = syngraph.parse(text, parser=parser)
    assert len(tree.text) == len(text)
    assert_true_spans(tree)


@seeded(40)
@given(text=strings(st.characters()))
def test_any_string_gives_a_forest_in_stanza_too(tiny_stanza, text):
    assert_forest(syngraph.parse(text, parser=f"stanza:{tiny_stanza}"))


@pytest.fixture(scope="module")
def on_encoder():
    return syngraph.Classifier(encoder=SMALL_BERT, epochs=1).fit(*zip(*reviews()[:30], strict=True))


@pytest.fixture(scope="module")
def on_vectors(model):
    return syngraph.load(model)


@seeded(60)
@given(text=strings(st.characters() | st.characters(categories=["Cs", "Mn", "Zs", "Cf"])))
def test_any_string_gives_finite_scores_and_weights(on_encoder, on_vectors, text):
    for model in (on_encoder, on_vectors):
        found = model.explain(text)
        assert (found.label is None) == (not text.strip())
        assert np.isfinite([*found.scores.values(), *(word.weight for word in found.words)]).all()
