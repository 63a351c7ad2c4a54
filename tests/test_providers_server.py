"""The loopback provider refuses what a real one would, so that the tests over it can fail."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from support.provider import Provider

ASK = {"role": "user", "content": "Go"}
OBJECT = {"type": "object"}
PATHS = {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}
TOOLS = {
    "openai": [{"type": "function", "function": {"name": "read", "parameters": OBJECT}}],
    "anthropic": [{"name": "read", "input_schema": OBJECT}],
}


def made(format, id="c1", name="read", args=None):
    if format == "anthropic":
        block = {"type": "tool_use", "id": id, "name": name, "input": args or {}}
        return {"role": "assistant", "content": [block]}
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": args or "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(format, id="c1"):
    if format == "anthropic":
        block = {"type": "tool_result", "tool_use_id": id, "content": "ok"}
        return {"role": "user", "content": [block]}
    return {"role": "tool", "tool_call_id": id, "content": "ok"}


def faults(format):
    call, answer = made(format), result(format)
    yield "a result without its call", [ASK, answer], {}
    yield "a call without its result", [ASK, call, ASK], {}
    yield "a call without its result", [ASK, call, ASK, answer], {}
    yield "duplicate call id", [ASK, call, answer, call, answer], {}
    yield "malformed call id", [ASK, made(format, id="a b"), result(format, "a b")], {}
    yield "bad tool name", [ASK, made(format, name="fs.read"), answer], {}
    yield "arguments must be", [ASK, made(format, args='{"path'), answer], {}
    yield "tool history without tools", [ASK, call, answer], {"tools": None}
    yield "empty content", [ASK, {"role": "assistant", "content": ""}, ASK], {}
    yield "max_tokens", [ASK], {"max_tokens": 0}
    if format == "anthropic":
        forged = {"type": "thinking", "thinking": "Hm", "signature": "made up"}
        yield "signature", [ASK, {"role": "assistant", "content": [forged]}, ASK], {}
        yield "thinking budget", [ASK], {"thinking": {"type": "enabled", "budget_tokens": 2000}}
        yield "empty content", [{"role": "user", "content": [{"type": "text", "text": " "}]}], {}


@pytest.mark.parametrize("format", PATHS)
def test_a_sound_history_is_answered_and_each_fault_is_refused_on_one_connection(format):
    with Provider("Hello") as provider, closing(HTTPConnection(provider.url[7:])) as connection:

        def post(messages, changes):
            body = {"model": "m", "max_tokens": 2000, "tools": TOOLS[format], "messages": messages}
            body = {key: value for key, value in (body | changes).items() if value is not None}
            connection.request("POST", PATHS[format], json.dumps(body))
            response = connection.getresponse()
            return response.status, json.load(response)

        assert post([ASK, made(format), result(format)], {})[0] == 200
        for reason, messages, changes in faults(format):
            status, body = post(messages, changes)
            assert status == 400, reason
            assert reason in body["error"]["message"]
        assert len({request.port for request in provider.requests}) == 1
