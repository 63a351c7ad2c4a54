"""Lines up two sets of data, so that an exact comparison shows only the differences that count.

deepdiff's own options miss some: with `ignore_order` it rounds numbers and, given a tolerance,
overlooks a repeated item, and its tolerance grows with the size of a number.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from decimal import Decimal
from operator import eq
from typing import Any

_MOST_COMPARED = 200  # Finding each stray item's nearest takes time that grows as the square.


class Alignment:
    def __init__(self, tolerance: float, *, any_order: bool) -> None:
        self._tolerance, self._any_order = Decimal(str(tolerance)), any_order

    def of(self, want: Any, got: Any) -> tuple[Any, Any]:
        """Both, with near numbers made equal, and lists as mappings where partners share a key."""
        if _is_number(want) and _is_number(got):
            return want, want if self._near(want, got) else got
        if isinstance(want, list) and isinstance(got, list):
            places = (
                self._partners(want, got) if self._any_order else {i: i for i in range(len(got))}
            )
            spare = iter(range(len(want), len(want) + len(got)))
            got = {places[i] if i in places else next(spare): item for i, item in enumerate(got)}
            want = dict(enumerate(want))
        elif not (isinstance(want, dict) and isinstance(got, dict)):
            return want, got
        want, got = dict(want), dict(got)
        for key in want.keys() & got.keys():
            want[key], got[key] = self.of(want[key], got[key])
        return want, got

    def _near(self, want: float, got: float) -> bool:
        a, b = Decimal(str(want)), Decimal(str(got))
        return a == b or (a.is_finite() and b.is_finite() and abs(a - b) <= self._tolerance)

    def _shape(self, data: Any) -> Hashable:
        """Equal for any two that may be the same."""
        if isinstance(data, dict):
            return frozenset((key, self._shape(value)) for key, value in data.items())
        if isinstance(data, list):
            return ("list", frozenset(Counter(map(self._shape, data)).items()))
        return "number" if self._tolerance and _is_number(data) else (type(data).__name__, data)

    def _partners(self, want: list[Any], got: list[Any]) -> dict[int, int]:
        """For each place in `got`, its place in `want`."""
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((want, got)):
            for place, item in enumerate(items):
                groups[self._shape(item)][side].append(place)
        partners: dict[int, int] = {}
        for wanted, given in groups.values():
            if self._tolerance and wanted:
                partners |= self._match({i: want[i] for i in wanted}, {i: got[i] for i in given})
            else:
                partners |= zip(given, wanted, strict=False)
        strays = sorted(set(range(len(want))) - set(partners.values()))
        for place in (place for place in range(len(got)) if place not in partners and strays):
            parts = self._parts(got[place])
            shared = {i: len(parts & self._parts(want[i])) for i in strays[:_MOST_COMPARED]}
            partners[place] = max(shared, key=shared.__getitem__)
            strays.remove(partners[place])
        return partners

    def _parts(self, data: Any) -> set[Hashable]:
        return (
            {(key, str(value)) for key, value in data.items()} if isinstance(data, dict) else set()
        )

    def _match(self, want: dict[int, Any], got: dict[int, Any]) -> dict[int, int]:
        """As many near pairs as there can be: an item gives up its partner if it has another."""
        order = sorted(want, key=lambda place: _sum(want[place]))
        sums = [_sum(want[place]) for place in order]
        holders: dict[int, int] = {}
        partners: dict[int, int] = {}

        def candidates(place: int) -> list[int]:
            total = _sum(got[place])
            reach = self._tolerance * len(list(_numbers(got[place])))
            within = order[bisect_left(sums, total - reach) : bisect_right(sums, total + reach)]
            return sorted(within, key=holders.__contains__)

        def find_free(start: int, came_from: dict[int, int]) -> int | None:
            pending = deque([start])
            while pending:
                seeker = pending.popleft()
                for place in candidates(seeker):
                    if place not in came_from and eq(*self.of(want[place], got[seeker])):
                        came_from[place] = seeker
                        if place not in holders:
                            return place
                        pending.append(holders[place])
            return None

        for start in sorted(got, key=lambda place: _sum(got[place])):
            came_from: dict[int, int] = {}
            free = find_free(start, came_from) if len(holders) < len(want) else None
            while free is not None:
                seeker, taken = came_from[free], free
                free = partners.get(seeker)
                holders[taken], partners[seeker] = seeker, taken
        return partners


def _is_number(data: Any) -> bool:
    return type(data) in (int, float)


def _numbers(data: Any) -> Iterator[Decimal]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _numbers(item)
    elif _is_number(data) and (number := Decimal(str(data))).is_finite():
        yield number


def _sum(data: Any) -> Decimal:
    return sum(_numbers(data), Decimal())
