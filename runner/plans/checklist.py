"""Markdown checklists, changed one character at a time.

Markdown says only what is code or a comment. Boxes are found by the line, because people write
lists that Markdown would not take for one, and an item that is dropped would be a false pass.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, takewhile

from markdown_it import MarkdownIt

from runner.spec.model import Item

_BOX = re.compile(r"([\s>]*)(?:[-*+]|\d+[.)])\s*\[([xX]|\s*)\](?![(\[])\s*(\S.*)")
_TICK = re.compile(rb"(?:\A|(?<=[\r\n]))([^\[\r\n]*\[)[xX](?=\])")
_MARKDOWN = MarkdownIt("commonmark").disable("inline")


@dataclass(frozen=True)
class Box:
    item: Item
    line: int
    mark: str  # What is between the brackets,
    offset: int  # and where, in bytes.
    place: str  # Empty for an item. Otherwise why it is none, where that may be a surprise.

    @property
    def done(self) -> bool:
        return self.mark in ("x", "X")


def boxes(content: bytes) -> Iterator[Box]:
    """Every box, but for those in fenced code, in comments and in the detail of an open item."""
    raw = content.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, raw))]
    lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig", errors="replace"))
    places, seen = _not_prose(lines), Counter[str]()
    for at, line in enumerate(lines):
        if not (box := _BOX.match(line)) or (place := places.get(at, "")) is None:
            continue
        under = [] if place else _indented(lines, at + 1, len(box[1].expandtabs(4)))
        detail = textwrap.dedent("\n".join(under)).strip()
        item = Item(value=box[3].strip(), detail=detail, box=seen[box[3].strip()])
        found = Box(item, at + 1, box[2], starts[at] + raw[at].index(b"[") + 1, place)
        seen[item.value] += not place
        for below in range(at + 1, at + 1 + len(under)):
            places[below] = "under a ticked item" if found.done and below not in places else None
        yield found


def ticked(content: bytes, item: Item, *, done: bool) -> bytes | None:
    """None if the item is no longer there. It is found by its text, for lines may have moved."""
    layout = _items_by_text(_TICK.sub(rb"\1 ", content))
    if not (box := layout.get((item.value, item.box))):
        return None
    before, after = content[: box.offset], content[box.offset + len(box.mark.encode()) :]
    is_done = content[box.offset] in b"xX"
    return content if is_done == done else before + (b"x" if done else b" ") + after


@lru_cache(maxsize=2)
def _items_by_text(unticked: bytes) -> dict[tuple[str, int | None], Box]:
    """Ticks move nothing, so one reading serves for the whole of a list."""
    return {(box.item.value, box.item.box): box for box in boxes(unticked) if not box.place}


def _not_prose(lines: list[str]) -> dict[int, str | None]:
    places: dict[int, str | None] = {}
    for token in _MARKDOWN.parse("\n".join(lines)):
        span = range(*token.map) if token.map else range(0)
        if token.type == "code_block":
            places |= dict.fromkeys(span, "indented as code")
        elif token.type == "fence":
            is_closed = len(span) > 1 and token.markup in lines[min(span[-1], len(lines) - 1)]
            places |= dict.fromkeys(span, None if is_closed else "after a fence that is not closed")
        elif token.type == "html_block" and token.content.lstrip().startswith(("<!--", "<pre")):
            places |= dict.fromkeys(span)
    return places


def _indented(lines: list[str], start: int, depth: int) -> list[str]:
    def is_deeper(line: str) -> bool:
        return (
            not line.strip()
            or len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip()) > depth + 1
        )

    return list(takewhile(is_deeper, (lines[at] for at in range(start, len(lines)))))
