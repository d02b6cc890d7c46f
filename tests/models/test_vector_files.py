import bz2
import gzip
from pathlib import Path

import numpy as np
import pytest

from syngraph.errors import InputError
from syngraph.models.features.vector_files import read_vector_file

LINES = b"sun 0.1 0.2\nice cream 0.3 0.4\n7 0.5 0.6\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="vectors.bin"):
        (tmp_path / name).write_bytes(content)
        return read_vector_file(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        b"3 2\n" + LINES,
        b"\xef\xbb\xbf" + LINES.replace(b"\n", b" \r\n") + b"\r\n",
        LINES.replace(b" 0", b"\t0"),
        LINES + b"sun 9 9\n",
    ],
)
def test_text_files_need_no_gensim(read, content, without_gensim):
    vectors = read(content)
    assert vectors.key_to_index == {"sun": 0, "ice cream": 1, "7": 2}
    assert (vectors.vector_size, "sun" in vectors, "moon" in vectors) == (2, True, False)
    np.testing.assert_allclose(vectors.vectors, [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("test_glove.txt", {"no_header": True}),
        ("lee_fasttext.vec", {}),
    ],
)
def test_real_files_read_as_gensim_reads_them_given_the_format(read, datapath, name, arguments):
    from gensim.models import KeyedVectors

    expected = KeyedVectors.load_word2vec_format(datapath(name), **arguments)
    found = read(gzip.compress(Path(datapath(name)).read_bytes()), "vectors.gz")
    assert found.key_to_index == expected.key_to_index
    np.testing.assert_array_equal(found.vectors, expected.vectors)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + b"moon 0.7\n", "line 4: expected a word and 2 numbers"),
        (b"3 2\nmoon 0.7\n" + LINES, "line 2: expected a word and 2 numbers"),
        (LINES + b"moon nan 1\n", "line 4"),
        (b"9 2\n" + LINES, "3 of its 9 vectors"),
        (b"text,label\nfine,good\n", "not a vector file"),
        (b"", "is empty"),
        (b"\x80\x04 anything", "is a pickle"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_truncated_binary_file_is_refused(read, datapath):
    with pytest.raises(InputError, match="not a complete"):
        read(Path(datapath("euclidean_vectors.bin")).read_bytes()[:5_000])


def test_fasttext_gives_any_word_the_vector_that_gensim_does(datapath):
    from gensim.models.fasttext import load_facebook_vectors

    path = datapath("lee_fasttext_new.bin")
    found, expected = read_vector_file(Path(path)), load_facebook_vectors(path)
    for word in ("the", "unheardof"):
        assert word in found
        np.testing.assert_array_equal(found[word], expected[word])


def test_without_gensim_only_a_binary_file_is_refused(read, without_gensim):
    assert "sun" in read(gzip.compress(LINES), "vectors.gz")
    assert "sun" in read(bz2.compress(LINES), "vectors.bz2")
    with pytest.raises(InputError, match="needs gensim"):
        read(b"1 2\nsun " + np.float32([0.1, 0.2]).tobytes())
