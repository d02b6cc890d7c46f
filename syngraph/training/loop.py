"""The one training loop."""

import logging
import math
import time
from collections.abc import Sequence
from itertools import chain, islice

import torch
from torch_geometric.data import Data

from syngraph.batching import BATCH_WORDS, shuffled_steps
from syngraph.config import Config, Training
from syngraph.corpus.example import ParsedExample
from syngraph.errors import TrainingError
from syngraph.graphs.loading import graph_lengths, graph_loader
from syngraph.progress import progress_bar
from syngraph.runtime import Runtime, keep_freed_memory
from syngraph.trained.model import Epoch, TrainedModel
from syngraph.training.checkpoint import Checkpoint, Run, Tally
from syngraph.training.deciding import settle_decisions, validation_score
from syngraph.training.optimizer import Optimizer
from syngraph.training.skew import row_weights
from syngraph.training.tracking import NO_TRACKER, Tracker

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 120.0
_MOST_LINES = 20

# BERT-base keeps over a megabyte a piece for the backward pass.
_TUNED_PIECES_ON_CPU = 768


def run_epochs(
    model: TrainedModel,
    train: Sequence[ParsedExample],
    val: Sequence[ParsedExample],
    runtime: Runtime,
    checkpoint: Checkpoint | None = None,
    tracker: Tracker = NO_TRACKER,
) -> None:
    """Train, and leave the model with the weights of its best epoch, and calibrated."""
    info, settings = model.info, model.info.settings.training
    keep_freed_memory()
    network = model.network.to(runtime.device)
    with runtime.autocast(training=True):
        graphs = model.graphs([example.tree for example in (*train, *val)], cache="write")
    graphs, val_graphs = labelled(graphs[: len(train)], train, model), graphs[len(train) :]
    val_labels = [example.labels for example in val]
    epochs = planned_epochs(settings, len(train), validated=bool(val))
    steps = _steps_an_epoch(settings, len(train))
    run = Run(model, Optimizer(network, settings, steps=epochs * steps), runtime.device)
    if checkpoint:
        checkpoint.restore(run)

    while len(model.history) < epochs and not _has_stalled(model.history, settings):
        run.tally = train_steps(run, graphs, runtime, seconds=CHECKPOINT_SECONDS)
        if run.tally.steps == steps:
            scores = model.scores(model.raw_scores(val_graphs, runtime))
            score = validation_score(model, scores, val_labels) if val else None
            _end_epoch(run, rows=len(train), val_score=score)
            tracker.epoch(model.history[-1])
        if checkpoint:
            checkpoint.save(run)
        if not run.tally.steps and len(model.history) % math.ceil(epochs / _MOST_LINES) == 0:
            log.info("%s", _summary(model.history[-1], settings.metric))

    best = _best(model.history)
    info.epochs, info.best_epoch, info.val_score = len(model.history), best.epoch, best.val_score
    network.load_state_dict(run.best_weights, strict=False)
    settle_decisions(model, model.raw_scores(val_graphs, runtime), val_labels)


def train_steps(
    run: Run, graphs: Sequence[Data], runtime: Runtime, *, seconds: float = math.inf
) -> Tally:
    """Go on with the epoch under way, until it ends or ``seconds`` have passed."""
    started, done = time.perf_counter(), run.tally.steps
    network, config = run.model.network.train(), run.model.info.settings
    number = len(run.model.history) + 1
    steps = shuffled_steps(
        graph_lengths(graphs),
        texts=config.training.batch_size,
        words=_batch_words(config, runtime),
        seed=config.training.seed,
        epoch=number,
    )
    batches = iter(graph_loader(graphs, list(chain(*steps[done:]))))
    total = torch.tensor(run.tally.loss, device=runtime.device)
    with progress_bar(f"Epoch {number}", len(steps)) as advance:
        advance(done)
        for step in steps[done:]:
            for batch in islice(batches, len(step)):
                batch = batch.to(runtime.device)
                with runtime.autocast(training=True):
                    loss = (network.loss(batch) * batch.weight).sum()
                (loss / sum(map(len, step))).backward()
                total += loss.detach()
            run.optimizer.update()
            done += 1
            advance(1)
            if time.perf_counter() - started > seconds:
                break
    if not all(tensor.isfinite().all() for tensor in (total, *run.optimizer.parameters)):
        raise TrainingError(
            f"The loss stopped being a number in epoch {number}, so nothing was saved. "
            "Lower training.learning_rate, or pass --precision fp32."
        )
    spent = run.tally.seconds + time.perf_counter() - started
    return Tally(steps=done, loss=total.item(), seconds=spent)


def _end_epoch(run: Run, *, rows: int, val_score: float | None) -> None:
    history, tally = run.model.history, run.tally
    epoch = Epoch(
        epoch=len(history) + 1,
        steps=tally.steps,
        loss=tally.loss / rows,
        val_score=val_score,
        train_seconds=tally.seconds,
    )
    history.append(epoch)
    run.tally = Tally()
    if _best(history) is epoch:
        run.best_weights.clear()  # Or a large encoder would be in memory three times.
        run.best_weights = {k: w.clone() for k, w in run.model.network.trained_state().items()}


def _best(history: Sequence[Epoch]) -> Epoch:
    """A few rows tie often, and the later epoch has learned more."""
    return max(reversed(history), key=lambda epoch: epoch.val_score or 0)


def _has_stalled(history: Sequence[Epoch], settings: Training) -> bool:
    scores = [epoch.val_score for epoch in history if epoch.val_score is not None]
    if not scores or sum(epoch.steps for epoch in history) < settings.min_steps:
        return False
    return len(scores) - 1 - scores.index(max(scores)) >= settings.patience


def _summary(epoch: Epoch, metric: str) -> str:
    score = "" if epoch.val_score is None else f", validation {metric} {epoch.val_score:.1%}"
    return f"Epoch {epoch.epoch}: loss {epoch.loss:.4f}{score} ({epoch.train_seconds:.1f} s)"


def labelled(
    graphs: list[Data], examples: Sequence[ParsedExample], model: TrainedModel
) -> list[Data]:
    """``graphs``, each with the ``y`` and the ``weight`` of its example."""
    labels = [example.labels for example in examples]
    weights = row_weights(labels, model.info.settings.training.class_weight)
    for graph, own, weight in zip(graphs, labels, weights, strict=True):
        graph.y, graph.weight = model.encoder.target(own), weight
    return graphs


def planned_epochs(settings: Training, rows: int, *, validated: bool) -> int:
    """``auto`` gives few rows more epochs, and very many rows fewer."""
    if settings.epochs != "auto":
        return settings.epochs
    epochs = settings.auto_epochs
    if not validated and settings.schedule == "constant":
        epochs = math.ceil(epochs / 4)  # With nothing to stop it, a long run would only overfit.
    steps = _steps_an_epoch(settings, rows)
    return max(math.ceil(settings.min_steps / steps), min(epochs, settings.max_steps // steps), 1)


def _steps_an_epoch(settings: Training, rows: int) -> int:
    return math.ceil(rows / settings.batch_size)


def _batch_words(config: Config, runtime: Runtime) -> int:
    if config.training.batch_words != "auto":
        return config.training.batch_words
    on_cpu = runtime.device.type == "cpu"
    return _TUNED_PIECES_ON_CPU if config.tunes_encoder and on_cpu else BATCH_WORDS
