"""One thread sends the spans of all of a process's runs. No run ever waits for it.

The SDK's batch processor would not do: it never says which spans arrived, and it can hold up the
end of a process for half a minute.
"""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from runner.telemetry.receipts import Receipts
from runner.telemetry.span import Span
from runner.text import one_line

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

    from runner.telemetry.otlp import Collector

EXIT_SECONDS = 2.0
_GATHERING_SECONDS = 0.25
_MOST_WAITING = 50_000
# Collectors refuse a request of over 4 MB by default.
_BATCH_SPANS, _BATCH_CHARACTERS = 512, 500_000
_log = logging.getLogger("looprun")


class Sender:
    def __init__(self, collector: "Collector") -> None:
        self.collector = collector
        self._waiting: deque[tuple[Span, Receipts]] = deque()
        self._unsettled: set[int] = set()
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._asked_at: float | None = None  # When the request that is under way was made.
        self._is_failing = False
        threading.Thread(target=self._work, name="looprun spans", daemon=True).start()
        atexit.register(self._finish)

    def unsettled(self) -> set[int]:
        with self._changed:
            return set(self._unsettled)

    def send(self, spans: Iterable[Span], receipts: Receipts, *, at_once: bool) -> None:
        with self._changed:
            for span in spans:
                if len(self._waiting) < _MOST_WAITING:
                    self._waiting.append((span, receipts))
                    self._unsettled.add(span.id)
                else:
                    self._fail("too many are waiting, so some are dropped")
            self._changed.notify_all()
        if at_once:
            self._hurry.set()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            self._hurry.wait(_GATHERING_SECONDS)
            self._hurry.clear()
            while self._waiting:
                self._send_batch()

    def _send_batch(self) -> None:
        batch: list[ReadableSpan] = []
        taken: dict[Receipts, list[int]] = {}
        size = 0
        while self._waiting and len(batch) < _BATCH_SPANS and size < _BATCH_CHARACTERS:
            span, receipts = self._waiting.popleft()
            taken.setdefault(receipts, []).append(span.id)
            if made := self.collector.convert(span):
                batch.append(made)
                size += sum(len(str(value)) for value in (made.attributes or {}).values())
        self._asked_at = time.monotonic()
        arrived = self.collector.export(batch, self._fail)
        self._asked_at = None
        for receipts, ids in taken.items() if arrived else ():
            # The run may have been pruned. At worst, a span with no receipt is sent again.
            with suppress(OSError):
                receipts.add(ids)
        with self._changed:
            self._is_failing &= not arrived
            self._unsettled.difference_update(*taken.values())
            self._changed.notify_all()

    def _fail(self, why: str) -> None:
        with self._changed:
            is_news, self._is_failing = not self._is_failing, True
            if is_news:
                shown = "".join(filter(str.isprintable, one_line(why, 300)))
                _log.warning("Spans are not reaching the OpenTelemetry collector: %s", shown)
            self._changed.notify_all()

    def _finish(self) -> None:
        """A collector that is known to fail, or has long been silent, is not waited for."""
        self._hurry.set()
        patience = (self._asked_at or time.monotonic()) + EXIT_SECONDS - time.monotonic()
        with self._changed, suppress(KeyboardInterrupt):
            if not self._changed.wait_for(
                lambda: self._is_failing or not self._unsettled, patience
            ):
                self._fail(f"it did not answer within {EXIT_SECONDS:g} seconds")
