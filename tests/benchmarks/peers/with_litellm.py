"""Bare litellm, which stores nothing."""

import json

import litellm
from common import GOAL, TOOLS, URL, read

messages = [{"role": "user", "content": GOAL}]
while True:
    response = litellm.completion("openai/bench", messages, tools=TOOLS, api_base=URL)
    if not (reply := response.choices[0].message).tool_calls:
        break
    [call] = reply.tool_calls
    text = read(**json.loads(call.function.arguments))
    messages += [reply.model_dump(), {"role": "tool", "tool_call_id": call.id, "content": text}]
