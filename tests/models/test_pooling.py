"""An encoder's summary is pooled as its 1_Pooling/config.json says."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel

import syngraph
from syngraph.config import EncoderConfig
from syngraph.errors import InputError
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.encoder_download import find_encoder
from syngraph.presets import DEFAULT_PRESET, PRESETS
from syngraph.storage.migrations import with_defaults_of
from tests.support.samples import reviews
from tests.support.tiny_encoders import SMALL_BERT

IDS = [np.array([2, 204, 143, 3]), np.array([2, 37, 200, 919, 143, 3])]
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}


def encoder_with(pooling, folder):
    shutil.copytree(find_encoder(SMALL_BERT), folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return folder


def features_in(folder):
    return EncoderFeatures(folder, EncoderConfig(), "head").eval()


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (CLS, lambda x: x[0]),
        ({"pooling_mode": "cls"}, lambda x: x[0]),
        ({"pooling_mode_lasttoken": True}, lambda x: x[-1]),
        ({"pooling_mode_max_tokens": True}, lambda x: x.amax(0)),
        (CLS | {"pooling_mode_mean_tokens": True}, lambda x: x.mean(0)),
    ],
)
def test_the_summary_is_pooled_as_the_encoder_was_trained(tmp_path, pooling, pool):
    features_in(find_encoder(SMALL_BERT)).summaries(IDS)  # The cache now holds their means.
    folder = encoder_with(pooling, tmp_path / "encoder")
    stock = AutoModel.from_pretrained(folder)
    expected = [pool(stock(torch.tensor(ids)[None]).last_hidden_state[0]) for ids in IDS]
    found = features_in(folder).summaries(IDS)
    torch.testing.assert_close(found, torch.stack(expected), atol=0.01, rtol=0)


def test_mean_pooling_changes_no_cache_key_or_fingerprint(tmp_path):
    folder = encoder_with({"pooling_mode_mean_tokens": True}, tmp_path / "encoder")
    plain, stated = (features_in(x).transformer for x in (find_encoder(SMALL_BERT), folder))
    assert (stated.content_digest, stated.fingerprint) == (plain.content_digest, plain.fingerprint)


def test_a_run_that_began_with_the_mean_keeps_it(tmp_path):
    plain = features_in(find_encoder(SMALL_BERT)).transformer
    folder, default = encoder_with(CLS, tmp_path / "encoder"), PRESETS[DEFAULT_PRESET]
    now, then = (
        EncoderFeatures(folder, config.features, "head").transformer
        for config in (default, with_defaults_of(2, default))
    )
    assert now.content_digest != plain.content_digest
    assert (then.content_digest, then.fingerprint) == (plain.content_digest, plain.fingerprint)


@pytest.mark.parametrize(
    "pooling", ["cls", *(pytest.param(x, marks=pytest.mark.slow) for x in ("lasttoken", "max"))]
)
def test_a_saved_or_exported_model_keeps_its_pooling(tmp_path, pooling):
    texts, labels = zip(*reviews()[:12], strict=True)
    folder = encoder_with({"pooling_mode": pooling}, tmp_path / "encoder")
    model = syngraph.Classifier(encoder=folder, parser="words", epochs=1).fit(texts, labels)
    model.save(tmp_path / "model")
    model.export(tmp_path / "export")
    assert features_in(tmp_path / "model/encoder").transformer.pooling == pooling
    for stored in ("model", "export"):
        scores = syngraph.load(tmp_path / stored).predict_proba(texts)
        np.testing.assert_allclose(scores, model.predict_proba(texts), atol=1e-4)


def test_a_damaged_pooling_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"1_Pooling/config\.json is not a JSON object"):
        features_in(encoder_with("cls", tmp_path / "encoder"))
