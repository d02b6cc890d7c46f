"""Steps whose loss or gradient is not finite."""

import copy
import math
import warnings

import pytest
import torch
from torch import nn
from torch_geometric.nn import Linear, global_max_pool

import syngraph
from syngraph.errors import TrainingError
from syngraph.presets import PRESETS
from syngraph.training import optimizer as optimizer_module
from syngraph.training import trainer
from syngraph.training.checkpoint import Checkpoint
from syngraph.training.fit import build_model, featurize, fit
from syngraph.training.optimizer import Optimizer
from tests.support.faults import spoil_steps
from tests.support.samples import QUICK, parsed, plan_for, reviews
from tests.support.tiny_encoders import SMALL_BERT

FAULTS = {
    "loss": lambda loss: loss + math.inf,
    "gradient": lambda loss: loss + (loss * 0).sqrt(),
    "both": lambda loss: loss * math.nan,
}


def plan(**training):
    """Ten steps an epoch, for three."""
    changes = {f"training.{key}": value for key, value in ({"averaging": 0.5} | training).items()}
    config = PRESETS["syntax-cnn"].changed(QUICK | {"features.vectors": "learned"} | changes)
    rows = parsed(reviews())
    return plan_for(config, train=rows[:160], val=rows[160:])


@pytest.mark.parametrize("clip", [0, 1])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_step_leaves_the_weights_and_the_moments_as_they_were(monkeypatch, fault, clip):
    planned = plan(clip=clip, weight_decay=0.1)
    model = build_model(planned)
    graphs, network = featurize(model, planned)[0][:16], model.network
    optimizer = Optimizer(network, planned.config.training, steps=3)
    spoil_steps(monkeypatch, [2], FAULTS[fault])

    def step():
        loss = trainer.train_step(network, optimizer, graphs, planned)
        return loss, copy.deepcopy(network.state_dict() | optimizer.state())

    (_, before), (skipped, after), (loss, later) = step(), step(), step()
    torch.testing.assert_close(after, before, atol=0, rtol=0)
    assert skipped.isnan()
    assert all(x.isfinite().all() for x in (loss, *later.values(), *optimizer.averages().values()))
    assert not torch.equal(later["head.output.bias"], before["head.output.bias"])


def test_a_bad_step_is_skipped_where_the_fused_kernel_would_take_it(monkeypatch):
    """The CPU's kernel stands in for that of MPS."""
    fused = torch._fused_adamw_
    monkeypatch.setattr(torch, "_fused_adamw_", lambda *x, found_inf, **named: fused(*x, **named))
    monkeypatch.setattr(optimizer_module, "_DEVICES_WITHOUT_FOUND_INF", {"cpu"}, raising=False)
    spoil_steps(monkeypatch, [1, 5], FAULTS["both"])
    model = fit(plan(epochs=1))
    assert all(weight.isfinite().all() for weight in model.network.parameters())
    assert "skipped 2 updates" in " ".join(model.info.notes)


@pytest.mark.parametrize("callers", [True, False])
def test_training_avoids_cudnn_attention_and_restores_the_callers_setting(monkeypatch, callers):
    cuda, seen = torch.backends.cuda, set()
    spoil_steps(monkeypatch, range(1, 11), lambda loss: seen.add(cuda.cudnn_sdp_enabled()) or loss)
    before = cuda.cudnn_sdp_enabled()
    cuda.enable_cudnn_sdp(callers)
    try:
        fit(plan(epochs=1))
        assert (seen, cuda.cudnn_sdp_enabled()) == ({False}, callers)
    finally:
        cuda.enable_cudnn_sdp(before)


def test_bad_steps_that_are_far_apart_are_skipped_and_told_of(monkeypatch, notes):
    spoil_steps(monkeypatch, [1, 2, 21], FAULTS["loss"])
    model = fit(plan())
    assert model.info.val_score >= 0.9
    assert "Skipped update 1," in notes.text
    assert "skipped 3 updates" in notes.text
    assert "skipped 3 updates" in " ".join(model.info.notes)


def test_an_epochs_loss_is_the_mean_of_the_texts_that_counted(monkeypatch):
    spoil_steps(monkeypatch, [3])
    spoil_steps(monkeypatch, range(1, 11), lambda loss: loss * 0 + 2)
    model = fit(plan(epochs=1))
    assert model.history[0].loss == 2
    assert "skipped 1 update " in " ".join(model.info.notes)


def test_three_bad_steps_in_twenty_end_the_run(monkeypatch, tmp_path):
    spoil_steps(monkeypatch, [2, 12, 21])
    with pytest.raises(TrainingError, match="NaN in epoch 3"):
        fit(plan(), folder=tmp_path)
    assert not (tmp_path / "checkpoint").exists()


def test_a_model_that_its_last_update_ruins_is_refused():
    with pytest.raises(TrainingError, match="NaN in epoch 1"):
        fit(plan(epochs=1, batch_size=160, learning_rate=1e30))


def test_a_run_resumes_exactly_after_a_skip(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        spoil_steps(patch, [3])
        whole = fit(plan())
    real = Checkpoint.save

    def save(self, state):
        real(self, state)
        if state.steps == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        spoil_steps(patch, [3])
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoint, "save", save)
        fit(plan(), folder=tmp_path)
    resumed = fit(plan(), folder=tmp_path, resume=True)
    weights = (each.network.state_dict() for each in (resumed, whole))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert resumed.info == whole.info
    assert [x.loss for x in resumed.history] == [x.loss for x in whole.history]


class OverflowingHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm, self.steps = Linear(-1, 2), nn.BatchNorm1d(2), 0

    def forward(self, x, batch):
        self.steps += self.training
        scale = math.inf if self.training and self.steps == 3 else 1
        return global_max_pool(self.norm(self.linear(x) * scale), batch)


def test_a_bad_step_leaves_no_trace_in_a_users_batch_normalisation(notes):
    texts, labels = zip(*reviews()[:80], strict=True)
    model = syngraph.Classifier(encoder=SMALL_BERT, head=OverflowingHead(), epochs=2)
    assert math.isfinite(model.fit(texts, labels).predict_proba(texts).sum())
    assert "skipped 1 update " in notes.text


def test_only_torchs_warning_about_attention_is_kept_from_the_user(monkeypatch):
    def warning(loss):
        for kernel in ("cuDNN Attention", "Flash Attention", "Memory Efficient attention"):
            warnings.warn(f"{kernel} defaults to a non-deterministic algorithm. To", stacklevel=1)
        warnings.warn("Another matter", stacklevel=1)
        return loss

    spoil_steps(monkeypatch, [1], warning)
    with pytest.warns(UserWarning, match="Another matter") as caught:
        fit(plan(epochs=1))
    assert not [each for each in caught if "deterministic" in str(each.message)]
