"""A scripted reply as each provider writes it, whole or as a stream of events."""

import hashlib
import json

_PIECE = 12


def signature(thinking):
    return hashlib.sha256(thinking.encode()).hexdigest()


def whole(request, say):
    return (_openai if request.format == "openai" else _anthropic)(request, say)


def events(request, say):
    return list((_openai_events if request.format == "openai" else _anthropic_events)(request, say))


def error(request, message, code):
    if request.format == "openai":
        return {"error": {"message": message, "type": code, "param": None, "code": code}}
    return {"type": "error", "error": {"type": code, "message": message}}


def _pieces(text):
    return [text[at : at + _PIECE] for at in range(0, len(text), _PIECE)]


def _calls(request, say):
    for index, call in enumerate(say.calls):
        args = call["args"] if isinstance(call["args"], str) else json.dumps(call["args"])
        yield call.get("id", f"call_{request.number}_{index}"), call["tool"], args


def _openai(request, say):
    message = {"role": "assistant", "content": say.text or None}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if say.calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": args}}
            for id, name, args in _calls(request, say)
        ]
    reason = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    body = {
        "id": f"chatcmpl-{request.number}",
        "object": "chat.completion",
        "created": 1,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
    if say.usage:
        body["usage"] = {
            "prompt_tokens": say.usage[0],
            "completion_tokens": say.usage[1],
            "total_tokens": sum(say.usage),
            "prompt_tokens_details": {"cached_tokens": say.cached},
            **say.counts,
        }
    return body


def _openai_events(request, say):
    body = _openai(request, say)
    (choice,), usage = body.pop("choices"), body.pop("usage", None)
    body["object"] = "chat.completion.chunk"

    def chunk(reason=None, **delta):
        return {**body, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk(role="assistant", content="")
    yield from (chunk(reasoning_content=piece) for piece in _pieces(say.thinking))
    yield from (chunk(content=piece) for piece in _pieces(say.text))
    for index, (id, name, args) in enumerate(_calls(request, say)):
        function = {"name": name, "arguments": ""}
        yield chunk(
            tool_calls=[{"index": index, "id": id, "type": "function", "function": function}]
        )
        for piece in _pieces(args):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk(choice["finish_reason"])
    if usage and request.body.get("stream_options", {}).get("include_usage"):
        yield {**body, "choices": [], "usage": usage}
    yield "[DONE]"


def _blocks(request, say):
    """A call's input stays text here, as it is in a stream."""
    if say.thinking:
        yield {"type": "thinking", "thinking": say.thinking, "signature": signature(say.thinking)}
    forced = request.body.get("tool_choice", {}).get("name")
    if say.text and forced:
        yield {
            "type": "tool_use",
            "id": f"call_{request.number}",
            "name": forced,
            "input": say.text,
        }
    elif say.text:
        yield {"type": "text", "text": say.text}
    for id, name, args in _calls(request, say):
        yield {"type": "tool_use", "id": id, "name": name, "input": args}


def _parsed(block):
    # Unstreamed, this format cannot carry arguments that are not JSON.
    try:
        return {**block, "input": json.loads(block["input"])} if "input" in block else block
    except ValueError:
        return {**block, "input": {}}


def _anthropic(request, say):
    content = [_parsed(block) for block in _blocks(request, say)]
    calls = any(block["type"] == "tool_use" for block in content)
    body = {
        "id": f"msg_{request.number}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": "max_tokens" if say.cut_off else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
    }
    # The format demands a usage, so a server that has none to give writes zeros.
    prompt, written = say.usage or (0, 0)
    body["usage"] = {
        "input_tokens": prompt - say.cached - say.cache_write,
        "cache_read_input_tokens": say.cached,
        "cache_creation_input_tokens": say.cache_write,
        "output_tokens": written,
    }
    return body


def _anthropic_events(request, say):
    body = _anthropic(request, say)
    written = body["usage"]["output_tokens"]
    usage = {**body["usage"], "output_tokens": min(written, 1)}
    opening = {**body, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(_blocks(request, say)):
        emptied, kind, source, name = {
            "text": ({"text": ""}, "text_delta", "text", "text"),
            "thinking": ({"thinking": "", "signature": ""}, "thinking_delta", *["thinking"] * 2),
            "tool_use": ({"input": {}}, "input_json_delta", "input", "partial_json"),
        }[block["type"]]
        deltas = [{"type": kind, name: piece} for piece in _pieces(block[source])]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": written}}
    yield {"type": "message_stop"}
