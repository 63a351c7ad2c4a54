"""The rules that find a run stuck, and the histories that they read."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from runner.spec.model import Brake, Brakes

LONGEST_CYCLE = 4


@dataclass
class Scores:
    """The progress after each step, and the best that there was before the first of them."""

    bar: float = 0.0
    steps: list[float] = field(default_factory=list)

    @property
    def best(self) -> float:
        return max([self.bar, *self.steps])

    def stalled(self, min_gain: float) -> int:
        """How many of the last steps in a row did not beat the best before them."""
        best, streak = self.bar, 0
        for progress in self.steps:
            streak = 0 if progress - best >= min_gain - 1e-12 else streak + 1
            best = max(best, progress)
        return streak


@dataclass
class Trail:
    """For each cycle length, how many tool calls in a row have matched the call that far back."""

    recent: deque[object] = field(default_factory=lambda: deque(maxlen=LONGEST_CYCLE))
    echoes: dict[int, int] = field(default_factory=dict)
    since_warning: int | None = None

    def add(self, call_and_result: object) -> None:
        for length, earlier in enumerate(reversed(self.recent), start=1):
            self.echoes[length] = (
                self.echoes.get(length, 0) + 1 if earlier == call_and_result else 0
            )
        self.recent.append(call_and_result)
        if self.since_warning is not None:
            self.since_warning += 1

    def repeating(self, times: float, calls_ago: int = 0) -> bool:
        """Whether a cycle had come round `times` times `calls_ago`, and has gone on since."""
        return any(
            count - calls_ago >= length * (times - 1) for length, count in self.echoes.items()
        )

    def needs_warning(self, times: float) -> bool:
        warned = self.since_warning is not None and self.repeating(times, self.since_warning)
        return self.repeating(times) and not warned

    def ignored_warning(self, times: float) -> bool:
        return bool(self.since_warning) and self.repeating(times, self.since_warning or 0)


@dataclass
class Swings:
    """How often the set of passing checks has changed back to one that was seen before."""

    seen: set[Hashable] = field(default_factory=set)
    current: Hashable = None
    returns: int = 0

    def add(self, passing: Hashable) -> None:
        if passing != self.current and passing in self.seen:
            self.returns += 1
        self.seen.add(passing)
        self.current = passing

    def afresh(self) -> "Swings":
        return Swings({self.current}, self.current)


def fired(brakes: Brakes, ending: str | None, swings: Swings, scores: Scores) -> Brake | None:
    """The most specific account of being stuck comes first: it makes the most useful summary."""
    if ending == "gave_up":
        return "gave_up"
    if ending == "repeats":
        return "repeats"
    if swings.returns >= brakes.oscillation:
        return "oscillation"
    if scores.stalled(brakes.min_gain) >= brakes.no_progress:
        return "no_progress"
    return None
