"""One model for many clients, whose requests are scored together."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.inference.explainer import Explainer
from syngraph.inference.explanation import Explanation, Method
from syngraph.inference.predictor import Prediction, Predictor

_Request = tuple[Sequence[Example], Future[list[Prediction]]]


class Batcher:
    """All work runs in one thread, since parsers and tokenizers are not safe in several.

    Requests to predict that arrive while it is busy are then scored as one batch.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._explainer = Explainer(predictor)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._waiting: deque[_Request] = deque()

    def warm_up(self) -> None:
        """Load the parsers, and fail now if one that is needed is missing."""
        targets = (Target("Ready", 0, 5),) * self.predictor.info.num_targets
        list(self._explainer.explain([Example(1, "Ready.", targets=targets)]))

    async def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        self.predictor.check_targets(examples)  # Before they are mixed with other clients'.
        answer: Future[list[Prediction]] = Future()
        self._waiting.append((examples, answer))
        self._thread.submit(self._answer_waiting)
        return await asyncio.wrap_future(answer)

    async def explain(
        self, examples: Sequence[Example], label: str | None, method: Method
    ) -> list[Explanation]:
        """A text at a time, so that other clients get their turn in between."""

        def one(example: Example) -> Explanation:
            [explanation] = self._explainer.explain([example], label, method)
            return explanation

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
