"""Opening a port, and running the application on it."""

import ipaddress
import logging
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from syngraph.errors import InputError

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, protocol, _, address = min(found, key=lambda x: x[0] != socket.AF_INET)
        listener = socket.create_server((str(address[0]), port), family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None
    # Unless the socket says that it is TCP, asyncio leaves each answer to wait 40 ms for an ACK.
    return socket.socket(family, socket.SOCK_STREAM, protocol, listener.detach())


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM. Requests in progress then get some time to finish."""
    host, port, *_ = listener.getsockname()
    if not ipaddress.ip_address(host).is_loopback:
        log.warning("The server has no login, so anyone who can reach it can use the model.")
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving on %s. The API is described at /docs. Press Ctrl-C to stop.", address)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
