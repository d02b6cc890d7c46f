"""Sharing one model among many clients, whose requests are scored together."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from syngraph.data.batching import graph_lengths, sorted_batches
from syngraph.data.example import Example
from syngraph.data.featurizer import Graph
from syngraph.data.targets import Target
from syngraph.explain.explainer import Explainer
from syngraph.explain.explanation import Explanation, Method
from syngraph.explain.extraction import ExtractionExplanation
from syngraph.inference.backend import Backend
from syngraph.inference.finder import find_targets
from syngraph.inference.predictor import Predictor
from syngraph.tasks.prediction import Prediction

_Request = tuple[Sequence[Example], Future[list[Any]]]
_Found = TypeVar("_Found")

_SLICE_TOKENS = 256  # A prediction waits for at most one slice, of about ten sentences.


@dataclass(frozen=True)
class _SlicedBackend:
    """Works in small slices, and calls ``give_way`` before each."""

    backend: Backend
    give_way: Callable[[], None]

    def run(self, graphs: Sequence[Graph], outputs: Sequence[str]) -> list[Graph]:
        found: dict[int, Graph] = {}
        for part in sorted_batches(graph_lengths(graphs), texts=len(graphs), words=_SLICE_TOKENS):
            self.give_way()
            found |= zip(part, self.backend.run([graphs[at] for at in part], outputs), strict=True)
        return [found[at] for at in range(len(graphs))]


class Batcher:
    """All work runs in one thread, because parsers and tokenizers are not thread-safe.

    Requests to predict that arrive while it is busy are then scored as one batch. An
    explanation scores thousands of texts, and pauses for that batch after every few.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        targets = (Target("Ready", 0, 5),) * predictor.info.task.targets
        self._sample = [Example(1, "Ready.", targets=targets)]
        predictor.parser_for(self._sample)  # Loads the parser, for the copy to share.
        sliced = copy(predictor)
        sliced.backend = _SlicedBackend(predictor.backend, self._answer_waiting)
        self._explainer = Explainer(sliced)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._waiting: deque[_Request] = deque()

    def warm_up(self) -> None:
        """Load all that an explanation needs, and fail now if any of it is missing."""
        explainer, extracts = self._explainer, self.predictor.info.task.extracts
        list((explainer.explain_extractions if extracts else explainer.explain)(self._sample))

    async def predict(self, examples: Sequence[Example]) -> list[Any]:
        """What ``Predictor.predict`` gives."""
        answer: Future[list[Any]] = Future()
        self._waiting.append((examples, answer))
        self._thread.submit(self._answer_waiting)
        return await asyncio.wrap_future(answer)

    async def explain(
        self, examples: Sequence[Example], label: str | None, method: Method
    ) -> list[Explanation]:
        return await self._in_turn(
            lambda one: self._explainer.explain(one, label, method), examples
        )

    async def explain_extractions(self, examples: Sequence[Example]) -> list[ExtractionExplanation]:
        return await self._in_turn(self._explainer.explain_extractions, examples)

    async def find_targets(self, examples: Sequence[Example]) -> list[Prediction]:
        predictor = self._explainer.predictor
        found = await self._in_turn(lambda one: [list(find_targets(predictor, one))], examples)
        return [each for own in found for each in own]

    async def _in_turn(
        self, work: Callable[[list[Example]], Iterable[_Found]], examples: Sequence[Example]
    ) -> list[_Found]:
        """One text at a time, so that other clients get their turn in between."""

        def one(example: Example) -> _Found:
            [found] = work([example])
            return found

        return [await asyncio.wrap_future(self._thread.submit(one, each)) for each in examples]

    def _answer_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self._answer([each for each in taken if each[1].set_running_or_notify_cancel()])

    def _answer(self, requests: list[_Request]) -> None:
        if not requests:
            return
        batch = [example for examples, _ in requests for example in examples]
        try:
            predictions = iter(list(self.predictor.predict(batch)))
        except Exception as error:
            if len(requests) == 1:
                requests[0][1].set_exception(error)
            else:  # Only the request that caused it should fail.
                for request in requests:
                    self._answer([request])
            return
        for examples, answer in requests:
            answer.set_result(list(islice(predictions, len(examples))))
