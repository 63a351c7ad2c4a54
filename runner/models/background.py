"""Blocking work that can be walked away from, when time is up or the run is told to stop."""

import time
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from runner.core.ports import POLL_SECONDS

_T = TypeVar("_T")


class Background:
    def __init__(self, poll: Callable[[], None]) -> None:
        self._poll = poll
        # Unlike those of `concurrent.futures`, these threads do not keep the process from ending.
        self._pool: ThreadPool | None = None

    def call(self, work: Callable[[], _T], timeout: float) -> _T:
        """Raises `TimeoutError`, or whatever `poll` does, and leaves the work to itself."""
        self._pool = self._pool or ThreadPool(1)
        outcome, began = self._pool.apply_async(work), time.monotonic()
        try:
            while True:
                outcome.wait(POLL_SECONDS)
                if outcome.ready():
                    return outcome.get()
                self._poll()
                if time.monotonic() - began > timeout:
                    raise TimeoutError
        finally:
            if not outcome.ready():
                self.close()

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._poll()
            time.sleep(min(left, POLL_SECONDS))

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()
            self._pool = None
