"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import torch
from torch_geometric.data import Data

from syngraph.batching import BATCH_WORDS, shuffled_steps
from syngraph.config import Config, Training
from syngraph.corpus.example import ParsedExample
from syngraph.errors import TrainingError
from syngraph.graphs.loading import graph_lengths, graph_loader
from syngraph.metrics import by_metric
from syngraph.model import Network
from syngraph.progress import progress_bar
from syngraph.runtime import Runtime, keep_freed_memory
from syngraph.trained.model import Epoch, TrainedModel
from syngraph.training.optimizer import Optimizer
from syngraph.training.skew import row_weights

# BERT-base keeps over a megabyte a piece for the backward pass.
_TUNED_PIECES_ON_CPU = 768


def run_epochs(
    model: TrainedModel,
    train: Sequence[ParsedExample],
    val: Sequence[ParsedExample],
    runtime: Runtime,
) -> Iterator[Epoch]:
    """Train, yielding each epoch. At the end the model has the weights of its best one."""
    info, settings = model.info, model.info.settings.training
    keep_freed_memory()
    network = model.network.to(runtime.device)
    with runtime.autocast(training=True):
        graphs = model.graphs([example.tree for example in (*train, *val)], cached=True)
    graphs, val_graphs = labelled(graphs[: len(train)], train, model), graphs[len(train) :]
    epochs = planned_epochs(settings, len(train), validated=bool(val))
    optimizer = Optimizer(network, settings, steps=epochs * _steps_an_epoch(settings, len(train)))

    best_weights: dict[str, torch.Tensor] = {}
    best_score, steps, stale_epochs = -math.inf, 0, 0
    for number in range(1, epochs + 1):
        epoch = train_epoch(network, optimizer, graphs, info.settings, runtime, number)
        if val:
            scores = model.scores(model.raw_scores(val_graphs, runtime))
            predicted = [model.chosen_labels(row, info.settings.labels.threshold) for row in scores]
            epoch.val_score = by_metric(settings.metric, [e.labels for e in val], predicted)
        score = epoch.val_score or 0.0
        steps += epoch.steps
        stale_epochs = 0 if score > best_score else stale_epochs + 1
        if score >= best_score:  # A few rows tie often, and the later epoch has learned more.
            best_score, info.best_epoch, info.val_score = score, number, epoch.val_score
            best_weights.clear()  # Or a large encoder would be in memory three times.
            best_weights = {name: w.clone() for name, w in network.trained_state().items()}
        info.epochs = number
        model.history.append(epoch)
        yield epoch
        if val and steps >= settings.min_steps and stale_epochs >= settings.patience:
            break
    network.load_state_dict(best_weights, strict=False)
    network.eval()


def train_epoch(
    network: Network,
    optimizer: Optimizer,
    graphs: Sequence[Data],
    config: Config,
    runtime: Runtime,
    number: int,
) -> Epoch:
    started = time.perf_counter()
    steps = shuffled_steps(
        graph_lengths(graphs),
        texts=config.training.batch_size,
        words=_batch_words(config, runtime),
        seed=config.training.seed,
        epoch=number,
    )
    batches = iter(graph_loader(graphs, list(chain(*steps))))
    network.train()
    total = torch.zeros((), device=runtime.device)
    with progress_bar(f"Epoch {number}", len(steps)) as advance:
        for step in steps:
            for batch in islice(batches, len(step)):
                batch = batch.to(runtime.device)
                with runtime.autocast(training=True):
                    loss = (network.loss(batch) * batch.weight).sum()
                (loss / sum(map(len, step))).backward()
                total += loss.detach()
            optimizer.update()
            advance(1)
    mean_loss = total.item() / len(graphs)
    if not (math.isfinite(mean_loss) and all(p.isfinite().all() for p in optimizer.parameters)):
        raise TrainingError(
            f"The loss stopped being a number in epoch {number}, so nothing was saved. "
            "Lower training.learning_rate, or pass --precision fp32."
        )
    seconds = time.perf_counter() - started
    return Epoch(
        epoch=number, steps=len(steps), loss=mean_loss, val_score=None, train_seconds=seconds
    )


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
