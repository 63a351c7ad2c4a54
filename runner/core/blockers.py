"""Why a run cannot go on, in words for a person who has not watched it."""

import textwrap

from runner.core.budget import Cap
from runner.core.state import Goal, State
from runner.core.text import head_and_tail, listing, plural
from runner.spec import units
from runner.spec.model import Brake, Spec

_MOST_VERDICTS = 5
_HOW_TO_GRADE = (
    "These checks only pass or fail, so work that got closer looks like none. To grade one, split "
    "it into several checks, or raise `brakes.no_progress`."
)


def stuck(spec: Spec, state: State, goal: Goal, brake: Brake) -> str:
    assert state.stint
    if brake == "gave_up":
        return with_evidence("The maker gave up.", goal)
    if brake == "repeats":
        cause = "The maker went on repeating the same tool calls after a warning"
        last = goal.episodes[-1].actions[-1:]
        return with_evidence(f"{cause}: {', '.join(last)}" if last else f"{cause}.", goal)
    if brake == "oscillation":
        times = plural(state.swings.returns, "time")
        cause = f"Fixing one check breaks another: the same set of checks has come back {times}."
        return with_evidence(cause, goal)
    steps = plural(state.stint.scores.stalled(spec.brakes.min_gain), "step")
    best = f"{state.stint.scores.best:.0%}"
    blocker = with_evidence(f"{steps} in a row did not beat the best progress, {best}.", goal)
    failures = [verdict for episode in goal.episodes for verdict in episode.round.failures]
    graded = any(verdict.score for verdict in failures)
    return blocker if graded else f"{blocker}\n{_HOW_TO_GRADE}"


def out_of_budget(spec: Spec, state: State, cap: Cap) -> str:
    limit = getattr(spec.subgoals[cap.subgoal].budget if cap.subgoal else spec.budget, cap.name)
    shown = {"usd": units.show_usd, "time": units.show_seconds}.get(cap.name, units.show_count)
    cause = f"`{cap.key}` is {shown(limit)}, and "
    if cap.name in ("tokens", "usd"):
        cause += "the worst case of the next call does not fit in what is left."
    else:
        cause += "it is used up."
    return with_evidence(cause, state.active) if state.active else cause


def with_evidence(cause: str, goal: Goal) -> str:
    """`cause`, then the failing verdicts and the maker's own account."""
    lines = [cause]
    failures = goal.round.failures if goal.round else []
    for verdict in failures[:_MOST_VERDICTS]:
        lines += [f"Failing: {verdict.check}", _quote(verdict.explanation())]
    if rest := failures[_MOST_VERDICTS:]:
        lines.append(f"Also failing: {listing([verdict.check for verdict in rest])}")
    if goal.episodes and goal.episodes[-1].account.strip():
        lines += ["The maker's own account:", _quote(goal.episodes[-1].account)]
    return "\n".join(lines)


def _quote(text: str) -> str:
    return textwrap.indent(head_and_tail(text.strip(), 900), "    ")
