"""A model behind HTTP. It needs the extra ``serve``."""

import asyncio
import ipaddress
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any
from urllib.parse import parse_qs

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from syngraph.data.example import Example, encodable, examples_of
from syngraph.data.targets import MAX_TARGETS
from syngraph.errors import InputError
from syngraph.explain.explanation import DEFAULT_METHOD, Method
from syngraph.explain.view import ExplanationView
from syngraph.serve.batcher import Batcher
from syngraph.utils.limits import TARGET_CHARACTERS
from syngraph.version import __version__
from syngraph.viz.html import render

log = logging.getLogger(__name__)

STALL_SECONDS = 10.0

# JSON can spell half an emoji, which pydantic would refuse.
Text = Annotated[str, BeforeValidator(lambda x: encodable(x) if isinstance(x, str) else x)]
GivenTarget = Text | tuple[StrictInt, StrictInt] | None


class Texts(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"texts": ["not bad at all"]}]}
    )

    texts: list[Text]
    targets: list[Annotated[list[GivenTarget], Field(max_length=MAX_TARGETS)]] | None = Field(
        None,
        description="For a model that takes them, a list for each text: words or [start, end]. "
        f"A target has at most {TARGET_CHARACTERS:,} characters.",
    )

    def examples(self) -> list[Example]:
        if self.targets is None:
            return examples_of(self.texts)
        if len(self.targets) != len(self.texts):
            raise InputError(
                f'"targets" needs one list for each of the {len(self.texts):,} "texts", '
                f"and has {len(self.targets):,}."
            )
        return examples_of(map(_row, self.texts, self.targets))


class TextsToExplain(Texts):
    label: Text | None = Field(None, description="The label to explain, or else the top one.")
    method: Method = Field(DEFAULT_METHOD, description="How words and phrases are weighed.")


class Target(BaseModel):
    text: str
    start: int | None = Field(description="Null if it is not in the text.")
    end: int | None


class Predicted(BaseModel):
    row: int = Field(description="The text's place in the request, from 1.")
    text: str
    targets: list[Target] | None = Field(None, description="If the model takes targets.")
    label: str | None = Field(description="Null for a blank text or target, or an abstention.")
    labels: list[str] = Field(description="All that were chosen, the top one first.")
    scores: dict[str, float]
    note: str | None = Field(None, description="Why there is no label, or why not to trust it.")


class Weighed(BaseModel):
    text: str
    start: int
    end: int
    weight: float = Field(description="Positive when it speaks for the explained label.")


class Word(Weighed):
    head: int | None = Field(description="A position in words, or null for a root.")
    relation: str


class Arc(BaseModel):
    head: int = Field(description="A position in words, as is dependent.")
    dependent: int
    weight: float = Field(description="How far the label's log-odds fall without this edge.")


class Span(BaseModel):
    start: int
    end: int


class Explained(Predicted):
    explained: str | None
    words: list[Word]
    phrases: list[Weighed]
    arcs: list[Arc]
    method: Method
    unread: list[Span] | None = Field(None, description="What truncation left out, if anything.")


class Predictions(BaseModel):
    results: list[Predicted]


class Explanations(BaseModel):
    results: list[Explained]


class Health(BaseModel):
    status: str
    model: str
    labels: list[str]
    multi_label: bool
    targets: int = Field(description="How many each text needs.")
    limits: dict[str, int]


class Refusal(BaseModel):
    detail: str


_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model_exclude_unset": True,
    "responses": {
        413: {"model": Refusal, "description": "Too many bytes or texts"},
        422: {"model": Refusal, "description": "Not such a body"},
    },
}


@dataclass(frozen=True)
class RequestLimits:
    """The most bytes in a body, and the most texts to predict and to explain."""

    body: int
    texts: int
    explained: int


@dataclass(frozen=True)
class BodyLimit:
    """Counts the bytes as they come, since a client need not state their number."""

    app: ASGIApp
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.max_bytes:
                raise HTTPException(
                    413,
                    f"The body is over the limit of {self.max_bytes:,} bytes. "
                    "Send less at once, or start the server with a higher --max-bytes.",
                )
            return message

        await self.app(scope, counting, send)


