"""Sending an HTTP request whose body must arrive."""

import urllib.request


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one as a GET with no body, and what was lost would look delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def opener() -> urllib.request.OpenerDirector:
    return urllib.request.build_opener(_NoRedirects)
