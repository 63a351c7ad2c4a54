"""A strict model server on loopback, in the OpenAI and the Anthropic wire formats.

    with Provider() as provider:
        provider.script(Error(503), write("a.txt", "hello"), "Done.")
        project.run({**spec, "model": provider.model("anthropic")})

A reply is a text, a call as `project.call` makes it, a list of calls, one of the classes below, or
a function from the `Request` to any of these. Once the script is used up, `otherwise` answers.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import provider_replies, provider_rules
from support.serving import InAThread

FORMATS = ("openai", "anthropic")
_PATHS = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic"}


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # `args` may be raw text, and `id` may be given.
    thinking: str = ""
    usage: tuple | None = (100, 10)  # The whole prompt's tokens, and the reply's.
    cached: int = 0
    cache_write: int = 0
    cut_off: bool = False
    counts: dict = field(default_factory=dict)  # Laid over the usage, in the OpenAI format.
    # Stops halfway, by ending the body as if it were whole ("quietly"), by closing the connection
    # ("abruptly"), or with an error event in the stream ("error").
    breaks: str = ""


@dataclass
class Error:
    status: int
    message: str = "Something went wrong"
    headers: dict = field(default_factory=dict)
    code: str = "api_error"


@dataclass
class Raw:
    body: str
    status: int = 200
    content_type: str = "text/html"


@dataclass
class Silence:
    """Takes the request and says nothing until the server closes."""


@dataclass
class Drop:
    """Takes the request and closes the connection."""


@dataclass
class Request:
    format: str
    headers: dict  # Names are in lower case.
    body: dict
    number: int
    port: int  # The client's, which tells one connection from another.

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def max_tokens(self):
        return self.body.get("max_tokens", self.body.get("max_completion_tokens"))

    @property
    def key(self):
        bearer = self.headers.get("authorization")
        return self.headers.get("x-api-key", bearer and bearer.removeprefix("Bearer "))


class Provider(InAThread):
    def __init__(self, otherwise=None, *, record=True):
        self.requests = []
        self.refusals = []  # Why each request that broke a rule was answered with 400.
        self.strays = {}  # The last body sent to each path that is not served.
        self.otherwise = otherwise or Error(400, "the test's script has no reply left")
        self.closing = threading.Event()
        self._record, self._count = record, 0
        self._replies = deque()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, *replies):
        self._replies.extend(replies)

    def model(self, format="openai", name="stub", **options):
        """The `model` mapping of a spec. An option that is None is left out."""
        model = {
            "name": f"{format}/{name}",
            "api_base": self.url + ("/v1" if format == "openai" else ""),
            "price": {"input": 1, "output": 4},
            **options,
        }
        return {key: value for key, value in model.items() if value is not None}

    def answer(self, format, headers, body, port):
        with self._lock:
            self._count += 1
            request = Request(format, headers, body, self._count, port)
            if self._record:
                self.requests.append(request)
            if problem := provider_rules.problem(request):
                self.refusals.append(problem)
                return request, Error(400, problem, code="invalid_request_error")
            reply = self._replies.popleft() if self._replies else self.otherwise
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, str):
            return request, Say(reply)
        if isinstance(reply, dict | list):
            return request, Say(calls=[reply] if isinstance(reply, dict) else reply)
        return request, reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # A client may walk away.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider = self.server.provider
        if self.path not in _PATHS:
            provider.strays[self.path] = body
            self._send(404, "There is nothing here.", "text/plain")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply = provider.answer(_PATHS[self.path], headers, body, self.client_address[1])
        match reply:
            case Say() if body.get("stream"):
                self._stream(request, reply)
            case Say():
                whole = json.dumps(provider_replies.whole(request, reply))
                self._send(200, whole, breaks=reply.breaks)
            case Error(status, message, extra, code):
                error = provider_replies.error(request, message, code)
                self._send(status, json.dumps(error), headers=extra)
            case Raw(text, status, content_type):
                self._send(status, text, content_type)
            case Silence():
                provider.closing.wait()
                self.close_connection = True
            case Drop():
                self.close_connection = True
            case _:
                raise TypeError(f"{reply!r} is not a reply")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, status, text, content_type="application/json", headers=(), breaks=""):
        data = text.encode()
        sent = data[: len(data) // 2] if breaks else data
        self.close_connection |= breaks == "abruptly"
        length = len(data if breaks == "abruptly" else sent)
        self._begin(
            status, {"Content-Type": content_type, "Content-Length": length, **dict(headers)}
        )
        self.wfile.write(sent)

    def _stream(self, request, reply):
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        events = provider_replies.events(request, reply)
        if reply.breaks:
            events = events[: len(events) // 2]
        if reply.breaks == "error":
            events.append(provider_replies.error(request, "Overloaded", "overloaded_error"))
        for event in events:
            name = f"event: {event['type']}\n" if request.format == "anthropic" else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
            self.wfile.write(f"{len(data):x}\r\n{data}\r\n".encode())
        if reply.breaks == "abruptly":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
