"""The journal in PostgreSQL, with an advisory lock for each run.

A run's lock and its writes share one connection, which is never made anew while the lock is held.
So an owner that has lost its lock, to a restart or to another worker, has lost the means to write.
"""

import hashlib
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from runner.journal import migrations
from runner.journal.database import CAN_GO_ON, Busy, JournalError, require_known_format
from runner.spec.problems import Refusal
from runner.text import one_line

# After a bare @ or / in a password, the rest of it would be shown as the host or the database.
_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@?]*(\?.*)?")
_CONNECT_SECONDS = "10"
_RETRY_SECONDS = 0.05
# With these the server finds out within a minute that an owner's machine has gone.
_SETTINGS = """SET search_path = looprun; SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"""
_EVERY_TRANSACTION = int.from_bytes(b"looprun")
_HOLDER = """SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND classid = ? AND objid = ? AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
# Any other error is a fault in looprun, not in the server or in how it is set up.
_OF_THE_SERVER = (
    psycopg.OperationalError,
    psycopg.InternalError,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.UntranslatableCharacter,
)


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        self._options = _options(url)
        place = ":".join(filter(None, map(self._options.get, ("host", "port"))))
        self.name = f"postgresql://{place}/{self._options.get('dbname', '')}"
        self._one_user = threading.RLock()
        self._held: set[str] = set()
        self._in_transaction = False
        self._connection = self._connect()
        if self._version() != len(migrations.POSTGRES):
            self._migrate()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._one_user, self._explained():
            cursor = self._usable().execute(sql.replace("?", "%s"), parameters or None)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def transaction(self, *, alone: bool = False) -> Iterator[None]:
        with self._one_user, self._explained():
            if self._in_transaction:
                yield
                return
            with self._usable().transaction():
                self._in_transaction = True
                try:
                    lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
                    self.query(f"SELECT {lock}(?)", _EVERY_TRANSACTION)
                    yield
                finally:
                    self._in_transaction = False

    def sync(self) -> None:
        """The server has done so before it confirmed each commit."""

    @contextmanager
    def lock(self, run: str, patience: float) -> Iterator[None]:
        give_up_at = time.monotonic() + patience
        while not self._take(run):
            if time.monotonic() >= give_up_at:
                raise Busy(run)
            time.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            with suppress(JournalError):  # A connection that is lost holds no lock.
                self.query("SELECT pg_advisory_unlock(?::int, ?::int)", *_lock_key(run))
            self._held.remove(run)

    def is_locked(self, run: str) -> bool:
        return bool(self.query(_HOLDER, *_lock_key(run)))

    def evict(self, run: str, silent_for: float) -> None:
        end = f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid IN ({_HOLDER})
            AND pid <> pg_backend_pid() AND wait_event_type = 'Client'
            AND state_change < clock_timestamp() - make_interval(secs => ?)"""
        self.query(end, *_lock_key(run), float(silent_for))

    def forget_lock(self, run: str) -> None:
        """An advisory lock leaves nothing behind."""

    def give_room_back(self) -> None:
        """The server's own vacuuming does, without stopping the other workers."""

    def _take(self, run: str) -> bool:
        with self._one_user:
            # The server would grant a connection the same lock twice.
            take = "SELECT pg_try_advisory_lock(?::int, ?::int)"
            if run in self._held or not self.query(take, *_lock_key(run))[0][0]:
                return False
            self._held.add(run)
            return True

    def _usable(self) -> psycopg.Connection[Any]:
        if self._connection.broken and not self._held and not self._in_transaction:
            self._connection = self._connect()
        return self._connection

    def _connect(self) -> psycopg.Connection[Any]:
        with self._explained():
            try:
                connection = psycopg.connect(autocommit=True, **self._options)
            except psycopg.ProgrammingError as error:
                raise Refusal(
                    f"LOOPRUN_DATABASE_URL cannot be used ({error}): correct it"
                ) from None
            connection.execute(_SETTINGS)
            return connection

    def _version(self) -> int:
        made = "SELECT 1 FROM pg_tables WHERE schemaname = 'looprun' AND tablename = 'format'"
        # With its schema named, a role that may not use it is told so, and not that it is missing.
        version = self.query("SELECT version FROM looprun.format")[0][0] if self.query(made) else 0
        require_known_format(self.name, version, len(migrations.POSTGRES))
        return version

    def _migrate(self) -> None:
        with self.transaction(alone=True):
            # Asking first lets an administrator make the schema for a role that may not.
            if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = 'looprun'"):
                self.query("CREATE SCHEMA looprun")
            for migration in migrations.POSTGRES[self._version() :]:
                for statement in migration:
                    self.query(statement)
            self.query("UPDATE format SET version = ?", len(migrations.POSTGRES))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _OF_THE_SERVER as error:
            raise JournalError(
                f"the journal at {self.name} cannot be used ({one_line(str(error), 300)}): check "
                f"that the server is up, and that LOOPRUN_DATABASE_URL is right. {CAN_GO_ON}"
            ) from error


def _options(url: str) -> dict[str, Any]:
    usual = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS),
        "fallback_application_name": "looprun",
        "client_encoding": "utf8",
    }
    if _URL.fullmatch(url):
        # Their messages would repeat the password.
        with suppress(psycopg.ProgrammingError, UnicodeError):
            return usual | conninfo_to_dict(url)
    raise Refusal(
        "LOOPRUN_DATABASE_URL is not a PostgreSQL URL: write it as "
        "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any @, / or % in a part escaped"
    )


def _lock_key(run: str) -> tuple[int, int]:
    digest = hashlib.sha256(run.encode()).digest()
    return int.from_bytes(digest[:4]) >> 1, int.from_bytes(digest[4:8]) >> 1
