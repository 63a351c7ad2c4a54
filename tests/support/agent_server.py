"""A model server on loopback for the real agent programs, in the wire format of each.

Its model writes `hello` to answer.txt with the program's own tool, then replies `REPLY`. Every
answer counts 100 prompt tokens, 40 of them cached, and 10 of reply.
"""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPLY = "I wrote the answer."
KEY = "made-up-key-0123456789"
TOKENS_AN_ANSWER = 110


def _anthropic(text, target):
    if '"tool_result"' in text:
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": REPLY}
    else:
        block, stop = {"type": "tool_use", "id": "t1", "name": "Write", "input": {}}, "tool_use"
        arguments = json.dumps({"file_path": str(target), "content": "hello\n"})
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}
    message = {"id": stop, "type": "message", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": {**message, "model": json.loads(text)["model"]}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def _responses(text, target):
    if '"custom_tool_call_output"' in text:
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "id": "m1", "role": "assistant", "content": content}
    else:
        patch = f"*** Begin Patch\n*** Add File: {target.name}\n+hello\n*** End Patch\n"
        item = {"type": "custom_tool_call", "call_id": "c1", "name": "apply_patch", "input": patch}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage["input_tokens_details"] = {"cached_tokens": 40}
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r1", "usage": usage}},
    ]


def _gemini(text, target):
    arguments = {"file_path": str(target), "content": "hello\n"}
    call = {"functionCall": {"name": "write_file", "args": arguments}}
    part = {"text": REPLY} if '"functionResponse"' in text else call
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 10}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": 110}}]


def _chat(text, target):
    message = {"role": "assistant", "content": f"{REPLY}\n\n{target.name}\n```\nhello\n```"}
    return {
        "id": "c1",
        "object": "chat.completion",
        "model": json.loads(text)["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


_FORMATS = {
    "/messages": _anthropic,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, path = self.server, self.path.partition("?")[0]
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        answer = next((answer for end, answer in _FORMATS.items() if path.endswith(end)), None)
        if not answer:
            return self.send_error(404)
        if server.refuses or KEY not in str(self.headers):
            error = {"type": "authentication_error", "code": 401, "message": f"Bad key {KEY}"}
            return self._send(401, "application/json", json.dumps({"error": error}))
        server.answered.append(text)
        body = answer(text, server.target)
        if isinstance(body, dict):
            return self._send(200, "application/json", json.dumps(body))
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in body)
        events = (f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(named, body, strict=True))
        return self._send(200, "text/event-stream", "".join(events))

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


class AgentServer(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.refuses, self.answered = target, False, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def point_programs_here(self, home: Path):
        """A new HOME and environment: made-up keys, no telemetry and no looking for updates."""
        gemini = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
        }
        prices = {"input_cost_per_token": 1e-5, "output_cost_per_token": 1e-4}
        files = {
            ".gemini/settings.json": json.dumps(gemini),
            "tmp/.keep": "",
            ".codex/config.toml": _CODEX_CONFIG.format(url=self.url),
            ".aider.conf.yml": "model: openai/made-up\nedit-format: whole\nanalytics: false\n",
            # With a fresh copy of its price list, aider does not fetch one.
            ".aider/caches/model_prices_and_context_window.json": json.dumps(
                {"openai/made-up": {**prices, "max_input_tokens": 10**6}}
            ),
        }
        for name, content in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content)
        for name in list(os.environ):
            if not name.startswith(("PATH", "PYTHONPATH", "LOOPRUN_", "GIT_", "PYTEST_")):
                del os.environ[name]
        os.environ.update(
            {f"{who}_API_KEY": KEY for who in ("ANTHROPIC", "OPENAI", "GEMINI")},
            HOME=str(home),
            TMPDIR=str(home / "tmp"),
            ANTHROPIC_BASE_URL=self.url,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_MAX_RETRIES="0",
            GOOGLE_GEMINI_BASE_URL=self.url,
            OPENAI_API_BASE=f"{self.url}/v1",
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            AWS_EC2_METADATA_DISABLED="true",
            METADATA_SERVER_DETECTION="none",
        )


_CODEX_CONFIG = """
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""
