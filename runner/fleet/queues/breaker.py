"""Resting a consumer whose tasks all fail."""

import threading
import time

from runner.fleet import pauses


class Breaker:
    """When different tasks fail in a row, they are hardly the cause, and the next would fail too.

    So the consumer rests, and an outage or a wrong key uses up few of the tasks' attempts.
    """

    def __init__(self, first_pause: float) -> None:
        self._first_pause, self._lock = first_pause, threading.Lock()
        self._first_to_fail: str | None = None
        self._rests, self._tripped_at, self._until = 0, 0.0, 0.0

    def seconds_left(self) -> float:
        return max(self._until - time.monotonic(), 0)

    def note_success(self) -> None:
        with self._lock:
            self._first_to_fail, self._rests, self._until = None, 0, 0.0

    def note_failure(self, run: str, begun_at: float) -> float:
        """The rest that this starts, if any."""
        with self._lock:
            self._first_to_fail = self._first_to_fail or run
            is_alone = run == self._first_to_fail and not self._rests
            # Runs that were under way together have met the same trouble once.
            if is_alone or begun_at < self._tripped_at:
                return 0
            self._rests += 1
            rest, self._tripped_at = pauses.after(self._rests, self._first_pause), time.monotonic()
            self._until = self._tripped_at + rest
            return rest
