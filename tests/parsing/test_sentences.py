import pytest
from hypothesis import given
from hypothesis import strategies as st

from syngraph.parsing.segments import window_starts
from syngraph.parsing.sentences import sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["It rained.", " We left."],
        ["the plot is thin .", " the cast is fine ."],
        ["The plot is thin .", " the cast is fine !", " so we stayed ."],
        ["Really?!", ' "Yes."', " (No.)", " Fine"],
        ["Dr. Lee met J. Smith at 9 a.m. in the U.S. for $3.50 at shop.example.com."],
        ["I didn't.", " She did."],
        ["Well... maybe not...", " Who knows"],
        ["Pros:", "\n- light", "\n\ncheaper", "\r\nBut a line that was\nwrapped goes on"],
        ["The food (wow!) on 5th Ave. was 12 oz. of salt, fat, etc. and awful.", " never again"],
        ["The service at\nMario's, which we had all been told so very much about lately by\nAnn"],
        ["It was quick.", "<br /><br />The bud is awful.", "The case too."],
        ["很好。", "很快！", "谢谢"],
    ],
)
def test_sentences_end_at_their_punctuation_or_their_line(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == [x.strip() for x in expected]


@given(st.text(' \n.!?…。"aB'))
def test_every_character_but_spaces_is_in_exactly_one_sentence(text):
    joined = "".join(text[start:end] for start, end in sentences(text))
    assert "".join(joined.split()) == "".join(text.split())


def test_a_window_ends_at_a_sentence_or_else_at_a_word_or_else_where_it_is_full():
    sentence_starts, word_starts = [0, 3, 7], [0, 3, 7, 12, 15]
    assert window_starts(30, 8, [sentence_starts, word_starts]) == [0, 7, 15, 23]


def test_a_text_without_punctuation_comes_in_parts_of_whole_lines():
    line = "the soup was cold and the waiter was rude\n"
    parts = [(line * 100)[start:end] for start, end in sentences(line * 100)]
    assert [part.count("soup") for part in parts] == [23, 23, 23, 23, 8]
