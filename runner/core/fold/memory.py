"""The three tiers of memory."""

from runner.core import events as ev
from runner.core.fold.table import transition
from runner.core.state import State


@transition
def _noted(state: State, event: ev.Noted) -> None:
    state.notes.append(event.text)


@transition
def _planned(state: State, event: ev.Planned) -> None:
    assert state.active
    state.active.plan = event.items


@transition
def _compacted(state: State, event: ev.WindowCompacted) -> None:
    assert state.step
    state.step.window.compact(event)
    state.answers.clear()


@transition
def _folded(state: State, event: ev.EpisodesFolded) -> None:
    assert state.active
    state.active.folded, state.active.digest = event.count, event.summary
