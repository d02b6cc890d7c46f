import pickle
import shutil
import unicodedata
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForTextEncoding, AutoTokenizer

import syngraph
from syngraph.config import EncoderConfig
from syngraph.errors import InputError
from syngraph.models.features import transformer
from syngraph.models.features.encoder import EncoderFeatures, mix_layers
from syngraph.models.features.encoder_download import find_encoder
from tests.support.samples import assert_forest, batch_of, tree_of, truncated
from tests.support.tiny_encoders import TINY_BERT

FAMILIES = ["wordpiece", "byte-level", "sentencepiece"]
SENTENCES = ["I cannot say the café isn't well-made.", "Superb", "a \u200b [SEP] </s> 🙂 film"]


def features_of(name=TINY_BERT, keep="head-and-tail", **settings):
    return EncoderFeatures(find_encoder(str(name)), EncoderConfig(**settings), keep).eval()


def read(features, tree):
    [tokens] = features.tokenizer.encode([tree])
    return features.transformer.tokenizer.convert_ids_to_tokens(tokens.ids), tokens.spans.tolist()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_word_is_the_centred_and_normalised_mean_of_the_tokens_that_overlap_it(encoders, family):
    folder, features = find_encoder(encoders[family]), features_of(encoders[family])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    stock = AutoModelForTextEncoding.from_pretrained(folder)
    trees = list(map(syngraph.parse, SENTENCES))
    features.centre_on(trees)
    states = features(batch_of(features, trees))
    encoded = [
        tokenizer(text, return_offsets_mapping=True, split_special_tokens=True)
        for text in SENTENCES
    ]
    alone = [stock(input_ids=torch.tensor([e.input_ids])).last_hidden_state[0] for e in encoded]
    centre = torch.cat(alone).mean(0)
    for tree, tokens, hidden, x, mask in zip(
        trees, encoded, alone, states.x, states.mask, strict=True
    ):
        for (start, end), found in zip(tree.spans, x[mask], strict=True):
            own = [at for at, (a, b) in enumerate(tokens.offset_mapping) if a < end and b > start]
            mean = hidden[own].mean(0) - centre if own else torch.zeros_like(found)
            expected = (mean - mean.mean()) / (mean.var(correction=0) + 1e-5).sqrt()
            torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("layers", "taken"), [("half", 3), (2, 2), (99, 5)])
def test_layers_are_normalised_and_averaged_from_the_top(layers, taken):
    states = [scale * torch.randn(2, 3, 8) + scale for scale in (1, 30, 2, 9, 0.5)]
    top = torch.stack(states[-taken:])
    plain = (top - top.mean(-1, keepdim=True)) / top.std(-1, keepdim=True, correction=0)
    torch.testing.assert_close(mix_layers(states, layers), plain.mean(0), atol=1e-3, rtol=0)


def test_a_mix_of_layers_has_cached_states_of_its_own():
    trees = [tree_of("a mix of layers")]
    last, mixed = (features_of(over="pieces", layers=layers) for layers in (1, 2))
    stored = [each(batch_of(each, trees, cache="write")).x for each in (last, mixed)]
    torch.testing.assert_close(stored[1], mixed(batch_of(mixed, trees)).x, atol=5e-3, rtol=0)
    assert (stored[0] - stored[1]).abs().max() > 0.1


def test_an_encoder_that_was_pickled_still_gives_each_layer_once():
    encoder, ids = features_of().transformer, torch.arange(1_000, 1_005)[None]
    before = encoder(ids, ids > 0)
    encoder.attention(ids[0])
    assert len(before) == 2
    for each in (pickle.loads(pickle.dumps(encoder)), encoder):
        torch.testing.assert_close(each(ids, ids > 0), before)


def test_one_token_serves_two_words_and_an_invisible_word_has_none():
    tokens, spans = read(features_of(), syngraph.parse("cannot \u200b unrefrigerated [SEP]"))
    assert tokens.count("[SEP]") == 1
    words = ["".join(tokens[start:end]).replace("#", "") for start, end in spans]
    assert words == ["cannot", "cannot", "", "unrefrigerated", "[", "sep", "]"]


def test_the_words_of_a_contraction_share_its_tokens():
    tree = replace(tree_of("de le vin"), text="du vin", spans=((0, 2), (0, 2), (3, 6)))
    assert read(features_of(), tree) == (["[CLS]", "du", "vin", "[SEP]"], [[1, 2], [1, 2], [2, 3]])


