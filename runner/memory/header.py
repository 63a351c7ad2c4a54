"""The persistent tier: the system message of every maker call."""

import json
from collections import Counter
from collections.abc import Iterable

from runner import prompts
from runner.core.state import State
from runner.memory import notes
from runner.memory.limits import can_act, goal_bytes, limits_for
from runner.runtime import Runtime
from runner.spec.model import (
    AgentSpec,
    Check,
    EqualsCheck,
    HttpCheck,
    HumanCheck,
    JudgeCheck,
    MatchCheck,
    SchemaCheck,
    ShellCheck,
    SubGoal,
    show_command,
)
from runner.text import head_and_tail, size

_MOST_SUBGOALS = 12
_BULLET_BYTES = len("- \n")


def render(runtime: Runtime, subgoal: SubGoal, *, delegated: bool = False) -> str:
    """What never changes comes first, so that providers' caches hit."""
    state, goal = runtime.state, runtime.state.goals[subgoal.name]
    room = _Room(limits_for(runtime, subgoal).persistent - goal_bytes(subgoal))
    plan = [f"[{'x' if item.done else ' '}] {item.text}" for item in goal.plan]
    return prompts.render(
        "memory/header",
        run_goal=subgoal.run_goal,
        subgoal=subgoal,
        can_act=can_act(runtime, subgoal),
        is_agent=isinstance(state.maker(runtime.spec, subgoal.name), AgentSpec),
        delegated=delegated,
        checks=[_describe(check) for check in subgoal.checks if not check.hidden],
        workspace=runtime.spec.workspace,
        lists=list(state.files.lists),
        # These take their room in this order. Of guidance and notes, the oldest leave first.
        guidance=room.take([*state.guidance, *goal.revisions][::-1])[::-1],
        goals=room.take(_states(state, subgoal.name)),
        plan=room.take(plan),
        notes=room.take(reversed(notes.all_of(runtime)))[::-1],
    )


class _Room:
    def __init__(self, left: int) -> None:
        self.left = left

    def take(self, lines: Iterable[str]) -> list[str]:
        """The first lines that fit. The very first is shortened rather than lost."""
        taken: list[str] = []
        for line in lines:
            if not taken and size(line) + _BULLET_BYTES > self.left > 200:
                line = head_and_tail(line, self.left - 100)
            if size(line) + _BULLET_BYTES > self.left:
                break
            taken.append(line)
            self.left -= size(line) + _BULLET_BYTES
        return taken


def _states(state: State, active: str) -> list[str]:
    """Of very many sub-goals, those around the active one and a count of the rest."""
    goals = list(state.goals.values())
    first = max(list(state.goals).index(active) - _MOST_SUBGOALS // 2, 0)
    first = min(first, max(len(goals) - _MOST_SUBGOALS, 0))
    lines = [f"{goal.name}: {goal.status}" for goal in goals[first : first + _MOST_SUBGOALS]]
    rest = Counter(goal.status for goal in goals[:first] + goals[first + _MOST_SUBGOALS :])
    lines += [f"{count} more: {status}" for status, count in rest.items()]
    return lines if goals[1:] else []


def _describe(check: Check) -> str:
    match check:
        case ShellCheck():
            return f"This command exits 0: {show_command(check.command)}"
        case SchemaCheck():
            schema = head_and_tail(json.dumps(check.schema, ensure_ascii=False), 8_000)
            return f"{check.file} is valid under this JSON Schema: {schema}"
        case MatchCheck():
            verb = "does not contain" if check.absent else "contains"
            return f"{check.file} {verb} a match for this regular expression: {check.pattern}"
        case EqualsCheck():
            return f"{check.file} holds the expected data"
        case HttpCheck():
            return f"A service accepts {', '.join(check.files)}"
        case HumanCheck():
            return f"A person approves, when asked: {check.question}"
        case JudgeCheck():
            return f"A judge finds that: {check.rubric}"
