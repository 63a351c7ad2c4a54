"""One connection to the SQLite file, with its transactions, its errors and its format version."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from runner.journal.migrations import MIGRATIONS
from runner.spec.problems import Failure, Refusal


class JournalError(Failure):
    """The journal cannot be read or written. What it already holds is safe."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=120, isolation_level=None, check_same_thread=False
            )
        if self._version() != len(MIGRATIONS):
            self._migrate()
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA synchronous = FULL")

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One that is opened inside another is part of it."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise Refusal(
                f"{self.path} was written by a newer looprun (format {version}; this one reads up "
                f"to {len(MIGRATIONS)}): upgrade looprun, or set LOOPRUN_HOME to another folder"
            )
        return version

    def _migrate(self) -> None:
        # A change of journal mode does not wait for other connections, as writes do.
        lock = FileLock(self.path.with_suffix(".lock"))
        try:
            held = lock.acquire()
        except OSError as error:
            raise self._unusable(error) from error
        with held:
            self.query("PRAGMA journal_mode = WAL")
            with self.transaction():
                for migration in MIGRATIONS[self._version() :]:
                    for statement in migration:
                        self.query(statement)
                self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise  # A fault in looprun, not in the storage.
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> JournalError:
        return JournalError(
            f"the journal {self.path} cannot be used ({error}): make room if its disk is full, "
            "and check that the file is a looprun journal that you may write to. "
            "A run that this cut short can then go on, with `looprun resume RUN`."
        )
