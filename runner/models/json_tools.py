"""Tool calls for a model that was not trained on any: each reply is JSON, held to a grammar."""

import json
import re
from typing import Any

from runner import prompts
from runner.core.messages import Message, Request, ToolCall


def as_plain_chat(request: Request) -> Request:
    if not request.tools:
        return request
    system, *rest = request.messages
    guide = prompts.render("models/json_tools", tools=request.tools)
    calls = [_object(tool={"const": tool.name}, args=tool.parameters) for tool in request.tools]
    return Request(
        (Message("system", f"{system.text}\n\n{guide}"), *map(_as_text, rest)),
        response_schema={"anyOf": [*calls, _object(reply={"type": "string"})]},
    )


def read(text: str) -> Message:
    reply = ToolCall("", "", text).parsed() or {}
    if "tool" in reply:
        call = ToolCall("", reply["tool"], json.dumps(reply["args"], ensure_ascii=False))
        return Message("assistant", calls=(call,))
    # A call that met the token limit is still a call. As a reply it would end the step.
    if begun := re.match(r'\{"tool": "([^"]+)"(?:, "args": )?', text):
        return Message("assistant", calls=(ToolCall("", begun[1], text[begun.end() :]),))
    return Message("assistant", reply.get("reply", text))


def _object(**properties: Any) -> dict[str, Any]:
    required = list(properties)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _as_text(message: Message) -> Message:
    if message.role == "tool":
        return Message("user", f"Result:\n{message.text}")
    calls = [{"tool": call.name, "args": call.parsed() or {}} for call in message.calls]
    lines = [json.dumps(call, ensure_ascii=False) for call in calls]
    return Message(message.role, "\n".join(lines) or message.text)
