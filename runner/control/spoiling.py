"""Wrong versions of a file, for finding out whether a check notices them."""

import codecs
import json
import re
from pathlib import PurePath
from typing import Any

from runner.spec import data_files
from runner.spec.problems import SpecError


def spoil(path: str, content: bytes) -> bytes:
    """The same shape with other values, which is what a plausible wrong answer looks like."""
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip():
        return b"spoiled\n"
    try:
        return _spoil_data(path, text).encode()
    except (ValueError, RecursionError, SpecError):
        return _spoil_text(text).encode()


def _spoil_data(path: str, text: str) -> str:
    match PurePath(path).suffix.lower():
        case ".csv" | ".tsv":
            heading, _, rows = text.partition("\n")
            return f"{heading}\n{_spoil_text(rows)}"
        case ".jsonl" | ".ndjson":
            items = _spoil_value(data_files.parse(text, path))
            return "".join(f"{json.dumps(item)}\n" for item in items)
        case ".yaml" | ".yml":
            return json.dumps(_spoil_value(data_files.parse(text, path)))  # JSON is YAML too.
        case _:
            return json.dumps(_spoil_value(json.loads(text)))


def _spoil_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spoil_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spoil_value(item) for item in value]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value * 2 + 1
    return _spoil_text(value) if isinstance(value, str) else value


def _spoil_text(text: str) -> str:
    return re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), codecs.encode(text, "rot13"))
