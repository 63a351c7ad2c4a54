"""What the journal needs of a database: SQL that both kinds take, and a lock for each run."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from runner.spec.problems import Failure, Refusal

CAN_GO_ON = "A run that this cut short can then go on, with `looprun resume RUN`."


class JournalError(Failure):
    """The journal cannot be read or written. What it already holds is safe."""


class Busy(Refusal):
    """Another process owns the run."""

    def __init__(self, run: str) -> None:
        super().__init__(
            f"run {run} is being run by another process: watch it with "
            f"`looprun trace {run} --follow`, or end it with `looprun cancel {run}`"
        )


class Database(Protocol):
    name: str  # For people. It holds no password.

    def close(self) -> None: ...

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        """Each `?` stands for a parameter."""

    def transaction(self, *, alone: bool = False) -> AbstractContextManager[None]:
        """All or nothing. One that is opened inside another is part of it.

        With `alone`, no other connection's transaction is under way meanwhile.
        """

    def sync(self) -> None:
        """What is committed outlives the process at once. After this it outlives a power cut."""

    def lock(self, run: str, patience: float) -> AbstractContextManager[None]:
        """Raises `Busy`. The lock dies with its process, however that ends."""

    def is_locked(self, run: str) -> bool: ...

    def evict(self, run: str, silent_for: float) -> None:
        """Cut off the lock's holder for good, if it has made no query for so many seconds."""

    def forget_lock(self, run: str) -> None: ...

    def give_room_back(self) -> None: ...


def require_known_format(name: str, version: int, newest: int) -> None:
    if version > newest:
        raise Refusal(
            f"{name} was written by a newer looprun (format {version}; this one reads up "
            f"to {newest}): upgrade looprun, or use another journal"
        )
