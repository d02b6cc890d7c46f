"""Trees to and from networkx and spaCy, and their objects as input."""

import pickle
import unicodedata
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

import syngraph
from syngraph import InputError, Tree
from syngraph.io.documents import documents_of
from syngraph.parsing.spacy_download import find_spacy_model
from syngraph.tree import Word
from tests.support.documents import documents
from tests.support.properties import seeded
from tests.support.samples import QUICK, reviews, tree_of

TEXTS, LABELS = map(list, zip(*reviews()[:30], strict=True))
FORMS = st.text(st.characters(exclude_categories=["Z", "Cc", "Cs"]), min_size=1, max_size=4)


@st.composite
def trees(draw, plain=False):
    """Any forest. Unless ``plain``, it may have contractions, empty relations and gaps."""
    forms = draw(st.lists(FORMS | st.just("cafe\u0301"), max_size=7))
    order = draw(st.permutations(range(len(forms))))
    gaps = ["", " ", " ", "  ", "\n\n", " \t", *([] if plain else [" left out "])]
    relations = ["ROOT", "det", "nmod:poss", *([] if plain else [""])]
    text, words = draw(st.sampled_from(gaps)), []
    for at, form in enumerate(forms):
        if words and not plain and draw(st.booleans()):
            span = words[-1].span
        else:
            span = len(text), len(text + form)
            text += form + draw(st.sampled_from(gaps))
        head = draw(st.sampled_from([None, *order[: order.index(at)]]))
        relation, tag = (draw(st.sampled_from(x)) for x in (relations, ["NOUN", "NN", "_", ""]))
        words.append(Word(unicodedata.normalize("NFC", form), span, head, relation, tag))
    return replace(Tree.from_sentences(text, [words]), cut=not plain and draw(st.booleans()))


@seeded(150)
@given(trees())
def test_every_tree_survives_networkx_and_spacy(tree):
    assert Tree.from_networkx(tree.to_networkx()) == tree
    assert Tree.from_spacy(tree.to_spacy()) == tree


@seeded(100)
@given(trees(plain=True))
def test_a_docs_own_tokens_hold_an_ordinary_tree(tree):
    doc = tree.to_spacy()
    assert (doc.text, doc.user_data) == (tree.text, {})
    assert Tree.from_spacy(doc) == tree


def test_a_contraction_survives_a_saved_doc():
    words = [Word("de", (0, 2), 2, "case", "ADP"), Word("le", (0, 2), 2, "det", "DET")]
    tree = Tree.from_sentences("du pain", [[*words, Word("pain", (3, 7), None, "root", "NOUN")]])
    saved = DocBin(docs=[tree.to_spacy()], store_user_data=True).to_bytes()
    [doc] = DocBin(store_user_data=True).from_bytes(saved).get_docs(Vocab())
    assert [(x.text, x.head.text) for x in doc] == [(x, "pain") for x in ("de", "le", "pain")]
    assert Tree.from_spacy(doc) == tree


def test_a_graph_needs_only_words():
    graph = nx.DiGraph()
    graph.add_nodes_from([(7, {"word": "sleep"}), (3, {"word": "Cats"})])
    graph.add_edge(7, 3)
    tree = Tree.from_networkx(graph)
    assert (tree.text, tree.heads, tree.relations) == ("Cats sleep", (1, None), ("dep", "ROOT"))


def worded(graph):
    nx.set_node_attributes(graph, "a", "word")
    return graph


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (worded(nx.path_graph(2)), "Text 1: graph must be a networkx DiGraph"),
        (nx.DiGraph([(0, 1)]), "needs a string as its 'word'"),
        (worded(nx.DiGraph([(0, 2), (1, 2)])), "node 2 has several heads"),
        (worded(nx.DiGraph([(0, 1), (1, 0)])), "cycle"),
        (tree_of("a b", [None, 5]), "from 0 to 1"),
        (replace(tree_of("a b"), text="a"), "must lie in its text"),
        ("a b c d".split(), "from_words"),
        ({"text": "a", "spans": []}, "from_documents"),
    ],
    ids=range(8),
)
def test_what_is_no_tree_is_refused(wrong, message):
    with pytest.raises(InputError, match=message):
        syngraph.GraphDataset.from_texts([wrong], vectors="learned")


@pytest.fixture(scope="module")
def nlp():
    return spacy.load(find_spacy_model("en_core_web_sm"), exclude=["ner", "lemmatizer"])


def test_a_doc_gives_the_tree_that_parse_does_without_its_whitespace(nlp):
    assert Tree.from_spacy(nlp(TEXTS[0])) == syngraph.parse(TEXTS[0])
    doc = nlp("  It rained.\n\nWe  left early.")
    assert Tree.from_spacy(doc).words == ("It", "rained", ".", "We", "left", "early", ".")
    assert Tree.from_spacy(doc[-3:]).text == "left early."
    assert syngraph.plot_tree(doc).texts


