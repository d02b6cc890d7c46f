from dataclasses import replace

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from syngraph.config import ParsingConfig
from syngraph.data.batching import collate, micro_batches, shuffled_batches, sorted_batches
from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer
from syngraph.data.tokenization import WordTokenizer
from tests.support.samples import tree_of

LENGTHS = np.random.default_rng(0).integers(1, 60, 2_000).tolist()


def batches(seed=0, epoch=1, words=10_000):
    steps = shuffled_batches(LENGTHS, texts=25, seed=seed, epoch=epoch)
    assert set(map(len, steps)) == {25}
    return [
        [step[at] for at in batch]
        for step in steps
        for batch in micro_batches([LENGTHS[index] for index in step], words=words)
    ]


def padded(batch):
    return len(batch) * max(LENGTHS[index] for index in batch)


def test_each_text_comes_once_with_little_padding():
    assert sorted(index for batch in batches() for index in batch) == list(range(2_000))
    assert sum(map(padded, batches())) < 1.1 * sum(LENGTHS)


def test_order_and_neighbours_are_a_function_of_seed_and_epoch():
    assert batches() == batches() != batches(seed=1)
    assert not set(map(frozenset, batches())) & set(map(frozenset, batches(epoch=2)))


def test_a_batch_is_capped_in_texts_and_in_words():
    capped = batches(words=500)
    assert max(map(len, capped)) == 25
    assert max(map(padded, capped)) <= 500
    assert sorted_batches([900, 1, 2], texts=25, words=500) == [[1, 2], [0]]


def graphs_of(*trees):
    featurizer = Featurizer(WordTokenizer({"a": 1, "b": 2}), ParsingConfig(), ["<unknown>", "dep"])
    return featurizer([Example(1, tree.text, tree=tree) for tree in trees])


def test_an_unseen_word_or_relation_gets_id_zero():
    [graph] = graphs_of(replace(tree_of("a B c"), relations=("root", "dep", "new")))
    assert (graph["token_id"].tolist(), graph["edge_type"].tolist()) == ([1, 2, 0], [1, 0])


def test_a_batch_numbers_its_words_as_pyg_does():
    graphs = graphs_of(tree_of("a b c", [1, None, 1]), tree_of(""), tree_of("b"), tree_of("c a"))
    tensors = ({name: torch.from_numpy(array) for name, array in x.items()} for x in graphs)
    expected = Batch.from_data_list([Data(num_nodes=len(x["token_id"]), **x) for x in tensors])
    found = collate(graphs)
    assert found["edge_index"].tolist() == [[1, 1, 4], [0, 2, 5]]
    for name, array in found.items():
        np.testing.assert_array_equal(array, expected[name])


def test_batches_that_are_not_grouped_mix_all_lengths():
    steps = shuffled_batches(LENGTHS, texts=25, seed=0, epoch=1, group_by_length=False)
    assert sorted(at for step in steps for at in step) == list(range(len(LENGTHS)))
    for lengths in ([LENGTHS[at] for at in step] for step in steps):
        assert lengths == sorted(lengths)
        assert lengths[-1] - lengths[0] > 30