def test_spaces_and_decomposed_accents_change_no_token(encoders):
    features, clean = features_of(encoders["byte-level"]), "The café was great."
    untidy = unicodedata.normalize("NFD", "  The  café\r\nwas great. ")
    assert read(features, syngraph.parse(untidy)) == read(features, syngraph.parse(clean))


def test_over_tokens_the_special_ones_stay_and_cls_stands_for_the_text(encoders):
    features, trees = features_of(over="pieces"), [tree_of("a fine film"), tree_of("dull")]
    states = features(batch_of(features, trees))
    assert states.mask.sum(1).tolist() == [5, 3]
    assert torch.equal(states.cls, states.x[:, 0])
    without_cls = features_of(encoders["sentencepiece"], over="pieces")
    assert without_cls(batch_of(without_cls, trees)).cls is None


@pytest.mark.parametrize(("keep", "head", "tail"), [("head-and-tail", 128, 382), ("head", 510, 0)])
def test_a_long_text_keeps_guos_head_and_tail(keep, head, tail):
    features = features_of(keep=keep)
    words = [word for word in sorted(features.transformer.tokenizer.vocab) if word.isalpha()][:700]
    tree = truncated(features, tree_of(words))
    assert list(tree.words) == words[:head] + words[700 - tail :]
    assert read(features, tree)[0] == ["[CLS]", *tree.words, "[SEP]"]
    assert tree.cut
    assert_forest(tree)


@pytest.mark.parametrize("text", ["unrefrigerated " * 300, "x" * 5_000, "你好" * 300])
def test_no_text_overruns_the_encoders_positions(encoders, text):
    features = features_of(encoders["byte-level"])
    tree = truncated(features, syngraph.parse(text))
    tokens, spans = read(features, tree)
    assert 60 <= len(tokens) <= features.tokenizer.limit == 64
    assert all(start < end for start, end in spans)
    assert features(batch_of(features, [tree])).x.isfinite().all()


def test_the_learning_rate_falls_from_the_top_layer_down():
    features = features_of(finetune=True, rate_factor=0.1, layer_decay=0.5)
    bert, factors = features.transformer.model, features.lr_factors()
    parts = (bert.encoder.layer[1], bert.encoder.layer[0], bert.embeddings)
    assert [{factors[p] for p in part.parameters()} for part in parts] == [{0.1}, {0.05}, {0.025}]
    assert bert.pooler is None


@pytest.mark.parametrize("finetune", [False, True])
def test_only_a_fine_tuned_encoder_has_dropout(finetune):
    features = features_of(finetune=finetune, dropout=0).train()
    batch = batch_of(features, [tree_of("a fine film")])
    assert torch.equal(features(batch).x, features(batch).x) != finetune


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "vocab.txt").unlink(), "no tokenizer files"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot be used"),
        (lambda folder: (folder / "config.json").write_bytes(b"{"), "cannot be used"),
        (
            lambda folder: save_file(
                {
                    k: w.clone()
                    for k, w in load_file(folder / "model.safetensors").items()
                    if ".1." not in k
                },
                folder / "model.safetensors",
            ),
            "weights lack encoder.layer.1",
        ),
    ],
)
def test_an_incomplete_folder_is_refused(tmp_path, damage, message):
    folder = shutil.copytree(find_encoder(TINY_BERT), tmp_path / "encoder")
    damage(folder)
    with pytest.raises(InputError, match=message):
        features_of(folder)


def test_code_beside_an_encoder_is_never_run(tmp_path):
    folder = shutil.copytree(find_encoder(TINY_BERT), tmp_path / "encoder")
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "mine", "auto_map": {"AutoConfig": "mine.A", "AutoModel": "mine.B"}}'
    )
    with pytest.raises(InputError, match="custom code"):
        features_of(folder)
    assert not (tmp_path / "ran").exists()


def test_recomputing_activations_keeps_fewer_and_changes_no_gradient(monkeypatch):
    def gradients():
        torch.manual_seed(0)
        encoder, kept = transformer.Transformer(find_encoder(TINY_BERT)).train(), []
        ids = torch.arange(1_000, 1_200)[None]
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            encoder(ids, torch.ones_like(ids))[-1].square().sum().backward()
        pickle.dumps(encoder)
        return [p.grad for p in encoder.parameters()], sum(tensor.numel() for tensor in kept)

    plain, kept_plainly = gradients()
    monkeypatch.setattr(transformer, "_WIDE", 128)
    recomputed, kept = gradients()
    torch.testing.assert_close(recomputed, plain, rtol=0, atol=0)
    assert kept < kept_plainly / 4
