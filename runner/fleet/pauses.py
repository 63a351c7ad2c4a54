"""How long to wait after an outage or a task's error, and when errors keep coming."""

import threading
import time

from runner.journal.database import CAN_GO_ON

_FIRST_OF_AN_OUTAGE = 0.5
_MOST_DOUBLINGS = 4
_LONGEST = 6 * 3_600


def after(failures: int, first: float) -> float:
    return min(first * (1 << min(failures - 1, _MOST_DOUBLINGS)), _LONGEST)


def in_outage(failures: int) -> float:
    return after(failures, _FIRST_OF_AN_OUTAGE)


def cause(outage: Exception) -> str:
    """Less the advice to resume, since whoever sits an outage out goes on unasked."""
    return str(outage).removesuffix(CAN_GO_ON).strip()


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
            rest, self._tripped_at = after(self._rests, self._first_pause), time.monotonic()
            self._until = self._tripped_at + rest
            return rest
