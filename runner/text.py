"""Small operations on text: measuring it, cutting it and unwrapping it."""

import json
import re
from typing import Any

# Deliberately low, so that an estimate of tokens errs towards too many.
BYTES_PER_TOKEN = 3
_FENCED = re.compile(r"^(`{3,}+|~{3,}+)[^\n`]*\n(?P<code>.*?)\1\r?$", re.DOTALL | re.MULTILINE)
# Rust's test runner ends a colour by choosing the character set again.
_COLOURS = re.compile(r"\x1b\[[0-9;]*m|\x1b\(B")


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def estimate_tokens(byte_count: int) -> int:
    return -(-byte_count // BYTES_PER_TOKEN)


def head_and_tail(text: str, limit: int, note: str = "") -> str:
    """About `limit` bytes of `text`. More is kept of the end, where a log says what went wrong."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    head = data[: limit // 3].decode(errors="ignore")
    tail = data[len(data) - limit * 2 // 3 :].decode(errors="ignore")
    return (
        f"{head}\n[... {len(text) - len(head) - len(tail):,} characters left out{note} ...]\n{tail}"
    )


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: limit * 10].split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def plural(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listing(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def unfenced(text: str) -> str:
    """What is inside the one code fence that surrounds `text`, if one does."""
    fenced = _FENCED.fullmatch(text.strip())
    return fenced["code"].rstrip() if fenced else text


def first_fenced_block(text: str) -> str | None:
    found = _FENCED.search(text)
    return found["code"].rstrip() if found else None


def uncoloured(text: str) -> str:
    return _COLOURS.sub("", text)


def percent(share: float) -> str:
    """Rounding never makes "all" of nearly all, nor "none" of a few."""
    shown = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(shown, shown) if 0 < share < 1 else shown


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
