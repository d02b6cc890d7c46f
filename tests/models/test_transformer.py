"""Encoders of other families than BERT's, and those that would load as something they are not."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from sentencepiece import SentencePieceProcessor

from syngraph.errors import InputError
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.features.transformer import Transformer
from tests.support import tiny_encoders

TEXT = "the film was a dull mess"


def hidden_states(encoder):
    ids = torch.tensor([encoder.backend_tokenizer.encode(TEXT).ids])
    return encoder(ids, torch.ones_like(ids, dtype=torch.bool))[-1]


def bert_with(folder, **changes):
    folder = shutil.copytree(find_encoder(tiny_encoders.SMALL_BERT), folder / "encoder")
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | changes))
    return folder


@pytest.mark.parametrize("make", [tiny_encoders.deberta_v3, tiny_encoders.xlnet])
def test_an_encoder_with_only_a_sentencepiece_model(make, tmp_path, notes):
    encoder = Transformer(find_encoder(make(tmp_path)))
    assert not (tmp_path / "tokenizer.json").exists()
    assert not notes.text
    reference = SentencePieceProcessor(model_file=str(*tmp_path.glob("*.model")))
    assert encoder.backend_tokenizer.encode(TEXT, add_special_tokens=False).ids == reference.encode(
        TEXT
    )

    ids = torch.tensor([encoder.backend_tokenizer.encode(TEXT).ids])
    length, padded = ids.size(1), torch.nn.functional.pad(ids, (0, 3))
    layers = encoder(padded, torch.arange(length + 3)[None] < length)
    assert len(layers) == 2
    torch.testing.assert_close(layers[-1][:, :length], hidden_states(encoder))
    assert encoder.attention(ids[0]).shape == (2, 2, length, length)
    assert encoder.depths()[encoder.model.get_input_embeddings().weight] == 2

    encoder.save(tmp_path / "saved")
    for copy in (Transformer(tmp_path / "saved"), pickle.loads(pickle.dumps(encoder))):
        assert torch.equal(hidden_states(copy), hidden_states(encoder))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auto_map": {"AutoModel": "mine.Model"}}, "custom code, which syngraph never runs"),
        ({"position_embedding_type": "relative_key"}, "relative position"),
        ({"position_embedding_type": "relative_key_query"}, "relative position"),
    ],
)
def test_a_lookalike_is_refused_for_a_new_model_but_opens_in_a_stored_one(
    tmp_path, changes, message
):
    folder = bert_with(tmp_path, **changes)
    with pytest.raises(InputError, match=message):
        find_encoder(str(folder))
    stock = Transformer(find_encoder(tiny_encoders.SMALL_BERT))
    assert torch.equal(hidden_states(Transformer(folder)), hidden_states(stock))


def test_code_that_transformers_has_taken_over_is_noted_and_not_refused(tmp_path, notes):
    folder = bert_with(tmp_path, auto_map={"AutoModel": "modeling_bert.BertModel"})
    assert find_encoder(str(folder)) == folder
    assert "has custom code, which is never run" in notes.text


def test_an_unknown_architecture_with_custom_code_gets_a_plain_message(tmp_path):
    folder = bert_with(tmp_path, model_type="mine", auto_map={"AutoConfig": "mine.Config"})
    with pytest.raises(InputError, match=r"encoder: it needs custom code.* Choose another\.$"):
        Transformer(folder)


def test_a_causal_model_runs_with_one_warning(tmp_path, notes):
    folder = tiny_encoders.gpt2(tmp_path)
    assert find_encoder(folder) == find_encoder(folder)
    assert hidden_states(Transformer(Path(folder))).size(-1) == 64
    assert len({id(note) for note in notes.records if "causal" in note.getMessage()}) == 1


@pytest.mark.parametrize(
    ("changes", "is_causal"),
    [
        ({}, False),
        ({"is_decoder": True}, True),
        ({"model_type": "qwen3"}, True),
        ({"model_type": "t5"}, False),
        ({"model_type": "gemma3_text", "use_bidirectional_attention": True}, False),
    ],
)
def test_which_models_count_as_causal(tmp_path, notes, changes, is_causal):
    find_encoder(str(bert_with(tmp_path, **changes)))
    assert ("causal" in notes.text) == is_causal
