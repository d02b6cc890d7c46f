"""What the server counts for Prometheus. Nothing that a client sent becomes a label."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_REASONS = ("unsure", "unfamiliar")  # The first word of an abstention's note.


class Metrics:
    def __init__(self, info: ModelInfo) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"syngraph_{name}", about, labels, registry=registry)

        self.requests = counter("requests", "Requests that were answered.", "route", "status")
        self.latency = Histogram(
            "syngraph_request_seconds",
            "The time taken to answer a request.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._texts = counter("texts", "Texts that /predict answered.")
        self._labels = counter("labels", "Labels that /predict gave.", "label")
        self._abstentions = counter("abstentions", "Texts that got no label.", "reason")
        # A rate misses the first event of a series, unless the series starts at zero.
        for label in (*info.labels, *info.task.relation_labels):
            self._labels.labels(label)
        for reason in (*_REASONS, "other"):
            self._abstentions.labels(reason)

    def count_predictions(self, predictions: Iterable[Prediction]) -> None:
        for found in predictions:
            self._count(found.labels)
            if not found.labels:
                reason = (found.note or "").partition(":")[0]
                self._abstentions.labels(reason if reason in _REASONS else "other").inc()

    def count_extractions(self, documents: Iterable[ExtractedDocument]) -> None:
        for found in documents:
            self._count([*(x.label for x in found.spans), *(x.label for x in found.relations)])

    def _count(self, labels: Iterable[str]) -> None:
        self._texts.inc()
        for label in labels:
            self._labels.labels(label).inc()


@dataclass(frozen=True)
class RequestMetrics:
    """Counts and times each request by its route, since its path could hold anything."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            route = scope["route"].path if "route" in scope else "other"
            self.metrics.requests.labels(route, status).inc()
            self.metrics.latency.labels(route).observe(time.perf_counter() - started)
