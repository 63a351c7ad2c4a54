"""`search`: list the workspace's files, or find lines in them."""

from collections.abc import Iterator
from itertools import islice

import regex

from runner.runtime import Runtime
from runner.text import one_line
from runner.tools.base import ToolError, text, tool
from runner.workspace import files
from runner.workspace.workspace import OutOfBounds

_MOST_LINES = 500
_SECONDS_FOR_A_LINE = 2


@tool(
    "Find the lines that match a regular expression. With no pattern, list the files.",
    reads_only=True,
    pattern=text(),
    path=text("A folder or a file; the whole workspace if left out"),
)
def search(runtime: Runtime, pattern: str = "", path: str = ".") -> str:
    workspace = runtime.workspace
    start = workspace.resolve(path)
    if not start.exists():
        raise ToolError(f"{path} does not exist")
    relative = workspace.relative(start)
    names = workspace.ignore.files(workspace.root, relative) if start.is_dir() else iter([relative])
    names = (name for name in names if not workspace.hides(name))
    try:
        found = _matches(runtime, regex.compile(pattern), names) if pattern else names
        lines = list(islice(found, _MOST_LINES + 1))
    except (regex.error, RecursionError) as error:
        raise ToolError(f"`pattern` is not a regular expression: {error}") from error
    except TimeoutError as error:
        raise ToolError("`pattern` takes too long to match: make it simpler") from error
    if lines[_MOST_LINES:]:
        lines[-1] = "[there is more: narrow the path or the pattern]"
    return "\n".join(lines) or "(nothing found)"


def _matches(runtime: Runtime, pattern: regex.Pattern[str], names: Iterator[str]) -> Iterator[str]:
    for name in names:
        runtime.deadline.poll()
        try:
            content = files.read_text(runtime.workspace.resolve(name))
        except (OutOfBounds, OSError):
            continue  # As with grep, what `read` could not show has no lines to find.
        for number, line in enumerate(content.split("\n") if "\0" not in content else (), start=1):
            if pattern.search(line, timeout=_SECONDS_FOR_A_LINE):
                yield f"{name}:{number}: {one_line(runtime.recorder.redact(line), 300)}"
