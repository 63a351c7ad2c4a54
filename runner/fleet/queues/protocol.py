"""What a consumer needs of a broker."""

from dataclasses import dataclass
from typing import Any, Protocol

from runner.spec.problems import Failure


class BrokerError(Failure):
    """The broker cannot be used now. The tasks that it holds are safe."""


class Unrunnable(Exception):
    """No consumer could run this task, at any time."""


@dataclass(frozen=True)
class Settings:
    claim: float  # The seconds for which a task stays with a consumer that has gone silent.
    attempts: int
    dead_letters: str | None


class Delivery(Protocol):
    """A task, and this consumer's claim on it."""

    id: str  # The broker's, and the same in every delivery of the task.

    def fields(self) -> dict[str, Any]:
        """Raises `Unrunnable`."""

    def renew(self) -> bool:
        """False if the claim is no longer this consumer's, who then leaves it alone."""

    def give_back(self, pause: float) -> None:
        """For any consumer, after the pause. A broker may cut a long pause short."""

    def acknowledge(self) -> None: ...

    def copy_to_dead_letters(self, reason: str, run: str | None) -> None: ...


class Queue(Protocol):
    """Making one reaches no server. Any method, a delivery's too, may raise `BrokerError`."""

    name: str  # For people. It holds no password.
    identity: str  # The same under any name of the broker's host. Known after `open`.

    def open(self) -> list[str]:
        """What the user should be told. Refuses a queue that is set up wrongly."""

    def receive(self) -> Delivery | None:
        """Waits a few seconds at most."""

    def is_empty(self) -> bool:
        """No task is waiting, paused, or held by any consumer."""

    def close(self) -> None: ...
