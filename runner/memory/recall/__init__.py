"""`recall`: get back what has left the prompt."""

from runner.core.events import ToolFinished
from runner.runtime import Runtime
from runner.tools.base import ToolError, page, text, tool, whole


@tool(
    "Get back an earlier tool result by its id.",
    required=("id",),
    id=text("Such as r12"),
    offset=whole("The first line, from 1"),
    limit=whole("How many lines"),
)
def recall(runtime: Runtime, id: str, offset: int = 0, limit: int = 0) -> str:
    events = (record.event for record in runtime.recorder.records())
    results = (event for event in events if isinstance(event, ToolFinished))
    for number, result in enumerate(results, start=1):
        if id == f"r{number}":
            stored = runtime.recorder.blobs.get(result.blob).decode() if result.blob else ""
            return page(stored or result.text, offset, limit)
    raise ToolError(f"there is no result `{id}`")
