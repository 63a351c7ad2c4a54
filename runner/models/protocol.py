"""What looprun needs of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from runner.core.budget import SHORTEST_REPLY, Tariff
from runner.core.messages import Reply, Request, Role, Usage
from runner.core.ports import Watcher
from runner.spec.model import ModelSpec, Price

FREE = Tariff(((0, Price(input=0, output=0, cached_input=0, cache_write=0)),))
# Each call reserves its longest reply, so a model's own limit is more than is worth asking for.
_USUAL_REPLY_LIMIT = 16_384


@dataclass(frozen=True)
class Profile:
    context_window: int
    longest_reply: int
    tariff: Tariff
    shortest_reply: int = SHORTEST_REPLY


def profile_for(spec: ModelSpec, window: int, tariff: Tariff, limit: int | None = None) -> Profile:
    """What is known of a model, overridden by what the spec says."""
    window = spec.context_window or window
    usual = min(window // 4, limit or _USUAL_REPLY_LIMIT, _USUAL_REPLY_LIMIT)
    tariff = Tariff(((0, spec.price),)) if spec.price else tariff
    return Profile(window, spec.max_output_tokens or usual, tariff)


@dataclass(frozen=True)
class Attempt:
    request: Request
    role: Role
    max_tokens: int
    timeout: float
    position: int  # How many replies this model has given in this role, in the whole run.
    stream: bool
    # Takes each piece of the reply, and says whether anyone still waits for the rest.
    on_text: Callable[[str], bool]


class ModelError(Exception):
    """`passing` errors are retried, and they and `credit` lead to the fallbacks.

    After `schema` or `thinking` the call is made again without that part of it.
    """

    def __init__(
        self,
        kind: Literal["passing", "lasting", "credit", "overflow", "schema", "thinking"],
        message: str,
        *,
        retry_after: float | None = None,
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed


class Model(Protocol):
    @property
    def profile(self) -> Profile: ...

    def prepare(self, watcher: Watcher) -> None:
        """Do what is slow and is no part of a call, such as a download."""

    def complete(self, attempt: Attempt) -> tuple[Reply, Usage | None]:
        """Make one attempt, or raise `ModelError`. The usage is None if none was reported."""
