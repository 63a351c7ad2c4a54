"""`give_up`: the maker's honest way out."""

from runner.runtime import Runtime
from runner.tools.base import text, tool


@tool(
    "Stop and hand over to a person, because the goal cannot be met honestly.",
    required=("reason",),
    reason=text("What blocks you, and what would remove the block"),
)
def give_up(runtime: Runtime, reason: str) -> str:
    return reason
