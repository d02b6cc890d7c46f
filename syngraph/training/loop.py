"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence

import torch
from torch_geometric.data import Data

from syngraph.config import Training
from syngraph.corpus.example import ParsedExample
from syngraph.errors import TrainingError
from syngraph.graphs.batching import graph_loader, shuffled_batches
from syngraph.metrics import exact_match
from syngraph.model import Network
from syngraph.progress import progress_bar
from syngraph.runtime import Runtime, keep_freed_memory
from syngraph.trained.model import Epoch, TrainedModel

_AUTOMATIC_EPOCHS = 20


def run_epochs(
    model: TrainedModel,
    train: Sequence[ParsedExample],
    val: Sequence[ParsedExample],
    runtime: Runtime,
) -> Iterator[Epoch]:
    """Train, yielding each epoch. At the end the model has the weights of its best one."""
    settings = model.info.settings.training
    network = model.network.to(runtime.device)
    graphs = labelled_graphs(model, train)
    val_graphs = model.graphs([example.tree for example in val])
    optimizer = build_optimizer(network, settings)
    keep_freed_memory()

    info = model.info
    best_score, best_weights, steps, stale_epochs = -math.inf, {}, 0, 0
    for number in range(1, _most_epochs(settings, len(train), validated=bool(val)) + 1):
        epoch = train_epoch(network, optimizer, graphs, settings, runtime, number)
        if val:
            predicted = list(map(model.chosen_labels, model.scores(val_graphs, runtime)))
            epoch.val_score = exact_match([example.labels for example in val], predicted)
        score = epoch.val_score or 0.0
        steps += epoch.steps
        stale_epochs = 0 if score > best_score else stale_epochs + 1
        if score >= best_score:  # A few rows tie often, and the later epoch has learned more.
            best_score, info.best_epoch, info.val_score = score, number, epoch.val_score
            best_weights = {name: p.detach().clone() for name, p in network.named_parameters()}
        info.epochs = number
        model.history.append(epoch)
        yield epoch
        if val and steps >= settings.min_steps and stale_epochs >= settings.patience:
            break
    network.load_state_dict(best_weights, strict=False)  # The buffers never change.
    network.eval()


def train_epoch(
    network: Network,
    optimizer: torch.optim.Optimizer,
    graphs: Sequence[Data],
    settings: Training,
    runtime: Runtime,
    number: int,
) -> Epoch:
    started = time.perf_counter()
    batches = shuffled_batches(
        [graph.num_nodes for graph in graphs],
        texts=settings.batch_size,
        words=settings.batch_words,
        seed=settings.seed,
        epoch=number,
    )
    network.train()
    total = torch.zeros((), device=runtime.device)
    with progress_bar(f"Epoch {number}", len(batches)) as advance:
        for batch in graph_loader(graphs, batches):
            with runtime.autocast(training=True):
                loss = network.loss(batch.to(runtime.device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach() * batch.num_graphs
            advance(1)
    mean_loss = total.item() / len(graphs)
    if not (math.isfinite(mean_loss) and all(p.isfinite().all() for p in network.parameters())):
        raise TrainingError(
            f"The loss stopped being a number in epoch {number}, so nothing was saved. "
            "Lower training.learning_rate, or pass --precision fp32."
        )
    seconds = time.perf_counter() - started
    return Epoch(
        epoch=number, steps=len(batches), loss=mean_loss, val_score=None, train_seconds=seconds
    )


def labelled_graphs(model: TrainedModel, examples: Sequence[ParsedExample]) -> list[Data]:
    graphs = model.graphs([example.tree for example in examples])
    for graph, example in zip(graphs, examples, strict=True):
        graph.y = model.encoder.target(example.labels)
    return graphs


def build_optimizer(network: Network, settings: Training) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)


def _most_epochs(settings: Training, rows: int, *, validated: bool) -> int:
    if settings.epochs != "auto":
        return settings.epochs
    enough = math.ceil(settings.min_steps / math.ceil(rows / settings.batch_size))
    # With nothing to stop it in time, a long run would only overfit.
    return max(enough, _AUTOMATIC_EPOCHS if validated else _AUTOMATIC_EPOCHS // 4)
