"""The floor: the standard library, and a log that is flushed to the disk at each turn."""

import http.client
import json
import os
from urllib.parse import urlsplit

from common import GOAL, STORE, TOOLS, URL, read

connection = http.client.HTTPConnection(urlsplit(URL).netloc)
messages = [{"role": "user", "content": GOAL}]
with (STORE / "log").open("w") as log:
    while True:
        body = json.dumps({"model": "bench", "messages": messages, "tools": TOOLS})
        connection.request("POST", "/v1/chat/completions", body.encode())
        reply = json.load(connection.getresponse())["choices"][0]["message"]
        if not reply.get("tool_calls"):
            break
        [call] = reply["tool_calls"]
        text = read(**json.loads(call["function"]["arguments"]))
        messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": text}]
        print(json.dumps(messages[-2:]), file=log, flush=True)
        os.fsync(log)
