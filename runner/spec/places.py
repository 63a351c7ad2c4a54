"""The places in a spec's document that hold one kind of thing."""

from collections.abc import Iterator
from typing import Any

from runner.spec import schema
from runner.spec.document import Document
from runner.spec.problems import KeyPath


def goal_holders(document: Document) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The top level and each sub-goal: the mappings that may hold checks."""
    yield (), document.data
    yield from document.entries(("subgoals",))


def models(document: Document) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Every model that is named, as a mapping, with the path of its name."""
    for path, value, shape in schema.named("spec").walk(document.data):
        if schema.definition(shape) == "model":
            yield ((*path, "name"), value) if isinstance(value, dict) else (path, {"name": value})
