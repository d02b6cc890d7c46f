"""The one training loop."""

import copy
import logging
import math
import time
import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from syngraph.data.batching import graph_lengths, micro_batches, shuffled_batches
from syngraph.data.example import LabelSets
from syngraph.data.featurizer import Graph
from syngraph.errors import TrainingError, option
from syngraph.models.backend import TorchBackend
from syngraph.models.model import Model
from syngraph.models.network import BaseNetwork, to_batch
from syngraph.models.runtime import random_states, set_random_states, without_cudnn_attention
from syngraph.storage.manifest import Epoch
from syngraph.tasks.base import LOGITS
from syngraph.training.checkpoint import Checkpoint, EpochProgress, TrainingState
from syngraph.training.optimizer import Optimizer
from syngraph.training.resolve import Plan
from syngraph.training.tracking import Tracker
from syngraph.training.validation import covers_several_labels, validation_score
from syngraph.utils.formatting import plural
from syngraph.utils.progress import progress_bar

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 120.0
# Losses are read from the device once in so many steps. So many skips within as many end a run.
_WINDOW_STEPS, _FATAL_SKIPS = 20, 3
_MAX_LOG_LINES = 20
_PLACEHOLDERS = 20  # For each label.
_WHY = "whose loss or gradient was not finite"


class Trainer:
    """Trains ``model`` on graphs that have their ``y`` and their ``weight``."""

    def __init__(self, model: Model, plan: Plan, train: list[Graph], val: list[Graph]) -> None:
        self.model, self.plan, self.train, self.val = model, plan, train, val
        self.settings, self.runtime = plan.config.training, plan.runtime
        self.epochs = int(self.settings.epochs)
        self.steps = math.ceil(len(train) / self.settings.batch_size)
        self.optimizer = Optimizer(model.network, self.settings, steps=self.epochs * self.steps)
        self.best_weights: dict[str, Tensor] = {}
        self.start: list[Epoch] = []  # Where the untrained model is a candidate too.
        self.progress = EpochProgress()
        self.skipped: list[int] = []
        self.placeholders = _placeholders(plan)

    def run(
        self, checkpoint: Checkpoint | None, tracker: Tracker, *, may_keep_start: bool = False
    ) -> None:
        """Leave the model at its best epoch, or if allowed, as it was when no epoch improves it."""
        if may_keep_start and self.val:
            self.start = [
                self._validated(Epoch(epoch=0, steps=0, loss=0, val_score=None, train_seconds=0))
            ]
            self.best_weights = copy.deepcopy(self.model.network.trainable_state())
        if checkpoint and (state := checkpoint.load()):
            self.restore(state)
            log.info("Resuming in epoch %d, after %d updates.", len(state.history) + 1, state.steps)
        if self.runtime.ranks.size > 1:  # Only the first has the checkpoint.
            self.restore(self.runtime.ranks.broadcast(self.state()))
        info, history = self.model.info, self.model.history
        for epoch in history:
            tracker.log_epoch(epoch)

        while len(history) < self.epochs and not self._should_stop_early():
            with warnings.catch_warnings():  # On CUDA. Its advice is for whoever calls torch.
                warnings.filterwarnings("ignore", ".*attention defaults to a non-deterministic")
                self._train_until_checkpoint()
            if ended := self.progress.steps == self.steps:
                self._end_epoch()
                tracker.log_epoch(history[-1])
            if checkpoint:
                checkpoint.save(self.state())
            if ended and len(history) % math.ceil(self.epochs / _MAX_LOG_LINES) == 0:
                log.info("%s", _summary(history[-1], self.settings.metric))

        best = _best(self.start + history)
        info.epochs, info.best_epoch, info.val_score = len(history), best.epoch, best.val_score
        self.model.network.load_state_dict(self.best_weights, strict=False)

    @property
    def notes(self) -> list[str]:
        count = len(self.skipped)
        return [f"Training skipped {plural(count, 'update')} {_WHY}."] if count else []

    def validate(self) -> tuple[np.ndarray, LabelSets]:
        """The logits and the true labels of the validation rows, and then of the placeholders."""
        # Apart, since training graphs have more arrays, and a batch needs the same in each.
        parts = self.val, [self.train[at] for at in self.placeholders]
        rows = [*self.plan.val, *(self.plan.train[at] for at in self.placeholders)]
        return np.concatenate(list(map(self.logits, parts))), [row.labels for row in rows]

    def logits(self, graphs: Sequence[Graph]) -> np.ndarray:
        """One rank scores each, and all ranks get all."""
        ranks, logits = self.runtime.ranks, np.zeros((len(graphs), len(self.model.info.labels)))
        if not graphs:
            return logits
        shard = ranks.shard([at for at, graph in enumerate(graphs) if graph["word_count"].any()])
        backend = TorchBackend(self.model.network, self.model.info.settings, self.runtime)
        for at, found in zip(
            shard, backend.run([graphs[at] for at in shard], [LOGITS]), strict=True
        ):
            logits[at] = found[LOGITS]
        logits = ranks.all_reduce(torch.from_numpy(logits)).numpy()
        if np.isnan(logits).any():  # The last updates ruined it, too late for skips to show that.
            raise _diverged(min(len(self.model.history) + 1, self.epochs))
        return logits

    def state(self) -> TrainingState:
        parts = {
            "weights": self.model.network.trainable_state(),
            "best": self.best_weights,
            "average": self.optimizer.averages(),
            "optimizer": self.optimizer.state(),
            "random": random_states(self.runtime.device),
        }
        on_cpu = {part: {k: v.cpu() for k, v in named.items()} for part, named in parts.items()}
        return TrainingState(on_cpu, self.model.history, self.progress, self.skipped)

    def restore(self, state: TrainingState) -> None:
        _, self.model.history, self.progress, self.skipped = state
        self.model.network.load_state_dict(state.tensors["weights"], strict=False)
        self.best_weights = state.tensors["best"]
        self.optimizer.restore(state.tensors["optimizer"], state.tensors["average"], state.steps)
        set_random_states(state.tensors["random"], self.runtime.device)

    def _train_until_checkpoint(self) -> None:
        """Continue the current epoch until it ends or a checkpoint is due."""
        started, progress, ranks = time.perf_counter(), self.progress, self.runtime.ranks
        seed, epoch = self.settings.seed, len(self.model.history) + 1
        lengths, network = graph_lengths(self.train), self.model.network.train()
        size, grouped = self.settings.batch_size, self.settings.group_by_length
        batches = shuffled_batches(
            lengths, texts=size, seed=seed, epoch=epoch, group_by_length=grouped
        )
        losses: list[Tensor] = []
        with progress_bar(f"Epoch {epoch}", len(batches)) as advance:
            advance(progress.steps)
            for batch in batches[progress.steps :]:
                if ranks.size > 1:  # Each has its own dropout, and no state to resume.
                    torch.manual_seed(abs(hash((seed, epoch, progress.steps, ranks.rank))))
                graphs = [self.train[at] for at in batch]
                losses.append(train_step(network, self.optimizer, graphs, self.plan))
                progress.steps += 1
                advance(1)
                if progress.steps % _WINDOW_STEPS == 0 or progress.steps == self.steps:
                    self._tally(losses, batches)
                    self._stop_if_diverged()  # By step and not by the clock, so that ranks agree.
                if time.perf_counter() - started > CHECKPOINT_SECONDS:
                    break
        self._tally(losses, batches)
        progress.seconds += time.perf_counter() - started

    def _tally(self, losses: list[Tensor], batches: list[list[int]]) -> None:
        """Move the ``losses`` of the latest steps into the epoch's progress."""
        progress, history = self.progress, self.model.history
        for at, loss in enumerate(map(float, losses), start=progress.steps - len(losses)):
            if math.isfinite(loss):
                progress.loss += loss
            else:
                progress.skipped_texts += len(batches[at])
                self.skipped.append(len(history) * self.steps + at + 1)
                if len(self.skipped) == 1:  # The rest are counted at the end.
                    log.warning("Skipped update %d, %s.", self.skipped[0], _WHY)
        losses.clear()

    def _stop_if_diverged(self) -> None:
        spans = zip(self.skipped, self.skipped[_FATAL_SKIPS - 1 :], strict=False)
        if any(last - first < _WINDOW_STEPS for first, last in spans):
            raise _diverged(len(self.model.history) + 1)

    def _end_epoch(self) -> None:
        model, progress = self.model, self.progress
        if not all(weight.isfinite().all() for weight in self.optimizer.parameters):
            raise _diverged(len(model.history) + 1)
        with self.optimizer.averaged():
            epoch = Epoch(
                epoch=len(model.history) + 1,
                steps=progress.steps,
                loss=progress.loss / max(1, len(self.train) - progress.skipped_texts),
                val_score=None,
                train_seconds=progress.seconds,
            )
            model.history.append(self._validated(epoch))
            if _best(self.start + model.history) is epoch:
                self.best_weights.clear()  # Or a large encoder would be in memory three times.
                self.best_weights = copy.deepcopy(model.network.trainable_state())
        self.progress = EpochProgress()

    def _validated(self, epoch: Epoch) -> Epoch:
        if count := len(self.val):
            info, (logits, truth) = self.model.info, self.validate()
            if covers_several_labels(truth[:count]):
                epoch.val_score = validation_score(info, logits[:count], truth[:count])
            if epoch.val_score is None or (self.placeholders and not self.settings.basic_splits):
                epoch.selection_score = validation_score(info, logits, truth)
        return epoch

    def _should_stop_early(self) -> bool:
        scores = [_score(epoch) for epoch in self.model.history]
        if not (scores and self.val) or len(scores) * self.steps < self.settings.min_steps:
            return False
        return len(scores) - 1 - scores.index(max(scores)) >= self.settings.patience


