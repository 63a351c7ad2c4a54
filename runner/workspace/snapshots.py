"""A snapshot is a manifest of paths, modes and hashes, stored as a blob.

Only a run's first snapshot lists every file. Each later one lists how it differs from the first, so
storing or comparing it costs what the run has changed, however large the tree is.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import msgspec

from runner.core.ports import Blobs
from runner.workspace.tree import Entries, Entry, has_content

Changes = dict[str, tuple[Entry | None, Entry | None]]

_MANIFEST = msgspec.msgpack.Decoder(list[tuple[bytes, Entry | None]])


def store(entries: Entries, blobs: Blobs) -> str:
    # As bytes, because a file's name need not be valid text.
    rows = sorted((os.fsencode(path), entry) for path, entry in entries.items())
    return blobs.put(msgspec.msgpack.encode(rows))


def fetch(digest: str, blobs: Blobs) -> dict[str, Entry | None]:
    return {os.fsdecode(path): entry for path, entry in _MANIFEST.decode(blobs.get(digest))}


@dataclass(frozen=True)
class Snapshot:
    first: Entries
    delta: Entries

    def __getitem__(self, path: str) -> Entry | None:
        return self.delta[path] if path in self.delta else self.first.get(path)

    def entries(self) -> dict[str, Entry]:
        return {path: entry for path, entry in {**self.first, **self.delta}.items() if entry}

    def updated(self, entries: Entries) -> "Snapshot":
        merged = {**self.delta, **entries}
        differing = {path: new for path, new in merged.items() if new != self.first.get(path)}
        return Snapshot(self.first, differing)

    def changes_to(self, later: "Snapshot") -> Changes:
        pairs = {path: (self[path], later[path]) for path in sorted({*self.delta, *later.delta})}
        return {path: (old, new) for path, (old, new) in pairs.items() if old != new}


def files_in(changes: Changes) -> Changes:
    return {path: pair for path, pair in changes.items() if any(map(has_content, pair))}


def targets_of(changes: Changes) -> dict[str, Entry | None]:
    return {path: new for path, (_, new) in changes.items()}


class Snapshots:
    """One run's snapshots, by digest."""

    def __init__(self, first: str, blobs: Blobs) -> None:
        self._first_digest = first
        self._blobs = blobs
        self._load = lru_cache(maxsize=8)(self._fetch)

    @cached_property
    def first(self) -> Entries:
        return fetch(self._first_digest, self._blobs)

    def __getitem__(self, digest: str) -> Snapshot:
        return self._load(digest)

    def save(self, snapshot: Snapshot) -> str:
        return store(snapshot.delta, self._blobs) if snapshot.delta else self._first_digest

    def changes(self, earlier: str, later: str) -> Changes:
        return {} if earlier == later else self[earlier].changes_to(self[later])

    def changes_over(self, stretches: Iterable[tuple[str, str]]) -> list[Changes]:
        """In one set, but a path that another hand changed in between goes on in a further set."""
        sets: list[Changes] = []
        for earlier, later in stretches:
            for path, (old, new) in self.changes(earlier, later).items():
                place = sum(path in changes for changes in sets)
                if place and sets[place - 1][path][1] == old:
                    place -= 1
                    old, _ = sets[place].pop(path)
                if place == len(sets):
                    sets.append({})
                if old != new:
                    sets[place][path] = (old, new)
        return [dict(sorted(changes.items())) for changes in sets]

    def paths_ever_changed(self, digests: Iterable[str]) -> set[str]:
        return {path for digest in digests for path in self[digest].delta}

    def _fetch(self, digest: str) -> Snapshot:
        is_first = digest == self._first_digest
        return Snapshot(self.first, {} if is_first else fetch(digest, self._blobs))
