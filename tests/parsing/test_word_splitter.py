import pytest

import syngraph
from tests.support.samples import assert_forest


def test_english_words_are_the_parsers_without_its_edges():
    text = "The cat's bowl isn't full;  a well-made 64GB stick costs $9.\n\nWe left."
    alone, parsed = syngraph.parse(text, parser="words"), syngraph.parse(text)
    assert (alone.words, alone.spans) == (parsed.words, parsed.spans)
    assert set(alone.heads) == {None}


@pytest.mark.parametrize("lang", ["multi", "ja", "zh-hans", "th", "no-such-language", "qq"])
def test_a_script_without_spaces_is_split_into_characters(lang):
    tree = syngraph.parse("很好iPhone です, ที่ très bien!", parser="words", lang=lang)
    assert tree.words == ("很", "好", "iPhone", "で", "す", ",", "ที่", "très", "bien", "!")
    assert tuple(tree.text[start:end] for start, end in tree.spans) == tree.words
    assert_forest(tree)
