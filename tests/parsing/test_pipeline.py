"""Truncation and caching, seen from a parser that records what it is asked."""

import pytest

from syngraph.config import ParsingConfig
from syngraph.data.example import examples_of, parse_examples
from syngraph.parsing import cache as tree_cache
from syngraph.parsing import pipeline
from syngraph.parsing.segments import truncate_tree
from tests.support.samples import ChainParser, reviews, tree_of


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def parse(strings, parser, cache="write", **limit):
    examples = parse_examples(examples_of(strings), parser, ParsingConfig(**limit), cache=cache)
    return [example.parsed for example in examples]


@pytest.mark.parametrize(
    ("keep", "asked"),
    [
        ("head-and-tail", ["0 1", "99994 99995 99996 99997 99998 99999"]),
        ("head", ["0 1 2 3 4 5 6 7"]),
    ],
)
def test_a_long_text_is_truncated_before_it_is_parsed(keep, asked):
    parser = ChainParser()
    [tree] = parse([" ".join(map(str, range(100_000)))], parser, max_words=8, keep=keep)
    assert parser.asked == asked
    assert tree.cut
    assert [tree.text[start:end] for start, end in tree.spans] == " ".join(asked).split()


@pytest.mark.parametrize(("text", "most"), [("x" * 5_000, 1_600), ("映画" * 50_000, 1_600)])
def test_text_without_spaces_is_truncated_too(text, most):
    parser = ChainParser()
    assert parse([text], parser)[0].cut
    assert sum(map(len, parser.asked)) == most


@pytest.mark.parametrize("text", ["この映画はとても面白かったです。" * 20, "apple,pear," * 50])
def test_a_text_within_the_limit_is_whole(text):
    parser = ChainParser()
    assert not parse([text], parser)[0].cut
    assert parser.asked == [text]


def test_no_edge_points_at_a_truncated_word():
    tree = truncate_tree(tree_of("a b c d e f", [2, 2, None, 2, 3, 4]), ParsingConfig(max_words=4))
    assert (tree.words, tree.heads, tree.cut) == (tuple("adef"), (None, None, 1, 2), True)


def test_accents_and_spacing_do_not_change_what_is_parsed():
    parser = ChainParser()
    clean, untidy = parse(["un café noir", " un  cafe\u0301\r\nnoir"], parser)
    assert parser.asked == ["un café noir"]
    assert untidy.words == clean.words
    assert untidy.spans == ((1, 3), (5, 10), (12, 16))


def test_only_new_texts_are_parsed_again(monkeypatch):
    monkeypatch.setattr(pipeline, "_BATCH_CHARACTERS", 500)
    strings = [text for text, _ in reviews()]
    first = parse(strings[:200], ChainParser())
    parser = ChainParser()
    assert parse(strings, parser)[:200] == first
    assert parser.asked == strings[200:]


def test_another_version_of_the_parser_shares_nothing():
    parse(["a b"], ChainParser("1"))
    parser = ChainParser("2")
    parse(["a b"], parser)
    assert parser.asked == ["a b"]


def test_the_cache_keeps_under_its_cap(cache, monkeypatch):
    monkeypatch.setattr(tree_cache, "MAX_BYTES", 100_000)
    monkeypatch.setattr(pipeline, "_BATCH_CHARACTERS", 1_000)
    strings = [f"text number {number}" for number in range(3_000)]
    parse(strings, ChainParser())
    assert sum(path.stat().st_size for path in cache.iterdir()) < 150_000
    parser = ChainParser()
    parse([strings[0], strings[-1]], parser)
    assert parser.asked == [strings[0]]


def test_a_broken_cache_only_costs_time(cache, notes):
    parse(["a b"], ChainParser())
    next(cache.iterdir()).write_bytes(b"not a database" * 100)
    assert parse(["a b"], ChainParser()) == [tree_of("a b")]
    assert "Continuing without the cache" in notes.text


def test_a_cache_that_is_damaged_anywhere_gives_the_right_trees(cache):
    strings = [f"text {'number ' * (number % 5)}{number}" for number in range(12)]
    trees = parse(strings, ChainParser())
    [file] = cache.iterdir()
    whole = file.read_bytes()
    for at in [at for at, byte in enumerate(whole) if byte][::7]:
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert parse(strings, ChainParser()) == trees, at


@pytest.mark.parametrize(("offset", "parsed_again"), [(0, 12), (8_190, 1)], ids=["header", "tree"])
def test_what_is_damaged_in_the_cache_is_parsed_again_once(cache, offset, parsed_again):
    strings = [f"text {number}" for number in range(12)]
    parse(strings, ChainParser())
    with next(cache.iterdir()).open("r+b") as file:
        file.seek(offset)
        file.write(b"??")
    parse(strings, parser := ChainParser()), parse(strings, parser)
    assert len(parser.asked) == parsed_again
