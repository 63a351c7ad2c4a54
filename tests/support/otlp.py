"""OTLP receivers on loopback, over HTTP and over gRPC, that keep the spans that they are sent."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from support.project import wait_for
from support.serving import InAThread


@dataclass
class Span:
    name: str
    trace: bytes
    id: bytes
    parent: bytes
    start: int
    end: int
    failed: bool
    attributes: dict
    resource: dict

    def __getitem__(self, name):
        return self.attributes[name]


def _value(value):
    kind = value.WhichOneof("value")
    inner = getattr(value, kind)
    return list(map(_value, inner.values)) if kind == "array_value" else inner


def _mapping(pairs):
    return {pair.key: _value(pair.value) for pair in pairs}


class _Receiver:
    def __init__(self):
        self.spans, self.headers, self.raw = [], [], b""
        self._lock = threading.Lock()

    def keep(self, request, headers):
        spans = [
            Span(
                *(span.name, span.trace_id, span.span_id, span.parent_span_id),
                *(span.start_time_unix_nano, span.end_time_unix_nano),
                span.status.code == Status.STATUS_CODE_ERROR,
                _mapping(span.attributes),
                _mapping(group.resource.attributes),
            )
            for group in request.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]
        with self._lock:
            self.headers.append({name.lower(): value for name, value in headers})
            self.raw += request.SerializeToString()
            self.spans += spans

    def named(self, start):
        found = (span for span in self.spans if span.name.startswith(start))
        return sorted(found, key=lambda span: span["looprun.seq"])

    def wait(self, halts=1):
        """A run span is the last to be sent at each halt."""
        wait_for(lambda: len(self.named("invoke_workflow")) >= halts)

    def outline(self, parent=b"", depth=0):
        """The spans that can be reached from a root, as an indented list."""
        children = [span for span in self.named("") if span.parent == parent]
        return [
            line
            for span in children
            for line in ("  " * depth + span.name, *self.outline(span.id, depth + 1))
        ]

    def total(self, name):
        return sum(span.attributes.get(name, 0) for span in self.spans)


class HttpReceiver(_Receiver, InAThread):
    """With a `status` other than 200 it keeps nothing. With None it never answers."""

    protocol = "http/protobuf"

    def __init__(self, status=200):
        super().__init__()
        self.status, self.paths, self.closing = status, [], threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        receiver = self.server.receiver
        status = receiver.status
        body = self.rfile.read(int(self.headers["Content-Length"]))
        receiver.paths.append(self.path)
        if status is None:
            receiver.closing.wait()
            return
        if status == 200:
            receiver.keep(service.ExportTraceServiceRequest.FromString(body), self.headers.items())
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


class GrpcReceiver(_Receiver):
    protocol = "grpc"

    def __enter__(self):
        import grpc
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as stubs

        self._server = grpc.server(ThreadPoolExecutor(1))
        stubs.add_TraceServiceServicer_to_server(self, self._server)
        self.endpoint = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(1).wait()

    def Export(self, request, context):
        self.keep(request, context.invocation_metadata())
        return service.ExportTraceServiceResponse()
