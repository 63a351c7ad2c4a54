"""Keeps model keys out of everything that is stored, and so out of every prompt and report."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from runner.core.events import Event
from runner.spec.keys import among

_Event = TypeVar("_Event", bound=Event)

# Shorter values are stand-ins such as `none`, and blanking them would mangle ordinary text.
_SHORTEST_KEY = 8


class Redactor:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        """Blanks out `keys`, and whichever well-known model keys the environment holds."""
        well_known = among(os.environ)
        keys = [*keys, *(os.environ[name] for name in well_known)]
        real = {key.strip() for key in keys if len(key.strip()) >= _SHORTEST_KEY}
        patterns = map(re.escape, sorted(real, key=len, reverse=True))
        # A lone surrogate, which JSON and file names can both yield, cannot be stored as UTF-8.
        self._unwanted = re.compile("|".join([*patterns, "[\ud800-\udfff]"]))

    def text(self, text: str) -> str:
        return self._unwanted.sub(lambda found: "[redacted]" if found[0][1:] else "\ufffd", text)

    def event(self, event: _Event) -> _Event:
        return msgspec.convert(self._value(msgspec.to_builtins(event)), type(event))

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self._value(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item) for item in value]
        return value