def test_docs_trees_and_graphs_keep_their_own_parse():
    tree = tree_of("The monkey eats", [None, 0, 0])
    given = [tree, tree.to_spacy(), tree.to_networkx()]
    graphs = syngraph.GraphDataset.from_texts([(x, "eats") for x in given], vectors="learned")
    assert [data.edge_index.tolist() for data in graphs] == [[[0, 0], [1, 2]]] * 3
    assert graphs[2].target_mask.flatten().tolist() == [False, False, True]
    with pytest.raises(InputError, match="Text 2 has a parse, and text 1 has none"):
        syngraph.GraphDataset.from_texts(["raw", tree], vectors="learned")


def quick(**arguments):
    return syngraph.Classifier("syntax-cnn", vectors="learned", settings=QUICK, **arguments)


def test_docs_and_a_loaded_pipeline_train_the_model_that_texts_do(nlp, tmp_path):
    docs, expected = list(nlp.pipe(TEXTS)), quick().fit(TEXTS, LABELS).predict_proba(TEXTS)
    on_docs, with_nlp = (
        quick(parser="spacy").fit(docs, LABELS),
        quick(parser=nlp).fit(TEXTS, LABELS),
    )
    with_nlp.save(tmp_path / "model")
    again = spacy.load(nlp.path, exclude=["ner", "lemmatizer"])
    for model, rows in (
        (on_docs, docs),
        (on_docs, TEXTS),
        (on_docs, [nlp.make_doc(text) for text in TEXTS]),
        (pickle.loads(pickle.dumps(with_nlp)), TEXTS),
        (syngraph.load(tmp_path / "model", parser=again), TEXTS),
    ):
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-6)
    assert on_docs.predict([None, docs[0]])[0] is None
    assert on_docs.explain(docs[0]).words == on_docs.explain(TEXTS[0]).words
    chain = tree_of(TEXTS[0])
    assert not np.allclose(on_docs.predict_proba([chain]), expected[:1], atol=1e-6)
    with pytest.raises(InputError, match="pass it as the parser"):
        syngraph.load(tmp_path / "model").predict(TEXTS)
    with pytest.raises(InputError, match=r"brought their own trees.*parser='spacy'"):
        quick().fit(docs, LABELS).predict(TEXTS)


def test_a_loaded_pipeline_is_used_as_it_is_now(nlp, monkeypatch):
    def words():
        return syngraph.GraphDataset.from_texts(["well-made"], vectors="learned", parser=nlp)[
            0
        ].words

    assert words() == ["well", "-", "made"]
    monkeypatch.setattr(nlp, "tokenizer", lambda text: Doc(nlp.vocab, text.split()))
    assert words() == ["well-made"]
    with pytest.raises(InputError, match="no parse"):
        syngraph.parse("a text", parser=spacy.blank("en"))


def facts(document):
    spans = [span[:3] for span in document.spans]
    return set(spans), {(spans[x.head], spans[x.tail], x.label) for x in document.relations}


def test_an_extractors_results_go_back_into_a_doc(extractor, nlp):
    text = "The Bank of Oslo makes  rope.\n\nNorvik is based in Porto."
    gold = nlp(text)
    [found] = extractor.predict([gold])
    assert len(found.spans) == 5
    assert len(found.relations) == 3
    for doc in (found.to_spacy(), found.to_spacy(gold)):
        assert doc.text == text
        assert [x.text for x in doc.ents] == ["Bank of Oslo", "rope", "Norvik", "Porto"]
        scores = dict(zip(map(str, doc.spans["sc"]), doc.spans["sc"].attrs["scores"], strict=True))
        assert scores == {span.text: span.score for span in found.spans}
        [read] = DocBin(docs=[doc], store_user_data=True).get_docs(Vocab())
        assert facts(documents_of([read])[0]) == facts(found)
    assert not gold.ents
    assert not extractor.predict([""])[0].to_spacy().ents
    with pytest.raises(InputError, match="doc must be a spaCy Doc of the text"):
        found.to_spacy(nlp("another"))


def test_significance_takes_documents(extractor):
    truth = documents(30, seed=1)
    found = extractor.predict([each["text"] for each in truth])
    result = syngraph.significance(truth, found, [each | {"relations": []} for each in truth])
    assert result.difference == pytest.approx(extractor.score(truth))
    assert result.verdict == "better"
    with pytest.raises(InputError, match="another text in predicted_b"):
        syngraph.significance(truth, found, found[::-1])
