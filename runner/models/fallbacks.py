"""Which of a model and its fallbacks to ask, given which of them have failed lately."""

from dataclasses import dataclass
from time import monotonic

from runner.spec.model import ModelSpec, with_fallbacks

_FIRST_REST, _LONGEST_REST = 120, 1_800

Account = tuple[str, str | None, str | None]


def account(model: ModelSpec) -> Account:
    """A second address or a second key may well work while the first does not."""
    return model.name, model.api_base, model.api_key_env


@dataclass(frozen=True)
class _Rest:
    seconds: float
    until: float


class Outages:
    def __init__(self) -> None:
        self._rests: dict[Account, _Rest] = {}

    def __contains__(self, model: ModelSpec) -> bool:
        """Whether the last call to `model` failed."""
        return account(model) in self._rests

    def is_resting(self, model: ModelSpec) -> bool:
        return model in self and monotonic() < self._rests[account(model)].until

    def order(self, model: ModelSpec) -> list[ModelSpec]:
        """Those that rest come last, for to try them is still better than to end the run."""
        return sorted(with_fallbacks([model]), key=self.is_resting)

    def begin(self, model: ModelSpec, retry_after: float | None) -> float:
        """The seconds for which `model` is now left alone."""
        last = self._rests.get(account(model))
        seconds = min(last.seconds * 2, _LONGEST_REST) if last else _FIRST_REST
        longer = max(seconds, retry_after or 0)
        self._rests[account(model)] = _Rest(seconds, monotonic() + longer)
        return longer

    def end(self, model: ModelSpec) -> None:
        self._rests.pop(account(model), None)