def train_step(
    network: BaseNetwork, optimizer: Optimizer, batch: Sequence[Graph], plan: Plan
) -> Tensor:
    """One update, and the sum of its losses: NaN if it was skipped. Nothing here waits for a GPU.

    Each rank takes a shard of the texts, so all make the update that one would make alone.
    """
    runtime, words = plan.runtime, plan.config.training.max_batch_words
    shard = runtime.ranks.shard(batch)
    total = torch.zeros((), device=runtime.device)
    statistics = [(buffer, buffer.clone()) for buffer in optimizer.statistics]
    for positions in micro_batches(graph_lengths(shard), words=words):
        graphs = to_batch([shard[at] for at in positions], runtime.device)
        with without_cudnn_attention():
            with runtime.autocast():
                loss = (network.loss(graphs) * graphs.weight).sum()
            (loss / len(batch)).backward()
        total += loss.detach()
    runtime.ranks.all_reduce_gradients(optimizer.parameters)
    total = runtime.ranks.all_reduce(total)
    updated = optimizer.step(total)
    for buffer, before in statistics:
        buffer.copy_(buffer.where(updated, before))
    return total.where(updated, math.nan)


def _diverged(epoch: int) -> TrainingError:
    return TrainingError(
        f"The loss became NaN in epoch {epoch}, so nothing was saved. "
        f"Lower training.learning_rate, or pass {option('precision', 'fp32')}."
    )


def _placeholders(plan: Plan) -> list[int]:
    """The positions of some training rows of each label that the validation rows lack."""
    measured, rows = {label for row in plan.val for label in row.labels}, defaultdict(list)
    for at, row in enumerate(plan.train):
        for label in set(row.labels) - measured:
            rows[label].append(at)
    return sorted(
        {at for own in rows.values() for at in own[:: math.ceil(len(own) / _PLACEHOLDERS)]}
    )


def _score(epoch: Epoch) -> float:
    return (epoch.val_score or 0) if epoch.selection_score is None else epoch.selection_score


def _best(history: Sequence[Epoch]) -> Epoch:
    """A few rows tie often, and the later epoch has learned more."""
    return max(reversed(history), key=_score)


def _summary(epoch: Epoch, metric: str) -> str:
    score = "" if epoch.val_score is None else f", validation {metric} {epoch.val_score:.1%}"
    return f"Epoch {epoch.epoch}: loss {epoch.loss:.4f}{score} ({epoch.train_seconds:.1f} s)"
