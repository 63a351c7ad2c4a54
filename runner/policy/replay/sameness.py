"""Whether an action would do under one spec what it did under the other.

Each comparison lists what may differ, so a key that specs gain later counts as a change.
"""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from runner.core import actions
from runner.core import events as ev
from runner.core.decide import owes_a_step
from runner.policy.replay.outcome import CannotKnow
from runner.policy.replay.side import Side
from runner.spec import plans
from runner.spec.model import SubGoal

# What only `decide` and the meter read, and what is compared when its action comes.
_OF_A_SUBGOAL = ("budget", "keep", "if_passing", "commit", "needs", "unbound", "maker", "checks")
_OF_A_SPEC = (
    *("budget", "brakes", "handoff", "commit", "subgoals", "declared", "goal", "workspace"),
    *("source", "document", "bindings", "name", "description", "key_variables", "audit_sample"),
)
_WORDS = {
    "run_goal": "goal",
    "declared_tools": "tools",
    "agents_md": "agents_md setting",
    "memory": "memory settings",
}


def is_same(old: object, new: object) -> bool:
    """Whether two decisions are the same one, whatever words and rule each has."""
    return type(old) is type(new) and _essence(old) == _essence(new)


def _essence(action: Any) -> object:
    match action:
        case ev.HandedOff():
            return action.reason, action.then, action.subgoal, action.gate, action.rollback
        case ev.RunEnded():
            return action.status, action.reason
        case actions.PutBack(why, to):
            return why, to.snapshot, to.base
        case actions.Verify(subgoal, purpose):
            return subgoal.name, purpose
        case actions.Tick(subgoal, done):
            return subgoal.name, done
        case actions.Deliver():
            return action.key, action.commit
    about = getattr(action, "subgoal", None)
    return about.name if isinstance(about, SubGoal) else action


def require_same_workspace(old: Side, new: Side) -> None:
    if keys := _differing(old.spec.workspace, new.spec.workspace, ("path",)):
        raise CannotKnow(f"the spec changes `workspace.{keys[0]}`")


def require_same_work(old: Side, new: Side, action: object) -> None:
    require_same_workspace(old, new)
    match action:
        case actions.Bind(subgoal):
            if _plan(old, subgoal.name) != _plan(new, subgoal.name):
                raise CannotKnow(f"the spec changes what `{subgoal.name}` reads before it starts")
        case actions.Verify(subgoal, purpose):
            _require_same_verdicts(old, new, subgoal.name, purpose)
        case actions.Task(subgoal) | actions.AskMaker(subgoal) | actions.RunAgent(subgoal):
            _require_same_maker(old, new, subgoal.name)
        case actions.UseTools(subgoal) | actions.Observe(subgoal):
            _require_same_subgoal(old, new, subgoal.name)


def _differing(old: Struct, new: Struct, free: Collection[str]) -> list[str]:
    compared = (name for name in old.__struct_fields__ if name not in free)
    return [name for name in compared if getattr(old, name) != getattr(new, name)]


def _plan(side: Side, name: str) -> object:
    written, needs = plans.declared(side.spec.document)[name], side.spec.declared[name].needs
    outputs = {need for need in needs if side.spec.declared[need].output}
    wanted = plans.outputs_read(written)
    return written.get("if"), written.get("for_each"), outputs if wanted is None else wanted


def _require_same_verdicts(old: Side, new: Side, name: str, purpose: ev.Purpose) -> None:
    _require_same_checks(old, new, name)
    if any(check.cost for check in new.spec.subgoals[name].checks) and purpose != "step":
        # Paid checks are left out when a step must follow, and a judge reads the goal.
        owed = {
            owes_a_step(side.spec.subgoals[name], side.state.goals[name]) for side in (old, new)
        }
        if len(owed) > 1:
            raise CannotKnow(f"`if_passing` changes which checks of `{name}` are run")
        _require_same_subgoal(old, new, name)


def _require_same_checks(old: Side, new: Side, name: str) -> None:
    was, now = old.spec.subgoals[name].checks, new.spec.subgoals[name].checks
    if len(was) != len(now) or any(
        type(one) is not type(other) or _differing(one, other, ("loaded_from",))
        for one, other in zip(was, now, strict=True)
    ):
        raise CannotKnow(f"the spec changes the checks of `{name}`")


def _require_same_maker(old: Side, new: Side, name: str) -> None:
    was, now = old.state.maker(old.spec, name), new.state.maker(new.spec, name)
    if was != now:
        how = f"from {was.name} to {now.name}" if was.name != now.name else "in its settings"
        raise CannotKnow(f"the spec changes the maker of `{name}`, {how}")
    _require_same_checks(old, new, name)  # The prompt describes them.
    _require_same_subgoal(old, new, name)


def _require_same_subgoal(old: Side, new: Side, name: str) -> None:
    keys = _differing(old.spec.subgoals[name], new.spec.subgoals[name], _OF_A_SUBGOAL)
    if keys := keys or _differing(old.spec, new.spec, _OF_A_SPEC):
        what = _WORDS.get(keys[0], keys[0])
        raise CannotKnow(f"the spec changes the {what} of `{name}`, and so what the maker is given")
