import random
from collections import Counter
from itertools import product

import pytest

from syngraph.data.example import Example
from syngraph.data.splits import assign_folds, assign_groups, hold_out
from tests.support.nonsense import CHANGES, sentences
from tests.support.samples import reviews

FORM = " ".join(sentences(20, seed=1))


def groups(texts):
    return assign_groups([Example(1, text) for text in texts])


def copies(texts, changes=CHANGES):
    return [change.format(text, at) for at, text in enumerate(texts) for change in changes]


@pytest.mark.parametrize(
    "texts",
    [
        copies(sentences(80)),
        copies([text for text, _ in reviews()[:80]]),
        copies(sentences(80), ["{0}", "re {0}", "{0} sent from my phone", "#{1} {0}", "{0} a{1}"]),
        copies(sentences(80), [f"{FORM}\n{change}\n{FORM}" for change in CHANGES]),
        copies(["".join(chr(0x4E00 + 9 * n + k) for k in range(9)) for n in range(80)]),
        copies(sentences(80, words=20), [f"{{0}} {word} and so on" for word in "abcde"]),
    ],
    ids=["long", "short", "no punctuation", "in a form", "no spaces", "one word"],
)
def test_each_text_is_one_group_with_its_near_copies(texts):
    assert groups(texts) == [at // 5 for at in range(400)]


@pytest.mark.parametrize(
    "texts",
    [
        "good|not good|very good|not very good|ok :)|ok :(|???|!!!|😍|😡|C++|C|RE: a|RE: b".split(
            "|"
        ),
        ["worth the money", "not worth the money", "I like it", "I do not like it"],
        ["I thought the film was great", "I thought the film was awful"],
        [text for text, _ in reviews()],
        [f"{FORM} {text}" for text in sentences(300)],
        [f"{text}\n\n{FORM}" for text in sentences(12, words=3)],
        [f"{FORM} {number} {FORM}" for number in range(300)],
    ],
)
def test_distinct_texts_stay_apart_whatever_they_share(texts):
    assert groups(texts) == list(range(len(texts)))


def test_rows_that_fill_in_one_form_do_not_chain_into_one_group():
    fields = product(*(sentences(10, words=6, seed=seed) for seed in range(3)))
    texts = [" ".join(row) for row in random.Random(0).sample(list(fields), 150)]
    assert max(Counter(groups(texts)).values()) <= 20


def test_near_copies_stay_on_one_side_of_a_split_and_in_one_fold():
    rows = [Example(n, x, ("ab"[n // 5 % 2],)) for n, x in enumerate(copies(sentences(80)))]
    kept, held = hold_out(rows, rows=40, seed=0)
    assert len(held) == 40
    assert not {e.row // 5 for e in kept} & {e.row // 5 for e in held}
    folds = assign_folds(rows, 5, seed=0)
    assert len({(at // 5, fold) for at, fold in enumerate(folds)}) == 80


@pytest.mark.parametrize(
    "changes",
    [
        [
            f"{x}{{0}}{y}"
            for x in ("", "RE: ", "FW: ", "[EXT] ")
            for y in ("", *map("\n{}".format, "abcdefg"))
        ],
        [f"[#{{1}}0{n}] {{0}}" for n in range(32)],
        [f"{{0}}\n-- {name}" for name in sentences(32, words=2, seed=2)],
    ],
    ids=["prefixes and signatures", "ticket numbers", "names"],
)
def test_a_text_may_have_dozens_of_near_copies(changes):
    assert groups(copies(sentences(24), changes)) == [at // 32 for at in range(24 * 32)]


def test_a_word_or_two_are_copied_even_if_they_never_come_alone():
    texts = copies(sentences(80, words=2), ["RE: {0}", "{0}\nThanks", "Fwd: {0}!"])
    assert groups(texts) == [at // 3 for at in range(240)]
