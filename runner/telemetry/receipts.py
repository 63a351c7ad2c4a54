"""Which of a run's spans a collector has accepted. Whoever takes the run up sends the rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_ID_BYTES = 8


@dataclass(frozen=True)
class Receipts:
    path: Path

    def read(self) -> set[int]:
        data = self.path.read_bytes() if self.path.exists() else b""
        starts = range(0, len(data), _ID_BYTES)
        return {int.from_bytes(data[start : start + _ID_BYTES]) for start in starts}

    def add(self, spans: Iterable[int]) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(b"".join(span.to_bytes(_ID_BYTES) for span in spans))
