"""The method, on scoring rules simple enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from syngraph.explain.attribution import attribute
from syngraph.tree import Tree
from tests.support.samples import tree_of

WORTH = {"good": 2.0, "warm": 1.5, "dull": -1.0}
#                 a  good  warm  film  with  dull  songs
FILM = tree_of("a good warm film with dull songs", [3, 3, 3, None, 3, 6, 4])


def summed(words):
    return sum(WORTH.get(word, 0.0) for word in words)


def occluded(tree, rule=summed, read=None, method="occlusion", targets=()):
    def log_odds(coalitions):
        texts = [[tree.words[at] for at in sorted(words)] for words in coalitions]
        if read is not None:
            read.extend(texts)
        return np.array(list(map(rule, texts)))

    words, phrases, _ = attribute(tree, log_odds, method, targets)
    return words, phrases


def test_a_words_attribution_is_what_its_occlusion_costs():
    words, _ = occluded(FILM)
    assert [word.weight for word in words] == [0, 2, 1.5, 0, 0, -1, 0]
    assert words[5] == ("dull", 22, 26, 6, "dep", -1)


def test_negation_turns_a_words_sign():
    def negated(words):
        return summed(words) * (-1 if "not" in words else 1)

    words, _ = occluded(tree_of("not dull"), negated)
    assert [word.weight for word in words] == [2, 1]


def test_phrases_are_the_smallest_subtrees_that_carry_the_weight():
    tree = tree_of("the good warm cast saves dull dull songs", [3, 3, 3, 4, None, 7, 7, 4])
    assert occluded(tree)[1] == (
        ("the good warm cast", 0, 18, 3.5),
        ("dull dull songs", 25, 40, -2),
    )
    assert occluded(FILM)[1] == (("good", 2, 6, 2),)


def test_a_phrase_shows_what_no_single_word_does():
    tree = tree_of("it is good and good", [1, None, 1, 2, 2])
    words, [phrase] = occluded(tree, lambda words: float("good" in words))
    assert not any(word.weight for word in words)
    assert (phrase.text, phrase.weight) == ("good and good", 1)


def test_the_whole_text_is_a_phrase_only_when_its_root_decides():
    assert [p.text for p in occluded(tree_of("so good", [1, None]))[1]] == ["so good"]
    assert [p.text for p in occluded(tree_of("good is warm", [1, None, 1]))[1]] == ["good"]


def test_the_best_reason_for_the_label_is_always_named_and_punctuation_never():
    tree = tree_of("dull dull dull dull dull dull dull is warm !", [7, *[0] * 6, None, 7, 7])
    phrases = occluded(tree, lambda words: summed(words) + 2 * ("!" in words))[1]
    assert [phrase.weight for phrase in phrases] == [-7, 1.5]


def test_the_strongest_word_is_in_some_phrase():
    tree = tree_of("dull songs and good acting", [1, None, 1, 4, 1])
    words, phrases = occluded(tree, lambda words: summed(words) + 3 * ("songs" in words))
    assert max(words, key=lambda word: word.weight).text == "songs"
    assert [phrase.text for phrase in phrases] == ["songs", "good"]


def test_a_broken_subtree_and_unrelated_words_are_no_phrases():
    crossing = tree_of("good is warm", [None, None, 0])
    assert [phrase.text for phrase in occluded(crossing)[1]] == ["good", "warm"]
    assert occluded(replace(crossing, heads=(None,) * 3, relations=("",) * 3))[1] == ()


def test_a_long_text_goes_by_sentences_at_a_linear_cost():
    def mean(words):
        return summed(words) / len(words)

    spans = iter(tree_of(FILM.words * 50).spans)
    sentences = [[word._replace(span=next(spans)) for word in FILM.rows()] for _ in range(50)]
    tree, read = Tree.from_sentences(" ".join(FILM.words * 50), sentences), []
    words, phrases = occluded(tree, mean, read)

    exact = [mean(tree.words) - mean(tree.words[:at] + tree.words[at + 1 :]) for at in range(350)]
    assert [word.weight for word in words] == pytest.approx(exact, rel=0.05)
    assert max(map(len, read)) <= 48
    assert max(map(len, read)) % len(FILM) == 0
    assert len(phrases) <= 4


def test_shapley_values_share_out_reasons_that_stand_in_for_each_other():
    tree = tree_of("it is good and good", [1, None, 1, 2, 2])
    words, [phrase] = occluded(tree, lambda words: float("good" in words), method="shapley")
    assert [word.weight for word in words] == pytest.approx([0, 0, 0.5, 0, 0.5])
    assert (phrase.text, phrase.weight) == ("good and good", pytest.approx(1))


@pytest.mark.parametrize("method", ["shapley", "occlusion"])
def test_every_passage_of_a_long_text_is_read_with_its_target(method):
    tree, read = tree_of(["target", *FILM.words * 20], [None] * 141), []
    words, _ = occluded(tree, summed, read, method, targets=[0])
    assert [word.weight for word in words] == pytest.approx([summed([w]) for w in tree.words])
    assert max(map(len, read)) <= 48 + 17
    assert read[-1][:17] == list(tree.words[:17])
