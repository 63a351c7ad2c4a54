"""A batch's rows and what came of them, in a temporary database, so that memory stays flat.

The journal is the record. This is made afresh from it and from the file at each start.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from runner.core.events import Status
from runner.core.result import Result
from runner.spec.problems import Failure

_TABLES = """
    CREATE TABLE rows (
        line INTEGER PRIMARY KEY, run TEXT, turn INTEGER, work BLOB,
        status TEXT, reason TEXT, result BLOB
    );
    CREATE INDEX by_run ON rows (run);
    CREATE INDEX by_turn ON rows (turn, line);
    CREATE TABLE equals (digest TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
    CREATE TABLE claims (path BLOB PRIMARY KEY, run TEXT) WITHOUT ROWID;
    CREATE TABLE made (path BLOB PRIMARY KEY) WITHOUT ROWID;
"""
_PAGE = 100
_RESULTS = msgspec.json.Decoder(Result)


class Work(NamedTuple):
    line: int
    run: str
    inputs: dict[str, Any]
    files: dict[str, Any]  # As they were when the row was checked.


class Roster:
    def __init__(self) -> None:
        # With no name, SQLite keeps a small cache in memory and the rest in a file that it unlinks.
        self._connection = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        self._connection.executescript(f"PRAGMA journal_mode = OFF; {_TABLES} BEGIN;")
        self._one_user = threading.Lock()

    def close(self) -> None:
        self._connection.close()

    def count_equal(self, digest: str) -> int:
        """1 for the first row with these values, 2 for the second."""
        insert = """INSERT INTO equals VALUES (?, 1)
            ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"""
        return int(self._query(insert, digest)[0][0])

    def add(self, work: Work, turn: int | None, result: Result) -> None:
        """Lower turns go first. A row with none is not run."""
        insert = "INSERT INTO rows (line, run, turn, work) VALUES (?, ?, ?, ?)"
        self._query(insert, work.line, work.run, turn, msgspec.json.encode(work))
        self.save(work.line, result)

    def save(self, line: int, result: Result) -> None:
        update = "UPDATE rows SET status = ?, reason = ?, result = ? WHERE line = ?"
        self._query(update, result.status, result.reason, msgspec.json.encode(result), line)

    def due(self) -> Iterator[Work]:
        select = """SELECT turn, line, work FROM rows WHERE (turn, line) > (?, ?)
            ORDER BY turn, line LIMIT ?"""
        after = (-1, 0)
        while page := self._query(select, *after, _PAGE):
            yield from (msgspec.json.decode(work, type=Work) for *_, work in page)
            after = page[-1][:2]

    def results(self) -> Iterator[Result]:
        select = "SELECT line, result FROM rows WHERE line > ? ORDER BY line LIMIT ?"
        after = 0
        while page := self._query(select, after, _PAGE):
            yield from (_RESULTS.decode(result) for _, result in page)
            after = page[-1][0]

    def result(self, line: int) -> Result:
        return _RESULTS.decode(self._query("SELECT result FROM rows WHERE line = ?", line)[0][0])

    def endings(self) -> list[tuple[Status, str | None, int]]:
        """How many rows ended in each way, the commonest first."""
        return self._query("""SELECT status, reason, COUNT(*) FROM rows
            GROUP BY status, reason ORDER BY COUNT(*) DESC, MIN(line)""")

    def first_lines(self, status: Status, reason: str | None, most: int) -> list[int]:
        select = "SELECT line FROM rows WHERE status = ? AND reason IS ? ORDER BY line LIMIT ?"
        return [line for (line,) in self._query(select, status, reason, most)]

    # What rows have delivered, by absolute path.

    def claimant(self, path: str) -> tuple[str, int] | None:
        select = "SELECT run, line FROM claims JOIN rows USING (run) WHERE path = ?"
        return next(iter(self._query(select, os.fsencode(path))), None)

    def claim(self, path: str, run: str) -> None:
        self._query("INSERT OR IGNORE INTO claims VALUES (?, ?)", os.fsencode(path), run)

    def release(self, path: str) -> None:
        self._query("DELETE FROM claims WHERE path = ?", os.fsencode(path))

    def note_made(self, path: str) -> None:
        self._query("INSERT OR IGNORE INTO made VALUES (?)", os.fsencode(path))

    def was_made(self, path: str) -> bool:
        return bool(self._query("SELECT 1 FROM made WHERE path = ?", os.fsencode(path)))

    def _query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._one_user:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.OperationalError as error:
                fix = "make room in the temporary folder, or name another in TMPDIR"
                raise Failure(f"the batch cannot keep its list of rows ({error}): {fix}") from error
