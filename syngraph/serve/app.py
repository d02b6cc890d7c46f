"""The server's routes, and its limits on requests."""

import asyncio
from dataclasses import asdict, dataclass
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from syngraph.errors import InputError
from syngraph.serve.batcher import Batcher
from syngraph.serve.metrics import Metrics, RequestMetrics
from syngraph.serve.page import render_page
from syngraph.serve.schemas import (
    Error,
    Explanations,
    Extractions,
    ExtractionsOnTrees,
    Health,
    PlainTexts,
    Predictions,
    Texts,
    TextsToExplain,
)
from syngraph.version import __version__
from syngraph.viz.html import render

STALL_SECONDS = 10.0

_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model_exclude_unset": True,
    "responses": {
        413: {"model": Error, "description": "The request has too many bytes or texts."},
        422: {"model": Error, "description": "The request is not valid."},
    },
}


@dataclass(frozen=True)
class RequestLimits:
    """The maximum number of bytes in a body, of texts to predict, and of texts to explain."""

    body: int
    texts: int
    explained: int


@dataclass(frozen=True)
class BodyLimit:
    """Refuses a body that is too large or too slow. A client need not state the size in advance."""

    app: ASGIApp
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, started = 0, asyncio.get_running_loop().time()

        async def counting() -> Message:
            nonlocal received
            try:
                # Each kilobyte earns the client more time.
                async with asyncio.timeout_at(started + STALL_SECONDS * (1 + received // 1024)):
                    message = await receive()
            except TimeoutError:
                detail = "The request's body arrived too slowly. Send it again."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            received += len(message.get("body", b""))
            if received > self.max_bytes:
                raise HTTPException(
                    413,
                    f"The body is over the limit of {self.max_bytes:,} bytes. "
                    "Send less at once, or start the server with a higher --max-bytes.",
                )
            return message

        await self.app(scope, counting if scope["type"] == "http" else receive, send)


def create_app(batcher: Batcher, name: str, model_id: str, limits: RequestLimits) -> FastAPI:
    info = batcher.predictor.info
    metrics = Metrics(info)
    app = FastAPI(
        title="syngraph",
        version=__version__,
        description=f"A request can have up to {limits.body:,} bytes, and up to {limits.texts:,} "
        f"texts to predict or {limits.explained:,} to explain.",
        docs_url=None,  # FastAPI's own viewers load their scripts from the internet.
        redoc_url=None,
        exception_handlers=dict.fromkeys(
            (RequestValidationError, InputError, ClientDisconnect), _refuse
        ),
    )
    app.add_middleware(BodyLimit, max_bytes=limits.body)
    app.add_middleware(RequestMetrics, metrics=metrics)
    (_add_extraction if info.task.extracts else _add_classification)(app, batcher, limits, metrics)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        """Describes the model. It responds at once, even while the model is busy."""
        return Health(
            status="ok",
            model=name,
            model_id=model_id,
            task=info.task.kind,
            labels=info.labels,
            relation_labels=info.task.relation_labels,
            multi_label=info.multi_label,
            targets=info.task.targets,
            **batcher.predictor.thresholds.model_dump(),
            threshold=batcher.predictor.threshold,
            limits=asdict(limits),
        )

    @app.get("/metrics", response_class=PlainTextResponse)
    async def scrape() -> Response:
        """Counts requests, latency, labels and abstentions, in Prometheus's format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(render("api.html", title="syngraph's HTTP API", api=app.openapi()))

    @app.api_route("/", methods=["GET", "POST"], include_in_schema=False)
    async def page(request: Request) -> HTMLResponse:
        return HTMLResponse(
            await render_page(batcher, name, await request.body(), limits.explained)
        )

    return app


def _add_classification(
    app: FastAPI, batcher: Batcher, limits: RequestLimits, metrics: Metrics
) -> None:
    @app.post("/predict", response_model=Predictions, **_ROUTE_OPTIONS)
    async def predict(body: Texts) -> object:
        """Returns the labels and scores of each text, in order."""
        _check_count(len(body.texts), limits.texts, "--max-texts")
        metrics.count_predictions(found := await batcher.predict(body.examples()))
        return body.answer(each.to_dict() for each in found)

    @app.post("/explain", response_model=Explanations, **_ROUTE_OPTIONS)
    async def explain(body: TextsToExplain) -> object:
        """Returns the predictions, with weights for words, arcs and the strongest phrases."""
        _check_count(len(body.texts), limits.explained, "--max-explained")
        found = await batcher.explain(body.examples(), body.label, body.method)
        return body.answer(each.to_dict() for each in found)


def _add_extraction(
    app: FastAPI, batcher: Batcher, limits: RequestLimits, metrics: Metrics
) -> None:
    @app.post("/predict", response_model=Extractions, **_ROUTE_OPTIONS)
    async def predict(body: PlainTexts) -> object:
        """Returns the spans and relations of each text, in order."""
        _check_count(len(body.texts), limits.texts, "--max-texts")
        metrics.count_extractions(found := await batcher.predict(body.examples()))
        return body.answer(each.to_dict() for each in found)

    @app.post("/explain", response_model=ExtractionsOnTrees, **_ROUTE_OPTIONS)
    async def explain(body: PlainTexts) -> object:
        """Returns the spans and relations, with the tree and each relation's path through it."""
        _check_count(len(body.texts), limits.explained, "--max-explained")
        found = await batcher.explain_extractions(body.examples())
        return body.answer(each.to_dict() for each in found)


def _check_count(count: int, limit: int, option: str) -> None:
    if count > limit:
        raise HTTPException(
            413,
            f"The request has {count:,} texts, and the limit is {limit:,}. "
            f"Send fewer at once, or start the server with a higher {option}.",
        )


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    detail = str(error)
    # FastAPI's answer would repeat the body, and does not say what is wanted.
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        detail = (
            f"{'.'.join(map(str, first['loc']))}: {first['msg']}. "
            'Send {"texts": ["a text"]} with Content-Type: application/json.'
        )
    return JSONResponse({"detail": detail}, status_code=422)
