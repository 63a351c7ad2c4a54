"""A run as JSON objects: one for each event, or one for each step."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from runner.core import events as ev
from runner.core import fold
from runner.core.state import State


def events(run: str, records: Iterable[ev.Record]) -> Iterator[dict[str, Any]]:
    for record in records:
        fields = msgspec.to_builtins(record)
        event = fields.pop("event")
        yield {"run": run, "type": event["type"], **fields, **event}


def steps(run: str, records: Iterable[ev.Record]) -> Iterator[dict[str, Any]]:
    """A step that was begun and not verified comes last, with no verdicts."""
    stream = iter(records)
    state = fold.begin(run, next(stream))
    row: dict[str, Any] = {}
    tokens_before = 0.0
    for record in stream:
        if state.step:
            row |= _work_so_far(state, tokens_before)
        fold.apply(state, record)
        match record.event:
            case ev.StepStarted() as started:
                row, tokens_before = _begun(state, started), state.ledger.total.tokens
            case ev.Verified(name, "step") if result := state.goals[name].round:
                yield row | {"verdicts": list(result.verdicts), "progress": result.progress}
    if state.step:
        yield row | _work_so_far(state, tokens_before)


def _begun(state: State, started: ev.StepStarted) -> dict[str, Any]:
    assert state.active
    return {
        "step": started.step,
        "subgoal": state.active.name,
        "goal_state": {goal.name: goal.status for goal in state.goals.values()},
        "inputs": state.source.inputs,
        "prompt": {"system": started.system, "user": started.opening},
        "verdicts": [],
        "progress": None,
    }


def _work_so_far(state: State, tokens_before: float) -> dict[str, Any]:
    assert state.step
    return {
        "output": state.step.reply,
        "ending": state.step.ending,
        "turns": state.step.turns,
        "changed": state.step.observed.changed if state.step.observed else (),
        "tampered": sorted(state.step.tampered),
        "tokens": round(state.ledger.total.tokens - tokens_before),
    }
