"""`rpm`: even spacing of the calls to one model at one address, over the whole process."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from time import monotonic

from runner.spec.model import ModelSpec

_Place = tuple[str, str]

_lock = threading.Lock()
_booked: defaultdict[_Place, list[float]] = defaultdict(list)  # The starts that are waited for.
_last_start: defaultdict[_Place, float] = defaultdict(lambda: -math.inf)


class Pacer:
    def __init__(self, models: Iterable[ModelSpec]) -> None:
        """Where several of a run's `models` are the same one, the lowest `rpm` holds for all."""
        self._gaps: defaultdict[_Place, float] = defaultdict(float)
        for model in models:
            self._gaps[_place(model)] = self._gap(model)

    def wait_turn(self, model: ModelSpec, sleep: Callable[[float], None]) -> None:
        """First come, first served. If `sleep` raises, the turn is given up."""
        place, gap = _place(model), self._gap(model)
        with _lock:
            now = monotonic()
            start = max(now, max([_last_start[place], *_booked[place]]) + gap) if gap else now
            _booked[place].append(start)
        try:
            if start > now:
                sleep(start - now)
            with _lock:
                _last_start[place] = max(_last_start[place], start)
        finally:
            with _lock:
                _booked[place].remove(start)

    def _gap(self, model: ModelSpec) -> float:
        return max(self._gaps[_place(model)], 60 / model.rpm if model.rpm else 0)


def _place(model: ModelSpec) -> _Place:
    return model.name, (model.api_base or "").rstrip("/")
