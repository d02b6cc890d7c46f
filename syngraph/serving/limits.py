"""What one request may ask for."""

from dataclasses import dataclass

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass(frozen=True)
class Limits:
    """The most bytes in a body, and the most texts to predict and to explain."""

    body: int
    texts: int
    explained: int


def check_count(count: int, most: int, option: str) -> None:
    if count > most:
        raise HTTPException(
            413,
            f"The request has {count:,} texts, and the limit is {most:,}. "
            f"Send fewer at once, or start the server with a higher {option}.",
        )


@dataclass(frozen=True)
class BodyLimit:
    """Counts the bytes as they come, since a client need not state their number."""

    app: ASGIApp
    most: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.most:
                raise HTTPException(
                    413,
                    f"The body is over the limit of {self.most:,} bytes. "
                    "Send less at once, or start the server with a higher --max-bytes.",
                )
            return message

        await self.app(scope, counting, send)
