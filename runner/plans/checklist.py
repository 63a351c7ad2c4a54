"""Markdown checklists, read as Markdown and changed one character at a time."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from markdown_it import MarkdownIt

from runner.spec.model import Item

_BOX = re.compile(r"\[([ xX])\][ \t]+(\S.*)")
_MARKDOWN = MarkdownIt("commonmark").disable("inline")


@dataclass(frozen=True)
class Box:
    item: Item
    done: bool
    offset: int  # Of the character between the brackets, in bytes.


def boxes(content: bytes) -> Iterator[Box]:
    """Each box that is not in code, in a comment, or under another box as its detail."""
    raw = content.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, raw))]
    lines = [line.decode("utf-8-sig", errors="replace").rstrip("\r\n") for line in raw]
    tokens, seen, taken_to = _MARKDOWN.parse("\n".join(lines)), Counter[str](), 0
    for opening, paragraph, text in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (opening.type, paragraph.type) != ("list_item_open", "paragraph_open"):
            continue
        assert opening.map and paragraph.map
        first, end = paragraph.map[0], opening.map[1]
        if first < taken_to or not (box := _BOX.match(text.content)):
            continue
        title, taken_to = box[2].strip(), end
        detail = textwrap.dedent("\n".join(lines[first + 1 : end])).strip()
        offset = starts[first] + raw[first].index(b"[") + 1
        yield Box(Item(value=title, detail=detail, box=seen[title]), box[1] != " ", offset)
        seen[title] += 1


def ticked(content: bytes, item: Item, *, done: bool) -> bytes | None:
    """None if the item is no longer there. It is found by its text, for lines may have moved."""
    for box in boxes(content):
        if (box.item.value, box.item.box) == (item.value, item.box):
            before, after = content[: box.offset], content[box.offset + 1 :]
            return content if box.done == done else before + (b"x" if done else b" ") + after
    return None
