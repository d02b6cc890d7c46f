import os
import pickle
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch

from syngraph.config import EncoderConfig
from syngraph.errors import InputError
from syngraph.models.features import encoder_cache
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.encoder_download import find_encoder
from tests.support.samples import batch_of, reviews, tree_of
from tests.support.tiny_encoders import SMALL_BERT

TREES = [tree_of(text) for text, _ in reviews()]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path))
    return tmp_path / "states-1"


def watched(name=SMALL_BERT, **settings):
    """Features, and the padding mask of each batch that their encoder runs on."""
    features = EncoderFeatures(find_encoder(name), EncoderConfig(**settings), "head").eval()
    masks = []
    features.transformer.register_forward_pre_hook(lambda _, inputs: masks.append(inputs[1]))
    return features, masks


def test_each_text_is_encoded_once_in_batches_sorted_by_length(monkeypatch):
    monkeypatch.setattr(encoder_cache, "_SHARD_BYTES", 100_000)
    features, masks = watched()
    batch = batch_of(features, TREES[:200] * 2, cache="write")
    cached = features(batch)
    lengths = torch.cat([mask.sum(1).sort().values for mask in masks]).tolist()
    assert len(masks) > 1
    assert (len(lengths), lengths) == (200, sorted(lengths))

    again, masks = watched()
    batch_of(again, TREES[::-1], cache="write")
    assert sum(map(len, masks)) == 40
    fresh = features(batch_of(features, TREES[:200] * 2))
    torch.testing.assert_close(cached.x, fresh.x, atol=0.01, rtol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_hidden_states_are_views_of_a_mapped_file(cache):
    features, _ = watched()
    stored = features.cached_states([x.ids for x in features.tokenizer.encode(TREES)], "write")
    [file] = cache.iterdir()
    maps = [line for line in Path("/proc/self/maps").read_text().splitlines() if str(file) in line]
    ranges = [range(*(int(end, 16) for end in line.split()[0].split("-"))) for line in maps]
    assert any(stored[7].data_ptr() in addresses for addresses in ranges)
    assert len(pickle.dumps(stored)) < file.stat().st_size / 50
    assert torch.equal(pickle.loads(pickle.dumps(stored))[7], stored[7])


def test_other_weights_or_another_precision_never_get_stale_states(cache, tmp_path):
    features, _ = watched()
    for shift, bf16, files in ((0, False, 1), (0, False, 1), (0, True, 2), (1, False, 3)):
        features.transformer.model.embeddings.LayerNorm.bias += shift
        features.transformer.save(tmp_path / "encoder")
        with torch.autocast("cpu", enabled=bf16):
            batch_of(watched(str(tmp_path / "encoder"))[0], TREES[:3], cache="write")
        assert len(list(cache.iterdir())) == files


def test_a_fine_tuned_encoder_is_not_cached(cache):
    assert "token_state" not in batch_of(watched(finetune=True)[0], TREES, cache="write")
    assert not cache.exists()


def test_a_file_that_is_incomplete_is_not_used(cache):
    features, _ = watched()
    whole = batch_of(features, TREES, cache="write").token_state
    [file] = cache.iterdir()
    file.write_bytes(file.read_bytes()[:-10])
    assert torch.equal(batch_of(features, TREES, cache="write").token_state, whole)


def test_past_the_cap_the_files_unused_for_longest_go(cache, monkeypatch):
    features, masks = watched()
    for start in (0, 60, 120):
        batch_of(features, TREES[start : start + 60], cache="write")
        for file in cache.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
    full = sum(file.stat().st_size for file in cache.iterdir())
    monkeypatch.setenv("SYNGRAPH_STATES_GB", str(full / 2**30))
    batch_of(features, TREES[:60] + TREES[180:200], cache="write")
    masks.clear()
    batch_of(features, TREES[:60] + TREES[120:200], cache="write")
    assert (masks, len(list(cache.iterdir()))) == ([], 3)


@pytest.mark.parametrize("limit", ["cap", "disk", "folder"])
def test_without_disk_space_the_states_are_computed_as_they_are_needed(
    cache, monkeypatch, notes, limit
):
    if limit == "cap":
        monkeypatch.setenv("SYNGRAPH_STATES_GB", "0")
    elif limit == "disk":
        monkeypatch.setattr(encoder_cache, "_SPARE_DISK_BYTES", 1 << 60)
    else:
        cache.write_text("a file where the folder would be")
    features, masks = watched()
    assert features(batch_of(features, TREES, cache="write")).x.isfinite().all()
    assert len(masks) == 1
    assert "recomputed each time" in notes.text


@pytest.mark.parametrize("cap", ["20GB", "-1", "nan", "inf"])
def test_a_cap_that_is_no_size_is_refused(monkeypatch, cap):
    monkeypatch.setenv("SYNGRAPH_STATES_GB", cap)
    with pytest.raises(InputError, match=f"SYNGRAPH_STATES_GB takes .* not '{cap}'"):
        encoder_cache.EncoderCache("new", 4).states([torch.arange(3).numpy()], list)


@pytest.mark.parametrize("junk", [b"\xff", b"\x01"], ids=["not numbers", "wrong numbers"])
def test_damaged_states_are_noticed_and_only_they_are_computed_again(cache, notes, junk):
    features, masks = watched()
    whole = batch_of(features, TREES, cache="write").token_state
    [file] = cache.iterdir()
    with file.open("rb+") as damaged:
        damaged.seek(file.stat().st_size // 2)
        damaged.write(junk * 64)
    masks.clear()
    for _ in range(2):
        again = batch_of(features, TREES, cache="write").token_state
        torch.testing.assert_close(again, whole, atol=0.01, rtol=0)
    assert 1 <= sum(map(len, masks)) <= 2
    assert notes.text.count("were damaged") == 1


def test_no_damaged_byte_of_a_file_gives_wrong_states(cache):
    texts, stored = [np.arange(2), np.arange(3)], encoder_cache.EncoderCache("new", 2)

    def encode(texts):
        return [torch.arange(2.0 * len(ids)).view(-1, 2) + len(ids) for ids in texts]

    stored.states(texts, encode)
    [file] = cache.iterdir()
    whole = file.read_bytes()
    for at, bit in product(range(len(whole)), (1, 15)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
        if found := stored.states(texts, None):
            assert [found[0].tolist(), found[1].tolist()] == [x.tolist() for x in encode(texts)]
        del found
