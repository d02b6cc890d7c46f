"""Graphs from texts, a model's insides, and users' code that calls back into syngraph."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
import torch
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, RGCNConv, Sequential

import syngraph
from syngraph.nn import ClassCapsules, RoutedCapsules, TypedSyntaxConv, margin_loss
from syngraph.parsing.spacy_download import find_spacy_model
from syngraph.transforms import ChainGraph
from tests.support.samples import ChainParser, reviews
from tests.support.tiny_encoders import SMALL_BERT

TEXTS, LABELS = map(list, zip(*reviews(), strict=True))
from_texts = syngraph.GraphDataset.from_texts


def small(preset="syntax-bert-capsule", **settings):
    settings = {"features.learned_width": 16, **settings}
    model = syngraph.Classifier(preset, vectors="learned", epochs=2, settings=settings)
    return model.fit(TEXTS[:30], LABELS[:30])


@pytest.mark.parametrize("features", [{"vectors": "learned"}, {"encoder": SMALL_BERT}])
def test_texts_give_the_graphs_that_prepared_data_does(prepared, features):
    train = from_texts(TEXTS[:160], LABELS[:160], **features)
    test = from_texts(TEXTS[200:], LABELS[200:], like=train)
    for split, graphs in (("train", train), ("test", test)):
        stored = syngraph.GraphDataset(prepared, split, **features)
        for name in ("labels", "relations", "tags"):
            assert getattr(graphs, name) == getattr(stored, name)
        for ours, theirs in zip(graphs, stored, strict=True):
            assert ours.words == theirs.words
            for name in ("x", "edge_index", "edge_type", "tag", "y"):
                torch.testing.assert_close(ours[name], theirs[name])


def test_tags_and_relations_are_ids_that_a_relational_layer_takes():
    graphs = from_texts(["The monkey eats an apple"], vectors="learned")
    [data] = graphs
    assert [graphs.tags[at] for at in data.tag] == "DET NOUN VERB DET NOUN".split()
    assert data.y is None
    assert graphs.num_relations == data.edge_type.max() + 1 == 4
    layer = RGCNConv(graphs.num_features, 8, graphs.num_relations)
    assert layer(data.x, data.edge_index, data.edge_type).shape == (5, 8)

    [new] = from_texts(["The monkey eats quickly"], like=graphs)
    assert (new.tag[-1], new.edge_type[-1]) == (0, 0)
    assert new.x[:3].equal(data.x[:3])


def test_labels_keep_their_values_and_new_ones_come_last():
    texts = {"vectors": "learned", "parser": ChainParser()}
    train = from_texts([*"abc"], [10, 2, 10], **texts)
    test = from_texts([*"abc"], [10, 1, 2], like=train)
    assert (train.labels, test.labels) == ([2, 10], [2, 10, 1])
    assert [data.y.item() for data in test] == [1, 2, 0]
    several = from_texts([*"ab"], [["y", "x"], ["y"]], **texts)
    assert [data.y.tolist() for data in several] == [[[1, 1]], [[0, 1]]]
    matrix = from_texts([*"ab"], np.array([[0, 1, 0], [0, 0, 0]]), **texts)
    assert [data.y.tolist() for data in matrix] == [[[0, 1, 0]], [[0, 0, 0]]]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", " "], None, "Text 2 is blank"),
        (["a", "b"], ["x", None], "Text 2 has no label"),
        (["a", "b"], ["x"], "2 texts and 1 label"),
    ],
)
def test_no_row_is_skipped_in_silence(texts, labels, message):
    with pytest.raises(syngraph.InputError, match=message):
        from_texts(texts, labels, vectors="learned")


def test_a_dataset_applies_its_transform():
    [data] = from_texts(["The monkey eats"], vectors="learned", transform=ChainGraph())
    assert data.edge_index.tolist() == [[0, 1], [1, 2]]


def test_two_layers_with_their_defaults_learn():
    train = from_texts(TEXTS[:200], LABELS[:200], vectors="learned")
    torch.manual_seed(0)
    syntax = TypedSyntaxConv(train.num_features, train.num_relations)
    head = ClassCapsules(train.num_features, train.num_classes)
    steps = [(syntax, "x, edge_index, edge_type -> x"), (head, "x, batch -> logits")]
    model = Sequential("x, edge_index, edge_type, batch", steps)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for batch in [*DataLoader(train, batch_size=20)] * 3:
        optimizer.zero_grad()
        logits = model(batch.x, batch.edge_index, batch.edge_type, batch.batch)
        torch.nn.functional.cross_entropy(logits, batch.y).backward()
        optimizer.step()
    [test] = DataLoader(from_texts(TEXTS[200:], LABELS[200:], like=train), batch_size=40)
    logits = model.eval()(test.x, test.edge_index, test.edge_type, test.batch)
    assert (logits.argmax(1) == test.y).float().mean() >= 0.95


def test_the_module_is_made_of_the_public_layers_and_is_the_one_that_predicts():
    with pytest.raises(NotFittedError):
        _ = syngraph.Classifier().module_
    assert isinstance(small("syntax-at-capsnet").module_.head, RoutedCapsules)
    model = small()
    assert isinstance(model.module_.context, TypedSyntaxConv)
    assert isinstance(model.module_.head, ClassCapsules)
    with torch.no_grad():
        model.module_.head.probability.bias[1] += 100
    assert set(model.predict(TEXTS[:10])) == {"positive"}


def test_an_embedding_is_the_mean_of_what_the_head_reads():
    model, seen = small(), []
    texts = ["The plot was dull.", "", "great"]
    vectors = model.embed(texts)
    model.module_.context.register_forward_hook(lambda _, __, out: seen.append(out))
    model.predict(texts[:1])
    np.testing.assert_allclose(vectors[0], seen[0].mean(0), atol=1e-6)
    np.testing.assert_allclose(vectors[2:], model.embed(texts[2:]), atol=1e-6)
    assert not vectors[1].any()
    assert model.embed([]).shape == (0, 16)


@pytest.mark.parametrize(
    ("preset", "kind"), [("syntax-bert-capsule", TypedSyntaxConv), ("syntax-cnn", GCNConv)]
)
def test_the_number_of_syntax_layers_is_a_setting(preset, kind, tmp_path):
    model = small(preset, **{"context.syntax_layers": 3})
    layers = [x for x in model.module_.context.modules() if isinstance(x, kind)]
    calls = []
    for layer in layers:
        layer.register_forward_hook(lambda layer, *_: calls.append(layer))
    model.save(tmp_path / "model")
    scores = model.predict_proba(TEXTS[:1])
    assert set(calls) == set(layers)
    assert len(calls) == 3
    np.testing.assert_array_equal(
        syngraph.load(tmp_path / "model").predict_proba(TEXTS[:1]), scores
    )


def within(seconds, work):
    """In a thread that cannot keep the tests from ending."""
    results = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(seconds)
    assert results, "It hangs."
    return results[0]


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_parser_may_call_parse(in_thread):
    class Wrapper:
        name, version = "wrapper", "1"

        def parse(self, texts):
            with ThreadPoolExecutor(2) as pool:
                return list((pool.map if in_thread else map)(syngraph.parse, texts))

    tree = within(60, lambda: syngraph.parse("The monkey eats", parser=Wrapper()))
    assert tree == syngraph.parse("The monkey eats")


def test_a_component_of_a_spacy_pipeline_may_call_parse(tmp_path):
    folder, inner = tmp_path / "pipeline", []

    @spacy.Language.component("parses_again")
    def parses_again(doc):
        if doc.text == "The monkey eats":
            inner.append(syngraph.parse("It sleeps", parser=f"spacy:{folder}"))
        return doc

    nlp = spacy.load(find_spacy_model("en_core_web_sm"), exclude=["ner", "lemmatizer", "senter"])
    nlp.add_pipe("parses_again")
    nlp.to_disk(folder)
    tree = within(60, lambda: syngraph.parse("The monkey eats", parser=f"spacy:{folder}"))
    assert (tree.words, inner[0].words) == (("The", "monkey", "eats"), ("It", "sleeps"))


def test_a_pipeline_does_not_take_the_classifier_for_a_transformer():
    pipeline = make_pipeline(FunctionTransformer(), syngraph.Classifier())
    assert pipeline.set_output(transform="default") is pipeline


def test_a_fitted_model_keeps_a_parser_that_a_relative_path_named(tmp_path, monkeypatch):
    monkeypatch.chdir(find_spacy_model("en_core_web_sm"))
    model = syngraph.Classifier(vectors="learned", parser="spacy:.", epochs=1)
    model.fit(TEXTS[:10], LABELS[:10])
    monkeypatch.chdir(tmp_path)
    assert model.predict_proba(["dull"]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ClassCapsules(0, 2), "in_channels must be 1 or more"),
        (lambda: ClassCapsules(4, 2)(None), "x must be a tensor"),
        (
            lambda: TypedSyntaxConv(4, 2)(torch.ones(2, 4), None, None),
            "edge_index must be a tensor",
        ),
        (lambda: margin_loss(torch.ones(1, 2), torch.tensor([-1])), "y runs from -1"),
    ],
)
def test_a_layer_names_the_argument_that_is_wrong(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
