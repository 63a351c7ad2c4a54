"""Values that a handoff rule's `if` reads, made to behave as its author would expect."""

from typing import Any

import jinja2

from runner.spec.model import declared_name


class SubGoalName(str):
    """`build[3]` also equals `build`, so that a rule about a sub-goal holds for its items."""

    def __eq__(self, other: object) -> bool:
        whole = str(self)  # A plain `str`, or comparing with its parts would come back here.
        return other in (whole, declared_name(whole))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class _Absent(jinja2.ChainableUndefined):
    """An argument that a call lacks. It equals, exceeds and contains nothing."""

    def __call__(self, *_: Any, **__: Any) -> "_Absent":  # type: ignore[override]
        return self

    def _never(self, _: Any) -> bool:
        return False

    __lt__ = __le__ = __gt__ = __ge__ = _never  # type: ignore[assignment]


class Arguments(dict[str, Any]):
    """A tool call's arguments, for one `if` that has to serve for every tool."""

    def __missing__(self, name: str) -> _Absent:
        return _Absent(name=name)
