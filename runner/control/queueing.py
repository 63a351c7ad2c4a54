"""Handing a run to workers. Nothing here runs it, so no model, key or copy is needed.

Temporal is told first and the journal second, both under the run's lock, which the worker must
take before it looks. So a crash between the two leaves a worker that finds nothing to do, and never
a queued run that no worker has heard of.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from runner import dispatch
from runner.control import provenance
from runner.core.events import Event, Queued, SpecAmended
from runner.core.result import Result, result_of, without_owner
from runner.core.state import State
from runner.journal.database import Busy
from runner.journal.recorder import JournalRecorder, create_run
from runner.journal.store import Journal
from runner.spec import load
from runner.spec.model import Source, Spec
from runner.spec.problems import Refusal

_FROZEN_SECONDS = 120  # Longer than any wait for Temporal.


def submit(journal: Journal, spec: Spec, run: str, queue: str) -> Result:
    """To submit the same run twice is to submit it once."""
    started = provenance.first_event(spec, spec.source, provenance.spec_commit(spec.source))
    while not journal.exists(run):
        with suppress(Busy), journal.own(run):
            if not journal.exists(run):
                dispatch.wake(run, queue, is_new=True)
                with journal.database.transaction():
                    state = create_run(journal, run, started)
                    JournalRecorder(journal, state).record(Queued(queue))
                return result_of(state)
        journal.evict(run, _FROZEN_SECONDS)
    found = journal.result(run)
    pairs = {
        "another queue": (found.queue, queue),
        "another spec": ((found.name, found.spec_hash), (started.name, started.spec_hash)),
        "other inputs": (found.inputs, started.source.inputs),
        "another workspace": (journal.state(run).source.workspace, started.source.workspace),
    }
    for difference, (its, ours) in pairs.items():
        if its != ours:
            raise Refusal(f"there is already a run {run}, with {difference}: choose another --id")
    return found


def resume(journal: Journal, state: State, settings: Mapping[str, Any] | None) -> Result:
    """For the run's owner. A run that is already due is woken again, in case Temporal forgot it."""
    assert state.queue
    if state.status in ("passed", "stopped", "waiting"):
        amendments = _amendments(state, settings) if state.handoff else []
        if state.unsent:
            dispatch.wake(state.run, state.queue)
        _record(journal, state, amendments)
        return result_of(state)
    return hand_back(journal, state, settings)


def hand_back(
    journal: Journal, state: State, settings: Mapping[str, Any] | None, *events: Event
) -> Result:
    """For the run's owner: record `events`, and have a worker go on from them."""
    assert state.queue
    # `running` stays, since it is how the next worker knows that a crash cut something short.
    queued = [] if state.status in ("queued", "running") else [Queued(state.queue)]
    news = [*_amendments(state, settings), *events, *queued]
    dispatch.wake(state.run, state.queue)
    _record(journal, state, news)
    return without_owner(result_of(state))


def _record(journal: Journal, state: State, events: list[Event]) -> None:
    recorder = JournalRecorder(journal, state)
    with journal.database.transaction():
        for event in events:
            recorder.record(event)


def _amendments(state: State, settings: Mapping[str, Any] | None) -> list[Event]:
    if not settings:
        return []
    source = load.amend(state.source, settings)
    if _goals(source) != _goals(state.source):
        raise Refusal("--set cannot add or remove a run's sub-goals: start a new run for that")
    if source.document.get("workspace", {}).get("isolate") is not True:
        raise Refusal("--set cannot change where a run works: start a new run for that")
    return [SpecAmended(source)]


def _goals(source: Source) -> tuple[list[str], bool]:
    return list(source.document.get("subgoals", ())), bool(source.document.get("checks"))