class Connection(H11Protocol):
    """Drops a client that stalls, which would keep its socket for ever and hold up a shutdown.

    While it is the client's turn, it must send a kilobyte, or read on, between any two checks.
    """

    _received = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_progress(None)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def _check_progress(self, before: object) -> None:
        request, unsent = self.cycle, self.transport.get_write_buffer_size()
        is_our_turn = request and not (request.more_body or request.response_complete or unsent)
        now = None if is_our_turn else (request, self._received // 1024, unsent)
        if now and now == before:
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(STALL_SECONDS, self._check_progress, now)


def create_app(batcher: Batcher, name: str, limits: RequestLimits) -> FastAPI:
    info = batcher.predictor.info
    app = FastAPI(
        title="syngraph",
        version=__version__,
        description=f"A request holds up to {limits.body:,} bytes, and up to {limits.texts:,} "
        f"texts to predict or {limits.explained:,} to explain.",
        docs_url=None,  # FastAPI's own viewers load their scripts from the internet.
        redoc_url=None,
        exception_handlers=dict.fromkeys(
            (RequestValidationError, InputError, ClientDisconnect), _refuse
        ),
    )
    app.add_middleware(BodyLimit, max_bytes=limits.body)

    @app.post("/predict", response_model=Predictions, **_ROUTE_OPTIONS)
    async def predict(body: Texts) -> object:
        """The labels and scores of each text, in order."""
        _check_count(len(body.texts), limits.texts, "--max-texts")
        predictions = await batcher.predict(body.examples())
        return {"results": [found.to_dict() for found in predictions]}

    @app.post("/explain", response_model=Explanations, **_ROUTE_OPTIONS)
    async def explain(body: TextsToExplain) -> object:
        """The same, with the weight of each word, each arc and the strongest phrases."""
        _check_count(len(body.texts), limits.explained, "--max-explained")
        found = await batcher.explain(body.examples(), body.label, body.method)
        return {"results": [{"row": row, **x.to_dict()} for row, x in enumerate(found, start=1)]}

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        """Answers at once, also while the model is busy."""
        return Health(
            status="ok",
            model=name,
            labels=info.labels,
            multi_label=info.multi_label,
            targets=info.task.targets,
            limits=asdict(limits),
        )

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(render("api.html", title="syngraph's HTTP API", api=app.openapi()))

    @app.api_route("/", methods=["GET", "POST"], include_in_schema=False)
    async def page(request: Request) -> HTMLResponse:
        form = parse_qs((await request.body()).decode(errors="replace"))
        texts = [text.replace("\r\n", "\n") for text in form.get("text", [])[:1]]
        targets = [*form.get("target", []), *[""] * MAX_TARGETS][: info.task.targets]
        examples = examples_of(_row(text, targets) for text in texts)
        views = map(ExplanationView, await batcher.explain(examples, None, DEFAULT_METHOD))
        lines = "".join(texts).split("\n")
        values = {"title": name, "labels": info.labels, "lines": lines, "views": list(views)}
        return HTMLResponse(render("try.html", targets=targets, **values))

    return app


def _row(text: str, targets: Sequence[object]) -> object:
    return (text, *targets) if targets else text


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


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, protocol, _, address = min(found, key=lambda x: x[0] != socket.AF_INET)
        listener = socket.create_server((str(address[0]), port), family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Name another --host or --port."
        ) from None
    # Unless the socket says that it is TCP, asyncio leaves each answer to wait 40 ms for an ACK.
    return socket.socket(family, socket.SOCK_STREAM, protocol, listener.detach())


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM, after which the requests under way are finished."""
    host, port, *_ = listener.getsockname()
    if not ipaddress.ip_address(host).is_loopback:
        log.warning("Anyone who can reach this machine can use the model: there is no login.")
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving on %s, with the API's documentation at /docs. Ctrl-C stops it.", address)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, http=Connection, log_level="warning")).run([listener])
