"""From events to state. The modules here hold every transition, by subject."""

from collections.abc import Iterable

from runner.core import events as ev
from runner.core.fold import files, goals, memory, plans, run, steps  # noqa: F401 - they fill the table
from runner.core.fold.table import TRANSITIONS
from runner.core.state import Files, Goal, State


def fold(run_id: str, records: Iterable[ev.Record]) -> State:
    stream = iter(records)
    state = begin(run_id, next(stream))
    for record in stream:
        apply(state, record)
    return state


def begin(run_id: str, first: ev.Record) -> State:
    started = first.event
    assert isinstance(started, ev.RunStarted)
    return State(
        run=run_id,
        name=started.name,
        source=started.source,
        goals={name: Goal(name) for name in started.subgoals},
        started=first.at,
        files=Files(started.source.workspace),
        spec_hash=started.spec_hash,
        spec_commit=started.spec_commit,
        seq=first.seq,
    )


def apply(state: State, record: ev.Record) -> None:
    state.seq = record.seq
    if goal := state.active:
        goal.ledger.seconds += record.elapsed - state.ledger.seconds
    state.ledger.seconds = record.elapsed
    TRANSITIONS[type(record.event)](state, record.event)
