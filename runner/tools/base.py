"""What a tool is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runner.core.messages import ToolOffer


class ToolError(Exception):
    """The call went wrong in a way that the maker can put right. It is told this message."""


@dataclass(frozen=True)
class Tool:
    offer: ToolOffer
    # Called with the `Runtime`, and then the maker's arguments by name.
    run: Callable[..., str]
    # Such calls may run side by side, each in a thread, so `run` must not touch the journal.
    reads_only: bool = False
    # An MCP server does, and its schema may be in a dialect that only it knows.
    checks_its_arguments: bool = False


def tool(
    description: str,
    required: tuple[str, ...] = (),
    *,
    reads_only: bool = False,
    **parameters: dict[str, Any],
) -> Callable[[Callable[..., str]], Tool]:
    schema = {
        "type": "object",
        "properties": parameters,
        "required": list(required),
        "additionalProperties": False,
    }
    return lambda run: Tool(ToolOffer(run.__name__, description, schema), run, reads_only)


def text(description: str = "") -> dict[str, Any]:
    return {"type": "string", "description": description} if description else {"type": "string"}


def whole(description: str) -> dict[str, Any]:
    return {"type": "integer", "minimum": 0, "description": description}


def page(content: str, offset: int, limit: int) -> str:
    """`limit` lines from line `offset`, where 0 stands for all of them and for the first."""
    if not offset and not limit:
        return content
    lines = content.removesuffix("\n").split("\n")
    first = max(int(offset), 1)
    if first > len(lines):
        raise ToolError(f"there are only {len(lines)} lines")
    shown = lines[first - 1 :][: int(limit) or None]
    return "\n".join([*shown, f"[lines {first} to {first + len(shown) - 1} of {len(lines)}]"])
