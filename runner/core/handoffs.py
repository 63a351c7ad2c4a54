"""Handoff rules: which one applies at a checkpoint, a brake or a cap, and what it does."""

from typing import Any

from runner.core import blockers
from runner.core.budget import Cap
from runner.core.events import HandedOff, RunEnded
from runner.core.messages import ToolCall
from runner.core.result import usage_of
from runner.core.state import Goal, State, Step
from runner.spec import templates
from runner.spec.conditions import Arguments, SubGoalName
from runner.spec.model import BRAKES, Brake, Commit, Spec


def before_subgoal(spec: Spec, state: State, goal: Goal) -> HandedOff | None:
    if goal.revised:
        return None  # A person has only just asked for this work.
    blocker = f"The sub-goal `{goal.name}` is about to start."
    return _checkpoint(spec, state, goal, f"before_subgoal:{goal.name}:{goal.stints}", blocker)


def after_subgoal(spec: Spec, state: State, goal: Goal) -> HandedOff | None:
    blocker = f"The sub-goal `{goal.name}` has passed its checks."
    return _checkpoint(spec, state, goal, f"after_subgoal:{goal.name}:{goal.passes}", blocker)


def after_step(spec: Spec, state: State, goal: Goal) -> HandedOff | None:
    blocker = blockers.with_evidence(f"Step {state.ledger.steps} has ended.", goal)
    return _checkpoint(spec, state, goal, _step_gate(state), blocker)


def before_tool(spec: Spec, state: State, step: Step, call: ToolCall) -> HandedOff | None:
    args = call.parsed()
    if call.name == "give_up" or call.cut_off or args is None:
        return None  # Nothing will be run.
    blocker = f"The maker wants to call `{call.name}`."
    gate = f"before_tool:{step.number}:{step.turns}:{call.id}"
    return _checkpoint(spec, state, state.active, gate, blocker, tool=call.name, args=args)


def before_commit(
    spec: Spec, state: State, goal: Goal, place: str, commits: list[Commit]
) -> HandedOff | None:
    gate = f"before_commit:{place}:{state.ledger.steps}"
    return _checkpoint(spec, state, goal, gate, blockers.about_to_deliver(commits))


def commit_in_doubt(state: State, goal: Goal, key: str) -> HandedOff | None:
    gate = f"in_doubt:{state.commit_in_doubt}"
    if not state.commit_in_doubt or gate in state.approved:
        return None
    blocker = blockers.commit_in_doubt(blockers.commit_setting(state, key))
    return HandedOff(_next_id(state), "before_commit", "ask", goal.name, blocker, gate=gate)


def tamper(spec: Spec, state: State, goal: Goal) -> HandedOff | None:
    episode = goal.episodes[-1]
    if not episode.tampered:
        return None
    blocker = blockers.with_evidence(blockers.tampered(episode.tampered), goal)
    return _checkpoint(spec, state, goal, f"tamper:{episode.step}", blocker)


def unchanged(spec: Spec, state: State, goal: Goal) -> HandedOff | None:
    gate = f"unchanged:{goal.name}:{goal.ledger.steps}"
    if gate in state.approved or goal.passes:
        return None
    blocker = blockers.with_evidence(blockers.UNCHANGED, goal)
    by_rule = _by_rule(spec, state, goal, "unchanged", blocker, gate=gate)
    return by_rule or HandedOff(_next_id(state), "unchanged", "ask", goal.name, blocker, gate=gate)


def review(spec: Spec, state: State, goal: Goal, check: str, blocker: str) -> HandedOff:
    by_rule = _by_rule(spec, state, goal, "review", blocker, check=check)
    return by_rule or HandedOff(_next_id(state), "review", "ask", goal.name, blocker, check=check)


def stuck(spec: Spec, state: State, goal: Goal, brake: Brake) -> HandedOff:
    blocker = blockers.stuck(spec, state, goal, brake)
    # Whoever answers has seen this step, so the answer also serves for `after_step`.
    gate = _step_gate(state)
    by_rule = _by_rule(spec, state, goal, brake, blocker, gate=gate)
    return by_rule or HandedOff(_next_id(state), brake, "ask", goal.name, blocker, gate=gate)


def out_of_budget(spec: Spec, state: State, cap: Cap) -> HandedOff | RunEnded:
    blocker = blockers.out_of_budget(spec, state, cap)
    by_rule = _by_rule(spec, state, state.active, "budget", blocker)
    return by_rule or RunEnded("budget", cap.name, blocker)


def _step_gate(state: State) -> str:
    return f"after_step:{state.ledger.steps}"


def _next_id(state: State) -> str:
    return f"{state.run}-h{state.handoffs + 1}"


def _checkpoint(
    spec: Spec, state: State, goal: Goal | None, gate: str, blocker: str, **call: Any
) -> HandedOff | None:
    if gate in state.approved:
        return None
    return _by_rule(spec, state, goal, gate.partition(":")[0], blocker, gate=gate, **call)


def _by_rule(
    spec: Spec, state: State, goal: Goal | None, reason: str, blocker: str, **details: Any
) -> HandedOff | None:
    for index, rule in enumerate(spec.handoff):
        if rule.when != reason and not (rule.when == "stuck" and reason in BRAKES):
            continue
        if rule.then == "retry" and state.retries[index] >= rule.times:
            continue
        try:
            if rule.condition and not templates.holds(rule.condition, _facts(state, goal, details)):
                continue
        except templates.EVALUATION_ERRORS as error:
            # A gate that cannot tell stays shut.
            blocker += f"\nThe rule's `if` could not be evaluated ({error}), so it applies."
        return HandedOff(
            id=_next_id(state),
            reason=reason,
            then=rule.then,
            subgoal=goal.name if goal else None,
            blocker=blocker,
            rule=index,
            notify=rule.notify is not None,
            rollback=rule.rollback,
            message=rule.message,
            **details,
        )
    return None


def _facts(state: State, goal: Goal | None, details: dict[str, Any]) -> dict[str, Any]:
    return {
        "inputs": state.source.inputs,
        "subgoal": SubGoalName(goal.name) if goal else None,
        "step": state.ledger.steps,
        "progress": goal.round.progress if goal and goal.round else 0.0,
        "usage": usage_of(state),
        "tool": details.get("tool"),
        "args": Arguments(details.get("args", {})),
    }
