import pytest

from syngraph.explain.feature_names import feature_keys
from syngraph.explain.patterns import find_pairs
from syngraph.parsing.registry import load_parser
from syngraph.tree import Tree, Word

# Each text, what it says, and each word's tag, relation and head in Universal Dependencies.
BOTH_SCHEMES = [
    (
        "The waiter was rude and slow",
        ["waiter: rude", "waiter: slow"],
        "DET det 2, NOUN nsubj 4, AUX cop 4, ADJ root 0, CCONJ cc 6, ADJ conj 4",
    ),
    (
        "The soup was not hot or tasty",
        ["soup: not hot", "soup: not tasty"],
        "DET det 2, NOUN nsubj 5, AUX cop 5, PART advmod 5, ADJ root 0, CCONJ cc 7, ADJ conj 5",
    ),
    (
        "The room was not cheap but clean",
        ["room: not cheap", "room: clean"],
        "DET det 2, NOUN nsubj 5, AUX cop 5, PART advmod 5, ADJ root 0, CCONJ cc 7, ADJ conj 5",
    ),
    (
        "The battery life is too short",
        ["battery life: too short"],
        "DET det 3, NOUN compound 3, NOUN nsubj 6, AUX cop 6, ADV advmod 6, ADJ root 0",
    ),
    (
        "The pizza and fries were greasy",
        ["pizza: greasy", "fries: greasy"],
        "DET det 2, NOUN nsubj 6, CCONJ cc 4, NOUN conj 2, AUX cop 6, ADJ root 0",
    ),
    (
        "I found the soup cold",
        ["soup: cold"],
        "PRON nsubj 2, VERB root 0, DET det 4, NOUN obj 2, ADJ xcomp 2",
    ),
    (
        "The bread tasted stale",
        ["bread: stale"],
        "DET det 2, NOUN nsubj 3, VERB root 0, ADJ xcomp 3",
    ),
    ("We loved the pasta", ["pasta: loved"], "PRON nsubj 2, VERB root 0, DET det 4, NOUN obj 2"),
    (
        "The screen stopped working",
        ["screen: stopped working"],
        "DET det 2, NOUN nsubj 3, VERB root 0, VERB xcomp 3",
    ),
    (
        "The screen was cracked",
        ["screen: cracked"],
        "DET det 2, NOUN nsubj:pass 4, AUX aux:pass 4, VERB root 0",
    ),
    (
        "The hinge is a disgrace",
        ["hinge: disgrace"],
        "DET det 2, NOUN nsubj 5, AUX cop 5, DET det 5, NOUN root 0",
    ),
    (
        "A bed that was lumpy",
        ["bed: lumpy"],
        "DET det 2, NOUN root 0, PRON nsubj 5, AUX cop 5, ADJ acl:relcl 2",
    ),
    (
        "If the food were good",
        [],
        "SCONJ mark 5, DET det 3, NOUN nsubj 5, AUX cop 5, ADJ root 0",
    ),
    (
        "They do not have good coffee",
        [],
        "PRON nsubj 4, AUX aux 4, PART advmod 4, VERB root 0, ADJ amod 6, NOUN obj 4",
    ),
]


def said(tree):
    def words(positions):
        return " ".join(tree.words[at] for at in positions)

    return [f"{words(pair.feature)}: {words(pair.opinion)}" for pair in find_pairs(tree)]


@pytest.mark.parametrize(("text", "expected", "universal"), BOTH_SCHEMES)
def test_both_schemes_of_relations_give_the_same_pairs(text, expected, universal):
    [tree] = load_parser("spacy", "en").parse([text])
    rows = zip(tree.words, tree.spans, map(str.split, universal.split(",")), strict=True)
    words = [
        Word(word, span, int(head) - 1 if int(head) else None, relation, tag)
        for word, span, (tag, relation, head) in rows
    ]
    assert said(tree) == said(Tree.from_sentences(text, [words])) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great food, terrible service.", ["food: Great", "service: terrible"]),
        (
            "Great food, lovely view, but the soup was cold.",
            ["food: Great", "view: lovely", "soup: cold"],
        ),
        ("My iPhone 6s is slow.", ["iPhone 6s: slow"]),
        ("The iPhone 6 is awful", ["iPhone 6: awful"]),
        ("The 1.5 update is great", ["1.5 update: great"]),
        ("I hate C#", ["C #: hate"]),
        ("It is easy to use.", ["use: easy"]),
        ("I wish the screen were brighter.", []),
        ("I don't think the food is good.", []),
        ("", []),
    ],
)
def test_names_are_whole_and_wishes_are_no_opinions(text, expected):
    assert said(*load_parser("spacy", "en").parse([text])) == expected


def test_spellings_and_synonyms_are_grouped_and_different_products_are_not():
    same = [
        ("Wi-Fi", "wifi", "wi fi"),
        ("price", "prices", "Prices", "costs"),
        ("battery", "batteries"),
        ("dish", "dishes"),
        ("waiters", "waitress"),
    ]
    apart = ["C", "C#", "C++", "1.5", "15", "iPhone 6", "iPhone 6s", "iphone x", "iphone xs"]
    apart += ["Windows", "window", "rosé", "rose"]
    keys = feature_keys([*apart, *(name for group in same for name in group)])
    assert [len({keys[name] for name in group}) for group in same] == [1] * len(same)
    assert len(set(keys.values())) == len(apart) + len(same)
