"""`read`, `write` and `edit`."""

from runner.runtime import Runtime
from runner.tools.base import ToolError, page, text, tool, whole
from runner.workspace import files


@tool(
    "Read a text file.",
    required=("path",),
    reads_only=True,
    path=text(),
    offset=whole("The first line, from 1"),
    limit=whole("How many lines"),
)
def read(runtime: Runtime, path: str, offset: int = 0, limit: int = 0) -> str:
    content = files.read_text(runtime.workspace.resolve(path))
    if "\0" in content:
        raise ToolError(f"{path} is not a text file")
    return page(content, offset, limit) or "(the file is empty)"


@tool("Create or replace a file.", required=("path", "content"), path=text(), content=text())
def write(runtime: Runtime, path: str, content: str) -> str:
    target = runtime.workspace.resolve(path)
    if target.is_dir():
        raise ToolError(f"{path} is a folder")
    files.write(target, content.encode(errors="replace"))
    return f"Wrote {path}."


@tool(
    "Replace one passage of a file.",
    required=("path", "old", "new"),
    path=text(),
    old=text("Must occur exactly once"),
    new=text(),
)
def edit(runtime: Runtime, path: str, old: str, new: str) -> str:
    target = runtime.workspace.resolve(path)
    # In bytes, so that all else in the file stays as it is, whatever its encoding.
    content = files.read_bytes(target)
    before, after = old.encode(errors="replace"), new.encode(errors="replace")
    # `read` shows every line end as \n.
    if b"\r\n" in content and (b"\n" not in before or before not in content or before[:1] == b"\n"):
        before, after = (
            part.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for part in (before, after)
        )
    if not before or before not in content:
        raise ToolError(f"`old` is not in {path}: read the file and copy the passage exactly")
    if content.find(before) != content.rfind(before):
        count = max(content.count(before), 2)  # Copies that overlap are counted as one.
        raise ToolError(f"`old` occurs {count} times in {path}: include more of what is around it")
    files.write(target, content.replace(before, after))
    return f"Edited {path}."
