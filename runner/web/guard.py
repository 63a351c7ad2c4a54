"""Who may use the page. It can start commands, so every request passes through here first.

The token is the first part of every path, and never a cookie: a browser sends the cookies of
127.0.0.1 to every port, and so to any server that a maker has written.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str, ticket: str) -> None:
        """`ticket` leads to the token once. It is for a command line, which others can read."""
        self._app = app
        self._token = token
        self._ticket = ticket
        names = ("127.0.0.1", "localhost")
        self._hosts = {f"{name}:{port}" for name in names} | set(names if port == 80 else ())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        inside = {**scope, "root_path": f"/{self._token}"}
        await (self._turned_away(scope) or self._app)(inside, receive, send_with_headers)

    def _turned_away(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return _forbidden("This page answers only as 127.0.0.1 or localhost, on its own port.")
        own = f"http://{host}"
        if headers.get("origin", own) != own:
            return _forbidden("This page takes no requests from other pages.")
        given = scope["path"].removeprefix("/").partition("/")[0]
        if self._ticket and _same(given, self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/{self._token}/", 303)
        if not _same(given, self._token):
            return _forbidden("Open the whole address that `looprun ui` printed, with its token.")
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _forbidden(why: str) -> Response:
    return PlainTextResponse(why, 403)
