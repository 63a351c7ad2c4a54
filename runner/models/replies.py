"""What providers leave out of a reply: a count of its tokens, and ids that can be relied on."""

import re

from msgspec.structs import replace

from runner import text
from runner.core.messages import Reply, Request, Usage


def likely_tokens(request: Request, model: str) -> int:
    if request.counted and request.counted.model == model:
        return request.counted.tokens + text.estimate_tokens(request.counted.added)
    return text.estimate_tokens(request.size())


def estimate(request: Request, reply: Reply, model: str, max_tokens: int) -> Usage:
    written = max_tokens if reply.cut_off else text.estimate_tokens(reply.message.size())
    return Usage(likely_tokens(request, model), min(written, max_tokens), estimated=True)


def tidied(reply: Reply, model: str, call_number: int, request: Request) -> Reply:
    """Sign the reply, give each tool call an id of its own, and mark one that was cut off."""
    taken = {call.id for message in request.messages for call in message.calls}
    calls = []
    for index, call in enumerate(reply.message.calls, start=1):
        usable = call.id not in taken and re.fullmatch(r"\S+", call.id)
        call_id = call.id if usable else f"c{call_number:05}n{index:02}"
        taken.add(call_id)
        cut_off = reply.cut_off and index == len(reply.message.calls)
        calls.append(replace(call, id=call_id, cut_off=cut_off))
    return replace(reply, message=replace(reply.message, author=model, calls=tuple(calls)))
