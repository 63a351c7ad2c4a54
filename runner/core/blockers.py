"""Why a run has paused, in words for a person who has not watched it."""

import json
import re
import shlex
import textwrap
from collections.abc import Sequence

from runner.core.budget import Cap
from runner.core.state import Goal, State
from runner.spec import units
from runner.spec.model import (
    ApplyCommit,
    Brake,
    Commit,
    CopyCommit,
    GitCommit,
    PullRequest,
    ShellCommit,
    Spec,
)
from runner.text import head_and_tail, listing, percent, plural

_MOST_VERDICTS = 5
_HOW_TO_GRADE = (
    "These checks only pass or fail, so work that got closer looks like none. To grade a command, "
    "give it a `metric` or `junit`, let it print a test runner's counts, or end its output with a "
    'line such as {"passed": false, "score": 0.4}.'
)
UNCHANGED = (
    "The checks passed before any work, and the maker changed no file, so nothing shows that the "
    "work was done. Approve to accept that. If it is expected, set `if_passing: skip`."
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
    best = percent(state.stint.scores.best)
    blocker = with_evidence(f"{steps} in a row did not beat the best progress, {best}.", goal)
    failures = [verdict for episode in goal.episodes for verdict in episode.round.failures]
    graded = any(verdict.score for verdict in failures)
    return blocker if graded else f"{blocker}\n{_HOW_TO_GRADE}"


def out_of_budget(spec: Spec, state: State, cap: Cap) -> str:
    limit = getattr(spec.subgoals[cap.subgoal].budget if cap.subgoal else spec.budget, cap.name)
    shown = {"usd": units.show_usd, "time": units.show_seconds}.get(cap.name, units.show_count)
    cause = f"`{cap.key(state.source)}` is {shown(limit)}, and "
    if cap.name in ("tokens", "usd"):
        cause += "the worst case of the next call does not fit in what is left."
    else:
        cause += "it is used up."
    return with_evidence(cause, state.active) if state.active else cause


def tampered(paths: Sequence[str]) -> str:
    return f"The maker changed protected files, which were put back: {listing(list(paths))}."


def how_to_allow(paths: Sequence[str]) -> str:
    lifted = json.dumps([f"!{path}" for path in paths[:5]], ensure_ascii=False)
    return f"If the goal needs a change to a protected file, allow it: workspace.protect: {lifted}"


def about_to_deliver(commits: list[Commit]) -> str:
    return "\n".join(["The checks have passed. Next:", *(f"- {_plan(each)}" for each in commits)])


def _plan(commit: Commit) -> str:
    match commit:
        case CopyCommit():
            return f"copy {', '.join(commit.paths)} to {commit.to}"
        case GitCommit():
            push = f", and push it to {commit.remote}" if commit.remote else ""
            return f"commit the changes to {commit.branch or 'a new branch'}{push}"
        case PullRequest():
            return f"push the changes and open a pull request: {commit.title}"
        case ShellCommit():
            # A list is filled in from templates, so its arguments may hold secrets from `env`.
            return f"run {commit.command if isinstance(commit.command, str) else commit.command[0]}"
        case ApplyCommit():
            return "write the changes to the original workspace"


def undelivered(state: State) -> str:
    """Of an isolated run: what its steps changed after its last delivery."""
    since = max((delivery.steps for delivery in state.commits.values()), default=0)
    later = (each for goal in state.goals.values() for each in goal.episodes if each.step > since)
    paths = sorted(
        state.files.changed.intersection(path for each in later for path in each.changed)
    )
    if not paths or state.files.root == state.source.workspace:
        return ""
    return f"No commit has delivered {listing(paths)}. That work is in {state.files.root}."


def commit_setting(state: State, key: str) -> str:
    """Where `--set` finds the commit that has this key in the journal."""
    setting = re.sub(r"\[\d+\]|#\d+$", "", key)
    return (
        setting if "subgoals" in state.source.document else setting.removeprefix("subgoals.main.")
    )


def commit_in_doubt(key: str) -> str:
    settle = shlex.quote(f"{key}.shell=:")
    return (
        f"The run was interrupted during the command of `{key}`, which may or may not have "
        f"delivered. Find out. Approving runs it again; to go on without that, add --set {settle}"
    )


def with_evidence(cause: str, goal: Goal) -> str:
    """`cause`, then the failing verdicts and the maker's own account."""
    lines = [cause]
    failures = [verdict.masked() for verdict in goal.round.failures] if goal.round else []
    for verdict in failures[:_MOST_VERDICTS]:
        lines += filter(None, [f"Failing: {verdict.check}", _quote(verdict.explanation())])
    if rest := failures[_MOST_VERDICTS:]:
        lines.append(f"Also failing: {listing([verdict.check for verdict in rest])}")
    if failures and (wanted := {path for episode in goal.episodes for path in episode.tampered}):
        lines.append(how_to_allow(sorted(wanted)))
    if goal.episodes and goal.episodes[-1].account.strip():
        lines += ["The maker's own account:", _quote(goal.episodes[-1].account)]
    return "\n".join(lines)


def _quote(text: str) -> str:
    return textwrap.indent(head_and_tail(text.strip(), 900), "    ")
