"""What real providers refuse. Where servers of one format differ, the stricter rule holds."""

import json
import re

from support.provider_replies import signature

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_OPENAI_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "reasoning_content"}


class _Refused(Exception):
    pass


def problem(request):
    """Why a provider would answer 400, or None."""
    try:
        _need(request.body.get("model"), "model is required")
        _need(request.body.get("messages"), "messages must not be empty")
        limit = request.max_tokens
        _need(limit is None or (type(limit) is int and limit > 0), "max_tokens must be above 0")
        (_openai if request.format == "openai" else _anthropic)(request.body)
    except _Refused as refusal:
        return str(refusal)
    return None


def _need(condition, message):
    if not condition:
        raise _Refused(message)


class _Calls:
    def __init__(self, tools, id_pattern):
        self.tools, self.id_pattern = tools, id_pattern
        self.seen, self.open = set(), set()
        _need(len({name for name, _ in tools}) == len(tools), "tool names must be unique")
        for name, schema in tools:
            _need(_NAME.fullmatch(name), f"bad tool name {name!r}")
            _need(schema.get("type") == "object", "a tool's schema must be of an object")

    def made(self, id, name, arguments):
        _need(self.tools, "tool history without tools")
        _need(re.fullmatch(self.id_pattern, id or ""), f"malformed call id {id!r}")
        _need(id not in self.seen, f"duplicate call id {id}")
        _need(_NAME.fullmatch(name or ""), f"bad tool name {name!r}")
        _need(isinstance(arguments, dict), "arguments must be a JSON object")
        self.seen.add(id)
        self.open.add(id)

    def answered(self, id):
        _need(id in self.open, f"a result without its call: {id}")
        self.open.remove(id)

    def all_answered(self):
        _need(not self.open, f"a call without its result: {sorted(self.open)}")


def _json(text):
    try:
        return json.loads(text)
    except ValueError:
        return None


def _openai(body):
    _need(body.get("tools") != [], "tools must not be empty")
    _need(body.get("stream") or "stream_options" not in body, "stream_options without stream")
    if shape := body.get("response_format", {}).get("json_schema"):
        _need(shape["schema"].get("type") == "object", "a response format must be of an object")
    functions = [tool["function"] for tool in body.get("tools", ())]
    calls = _Calls([(each["name"], each["parameters"]) for each in functions], r"\S{1,40}")
    for message in body["messages"]:
        role = message.get("role")
        _need(role in ("system", "developer", "user", "assistant", "tool"), f"bad role {role}")
        _need(message.keys() <= _OPENAI_FIELDS, f"unknown field among {sorted(message)}")
        if role == "tool":
            _need(message.get("content") is not None, "a result needs content")
            calls.answered(message.get("tool_call_id"))
            continue
        calls.all_answered()
        _need(message.get("tool_calls") != [], "tool_calls must not be empty")
        _need(message.get("content") or message.get("tool_calls"), "empty content")
        for call in message.get("tool_calls", ()):
            function = call["function"]
            calls.made(call.get("id"), function["name"], _json(function["arguments"]))
    calls.all_answered()


def _anthropic(body):
    _need("max_tokens" in body, "max_tokens is required")
    _need("stream_options" not in body and "response_format" not in body, "unknown field")
    if room := body.get("thinking", {}).get("budget_tokens"):
        _need(1024 <= room < body["max_tokens"], "thinking budget must be from 1024 to max_tokens")
        forced = body.get("tool_choice", {}).get("type") in ("tool", "any")
        _need(not forced, "thinking cannot go with a forced tool")
    _need(json.dumps(body).count('"cache_control": {') <= 4, "at most 4 cache markers")
    tools = [(tool["name"], tool["input_schema"]) for tool in body.get("tools", ())]
    calls = _Calls(tools, r"[A-Za-z0-9_-]+")
    _blocks(body.get("system") or "none")
    messages = body["messages"]
    _need(messages[0]["role"] == messages[-1]["role"] == "user", "the user speaks first and last")
    for message in messages:
        _need(message["role"] in ("user", "assistant"), f"bad role {message['role']}")
        for block in _blocks(message["content"]):
            if block["type"] == "tool_result":
                _need(message["role"] == "user", "a result must come from the user")
                calls.answered(block["tool_use_id"])
            elif block["type"] == "tool_use":
                calls.made(block["id"], block["name"], block["input"])
            elif message["role"] == "user":
                calls.all_answered()
        if message["role"] == "user":
            calls.all_answered()


def _blocks(content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    _need(blocks, "empty content")
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            _need(block["text"].strip(), "empty content")
        elif block["type"] == "thinking":
            _need(block.get("signature") == signature(block["thinking"]), "bad thinking signature")
            _need(not index, "thinking must come first, and once")
        elif block["type"] == "tool_result" and isinstance(block.get("content"), list):
            _blocks(block["content"])
    return blocks
