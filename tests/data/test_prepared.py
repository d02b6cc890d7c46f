from dataclasses import replace

from syngraph.storage import prepared
from tests.support.samples import parsed, reviews, store_prepared


def test_examples_come_back_whole_across_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "SHARD_ROWS", 7)
    examples = parsed([*reviews()[:20], ("a\x00b 🙂", "=1+1")])
    examples[3] = replace(examples[3], group="customer", tree=examples[3].tree.keeping([0, 2]))
    store_prepared(tmp_path, examples)
    corpus, info = prepared.open_prepared(tmp_path)
    found = corpus.splits["train"]
    assert (len(info.splits["train"].shards), info.splits["train"].cut_texts) == (3, 1)
    assert list(found) == found[:] == examples
    assert found[-1] == examples[-1]
