"""Puts a run's spans on their way: those that earlier processes left unsent, then each new one."""

import os
import threading
from functools import cache

from runner import extras
from runner.core import fold
from runner.core.events import Record
from runner.core.ports import Watcher
from runner.core.state import State
from runner.journal.store import Journal, default_home
from runner.spec.model import Spec
from runner.telemetry import settings
from runner.telemetry.receipts import Receipts
from runner.telemetry.sending import Sender
from runner.telemetry.settings import Unusable
from runner.telemetry.span import trace_id
from runner.telemetry.tree import Tree

_starting = threading.Lock()


def watching(journal: Journal, state: State, watcher: Watcher) -> Watcher:
    """`watcher`, made to send spans as well if they are wanted."""
    sender = _sender_for(journal)
    if isinstance(sender, Sender) and sender.collector.samples(trace_id(state)):
        return _Tracing(journal, state, watcher, sender)
    return watcher


def notices(journal: Journal) -> list[str]:
    why = _sender_for(journal)
    return [f"No OpenTelemetry spans are sent: {why}."] if isinstance(why, Unusable) else []


def _sender_for(journal: Journal) -> Sender | Unusable | None:
    try:
        protocol = settings.protocol()
    except Unusable as why:
        return why if _is_kept(journal) else None
    if not protocol or not _is_kept(journal):
        return None
    with _starting:
        return _sender(protocol, settings.fingerprint(), os.getpid())


def _is_kept(journal: Journal) -> bool:
    """Whatever only tries a spec out, as `check` and `test` do, has a journal to throw away."""
    return journal.home == default_home()


@cache
def _sender(protocol: str, variables: object, process: int) -> Sender | Unusable:
    """A program may change the variables between runs, and a fork does not inherit a thread."""
    try:
        from runner.telemetry.otlp import Collector

        return Sender(Collector(protocol))
    except ImportError:
        fix = extras.how_to_install("otel")
        return Unusable(f"they need an extra that is not installed, so {fix}")
    except (ValueError, LookupError, OSError, RuntimeError) as error:
        return Unusable(f"the SDK cannot use one of the OTEL_* variables ({error})")


class _Tracing(Watcher):
    def __init__(self, journal: Journal, state: State, watcher: Watcher, sender: Sender) -> None:
        self.streams, self._watcher, self._sender = watcher.streams, watcher, sender
        self._receipts = Receipts(journal.folder(state.run) / "spans-sent")
        self._tree = Tree(state, journal.blobs(state.run), with_content=settings.wants_content())
        self._catch_up(journal, state.run)

    def _catch_up(self, journal: Journal, run: str) -> None:
        # In this order, because a span gets its receipt before it is settled.
        seen_to = self._sender.unsettled() | self._receipts.read()
        records = journal.records(run)
        past = fold.begin(run, first := next(records))
        spans = self._tree.read(first, past)
        for record in records:
            fold.apply(past, record)
            spans += [span for span in self._tree.read(record, past) if span.id not in seen_to]
        self._sender.send(spans, self._receipts, at_once=False)

    def on_record(self, record: Record, state: State) -> None:
        if spans := self._tree.read(record, state):
            self._sender.send(spans, self._receipts, at_once=state.status != "running")
        self._watcher.on_record(record, state)

    def on_spec(self, spec: Spec, run: str) -> None:
        self._watcher.on_spec(spec, run)

    def on_limits(self, spec: Spec, state: State) -> None:
        self._watcher.on_limits(spec, state)

    def on_plan(self, spec: Spec) -> None:
        self._watcher.on_plan(spec)

    def on_activity(self, text: str) -> None:
        self._watcher.on_activity(text)

    def on_text(self, text: str) -> None:
        self._watcher.on_text(text)

    def on_download(self, name: str, done: int, total: int) -> None:
        self._watcher.on_download(name, done, total)
