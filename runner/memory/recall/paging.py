"""A text in pages of bounded size, however long its lines are."""

from runner.tools.base import ToolError

_FOOTER_BYTES = 100
_SMALLEST_PAGE = 4  # Any one character.


def page(text: str, offset: int, column: int, limit: int, room: int) -> str:
    """`limit` lines, or all for 0, from `column` of line `offset`, within `room` bytes."""
    lines = text.removesuffix("\n").split("\n")
    if offset > len(lines):
        raise ToolError(f"there are only {len(lines)} lines")
    if column > len(lines[offset - 1]) + 1:
        raise ToolError(f"line {offset} has only {len(lines[offset - 1])} characters")
    if offset == column == 1 and not limit and len(text.encode()) <= room:
        return text or "(it is empty)"
    wanted = "\n".join(lines[offset - 1 :][: limit or None])[column - 1 :]
    shown = wanted.encode()[: max(room - _FOOTER_BYTES, _SMALLEST_PAGE)].decode(errors="ignore")
    if shown != wanted and "\n" in shown:
        shown = shown.rpartition("\n")[0]
    last = offset + shown.count("\n")
    if wanted[len(shown) : len(shown) + 1] not in ("", "\n"):
        rest = f": go on with offset {last}, column {column + len(shown)}"
    else:
        rest = f": go on with offset {last + 1}" if last < len(lines) else ""
    return f"{shown}\n[lines {offset} to {last} of {len(lines)}{rest}]"
