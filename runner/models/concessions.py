"""Parts of a request that a provider has refused, and that a call can do without."""

import msgspec
from msgspec.structs import replace

from runner.core.messages import Message, Request
from runner.models.fallbacks import Account, account
from runner.models.protocol import ModelError
from runner.spec.model import ModelSpec


class Concessions:
    def __init__(self) -> None:
        self._no_schema: set[Account] = set()
        self._stale_thinking: dict[Account, set[bytes]] = {}

    def applied(self, model: ModelSpec, request: Request) -> Request:
        if account(model) in self._no_schema:
            request = replace(request, response_schema=None)
        if stale := self._stale_thinking.get(account(model)):
            kept = (replace(m, native={}) if _thinking(m) in stale else m for m in request.messages)
            request = replace(request, messages=tuple(kept))
        return request

    def make(self, model: ModelSpec, request: Request, error: ModelError) -> str | None:
        """What the next attempt goes without, if anything is left to give up for `error`."""
        if error.kind == "schema" and account(model) not in self._no_schema:
            self._no_schema.add(account(model))
            return "a response format"
        # Some models' signatures cover all that came before, so masking a result voids them.
        thinking = {_thinking(message) for message in request.messages if message.native}
        if error.kind == "thinking" and thinking - self._stale_thinking.get(account(model), set()):
            self._stale_thinking[account(model)] = thinking
            return "its earlier thinking, which it no longer accepts"
        return None


def _thinking(message: Message) -> bytes:
    return msgspec.json.encode(message.native)
