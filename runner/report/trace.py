"""A run as JSON objects: one for each event, or one for each step."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from runner.core import events as ev
from runner.core import fold
from runner.core.state import GoalStatus, State
from runner.core.verdict import Verdict


class StepRow(Struct):
    """A row of `looprun trace --steps`: one step, from its prompt to its verdicts."""

    run: Annotated[str, Meta(description="The run's id.")]
    step: Annotated[int, Meta(description="Its number in the run, from 1.")]
    subgoal: Annotated[str, Meta(description="The sub-goal that it worked on.")]
    goal_state: Annotated[dict[str, GoalStatus], Meta(description="Each sub-goal as it began.")]
    inputs: Annotated[dict[str, Any], Meta(description="The run's inputs.")]
    prompt: Annotated[dict[str, str], Meta(description="Its opening `system` and `user` texts.")]
    verdicts: Annotated[list[Verdict], Meta(description="One for each check that was reached.")]
    progress: Annotated[float | None, Meta(description="The mean score, or null if unverified.")]
    output: Annotated[str, Meta(description="The maker's last reply.")]
    ending: Annotated[ev.Ending | None, Meta(description="Why the maker stopped, if it has.")]
    turns: Annotated[int, Meta(description="The maker's calls, with those of sub-agents.")]
    changed: Annotated[tuple[str, ...], Meta(description="The files that it changed.")]
    tampered: Annotated[list[str], Meta(description="The protected files that it touched.")]
    tokens: Annotated[int, Meta(description="What it spent, in all roles.")]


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
                yield _whole(row | {"verdicts": list(result.verdicts), "progress": result.progress})
    if state.step:
        yield _whole(row | _work_so_far(state, tokens_before))


def _whole(row: dict[str, Any]) -> dict[str, Any]:
    """Through the type that the schema is made from, so that a field cannot be in one alone."""
    return msgspec.structs.asdict(StepRow(**row))


def _begun(state: State, started: ev.StepStarted) -> dict[str, Any]:
    assert state.active
    return {
        "run": state.run,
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
