"""Which function folds which type of event."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from runner.core.state import State

_Transition = TypeVar("_Transition", bound=Callable[[State, Any], None])
TRANSITIONS: dict[type, Callable[[State, Any], None]] = {}


def transition(function: _Transition) -> _Transition:
    """Register `function` for the type of its `event` parameter."""
    TRANSITIONS[get_type_hints(function)["event"]] = function
    return function
