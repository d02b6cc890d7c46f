from dataclasses import replace
from inspect import getmodule

import pytest
import torch

from syngraph.config import Config
from syngraph.data.corpus import Corpus
from syngraph.errors import InputError, TrainingError
from syngraph.evaluation.evaluate import evaluate
from syngraph.models.runtime import Runtime
from syngraph.presets import DEFAULT_PRESET, PRESETS, overridden
from syngraph.training.fit import build_model, featurize, fit
from syngraph.training.optimizer import Optimizer
from syngraph.training.trainer import train_step
from tests.support.samples import QUICK, SMALL, parsed, plan_for, reviews
from tests.support.tiny_encoders import SMALL_BERT

CPU = Runtime.choose("cpu")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


def trained(changes=None, runtime=CPU, **splits):
    config = Config().changed(SMALL | (changes or {}))
    return fit(plan_for(config, runtime, **splits or {"train": parsed(reviews())}))


def accuracy(model, examples, runtime=CPU):
    return evaluate(model.predictor(runtime), Corpus({"test": examples})).metrics.accuracy


def same_weights(first, second):
    pairs = zip(
        first.network.state_dict().values(), second.network.state_dict().values(), strict=True
    )
    return all(torch.equal(a, b) for a, b in pairs)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("device", DEVICES)
def test_learns_and_repeats_itself_from_a_seed(device, precision):
    runtime, rows = Runtime.choose(device, precision), parsed(reviews())
    assert accuracy(trained(None, runtime, train=rows[:200]), rows[200:], runtime) >= 0.9
    first, again, other = (
        trained({"training.seed": seed, "training.epochs": 2}, runtime) for seed in (1, 1, 2)
    )
    assert not same_weights(first, other)
    assert device == "mps" or same_weights(first, again)


@pytest.mark.parametrize("finetune", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("device", DEVICES)
def test_the_default_repeats_itself_with_and_without_a_warm_cache(
    device, finetune, tmp_path, monkeypatch
):
    monkeypatch.setenv("SYNGRAPH_CACHE", str(tmp_path))
    changes = {"features.encoder": SMALL_BERT, "features.finetune": finetune, "training.epochs": 6}
    config, runtime = PRESETS[DEFAULT_PRESET].changed(changes), Runtime.choose(device)
    rows = parsed(reviews())
    first, again = (fit(plan_for(config, runtime, train=rows[:200])) for _ in range(2))
    assert accuracy(first, rows[200:], runtime) >= 0.9
    assert device == "mps" or same_weights(first, again)


def test_the_callers_random_state_is_left_alone():
    before = torch.get_rng_state()
    trained({"training.epochs": 1})
    assert torch.equal(torch.get_rng_state(), before)


def test_stops_early_and_keeps_the_best_epoch():
    rows = reviews()
    # The better the model learns, the worse it does on flipped labels.
    flipped = parsed(
        (text, "negative" if x == "positive" else "positive") for text, x in rows[200:]
    )
    changes = {"training.min_steps": 0, "training.patience": 3}
    model = trained(changes, train=parsed(rows[:200]), val=flipped)
    scores = [epoch.val_score for epoch in model.history]
    assert len(scores) == scores.index(max(scores)) + 1 + 3 < 20
    assert accuracy(model, flipped) == max(scores) > scores[-1]


def test_averaging_changes_the_weights_that_are_kept_and_not_the_run():
    rows = parsed(reviews())
    plain, averaged = (
        trained({"training.epochs": 2, "training.averaging": span}, train=rows[:60], val=rows[60:])
        for span in (0, 0.5)
    )
    assert [x.loss for x in plain.history] == [x.loss for x in averaged.history]
    assert not same_weights(plain, averaged)
    assert accuracy(averaged, rows[60:]) == averaged.info.val_score


def test_test_rows_have_no_influence():
    rows, changes = parsed(reviews()), {"training.epochs": 2}
    with_test = trained(changes, train=rows, test=parsed([("unseen words", "new label")]))
    assert same_weights(with_test, trained(changes, train=rows))


def test_too_few_rows_take_a_fixed_number_of_steps(notes):
    model = trained(train=parsed(reviews()[:30]))
    assert "30 rows are too few to validate on" in notes.text
    assert sum(epoch.steps for epoch in model.history) == SMALL["training.min_steps"]
    assert {epoch.val_score for epoch in model.history} == {None}
    assert model.info.best_epoch == len(model.history)


def test_an_update_in_micro_batches_equals_one_in_a_single_batch():
    changes = {
        "training.epochs": 1,
        "features.dropout": 0,
        "training.class_weight": {"positive": 3},
    }
    whole, split = (
        trained(changes | {"training.batch_words": words}, Runtime.choose("cpu", "fp32"))
        for words in (5_000, 40)
    )
    assert whole.history[0].steps == split.history[0].steps
    assert whole.history[0].loss == pytest.approx(split.history[0].loss, rel=1e-4)
    torch.testing.assert_close(
        whole.network.head.state_dict(), split.network.head.state_dict(), atol=1e-3, rtol=0
    )


def test_a_loss_that_turns_nan_stops_the_run():
    with pytest.raises(TrainingError, match="epoch 1"):
        trained({"training.learning_rate": 1e30})


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(InputError, match=r"no device 'cuda:99'.*cpu"):
        Runtime.choose("cuda:99")


@pytest.mark.parametrize(
    "preset", ["syntax-bert-capsule", "syntax-at-capsnet", "textcnn", "bert-capsule"]
)
def test_a_step_reads_no_value_back_from_its_device(preset):
    """A tensor on the device ``meta`` has a shape and no values, so waiting for one would raise."""
    source = (
        {"features.encoder": SMALL_BERT} if "bert" in preset else {"features.vectors": "learned"}
    )
    plan = plan_for(overridden(PRESETS[preset], source), train=parsed(reviews()[:8]))
    model = build_model(plan)
    graphs, _ = featurize(model, plan)
    plan = replace(plan, runtime=Runtime(torch.device("meta")))
    network = model.network.train().to(plan.runtime.device)
    optimizer = Optimizer(network, plan.config.training, steps=1)
    with pytest.MonkeyPatch.context() as patch:  # That device has no autocast, or fused AdamW.
        patch.setattr(getmodule(torch.optim.Adam), "_device_dtype_check_for_fused", lambda _: None)
        patch.setattr(torch, "_fused_adamw_", lambda *_, **__: None)
        patch.setattr(torch, "autocast", lambda *_, **__: torch.enable_grad())
        assert train_step(network, optimizer, graphs, plan).is_meta
    assert optimizer.adam.state.keys() == set(optimizer.parameters)


def test_validation_rows_of_one_label_give_no_score():
    rows = parsed(reviews()[:60])
    val = [row for row in rows[40:] if row.labels == ("positive",)]
    config = PRESETS["textcnn"].changed(QUICK | {"features.vectors": "learned"})
    model = fit(plan_for(config, train=rows[:40], val=val))
    assert {model.info.val_score, *(epoch.val_score for epoch in model.history)} == {None}
    assert "all have the same label" in model.info.notes[1]


def test_a_label_that_validation_lacks_may_have_the_shortest_text():
    rows = parsed([("Hm", "odd"), *reviews()[:40]])
    config = PRESETS["textcnn"].changed(QUICK | {"features.vectors": "learned"})
    model = fit(plan_for(config, train=rows[:30], val=rows[30:]))
    assert all(epoch.selection_score is not None for epoch in model.history)
