"""Bytes stored once by their hash, in compressed chunks so that no file need fit in memory."""

import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO, cast

from runner.journal.database import Database, JournalError

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class BlobStore:
    """One run's view of the store. A blob is kept for as long as a run that put it is."""

    database: Database
    run_key: int

    def put(self, data: bytes) -> str:
        return self.put_file(io.BytesIO(data))

    def get(self, digest: str) -> bytes:
        return b"".join(self.read(digest))

    def batch(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def put_file(self, file: BinaryIO) -> str:
        digest = hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()
        with self.database.transaction():
            if (key := self._key(digest)) is None:
                file.seek(0)
                key, digest = self._store(file)
            use = "INSERT INTO blob_uses VALUES (?, ?) ON CONFLICT DO NOTHING"
            self.database.query(use, self.run_key, key)
        return digest

    def read(self, digest: str) -> Iterator[bytes]:
        if (key := self._key(digest)) is None:
            raise JournalError(f"the journal has no blob {digest}: was its run pruned?")
        select = "SELECT data FROM chunks WHERE blob = ? AND number = ?"
        for number in count():
            if not (rows := self.database.query(select, key, number)):
                return
            yield zlib.decompress(rows[0][0])

    def _key(self, digest: str) -> int | None:
        """Of two copies, this run's own, which no pruning can take away."""
        select = """SELECT key FROM blobs LEFT JOIN blob_uses ON blob = key AND run = ?
            WHERE digest = ? ORDER BY run IS NULL LIMIT 1"""
        rows = self.database.query(select, self.run_key, digest)
        return rows[0][0] if rows else None

    def _store(self, file: BinaryIO) -> tuple[int, str]:
        # Hashed again as it is stored, since a file can change between two readings.
        query, hasher = self.database.query, hashlib.sha256()
        [(key,)] = query("INSERT INTO blobs (digest) VALUES ('') RETURNING key")
        for number, chunk in enumerate(_chunks(file)):
            hasher.update(chunk)
            query("INSERT INTO chunks VALUES (?, ?, ?)", key, number, zlib.compress(chunk, 1))
        digest = hasher.hexdigest()
        if (known := self._key(digest)) is not None:
            query("DELETE FROM blobs WHERE key = ?", key)
            return known, digest
        query("UPDATE blobs SET digest = ? WHERE key = ?", digest, key)
        return key, digest


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_CHUNK_BYTES), b"")
