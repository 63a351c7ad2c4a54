"""Errors that end a command with a message, and the words that such messages share."""

import difflib
from collections.abc import Iterable

from msgspec import Struct

KeyPath = tuple[str | int, ...]


class Refusal(Exception):
    """The request is wrong, and nothing ran: exit 2. The message names the cause and the fix."""


class Failure(Exception):
    """The request is right, and cannot be carried out now: exit 1."""


class Problem(Struct, frozen=True, order=True):
    """One fault, and where it is. Line 0 stands for a file or a flag as a whole."""

    file: str
    line: int
    column: int
    message: str

    def __str__(self) -> str:
        position = f":{self.line}:{self.column}" if self.line else ""
        return f"{self.file}{position}: {self.message}"


class SpecError(Refusal):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    matches = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """The likely fix for a name that is not among `known`."""
    names = list(known)
    if match := closest(word, names):
        return f"did you mean `{match}`?"
    return f"use one of {quoted(names)}" if names else "there are none"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))
