"""The journal: every run's events, in order, with one writer for each run."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

import msgspec
import platformdirs

from runner import extras
from runner.core.events import Event, Record, Status
from runner.core.fold import fold
from runner.core.result import Result, result_of, without_owner
from runner.core.state import State
from runner.journal.blobs import BlobStore
from runner.journal.database import Database, JournalError
from runner.journal.sqlite import SqliteDatabase
from runner.spec.problems import Refusal
from runner.text import listing

RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_PAGE = 500
_RECORDS = msgspec.json.Decoder(Record)
_RESULTS = msgspec.json.Decoder(Result)
_EVENTS: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def default_home() -> Path:
    named = os.environ.get("LOOPRUN_HOME")
    return Path(named).expanduser().resolve() if named else platformdirs.user_state_path("looprun")


def _configured(home: Path) -> Database:
    if not (url := os.environ.get("LOOPRUN_DATABASE_URL", "").strip()):
        return SqliteDatabase(home)
    extras.require("postgres", "LOOPRUN_DATABASE_URL")
    from runner.journal.postgres import PostgresDatabase

    return PostgresDatabase(url)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Journal:
    def __init__(self, home: Path | None = None) -> None:
        """The user's journal or, with `home`, one that lies wholly in that folder."""
        self.home = home or default_home()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.home / "locks").mkdir(exist_ok=True)
        except OSError as error:
            raise JournalError(
                f"{self.home} cannot hold looprun's state ({error.strerror}): "
                "set LOOPRUN_HOME to a folder that can"
            ) from error
        self.database = SqliteDatabase(home) if home else _configured(self.home)
        self._query = self.database.query

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    # Writing

    def own(self, run: str, patience: float = 0.5) -> AbstractContextManager[None]:
        """Be the run's one writer, or raise `Busy`."""
        return self.database.lock(run, patience)

    def evict(self, run: str, silent_for: float) -> None:
        """Take the run from an owner that is frozen. One that works reads its mail all the time."""
        self.database.evict(run, silent_for)

    def create(self, first: Record, result: Result) -> None:
        with self.database.transaction():
            if self.exists(result.run):
                raise Refusal(
                    f"there is already a run {result.run}: "
                    f"go on with it by `looprun resume {result.run}`, or choose another --id"
                )
            insert = "INSERT INTO runs (id, status, updated, result) VALUES (?, ?, ?, ?)"
            self._query(insert, result.run, result.status, first.at, _json(result))
            self.append(result.run, first)
        self.sync()

    def append(
        self, run: str, record: Record, result: Result | None = None, mail: int | None = None
    ) -> None:
        """Add `record`, and in the same transaction save `result` and remove the `mail` it is."""
        with self.database.transaction():
            insert = """INSERT INTO events SELECT key, ?, ? FROM runs WHERE id = ?
                AND ? = (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE run = key)
                RETURNING run"""
            if not (added := self._query(insert, record.seq, _json(record), run, record.seq)):
                raise JournalError(f"another process has written to run {run}, so this one stops")
            if result:
                update = "UPDATE runs SET status = ?, updated = ?, result = ? WHERE key = ?"
                self._query(update, result.status, record.at, _json(result), added[0][0])
            if mail is not None:
                self._query("DELETE FROM mail WHERE key = ?", mail)

    def sync(self) -> None:
        self.database.sync()

    def blobs(self, run: str) -> BlobStore:
        return BlobStore(self.database, self._key(run))

    def folder(self, run: str) -> Path:
        """For files that the run needs while it executes."""
        return self.home / "runs" / run

    def delete(self, run: str) -> None:
        """Only for the run's owner."""
        self._query("DELETE FROM runs WHERE id = ?", run)
        if self.folder(run).exists():
            shutil.rmtree(self.folder(run))
        self.database.forget_lock(run)

    def compact(self) -> None:
        """Drop the blobs that no run uses, and give the room back."""
        with self.database.transaction(alone=True):
            self._query("""DELETE FROM blobs WHERE key IN
                (SELECT key FROM blobs EXCEPT SELECT blob FROM blob_uses)""")
        self.database.give_room_back()

    # Mail: how other processes reach a run that they do not own

    def post(self, run: str, event: Event) -> None:
        self._query("INSERT INTO mail (run, event) VALUES (?, ?)", self._key(run), _json(event))
        self.sync()

    def mail(self, run: str) -> list[tuple[int, Event]]:
        select = """SELECT key, event FROM mail
            WHERE run = (SELECT key FROM runs WHERE id = ?) ORDER BY key"""
        return [(key, _EVENTS.decode(event)) for key, event in self._query(select, run)]

    # Reading

    def exists(self, run: str) -> bool:
        return bool(RUN_ID.fullmatch(run) and self._query("SELECT 1 FROM runs WHERE id = ?", run))

    def find(self, reference: str) -> str:
        """The run that an id, a unique prefix or `last` stands for."""
        if self.exists(reference):
            return reference
        rows = []
        if reference == "last":
            rows = self._query("SELECT id FROM runs ORDER BY key DESC LIMIT 1")
        elif RUN_ID.fullmatch(reference):
            select = "SELECT id FROM runs WHERE substr(id, 1, ?) = ?"
            rows = self._query(select, len(reference), reference)
        matches = [run for (run,) in rows]
        if len(matches) > 1:
            raise Refusal(
                f"`{reference}` starts several runs ({listing(matches)}): give more of it"
            )
        if not matches:
            place = self.database.name
            raise Refusal(f"there is no run `{reference}` in {place}: see `looprun runs`")
        return str(matches[0])

    def records(self, run: str, after: int = 0) -> Iterator[Record]:
        key = self._key(run)
        select = "SELECT record FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?"
        while page := self._query(select, key, after, _PAGE):
            try:
                records = [_RECORDS.decode(text) for (text,) in page]
            except msgspec.DecodeError as error:
                message = f"run {run} holds an event that this looprun cannot read ({error})"
                raise Refusal(f"{message}: upgrade looprun") from error
            yield from records
            after = records[-1].seq

    def state(self, run: str) -> State:
        return fold(run, self.records(run))

    def result(self, run: str) -> Result:
        result = result_of(self.state(run))
        if result.status != "running" or self.is_live(run):
            return result
        # It may have ended between the two looks.
        return without_owner(result_of(self.state(run)))

    def saved_result(self, run: str) -> Result:
        """The result as of the last time that the run started or halted."""
        [(saved,)] = self._query("SELECT result FROM runs WHERE key = ?", self._key(run))
        return _RESULTS.decode(saved)

    def results(self, status: Status | None = None, limit: int | None = None) -> list[Result]:
        """The newest first. A run that has halted is not folded again: its result was saved."""
        where, wanted = ("WHERE status IN (?, 'running')", [status]) if status else ("", [])
        select = f"SELECT id, status, result FROM runs {where} ORDER BY key DESC"
        if limit and not status:
            select += f" LIMIT {limit:d}"
        found = []
        for run, saved_status, saved in self._query(select, *wanted):
            result = self.result(run) if saved_status == "running" else _RESULTS.decode(saved)
            if status in (None, result.status):
                found.append(result)
            if len(found) == limit:
                break
        return found

    def untouched_since(self, moment: float) -> set[str]:
        return {run for (run,) in self._query("SELECT id FROM runs WHERE updated <= ?", moment)}

    def ids_like(self, pattern: str) -> list[str]:
        return [run for (run,) in self._query("SELECT id FROM runs WHERE id LIKE ?", pattern)]

    def is_live(self, run: str) -> bool:
        return self.database.is_locked(run)

    def _key(self, run: str) -> int:
        if not (rows := self._query("SELECT key FROM runs WHERE id = ?", run)):
            raise Refusal(f"run {run} has been pruned")
        return int(rows[0][0])
