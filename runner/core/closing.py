"""What follows a pass: a checkpoint, a tick, the commits, and at last the end of the run."""

import hashlib

from runner.core import blockers, handoffs
from runner.core import events as ev
from runner.core.actions import Action, Deliver, Tick
from runner.core.state import Goal, State
from runner.spec.model import Commit, CopyCommit, GitCommit, ShellCommit, Spec


def of_subgoals(spec: Spec, state: State) -> Action | None:
    unclosed = [goal for goal in state.with_status("passed") if not goal.closed]
    for goal in unclosed:
        if goal.was_closed and goal.checklist and not goal.ticked:
            return Tick(spec.subgoals[goal.name], done=True)
    # New work goes first, or it would be committed under the message of what it broke.
    first = min(unclosed, key=lambda goal: goal.was_closed, default=None)
    return _close(spec, state, first) if first else None


def of_the_run(spec: Spec, state: State) -> Action:
    left_behind = blockers.undelivered(state)
    if state.with_status("skipped"):
        message = f"A run cannot pass with a sub-goal skipped. {left_behind}"
        return ev.RunEnded("stopped", "skipped", message.strip())
    last = max(state.goals.values(), key=_last_step)
    due = _deliver(spec, state, last, "commit", spec.commit)
    return due or ev.RunEnded("passed", "checks", left_behind, _lot(state) < spec.audit_sample)


def _lot(state: State) -> float:
    """From 0 up to 1, and fixed for a run. A maker knows the id, but not the millisecond."""
    digest = hashlib.sha256(f"{state.run} {state.started}".encode()).digest()
    return int.from_bytes(digest[:4]) / 2**32


def _close(spec: Spec, state: State, goal: Goal) -> Action:
    subgoal = spec.subgoals[goal.name]
    if pause := handoffs.after_subgoal(spec, state, goal):
        return pause
    due = _deliver(spec, state, goal, f"subgoals.{goal.name}.commit", subgoal.commit)
    # A person who refuses the commit must not be left with a tick that says it is done.
    if goal.checklist and not goal.ticked and not isinstance(due, ev.HandedOff):
        return Tick(subgoal, done=True)
    return due or ev.SubgoalClosed(goal.name)


def _deliver(
    spec: Spec, state: State, goal: Goal, place: str, commits: tuple[Commit, ...]
) -> Action | None:
    keyed = {_key(state, goal, f"{place}.{at}", each): each for at, each in enumerate(commits)}
    if not (due := {key: commit for key, commit in keyed.items() if key not in state.commits}):
        return None
    key, commit = next(iter(due.items()))
    # The other kinds can look for their own result. What a command did, only a person can tell.
    if isinstance(commit, ShellCommit) and (pause := handoffs.commit_in_doubt(state, goal, key)):
        return pause
    delivery = Deliver(key, commit, None if place == "commit" else spec.subgoals[goal.name])
    return handoffs.before_commit(spec, state, goal, place, [*due.values()]) or delivery


def _key(state: State, goal: Goal, key: str, commit: Commit) -> str:
    """What was delivered and then had to be mended is delivered again, where that is safe."""
    is_outdated = key in state.commits and state.commits[key].steps < _last_step(goal)
    can_repeat = isinstance(commit, GitCommit | CopyCommit)
    return f"{key}#{_last_step(goal)}" if is_outdated and can_repeat else key


def _last_step(goal: Goal) -> int:
    return goal.episodes[-1].step if goal.episodes else 0
