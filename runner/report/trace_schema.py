"""Makes `schemas/trace.schema.json` from the types that a trace is printed from.

Run `python -m runner.report.trace_schema` after a change to one of them.
"""

import json
from pathlib import Path
from typing import Any, get_args

import msgspec

from runner.core.events import Event, Record
from runner.report.trace import StepRow

PATH = Path(__file__).resolve().parents[2] / "schemas" / "trace.schema.json"
_ENVELOPE = {
    "run": "The run's id.",
    "seq": "The event's place in its run, from 1.",
    "at": "When it was recorded, in seconds since the epoch.",
    "elapsed": "The run's working time so far, in seconds. Pauses do not count.",
    "subgoal": "The sub-goal that it is about, or else the active one.",
    "step": "The step that was under way.",
}
# For a type with no docstring, or one that speaks to readers of the code.
_DESCRIPTIONS = {
    "AgentFinished": "An agent program has ended its step. `charge` is what it reported.",
    "AgentStarted": "An agent program has been started. `reserved` is charged if it never reports.",
    "Answered": "A person has answered the handoff whose `id` is `handoff`.",
    "Binding": "What a run read for a sub-goal: its `if`, its list and the outputs that it uses.",
    "CallFailed": "The model call numbered `call` gave no reply. It may still have been charged.",
    "CallFinished": "The model call numbered `call` has replied, with its usage and its cost.",
    "CallStarted": "An attempt at a model call. `reserved` is charged if it never ends.",
    "Cap": "A cap of the budget: a sub-goal's, or with no `subgoal` the run's.",
    "CapReached": "The next action does not fit the budget.",
    "Charge": "Spend. `usd` is null when the price is unknown, and 0 when it is left out.",
    "Checked": "One check has given its verdict.",
    "CommitFailed": "The commit at `key` in the spec has failed.",
    "CommitFinished": "The commit at `key` is done. `result` is empty if it had nothing to do.",
    "CommitStarted": "The commit at `key` in the spec has begun.",
    "EpisodesFolded": "`summary` now stands for the active sub-goal's first `count` steps.",
    "Item": "An item of a `for_each` list.",
    "ItemTicked": "An item's box has been ticked, or has lost its tick.",
    "Message": "One message of a conversation, with the tool calls that it makes.",
    "Noted": "The maker has made a note.",
    "Notified": "A handoff's notification has been sent, or has failed with `error`.",
    "PlanItem": "An item of the maker's own plan.",
    "Planned": "The maker has set its own plan.",
    "RepeatsWarned": "The maker has been told that it repeats itself.",
    "Reply": "A model's reply. `cut_off` means that it reached the limit on its length.",
    "RunEnded": "The run has halted. After `error`, `budget` or `interrupted` it can be resumed.",
    "RunResumed": "The run goes on after a halt or a crash.",
    "RunStarted": "The first event of every run, with its spec and its inputs.",
    "SpecAmended": "`--set` has changed the spec of a halted run.",
    "Steered": "A person has given the maker guidance.",
    "StepCut": "looprun has ended the maker's part of the step.",
    "StepStarted": "A step has begun, with these two messages as its prompt.",
    "SubgoalPassed": "All of a sub-goal's checks pass.",
    "SubgoalReopened": "A sub-goal that had passed no longer does.",
    "SubgoalSkipped": "A sub-goal is left undone.",
    "SubgoalStarted": "A sub-goal has become the active one.",
    "ToolCall": "A call to a tool. `arguments` is the model's text, which need not be JSON.",
    "ToolFinished": "A tool's result. With `blob`, `text` is only its head and tail.",
    "ToolStarted": "The tool call whose `id` is `call` has begun.",
    "Undone": "The files have been put back as they were before a step.",
    "Verdict": "What one check found. `error` means that it could not run. `score` is 0 to 1.",
    "WindowCompacted": "The maker's conversation has been shortened to fit its window.",
    "WorkspaceOpened": "The workspace has been opened, and its first snapshot taken.",
    "WorkspaceReady": "The workspace is ready for the first check.",
}


def text() -> str:
    (step, _), types = msgspec.json.schema_components([StepRow, Record])
    envelope = {"run": {"type": "string"}, **types.pop("Record")["properties"]}
    del envelope["event"]
    envelope = {name: shape | {"description": _ENVELOPE[name]} for name, shape in envelope.items()}
    events = [event.__name__ for event in get_args(Event)]
    for name in events:
        own = {key: it for key, it in types[name]["properties"].items() if key not in envelope}
        types[name]["properties"] = own
        types[name]["required"] = [key for key in types[name]["required"] if key in own]
    for name, shape in types.items():
        described = _DESCRIPTIONS.get(name) or shape.get("description", "")
        shape["description"] = " ".join(described.split())
    event_row = {
        "title": "EventRow",
        "description": "A row of `looprun trace`. A field at its default is left out.",
        "type": "object",
        "properties": envelope,
        "required": [*envelope, "type"],
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in events],
    }
    schema: dict[str, Any] = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "looprun trace",
        "description": "One line of `looprun trace` or of `looprun trace --steps`. "
        "Later versions may add fields and types of event, and change none.",
        "if": {"required": ["type"]},
        "then": {"$ref": "#/$defs/EventRow"},
        "else": step,
        "$defs": dict(sorted({**types, "EventRow": event_row}.items())),
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    PATH.write_text(text())
