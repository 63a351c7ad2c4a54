"""The journal in a file of the state folder, with a file lock for each run."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from runner.journal import migrations
from runner.journal.database import CAN_GO_ON, Busy, JournalError, require_known_format

# SQLite makes a second writer sleep and try again, ever longer. Threads can simply take turns.
_ONE_WRITER = threading.RLock()


class SqliteDatabase:
    def __init__(self, home: Path) -> None:
        # SQLite keeps its log beside the file that a link leads to.
        self._path, self._locks = Path(os.path.realpath(home / "journal.db")), home / "locks"
        self.name = str(self._path)
        self._one_user = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                self._path, timeout=120, isolation_level=None, check_same_thread=False
            )
        is_current = self._version() == len(migrations.SQLITE)
        # A backup made by `VACUUM INTO` has all the tables, and another mode.
        if not is_current or self.query("PRAGMA journal_mode") != [("wal",)]:
            self._migrate()
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA synchronous = NORMAL")  # `sync` does the rest.

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._one_user, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, alone: bool = False) -> Iterator[None]:
        with _ONE_WRITER, self._one_user, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def sync(self) -> None:
        # SQLite would do this while it held the write lock. Here, many runs share one flush.
        try:
            with open(f"{self._path}-wal", "rb", buffering=0) as log:
                os.fsync(log.fileno())
        except OSError as error:
            raise self._unusable(error) from error

    @contextmanager
    def lock(self, run: str, patience: float) -> Iterator[None]:
        try:
            held = FileLock(self._lock_path(run)).acquire(timeout=patience)
        except Timeout:
            raise Busy(run) from None
        except OSError as error:
            raise self._unlockable(run, error) from error
        with held:
            yield

    def is_locked(self, run: str) -> bool:
        try:
            with self._lock_path(run).open() as file:
                # Shared, so that two who ask at once do not take each other for the owner.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        except OSError as error:
            raise self._unlockable(run, error) from error
        return False

    def evict(self, run: str, silent_for: float) -> None:
        """A file lock cannot be taken away. Its holder keeps the run until it ends or dies."""

    def forget_lock(self, run: str) -> None:
        self._lock_path(run).unlink(missing_ok=True)

    def give_room_back(self) -> None:
        self.query("VACUUM")
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def _lock_path(self, run: str) -> Path:
        return self._locks / f"{run}.lock"

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        require_known_format(self.name, version, len(migrations.SQLITE))
        return version

    def _migrate(self) -> None:
        # A change of journal mode does not wait for other connections, as writes do.
        lock = FileLock(self._path.with_suffix(".lock"))
        try:
            held = lock.acquire()
        except OSError as error:
            raise self._unusable(error) from error
        with held:
            self.query("PRAGMA journal_mode = WAL")
            with self.transaction():
                for migration in migrations.SQLITE[self._version() :]:
                    for statement in migration:
                        self.query(statement)
                self.query(f"PRAGMA user_version = {len(migrations.SQLITE)}")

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
            f"the journal {self.name} cannot be used ({error}): make room if its disk is full, "
            f"and check that the file is a looprun journal that you may write to. {CAN_GO_ON}"
        )

    def _unlockable(self, run: str, error: OSError) -> JournalError:
        return JournalError(
            f"run {run} cannot be locked in {self._locks} ({error.strerror}): "
            "make room if its disk is full, and check that you may write there"
        )
