"""The rows of a JSON Lines or CSV file, one at a time, each with its line."""

import csv
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from runner.spec import yaml12
from runner.spec.inputs import Typed
from runner.spec.problems import Problem, SpecError, closest
from runner.text import one_line, plural

_SEPARATORS = ",;\t|"
_LONGEST_CELL = 10_000_000
_NOT_DECODED = re.compile("[\udc80-\udcff]")
_WORKBOOK = ("PK\x03\x04", "\udcd0\udccf\x11")
# Where the semicolon separates cells, the point often groups thousands.
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d[\d.,' \u00a0\u202f]*")


class Row(NamedTuple):
    line: int
    values: dict[str, Any]
    problem: str = ""


class Rows:
    """A fault in one row comes as its `problem`. One that hides the rest is raised."""

    def __init__(self, path: Path, encoding: str, declared: Mapping[str, Any]) -> None:
        self.path, self._encoding, self._declared = path, encoding, declared
        self.columns: list[str] | None = None  # Of a CSV file, as inputs' names.
        self.header_line = 0

    def __iter__(self) -> Iterator[Row]:
        lines = self._lines()
        # A spreadsheet saves an empty row as its separators.
        said = ((at, text) for at, text in lines if text.strip(f'{_SEPARATORS}" \n'))
        if not (first := next(said, None)):
            return iter(())
        is_json = self.path.suffix.lower() in (".jsonl", ".ndjson", ".json")
        if is_json or first[1].lstrip().startswith(("{", "[")):
            return self._from_json(first, lines)
        if named := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', first[1], re.IGNORECASE):
            header = next(said, None)
            return self._from_csv(header, lines, named[1]) if header else iter(())
        return self._from_csv(first, lines, self._separator(first[1]))

    def refusal(self, line: int, message: str) -> SpecError:
        return SpecError([self.problem(line, message)])

    def problem(self, line: int, message: str) -> Problem:
        return Problem(str(self.path), line, 1 if line else 0, message)

    def _lines(self) -> Iterator[tuple[int, str]]:
        other = "or name its encoding, as in --encoding"
        try:
            with self.path.open(encoding=self._encoding, errors="surrogateescape") as file:
                for at, text in enumerate(file, start=1):
                    if at == 1 and text.startswith(_WORKBOOK):
                        raise self.refusal(0, "this is a workbook, not text: save it as CSV UTF-8")
                    if "\0" in text:
                        cause = "this has NUL bytes, as UTF-16 text does"
                        raise self.refusal(at, f"{cause}: save it as UTF-8, {other} utf-16")
                    if _NOT_DECODED.search(text):
                        cause = f"this is not {self._encoding.upper()} text"
                        raise self.refusal(at, f"{cause}: save it as UTF-8, {other} cp1252")
                    # Files that were joined have a byte order mark at the start of each.
                    yield at, text.removeprefix("\ufeff")
        except OSError as error:
            raise self.refusal(0, f"cannot be read ({error.strerror}): check the path") from error
        except (UnicodeError, LookupError) as error:
            message = f"cannot be read as {self._encoding} ({error}): correct --encoding"
            raise self.refusal(0, message) from error

    def _from_json(self, first: tuple[int, str], lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
        if first[1].strip() == "{" or first[1].lstrip().startswith("["):
            fix = "put each row's object on one line, as `jq -c '.[]'` does with a list of them"
            raise self.refusal(first[0], f"this is one JSON document, not JSON Lines: {fix}")
        return (self._object(at, text) for at, text in chain([first], lines) if text.strip())

    def _object(self, line: int, text: str) -> Row:
        try:
            given = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            fix = "write one object on each line, with no comment, NaN or comma at its end"
            return Row(line, {}, f"this is not JSON Lines ({error}): {fix}")
        if not isinstance(given, dict):
            return Row(line, {}, 'a row must be an object, such as {"name": "value"}')
        values = {}
        # A data frame writes an empty cell as null, and then every 3 in its column as 3.0.
        for name, value in given.items():
            kinds = self._kinds(name)
            if value is not None or not kinds or "null" in kinds:
                is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
                values[name] = int(value) if is_whole and _only_whole(kinds) else value
        return Row(line, values)

    def _kinds(self, name: str) -> set[str]:
        kind = self._declared.get(name, {}).get("type", ())
        return {kind} if isinstance(kind, str) else set(kind)

    def _separator(self, header: str) -> str:
        """No input's name holds any of them."""
        return max(_SEPARATORS, key=header.count)

    def _from_csv(
        self, header: tuple[int, str], lines: Iterator[tuple[int, str]], separator: str
    ) -> Iterator[Row]:
        csv.field_size_limit(_LONGEST_CELL)
        self.header_line = line = header[0]
        texts = (text for _, text in chain([header], lines))
        reader = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            self.columns = columns = self._columns(next(reader))
            line = self.header_line + reader.line_num
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield self._row(line, columns, cells, separator)
                line = self.header_line + reader.line_num
        except csv.Error as error:
            fix = 'close each cell that opens with ", and write "" for a quote within it'
            raise self.refusal(line, f"this is not valid CSV ({error}): {fix}") from error

    def _columns(self, titles: list[str]) -> list[str]:
        names = {_plain(name): name for name in self._declared}
        titles = [title.strip() for title in titles]
        columns = [t if t in self._declared else names.get(_plain(t), t) for t in titles]
        faults = []
        for column in filter(None, columns):
            if column not in self._declared:
                meant = closest(column, self._declared)
                fix = f"did you mean `{meant}`?" if meant else "remove it, or add it to `inputs`"
                faults.append(f"the column `{one_line(column, 40)}` is no input of the spec: {fix}")
            elif columns.count(column) > 1:
                faults.append(f"there are several columns for `{column}`: keep one")
        if names and self._declared.keys().isdisjoint(columns):
            fix = "the first row must be the header, so remove a title above it"
            faults = [f"{faults[0]} ({fix})"] if faults else [fix]
        if faults:
            raise SpecError(self.problem(self.header_line, fault) for fault in faults)
        return columns

    def _row(self, line: int, columns: list[str], cells: list[str], separator: str) -> Row:
        if [_plain(cell) for cell in cells] == [_plain(name) for name in columns] and cells[1:]:
            return Row(line, {}, "this is the header again: remove it")
        values: dict[str, Any] = {}
        for at, cell in enumerate(cells):
            if not (bare := cell.strip()):
                continue
            if at >= len(columns) or not columns[at]:
                fix = f"name its column, or put quotes around a value that holds `{separator}`"
                header = f"the header has {plural(sum(map(bool, columns)), 'name')}"
                return Row(line, {}, f"cell {at + 1} has no column ({header}): {fix}")
            kinds = self._kinds(columns[at])
            is_number = "string" not in kinds and kinds & {"integer", "number"}
            if is_number and (doubt := _doubt_about_number(bare, separator)):
                return Row(line, {}, f"`{columns[at]}`: {doubt}")
            values[columns[at]] = _value(cell, kinds)
        return Row(line, values)


def _value(cell: str, kinds: set[str]) -> Any:
    bare = cell.strip()
    if kinds and kinds <= {"integer", "number", "boolean", "null"}:
        # Not read as a whole YAML document, in which `#N/A` is a comment and so null.
        value = yaml12.scalar(bare)
        is_whole = _only_whole(kinds) and isinstance(value, float) and value.is_integer()
        return int(Decimal(bare)) if is_whole else value
    # Around one line, spaces are padding. Several lines may be indented on purpose.
    return Typed(cell if "\n" in bare else bare)


def _only_whole(kinds: set[str]) -> bool:
    return "integer" in kinds and "number" not in kinds


def _plain(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def _doubt_about_number(text: str, separator: str) -> str:
    if separator == ";" and _MAY_BE_THOUSANDS.fullmatch(text):
        return f"{text} could mean {text.replace('.', '')}: write that, or {text}0 for a fraction"
    if _DECIMAL_COMMA.fullmatch(text) and not re.fullmatch(r"[-+]?\d+\.?\d*", text):
        return f"`{text}` is not a plain number: write it as 1234.5, with no thousands separator"
    return ""
