"""`shell`: run a command in the workspace."""

from runner.runtime import Runtime
from runner.tools.base import ToolError, text, tool

_DEFAULT_SECONDS = 300


@tool(
    "Run a command with /bin/sh in the workspace. What it leaves running ends with this step.",
    required=("command",),
    command=text(),
    timeout={
        "type": "number",
        "minimum": 0,
        "description": f"Seconds; {_DEFAULT_SECONDS} if left out",
    },
)
def shell(runtime: Runtime, command: str, timeout: float = 0) -> str:
    if "\0" in command:
        raise ToolError("a command cannot hold a NUL character")
    with runtime.workspace.processes.run(
        command,
        timeout=timeout or _DEFAULT_SECONDS,
        poll=runtime.deadline.poll,
        confined="maker",
        interleave=True,
        let_children_live=True,
    ) as finished:
        return f"{finished.text()}\n[the command {finished.ending}]".lstrip("\n")
