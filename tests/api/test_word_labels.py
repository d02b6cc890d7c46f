"""Datasets with a label for each word, or with spans and relations."""

import pytest
import torch
from torch_geometric import transforms as T
from torch_geometric.loader import DataLoader

import syngraph
from syngraph import GraphDataset, InputError
from syngraph.data.given_words import tree_over
from syngraph.tree import joined
from tests.support.documents import document, documents, write_jsonl
from tests.support.samples import assert_forest, tree_of
from tests.support.tiny_encoders import SMALL_BERT

SENTENCES = [["A", "well-made", "film", "isn't", "rare", "in", "New York"], ["Yes"]]
TAGS = [["O", "O", "thing", "O", None, "O", "place"], ["O"]]


@pytest.mark.parametrize("features", [{"vectors": "learned"}, {"encoder": SMALL_BERT}])
def test_each_given_word_is_one_node_with_its_label(features):
    graphs = GraphDataset.from_words(SENTENCES, TAGS, **features)
    [batch] = DataLoader(graphs, batch_size=2)
    assert (batch.words, len(batch.x)) == (SENTENCES, 8)
    assert graphs.labels == ["O", "place", "thing"]
    assert batch.y.tolist() == [0, 0, 2, 0, -100, 0, 1, 0]
    assert graphs.tree(0).heads[:4] == (2, 2, 3, None)

    test = GraphDataset.from_words([["In", "May"]], [["O", "date"]], like=graphs)
    assert (test.labels[3:], test[0].y.tolist()) == (["date"], [0, 3])
    assert GraphDataset.from_words([["In", "May"]], like=graphs)[0].y is None


def test_a_tree_keeps_its_parse_and_a_label_follows_its_word():
    tree = tree_of("a b c", [None, 0, 0])
    drop = T.Compose([lambda data: data.subgraph(torch.tensor([0, 2])), T.VirtualNode()])
    [data] = GraphDataset.from_words([tree], [[5, 6, 7]], vectors="learned", transform=drop)
    assert (data.words, data.y.tolist()) == (["a", "c", ""], [0, 2, -100])


def test_words_that_a_parser_splits_or_joins_still_make_a_tree():
    """The middle word's tokens hang from the last word, which hangs from one of them."""
    text, spans = joined(["a", "b c", "d"])
    tree = tree_over(tree_of(text, [None, 3, 0, 2]), spans)
    assert tree.heads == (None, 0, 1)
    assert_forest(tree)
    assert tree_over(tree_of(["a b c", "d"]), spans).heads == (None, 0, 0)


@pytest.mark.parametrize(
    ("sentences", "labels", "message"),
    [
        (["a text"], None, "words of sentence 1 must be a list"),
        ([["a", " "]], None, "Sentence 1 must have words"),
        ([["a"]], ["O"], "word_labels of sentence 1 must be a list"),
        ([["a"]], [["O"], ["O"]], "1 sentence, and word_labels has 2 rows"),
        ([["a", "b"]], [["O"]], "Sentence 1 has 2 words, and word_labels has 1 label"),
        ([], None, "no texts"),
    ],
)
def test_wrong_words_or_labels_are_named(sentences, labels, message):
    with pytest.raises(InputError, match=message):
        GraphDataset.from_words(sentences, labels, vectors="learned")


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["Norvik makes rope.", "It rained"], [["B-ORG", "O", "O", "O"], ["O", "O"]]),
        (["The monkey eats", "Cats sleep"], [["DET", "NOUN", "VERB"], ["NOUN", "VERB"]]),
        ([["Norvik", "makes", "rope"], ["It", "rained"]], [[1, 0, 0], [0, 0]]),
    ],
)
def test_tags_are_not_taken_for_a_texts_labels(texts, labels):
    for train in (syngraph.Classifier().fit, GraphDataset.from_texts):
        with pytest.raises(InputError, match=r"a tag for each word.*from_words"):
            train(texts, iter(labels))


def test_as_many_labels_as_words_may_still_be_a_set():
    labels = [{"colour", "brand", "product"}]
    assert len(GraphDataset.from_texts(["red Norvik rope"], labels, vectors="learned").labels) == 3
    assert GraphDataset.from_texts(["red rope"], [["a", "b"]], vectors="learned")[0].y.sum() == 2


BANK = document(
    "The Bank of Oslo makes rope.",
    [(12, 16, "place"), (4, 16, "company"), (23, 26, "product")],
    [(1, 2, "makes"), (1, 0, "based in")],
)


def test_a_batch_of_documents_has_tags_spans_and_links():
    graphs = GraphDataset.from_documents([document("It rained."), BANK], vectors="learned")
    [batch] = DataLoader(graphs, batch_size=2)
    words = [word for each in batch.words for word in each]
    tags = [graphs.labels[at] for at in batch.y[3:]]
    assert tags == "O B-company I-company I-company O B-product O".split()
    spans = zip(*batch.span_index, batch.span_label, strict=True)
    assert [(" ".join(words[a : b + 1]), graphs.span_labels[x]) for a, b, x in spans] == [
        ("Oslo", "place"),
        ("Bank of Oslo", "company"),
        ("rope", "product"),
    ]
    assert [words[at] for at in batch.span_root_index] == ["Oslo", "Bank", "rope"]
    links = zip(*batch.edge_label_index, batch.edge_label, strict=True)
    assert [(words[a], graphs.edge_labels[x], words[b]) for a, b, x in links] == [
        ("Bank", "makes", "rope"),
        ("Bank", "based in", "Oslo"),
    ]
    with pytest.raises(InputError, match="like has another kind of labels"):
        GraphDataset.from_texts(["a"], ["b"], like=graphs)


def test_spans_follow_their_words_through_a_transform():
    def drop(data):
        return data.subgraph(torch.tensor([word not in ("The", "rope") for word in data.words]))

    [data] = GraphDataset.from_documents([BANK], vectors="learned", transform=drop)
    assert data.span_index.tolist() == [[2, 0], [2, 2]]
    assert data.edge_label_index.tolist() == [[0], [2]]


def test_a_doc_keeps_its_parse_and_its_entities():
    doc = tree_of("Elm Mills sells rope").to_spacy()
    doc.ents = [doc.char_span(0, 9, "company")]
    [data] = GraphDataset.from_documents([doc], vectors="learned")
    assert (data.edge_index[0].tolist(), data.y.tolist()) == ([0, 1, 2], [1, 2, 0, 0])


def test_prepared_documents_give_the_same_graphs(run, tmp_path):
    train, test = documents(8), [document("Wait until May.", [(11, 14, "date")])]
    for name, rows in (("train", train), ("test", test)):
        write_jsonl(tmp_path / f"{name}.jsonl", rows)
    run("preprocess", tmp_path, "--out", tmp_path / "prepared")
    first = GraphDataset.from_documents(train, vectors="learned")
    for split, ours in (("train", first), ("test", GraphDataset.from_documents(test, like=first))):
        stored = GraphDataset(tmp_path / "prepared", split, vectors="learned")
        assert (stored.labels, stored.edge_labels) == (ours.labels, ours.edge_labels)
        for a, b in zip(ours, stored, strict=True):
            for name in ("x", "y", "span_index", "span_label", "edge_label_index", "edge_label"):
                assert a[name].equal(b[name])
    assert stored.labels[-2:] == ["B-date", "I-date"]
