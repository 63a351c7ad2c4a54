"""The data in a file, by its name's ending: JSON, YAML, a table, or else lines of text."""

import csv
import io
import json
import re
from collections import Counter
from itertools import zip_longest
from pathlib import Path, PurePath
from typing import Any, Literal, NoReturn

from runner.spec import yaml12
from runner.spec.problems import Problem, SpecError

Plain = Literal["lines", "yaml"]  # How to read a file whose ending says nothing.

MAX_BYTES = 10_000_000
# With a leading zero it is a code, such as a postcode, and stays text.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def read(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            _refuse(path, "is larger than 10 MB: compare it with a `shell` check instead")
        return parse(path.read_text("utf-8-sig"), str(path))
    except OSError as error:
        _refuse(path, f"cannot be read ({error.strerror})")
    except UnicodeDecodeError:
        _refuse(path, "is not UTF-8 text: save it as UTF-8")


def parse(text: str, name: str, plain: Plain = "lines") -> Any:
    suffix = PurePath(name).suffix.lower()
    try:
        if suffix == ".json":
            return _json(text)
        if suffix in (".jsonl", ".ndjson"):
            return [_json(line) for line in text.split("\n") if line.strip()]
        if suffix in (".csv", ".tsv"):
            return _rows(text)
    except (ValueError, RecursionError, csv.Error) as error:
        _refuse(name, f"is not valid {suffix[1:].upper()}: {error}")
    if suffix in (".yaml", ".yml") or plain == "yaml":
        return yaml12.load(text, name)
    return text.rstrip().split("\n")


def _json(text: str) -> Any:
    def not_a_number(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    return json.loads(text, parse_constant=not_a_number, object_pairs_hook=unambiguous)


def unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`, which would keep the last of two equal keys in silence."""
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key `{key}` is given twice")
    return found


def _rows(text: str) -> list[dict[str, Any]]:
    text = text.lstrip("\n")
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    heading = [name.strip() for name in next(reader, [])]
    if len(set(named := list(filter(None, heading)))) < len(named):
        raise ValueError("two columns have the same name")
    rows = []
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cell and not name for name, cell in zip_longest(heading, cells)):
            raise ValueError(f"line {reader.line_num} has a value in a column with no name")
        if any(cells):
            rows.append({name: _cell(cell) for name, cell in zip_longest(heading, cells) if name})
    return rows


def _cell(text: str | None) -> Any:
    return yaml12.scalar(text) if text and _NUMBER.fullmatch(text) else text or ""


def _refuse(file: object, message: str) -> NoReturn:
    raise SpecError([Problem(str(file), 0, 0, message)])
