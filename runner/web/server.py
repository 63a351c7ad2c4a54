"""The page's server, on loopback and in a thread of its own."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from runner.journal.store import Journal
from runner.spec.problems import Refusal
from runner.web.guard import Guard
from runner.web.routes import application

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Served:
    url: str  # With the token, and ending in a slash.
    single_use_url: str
    thread: threading.Thread


@contextmanager
def serving(port: int = 0) -> Iterator[Served]:
    """Port 0 is any free one. Requests may be sent at once: they wait until it is ready."""
    with Journal():
        pass  # A journal that cannot be used is reported now, and not on every page.
    with _listening(port) as listener:
        # asyncio sets this only on sockets of its own. Without it, each response waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        config = uvicorn.Config(
            Guard(application(), port, token, ticket),
            log_config=None,
            access_log=False,  # Every path holds the token.
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        origin = f"http://{_LOOPBACK}:{port}"
        try:
            yield Served(f"{origin}/{token}/", f"{origin}/{ticket}", thread)
        finally:
            server.should_exit = True
            thread.join()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise Refusal(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}): "
            "choose another with --port, or leave that out to get a free one"
        ) from error
