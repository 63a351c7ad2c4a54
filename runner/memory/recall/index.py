"""The searchable copy of a run's texts. All in it is derived, so a lost file is only rebuilt."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.core.ports import RunError

_FILE = "recall-1.sqlite"
# About what a small embedding model reads at once.
_PASSAGE = 800
_BREAKS = ("\n\n", "\n", " ", ",")
_MOST_TERMS = 64
_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, seq INTEGER, carried BLOB);
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, title TEXT, step INTEGER, stamp TEXT);
CREATE INDEX IF NOT EXISTS sources_by_step ON sources (step);
-- In order, a source's passages make up its text. One with no digest is never searched.
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, source TEXT, line INTEGER, col INTEGER, heading TEXT, text TEXT,
    digest INTEGER
);
CREATE INDEX IF NOT EXISTS passages_by_source ON passages (source);
CREATE INDEX IF NOT EXISTS passages_by_digest ON passages (digest);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    heading, text, content = passages, content_rowid = id, tokenize = 'porter unicode61'
);
CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON passages WHEN new.digest IS NOT NULL BEGIN
    INSERT INTO words (rowid, heading, text) VALUES (new.id, new.heading, new.text);
END;
CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON passages WHEN old.digest IS NOT NULL BEGIN
    INSERT INTO words (words, rowid, heading, text)
    VALUES ('delete', old.id, old.heading, old.text);
END;
CREATE TABLE IF NOT EXISTS vectors (
    model TEXT, digest INTEGER, vector BLOB, PRIMARY KEY (model, digest)
);
"""


@dataclass(frozen=True)
class Hit:
    passage: int
    source: str
    title: str
    line: int
    column: int
    snippet: str


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def progress(self) -> tuple[int, bytes]:
        """How far the journal has been read, and what its reader has to carry on from there."""
        return self.database.execute("SELECT seq, carried FROM progress").fetchone() or (0, b"{}")

    def advance(self, seq: int, carried: bytes) -> None:
        self.database.execute("REPLACE INTO progress VALUES (1, ?, ?)", (seq, carried))

    def add(
        self,
        name: str,
        text: str,
        *,
        title: str = "",
        step: int | None = None,
        stamp: str | None = None,
        searchable: bool = True,
    ) -> None:
        self.remove(name)
        self.database.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (name, title, step, stamp))
        # A result is also found by its call, and a file by its path.
        heading = title if stamp is None else name.partition(":")[2]
        self.database.executemany(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (
                (
                    name,
                    line,
                    column,
                    "" if at else heading,
                    part,
                    _digest(part) if searchable else None,
                )
                for at, (line, column, part) in enumerate(_passages(text))
            ),
        )

    def remove(self, name: str) -> None:
        self.database.execute("DELETE FROM passages WHERE source = ?", (name,))
        self.database.execute("DELETE FROM sources WHERE name = ?", (name,))

    def has(self, name: str) -> bool:
        return bool(
            self.database.execute("SELECT 1 FROM sources WHERE name = ?", (name,)).fetchone()
        )

    def text(self, name: str) -> str:
        select = "SELECT text FROM passages WHERE source = ? ORDER BY id"
        return "".join(part for (part,) in self.database.execute(select, (name,)))

    def titles_in(self, step: int) -> list[tuple[str, str]]:
        select = "SELECT name, title FROM sources WHERE step = ? ORDER BY rowid"
        return self.database.execute(select, (step,)).fetchall()

    def stamps(self) -> dict[str, str]:
        return dict(self.database.execute("SELECT name, stamp FROM sources WHERE stamp NOT NULL"))

    def search(self, query: str, most: int, source: str = "") -> list[Hit]:
        """The passages that hold any of the words, the best first and then the newest."""
        if not (expression := _any_word_of(query)):
            return []
        ranked = self.database.execute(
            "SELECT id FROM words JOIN passages ON id = words.rowid"
            " WHERE words MATCH ? AND ? IN ('', source) ORDER BY rank, id DESC LIMIT ?",
            (expression, source, most),
        ).fetchall()
        select = (
            "SELECT id, source, title, line, col, snippet(words, 1, '', '', '...', 32)"
            " FROM words JOIN passages ON id = words.rowid JOIN sources ON name = source"
            " WHERE words MATCH ? AND words.rowid = ?"
        )
        return [
            Hit(*self.database.execute(select, (expression, at)).fetchone()) for (at,) in ranked
        ]

    def newest_with(self, digest: int) -> Hit:
        select = (
            "SELECT id, source, title, line, col, text FROM passages JOIN sources ON name = source"
            " WHERE digest = ? ORDER BY id DESC"
        )
        return Hit(*self.database.execute(select, (digest,)).fetchone())


@contextmanager
def opened(folder: Path, journal_length: int) -> Iterator[Index]:
    path = folder / _FILE
    if not _is_sound(path, journal_length):
        for leftover in folder.glob(f"{_FILE}*"):
            leftover.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(_TABLES)
        yield Index(database)


@contextmanager
def explaining_trouble() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RunError(
            "workspace",
            f"The index of `recall` cannot be used ({error}). It needs room on the disk of "
            "LOOPRUN_HOME, and a Python whose SQLite has FTS5.",
        ) from error


def _is_sound(path: Path, journal_length: int) -> bool:
    """A loss of power can tear the file, or leave it ahead of the journal."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:
        whole = database.execute("PRAGMA quick_check").fetchone() == ("ok",)
        return whole and Index(database).progress()[0] <= journal_length
    return False


def _any_word_of(query: str) -> str:
    """Only letters and digits reach FTS5, in quotes. `AB-12` is a phrase and its parts too."""
    terms = (re.findall(r"[^\W_]+", term) for term in query.split())
    phrases = dict.fromkeys(each for parts in terms if parts for each in (" ".join(parts), *parts))
    return " OR ".join(f'"{phrase}"' for phrase in list(phrases)[:_MOST_TERMS])


def _passages(text: str) -> Iterator[tuple[int, int, str]]:
    """Each with its line and column. Cuts prefer paragraphs, so an edit seldom moves later ones."""
    start, line, column = 0, 1, 1
    while True:
        end = start + _PASSAGE
        if end < len(text):
            found = ((text.rfind(mark, start + _PASSAGE // 4, end), mark) for mark in _BREAKS)
            end = next((at + len(mark) for at, mark in found if at >= 0), end)
        part = text[start:end]
        yield line, column, part
        if end >= len(text):
            return
        column = len(part) - part.rfind("\n") if "\n" in part else column + len(part)
        start, line = end, line + part.count("\n")


def _digest(text: str) -> int:
    """Within SQLite's signed integers."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1
