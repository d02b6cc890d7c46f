import pytest
import spacy
import torch

from syngraph.config import VectorConfig
from syngraph.errors import InputError
from syngraph.models.features.embeddings import WordEmbeddings
from syngraph.models.features.vector_download import resolve_vectors
from syngraph.parsing.spacy_download import find_spacy_model
from tests.support.samples import batch_of, tree_of


@pytest.fixture
def file(tmp_path):
    (tmp_path / "v.txt").write_text("the 6 0\nn't 0 6\nsun 0 -6\nmoon -6 0\n", encoding="utf-8")
    return str(tmp_path / "v.txt")


def build(text, **settings):
    return WordEmbeddings.build([tree_of(text)], VectorConfig(**settings)).eval()


def vectors(features, text):
    return features(batch_of(features, [tree_of(text)])).x[0]


def test_the_table_holds_training_words_and_the_commonest_others(file, notes):
    features = build("Moon Moon Moon qzx", vectors=file, common_vectors=2)
    found = vectors(features, "Moon THE n’t sun qzx")
    assert found.tolist() == [[-3, 0], [3, 0], [0, 3], [0, 0], [0, 0]]
    assert "75.0% of the running words, and 1 of the 2 distinct ones" in notes.text
    assert not list(features.parameters())


def test_finetuning_moves_only_the_training_words(file):
    features, text = build("sun qzx", vectors=file, finetune=True), "sun qzx the unseen"
    before = vectors(features, text)
    before.sum().backward()
    torch.optim.SGD(features.parameters(), lr=1).step()
    assert (before - vectors(features, text)).tolist() == [[1, 1], [1, 1], [0, 0], [0, 0]]


def test_learned_vectors_are_trained_and_do_not_depend_on_the_corpus():
    first, second = build("Sun moon", vectors="learned"), build("star sun", vectors="learned")
    assert first.trained_rows == 2
    assert vectors(first, "sun").norm().item() == pytest.approx(3)
    assert torch.equal(vectors(first, "sun"), vectors(second, "SUN"))


@pytest.mark.xdist_group("md")
def test_spacys_vectors_keep_their_directions():
    found = vectors(build("film", vectors="spacy:en_core_web_md"), "film banana")
    vocab = spacy.vocab.Vocab().from_disk(find_spacy_model("en_core_web_md") / "vocab")
    expected = torch.stack([torch.tensor(vocab.get_vector(word)) for word in ("film", "banana")])
    torch.testing.assert_close(torch.cosine_similarity(found, expected), torch.ones(2))


@pytest.mark.xdist_group("md")
def test_words_that_share_a_vector_share_a_row():
    features = build("film", vectors="spacy:en_core_web_md")
    assert len(features.table) <= 20_001
    assert len(features.tokenizer.rows) > 500_000


def test_fasttext_builds_vectors_for_training_words_from_their_parts(datapath):
    features = build("governmentish", vectors=datapath("lee_fasttext_new.bin"))
    assert vectors(features, "governmentish the qzx").any(1).tolist() == [True, True, False]


def test_sources_that_cannot_serve_are_refused(file):
    with pytest.raises(InputError, match="none of the words"):
        build("qzx", vectors=file)
    with pytest.raises(InputError, match="no table of word vectors"):
        build("film", vectors="spacy:en_core_web_sm")
    with pytest.raises(InputError, match=r"no vector file 'glove\.txt'"):
        resolve_vectors("glove.txt", "en")
