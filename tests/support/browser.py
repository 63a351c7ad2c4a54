"""The web page as a person reaches it: over HTTP, and in Chromium."""

import html
import http.client
import json
import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from support.standins import require

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# It would set `document.title` as a script, inside an attribute or out of one.
HOSTILE = """"'></pre></title></textarea><img src=x onerror=document.title=666><script>document.title=666</script>"""  # noqa: E501


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def words(self):
        return words(self.body)


def words(page):
    """What a reader sees, with each run of spaces as one."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def fetch(url, form=None, **headers):
    """A GET, or with `form` a POST. It follows no redirect, and goes through no proxy."""
    place = urlsplit(url)
    connection = http.client.HTTPConnection(place.netloc, timeout=180)
    try:
        body = None if form is None else json.dumps(form)
        path = f"{place.path}?{place.query}" if place.query else place.path
        connection.request("GET" if form is None else "POST", path, body, headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    require("chromium")
    # These bounds only keep a broken test from hanging.
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield page
        browser.close()
