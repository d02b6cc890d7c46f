import pytest

import syngraph
from syngraph.labelling.topic_names import name_topics, phrases_of, shortlists
from syngraph.tree import Tree, Word


def universal(words):
    """From ``word/head/relation/tag``, with heads counted from 1."""
    rows, start = [], 0
    for word, head, relation, tag in (each.split("/") for each in words.split()):
        span, start = (start, start + len(word)), start + len(word) + 1
        rows.append(Word(word, span, int(head) - 1 if int(head) else None, relation, tag))
    return Tree.from_sentences(" ".join(row.text for row in rows), [rows])


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("How do I activate my new card?", "activate card"),
        ("How do I activate my new card?", "activate new card"),
        ("My card isn't working.", "card not working"),
        ("The exchange rate is wrong.", "exchange rate wrong"),
        ("Can I pay by cheque?", "pay by cheque"),
        ("Please cancel the e-mail.", "cancel e-mail"),
    ],
)
def test_phrases_follow_spacys_trees(text, phrase):
    assert phrase in phrases_of(syngraph.parse(text, parser="spacy"))


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("Activate/0/root/VERB my/3/nmod:poss/PRON card/1/obj/NOUN", "activate card"),
        ("Pay/0/root/VERB by/3/case/ADP cheque/1/obl/NOUN", "pay by cheque"),
        ("Rates/4/nsubj/NOUN are/4/cop/AUX not/4/advmod/PART fair/0/root/ADJ", "rates not fair"),
        ("source/0/root/NOUN of/3/case/ADP funds/1/nmod/NOUN", "source of funds"),
    ],
)
def test_phrases_follow_universal_dependencies(words, phrase):
    assert phrase in phrases_of(universal(words))


def test_without_a_tree_phrases_are_words_and_pairs():
    tree = syngraph.parse("Lost card, 42 times", parser="words")
    assert phrases_of(tree) == ["lost", "card", "times", "lost card"]


def test_a_phrase_that_other_topics_have_ranks_lower():
    common, own = (universal(f"{word}/0/root/NOUN") for word in ("bank", "loan"))
    first, _ = shortlists([[common, common, own, own], [common] * 4])
    assert list(first) == ["loan", "bank"]


def test_each_topic_gets_a_name_of_its_own():
    scores = [{"lost card": 2, "new card": 1, "card": 0.5}, {"card lost": 3}, {"card lost": 1}, {}]
    assert name_topics(scores) == [
        ("new card", ["new card", "lost card"]),
        ("card lost", ["card lost"]),
        ("topic 3", ["card lost"]),
        ("topic 4", []),
    ]
