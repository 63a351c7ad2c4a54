"""A log cut down to its failures and its end, in one pass and in constant memory."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from runner.text import head_and_tail
from runner.workspace.processes import Output

_FAILURE = re.compile(
    r"\s*(?:FAIL|ERROR|SUBFAIL|E   |--- FAIL|Traceback|[●✕×] |not ok |_{3,} |---- .* ----|error\b)"  # noqa: RUF001
    r"|.{0,200}?(?:Error\b|panicked at|: error\b|\berror  |\.go:\d+: | FAILED\b)"
)
_LINES_AFTER_A_FAILURE = 6
_LONGEST_LINE = 400
_MOST_LINES, _TAIL_BYTES = 100_000, 100_000


def read_lines(output: Output) -> Iterator[str]:
    """Each line takes some microseconds, so of millions only the first and the last are read."""
    lines = output.lines()
    yield from islice(lines, _MOST_LINES)
    if unread := output.size - output.file.tell():
        if unread > _TAIL_BYTES:
            output.file.seek(output.size - _TAIL_BYTES)
            yield f"[... {unread - _TAIL_BYTES:,} bytes left out ...]"
        yield from lines


class Digest:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tail: deque[tuple[int, str]] = deque()
        self._tail_size = self._failures_size = self._count = self._last_failure = 0
        self._failures: dict[int, str] = {}

    def feed(self, line: str) -> None:
        self._count += 1
        if len(line) > _LONGEST_LINE and self._tail_size + len(line) > self._limit:
            line = head_and_tail(line, _LONGEST_LINE)
        self._tail.append((self._count, line))
        self._tail_size += len(line) + 1
        while self._tail_size > self._limit:
            self._tail_size -= len(self._tail.popleft()[1]) + 1
        if self._failures_size < self._limit * 3 // 5 and line.strip():
            if _FAILURE.match(line):
                self._last_failure = self._count
            if self._last_failure and self._count - self._last_failure <= _LINES_AFTER_A_FAILURE:
                self._failures[self._count] = head_and_tail(line, _LONGEST_LINE)
                self._failures_size += len(self._failures[self._count]) + 1

    def text(self) -> str:
        if len(self._tail) == self._count:
            return "\n".join(line for _, line in self._tail).strip()
        kept = dict(self._failures)
        room = self._limit * 4 // 5 - self._failures_size
        for number, line in reversed(self._tail):
            kept[number] = head_and_tail(line, _LONGEST_LINE)
            if (room := room - len(kept[number]) - 1) < 0 and self._count - number > 3:
                break
        lines, previous = [], 0
        for number in sorted(kept):
            lines += ["[...]", kept[number]] if number - previous > 2 else [kept[number]]
            previous = number
        return "\n".join(lines)
