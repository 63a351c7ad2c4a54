"""Between looprun's messages and the chat format that litellm speaks."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from runner.core.messages import Message, Reply, ToolCall, ToolOffer, Usage, portable_name
from runner.models.protocol import ModelError

_NATIVE_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning_items")


def messages(history: Sequence[Message], model: str) -> list[dict[str, Any]]:
    # A provider takes back its own ids, which may hold a signature, but not always another's.
    ids = {
        call.id: call.id if message.author == model else _portable(call.id)
        for message in history
        for call in message.calls
    }
    return [_message(message, model, ids) for message in history]


def _portable(call_id: str) -> str:
    """Nine letters or digits, which is the narrowest of the providers' rules."""
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def _message(message: Message, model: str, ids: dict[str, str]) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        sent["tool_call_id"] = ids[message.answers]
    if message.calls:
        sent["content"] = message.text if message.text.strip() else None
        sent["tool_calls"] = [_call(call, ids[call.id]) for call in message.calls]
    return sent | (message.native if message.author == model else {})


def _call(call: ToolCall, call_id: str) -> dict[str, Any]:
    # A provider refuses a history that holds a broken call, even one that its own model made.
    name = portable_name(call.name) or "unnamed"
    arguments = call.arguments if call.parsed() else "{}"
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def tools(offers: Iterable[ToolOffer]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": msgspec.to_builtins(offer)} for offer in offers]


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    # Strict mode accepts only a subset of JSON Schema. The check enforces the whole of it.
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def with_call_ids(chunk: Any) -> Any:
    """litellm drops a streamed call that has no id. The meter replaces this stand-in."""
    for choice in chunk.choices:
        for call in choice.delta.tool_calls or ():
            if not call.id and call.function and call.function.name:
                call.id = "no id"
    return chunk


def reply(response: Any) -> Reply:
    if not response or not response.choices:
        raise ModelError("passing", "the provider's answer held no reply", maybe_billed=True)
    choice = response.choices[0]
    calls = tuple(
        ToolCall(call.id or "", call.function.name or "", call.function.arguments or "")
        for call in choice.message.tool_calls or ()
    )
    fields = choice.message.model_dump()
    native = {name: fields[name] for name in _NATIVE_FIELDS if fields.get(name)}
    message = Message("assistant", choice.message.content or "", calls, native=native)
    return Reply(message, cut_off=choice.finish_reason == "length")


def streamed_usage(response: Any, chunks: Iterable[Any]) -> Usage | None:
    """litellm's sum of a stream leaves out reasoning that was counted in the total alone."""
    reported = [found for chunk in chunks if (found := usage(getattr(chunk, "usage", None)))]
    if not reported or not (summed := usage(getattr(response, "usage", None))):
        return None
    return msgspec.structs.replace(summed, output=max(each.output for each in (summed, *reported)))


def usage(reported: Any) -> Usage | None:
    """litellm reports zeros where the provider reported nothing."""
    if not reported or not getattr(reported, "prompt_tokens", 0):
        return None
    details = getattr(reported, "prompt_tokens_details", None)
    return Usage(
        input=reported.prompt_tokens,
        # Some providers count reasoning in the total alone.
        output=max(reported.completion_tokens, reported.total_tokens - reported.prompt_tokens),
        cached=getattr(details, "cached_tokens", 0) or 0,
        cache_write=getattr(details, "cache_write_tokens", 0) or 0,
    )
