"""Sending an HTTP request whose body must arrive."""

import base64
import http.client
import string
import urllib.parse
import urllib.request
from collections.abc import Mapping

ERRORS = (OSError, http.client.HTTPException, ValueError)
_LONGEST_ANSWER = 1_000_000


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one as a GET with no body, and what was lost would look delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post_json(
    url: str, body: bytes, headers: Mapping[str, str], timeout: float, *, read: bool = True
) -> bytes:
    """The start of the answer. Raises one of `ERRORS`, whose text may repeat the address."""
    address = urllib.parse.urlsplit(url)
    login, _, host = address.netloc.rpartition("@")
    usual = {"Content-Type": "application/json", "User-Agent": "looprun"}
    if login:
        encoded = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
        usual["Authorization"] = f"Basic {encoded}"
    path, query = (urllib.parse.quote(part, safe=string.punctuation) for part in address[2:4])
    url = address._replace(netloc=host, path=path, query=query).geturl()
    request = urllib.request.Request(url, body, {**usual, **headers})
    with urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout) as response:
        return bytes(response.read(_LONGEST_ANSWER)) if read else b""


def cause(error: Exception) -> object:
    """Why no answer came, without the address, which may hold a secret."""
    return getattr(error, "reason", type(error).__name__)
