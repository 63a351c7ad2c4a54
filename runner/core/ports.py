"""What the rows above `core` are handed, and the ways that their work can be cut short."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, Literal, Protocol

from runner.core.budget import Cap
from runner.core.events import Event, HandedOff, Record, RunEnded
from runner.core.state import State
from runner.spec.model import Spec

POLL_SECONDS = 0.05  # How often whatever waits looks for a reason to stop.
_DISK_FIXES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Make room on the disk."),
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Put its permissions right."),
}


class RunError(Exception):
    """The run cannot go on until a person mends something. It can then be resumed."""

    def __init__(
        self, reason: Literal["model", "agent", "check", "commit", "workspace"], message: str
    ) -> None:
        super().__init__(message)
        self.event = RunEnded("error", reason, message)

    @classmethod
    def from_disk(cls, error: OSError) -> "RunError":
        where = f" ({error.filename})" if error.filename else ""
        fix = _DISK_FIXES.get(error.errno or 0, "")
        return cls("workspace", f"{error.strerror or error}{where}. {fix}".strip())


class OverBudget(Exception):
    def __init__(self, cap: Cap) -> None:
        super().__init__(cap.name)
        self.cap = cap


class NeedsPerson(Exception):
    def __init__(self, event: HandedOff) -> None:
        super().__init__(event.reason)
        self.event = event


class Stopped(Exception):
    """A signal or `looprun cancel` asked the run to stop."""

    def __init__(self, event: RunEnded) -> None:
        super().__init__(event.reason)
        self.event = event


class Watcher:
    """Sees a run as it happens. This one ignores it."""

    streams = False  # Whether anyone would see a reply arrive word by word.

    def on_spec(self, spec: Spec, run: str) -> None:
        """The spec has been read, and its models are about to be looked up."""

    def on_limits(self, spec: Spec, state: State) -> None:
        """The run is about to begin or go on, under this spec."""

    def on_plan(self, spec: Spec) -> None:
        """The spec now has the sub-goals that the run has read."""

    def on_record(self, record: Record, state: State) -> None:
        """`state` already includes `record`."""

    def on_activity(self, text: str) -> None:
        """Something slow has begun."""

    def on_text(self, text: str) -> None:
        """More of a model's reply has arrived."""

    def on_download(self, name: str, done: int, total: int) -> None:
        """Bytes of a model have been fetched."""


class Blobs(Protocol):
    """Bytes, stored by their hash."""

    def put(self, data: bytes) -> str: ...

    def get(self, digest: str) -> bytes: ...

    def put_file(self, file: BinaryIO) -> str: ...

    def read(self, digest: str) -> Iterator[bytes]: ...

    def batch(self) -> AbstractContextManager[None]:
        """Store all that is put meanwhile with one write to the disk."""


class Recorder(Protocol):
    @property
    def state(self) -> State: ...

    @property
    def blobs(self) -> Blobs: ...

    @property
    def watcher(self) -> Watcher: ...

    def record(self, event: Event) -> None:
        """Append `event` to the journal, and fold it into `state`."""

    def records(self, after: int = 0) -> Iterator[Record]:
        """What the journal holds past the sequence number `after`."""

    def take_mail(self) -> None:
        """Record what has come from outside: guidance, a cancellation or a signal."""

    def poll(self) -> None:
        """Raise `Stopped` if the run should stop. Whatever waits calls this often."""

    def require_owner(self) -> None:
        """Raise if the run has been taken from this process, as from one that was frozen."""

    def unrecorded_seconds(self) -> float:
        """The working time since the last event."""

    def redact(self, text: str) -> str:
        """`text` with model keys blanked out."""
