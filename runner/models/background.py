"""Blocking work that can be walked away from, when time is up or the run is told to stop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

_T = TypeVar("_T")
_Jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
_POLL_SECONDS = 0.05


class Background:
    """An executor's thread would keep the process from ending, and a `ThreadPool` starts four."""

    def __init__(self, poll: Callable[[], None]) -> None:
        self._poll = poll
        self._jobs: _Jobs | None = None

    def call(self, work: Callable[[], _T], timeout: float) -> _T:
        """Raises `TimeoutError`, or whatever `poll` does, and leaves the work to itself."""
        self._jobs = jobs = self._jobs or _start_worker()
        outcome, began = Future[_T](), time.monotonic()
        jobs.put((work, outcome))
        try:
            while not wait([outcome], _POLL_SECONDS).done:
                self._poll()
                if time.monotonic() - began > timeout:
                    raise TimeoutError
            return outcome.result()
        finally:
            if not outcome.done():
                self.close()

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._poll()
            time.sleep(min(left, _POLL_SECONDS))

    def close(self) -> None:
        if self._jobs:
            self._jobs.put(None)
            self._jobs = None


def _start_worker() -> _Jobs:
    jobs = _Jobs()
    threading.Thread(target=_serve, args=(jobs,), daemon=True).start()
    return jobs


def _serve(jobs: _Jobs) -> None:
    for work, outcome in iter(jobs.get, None):
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - `call` raises it again.
            outcome.set_exception(error)
