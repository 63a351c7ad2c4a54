"""`script/FILE`: replies that are read from a file, for testing a spec at no cost."""

import json
from pathlib import Path
from typing import Any

from runner.core.messages import Message, Reply, ToolCall, Usage
from runner.core.ports import Watcher
from runner.models.protocol import FREE, Attempt, ModelError, profile_for
from runner.spec import scripts
from runner.spec.model import ModelSpec

_BYTES_PER_TOKEN = 4
_DETAILS = {"text", "calls", "cut_off", "usage"}


class ScriptedModel:
    def __init__(self, spec: ModelSpec, replies: dict[str, list[Any]] | None = None) -> None:
        if replies is None:
            replies = scripts.read(Path(spec.place))
        self.replies = replies
        self.profile = profile_for(spec, window=200_000, tariff=FREE)

    def prepare(self, watcher: Watcher) -> None:
        pass

    def complete(self, attempt: Attempt) -> tuple[Reply, Usage | None]:
        replies = self.replies.get(attempt.role, [])
        if attempt.position >= len(replies):
            raise ModelError("lasting", f"it has no `{attempt.role}` reply left: add another")
        entry = _in_full(replies[attempt.position])
        message = Message("assistant", entry.get("text", ""), tuple(map(_call, entry["calls"])))
        attempt.on_text(message.text)
        counts = {
            "input": attempt.request.size() // _BYTES_PER_TOKEN,
            "output": message.size() // _BYTES_PER_TOKEN,
            **entry.get("usage", {}),
        }
        cut_off = entry.get("cut_off", False) or counts["output"] > attempt.max_tokens
        counts["output"] = min(counts["output"], attempt.max_tokens)
        return Reply(message, cut_off), Usage(**counts)


def _in_full(entry: Any) -> dict[str, Any]:
    if isinstance(entry, str):
        return {"text": entry, "calls": []}
    if isinstance(entry, list) and entry and all(map(_is_call, entry)):
        return {"calls": entry}
    if _is_call(entry):
        return {**entry, "calls": [entry]}
    if isinstance(entry, dict) and entry.keys() & {"text", "calls"} and entry.keys() <= _DETAILS:
        return {"calls": [], **entry}
    return {"text": json.dumps(entry, ensure_ascii=False), "calls": []}


def _is_call(entry: Any) -> bool:
    return isinstance(entry, dict) and "tool" in entry


def _call(entry: dict[str, Any]) -> ToolCall:
    args = entry.get("args", {})
    return ToolCall("", entry["tool"], args if isinstance(args, str) else json.dumps(args))
