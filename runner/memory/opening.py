"""The two messages that begin each step's fresh window."""

import json
from collections.abc import Iterable

from runner import prompts
from runner.core.state import Episode, Goal
from runner.core.text import head_and_tail, listing, one_line, size
from runner.core.verdict import Verdict
from runner.memory import context
from runner.memory.limits import limits_for
from runner.runtime import Runtime
from runner.spec.model import (
    Check,
    EqualsCheck,
    HttpCheck,
    JudgeCheck,
    MatchCheck,
    SchemaCheck,
    ShellCheck,
    SubGoal,
    show_command,
)

_ENDINGS = {
    "replied": "",
    "turns": "It ran out of turns.",
    "gave_up": "It gave up.",
    "repeats": "It was ended for repeating the same calls.",
    "budget": "It was cut short by the budget.",
}


def header(runtime: Runtime, subgoal: SubGoal) -> str:
    """What never changes comes first, so that providers' caches hit."""
    return prompts.render(
        "memory/header",
        run_goal=runtime.spec.goal,
        subgoal=subgoal,
        checks=[_describe(check) for check in subgoal.checks if not check.hidden],
        workspace=runtime.spec.workspace,
        goals=runtime.state.goals.values(),
        guidance=[*runtime.state.guidance, *runtime.state.goals[subgoal.name].revisions],
    )


def briefing(runtime: Runtime, subgoal: SubGoal) -> str:
    goal, limits = runtime.state.goals[subgoal.name], limits_for(runtime, subgoal)
    # A model that is shown its own mistake often copies it. Once it has, it is not shown it again.
    afresh = bool(goal.attempts) and goal.attempts[-1] in goal.attempts[:-1] and not goal.revised
    attempt = runtime.recorder.blobs.get(goal.attempts[-1]).decode() if goal.attempts else ""
    verdicts = _shown(goal.round.verdicts) if goal.round else []
    if (
        subgoal.output
        and not goal.episodes
        and not (runtime.workspace.root / subgoal.output).exists()
    ):
        # That the output is missing is no news, and small models copy such lines into it.
        verdicts = [each for each in verdicts if subgoal.output not in each.reason]
    share = limits.verdicts // max(sum(not verdict.passed for verdict in verdicts), 1)
    return prompts.render(
        "memory/briefing",
        subgoal=subgoal,
        context=context.gather(runtime, subgoal, limits.context),
        episodes=[] if afresh else _episodes(goal, limits.episodes),
        attempt="" if afresh else head_and_tail(attempt, limits.context // 2),
        verdicts=[(verdict, head_and_tail(verdict.explanation(), share)) for verdict in verdicts],
        last=goal.episodes[-1] if goal.episodes else None,
        reopened=bool(goal.passes and goal.round and not goal.round.passed),
    )


def _shown(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Of hidden checks, the maker learns only that one failed."""
    return list(dict.fromkeys(v.masked() for v in verdicts if not (v.hidden and v.passed)))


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
        case JudgeCheck():
            return f"A judge finds that: {check.rubric}"


def _episodes(goal: Goal, limit: int) -> list[str]:
    """The latest steps that fit, oldest first."""
    told: list[str] = []
    for episode in reversed(goal.episodes):
        line = head_and_tail(_tell(episode, is_last=not told, quote=not goal.attempts), limit)
        if told and (limit := limit - size(told[-1])) < size(line):
            told.append(f"(and {len(goal.episodes) - len(told)} steps before these)")
            break
        told.append(line)
    return told[::-1]


def _tell(episode: Episode, *, is_last: bool, quote: bool) -> str:
    # Progress would give away a hidden check's score.
    secret = any(verdict.hidden for verdict in episode.round.verdicts)
    reached = "was checked" if secret else f"reached {episode.round.progress:.0%}"
    parts = [f"Step {episode.step} {reached}.", _ENDINGS[episode.ending]]
    if episode.changed and quote:
        parts.append(f"It changed {listing(list(episode.changed))}.")
    if episode.undone:
        parts.append("Its changes were undone.")
    if episode.actions:
        parts.append(f"Its last calls: {'; '.join(episode.actions)}.")
    if quote and episode.account.strip():
        parts.append(f"It said: {one_line(episode.account, 400)}")
    # The last step's verdicts are shown in full further on.
    for verdict in [] if is_last and not episode.undone else _shown(episode.round.failures)[:3]:
        parts.append(f"Failed `{verdict.check}`: {one_line(verdict.explanation()[-200:], 200)}")
    return " ".join(filter(None, parts))
