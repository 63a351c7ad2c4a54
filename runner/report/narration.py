"""A run told as lines, each with a style. Both the plain and the live view print these."""

import math
from collections.abc import Iterator, Sequence

from runner.core import events as ev
from runner.core.blockers import how_to_allow
from runner.core.state import Goal, State
from runner.core.verdict import Verdict
from runner.spec import units
from runner.spec.model import Binding, Maker, Spec, declared_name
from runner.text import as_text, listing, one_line, percent

Line = tuple[str, str]

_REASON_LINES = 6
_MARKS = {"pass": ("✓", "green"), "fail": ("✗", "red"), "error": ("!", "yellow")}
_ROUNDS = {"baseline": "before any work", "step": "after the step", "recheck": "checked again"}
_UNDONE = {
    "best": "because that step made things worse",
    "rollback": "to start the sub-goal again",
    "skip": "and the sub-goal is skipped",
}
_CUT_SHORT = {"turns": "it is out of turns", "repeats": "the maker kept repeating itself"}


def limits(spec: Spec) -> str:
    caps = spec.budget
    own = sorted({subgoal.budget.steps for subgoal in spec.subgoals.values()})
    each = " to ".join(dict.fromkeys(map(units.show_count, (own[0], own[-1]))))
    parts = {
        "steps": f"{each} for each sub-goal"
        if caps.steps == math.inf != own[0]
        else units.show_count(caps.steps),
        "turns a step": units.show_count(caps.turns_per_step),
        "tokens": units.show_count(caps.tokens),
        "usd": units.show_usd(caps.usd),
        "time": units.show_seconds(caps.time),
    }
    return "limits: " + ", ".join(f"{name} {value}" for name, value in parts.items())


def models(spec: Spec) -> str:
    makers = [subgoal.maker for subgoal in spec.subgoals.values()]
    roles: dict[str, Sequence[Maker]] = {"maker": makers, "judge": spec.judges()}
    names = {role: dict.fromkeys(model.name for model in used) for role, used in roles.items()}
    return "; ".join(f"{role}: {', '.join(used)}" for role, used in names.items() if used)


def title(goal: Goal) -> str:
    if not goal.place:
        return goal.name
    return f"{declared_name(goal.name)}, item {goal.place[0]} of {goal.place[1]}"


def _item_text(state: State, name: str) -> str:
    if not (place := state.goals[name].place):
        return ""
    items = state.bindings[declared_name(name)].items or ()
    return f": {one_line(as_text(items[place[0] - 1].value))}"


def tell(event: ev.Event, state: State) -> Iterator[Line]:
    yield from _of_the_run(event, state)
    yield from _of_a_step(event, state)
    yield from _of_other_makers(event)
    yield from _of_the_files(event, state)


def verdict_lines(verdict: Verdict, most: int = _REASON_LINES) -> Iterator[Line]:
    mark, style = _MARKS[verdict.status]
    score = f" ({percent(verdict.score)})" if 0 < verdict.score < 1 else ""
    yield f"  {mark} {verdict.check}{score}", style
    lines = [] if verdict.passed else list(filter(str.strip, verdict.explanation().splitlines()))
    if len(lines) > most:
        lines[1 : 1 - most] = ["..."]
    yield from ((f"      {one_line(line, 200)}", "dim") for line in lines)


def _of_the_run(event: ev.Event, state: State) -> Iterator[Line]:
    match event:
        case ev.Noticed(text):
            yield f"note: {text}", "yellow"
        case ev.Queued(queue):
            yield f"queued for a worker of {queue}", "dim"
        case ev.Steered(text):
            yield f"  guidance: {one_line(text)}", "cyan"
        case ev.SubgoalStarted(name):
            yield f"\n▶ {title(state.goals[name])}{_item_text(state, name)}", "bold"
        case ev.SubgoalBound(name, Binding(needed=False)):
            yield f"- {name} is not needed, because its `if` is false", "dim"
        case ev.SubgoalPassed(name):
            yield f"✓ {name} passed", "bold green"
        case ev.SubgoalReopened(name):
            yield f"✗ {name} no longer passes, and is reopened", "bold yellow"
        case ev.SubgoalSkipped(name):
            yield f"- {name} is skipped, because it needs one that was", "yellow"
        case ev.Checked(verdict):
            yield from verdict_lines(verdict)
        case ev.Verified(name, purpose) if result := state.goals[name].round:
            yield f"  {name}: progress {percent(result.progress)} {_ROUNDS[purpose]}", "dim"
        case ev.HandedOff(then="retry"):
            yield f"  stuck ({event.reason}): trying again, as a handoff rule says", "yellow"
        case ev.Notified(error=error):
            yield (f"The notification failed: {error}", "red") if error else ("notified", "dim")


def _of_a_step(event: ev.Event, state: State) -> Iterator[Line]:
    match event:
        case ev.StepStarted(step):
            yield f"  step {step}", "bold blue"
        case ev.CallFinished(reply=reply) if (
            state.step
            and reply.message.text.strip()
            and state.step.window.turns[-1:] == [reply.message]
        ):
            yield f"    {one_line(reply.message.text, 200)}", "italic"
        case ev.CallFailed(error=error):
            yield f"    the call failed: {one_line(error, 200)}", "yellow"
        case ev.ToolStarted(call_id) if state.step:
            call = next(call for call in state.step.window.pending if call.id == call_id)
            yield f"    → {call.describe()}", "cyan"
        case ev.ToolFinished(text=text, outcome="error" | "unknown"):
            yield f"      {one_line(text, 200)}", "yellow"
        case ev.RepeatsWarned():
            yield "    the maker is repeating itself, and has been warned", "yellow"
        case ev.StepCut(ending):
            yield f"    the step ends: {_CUT_SHORT[ending]}", "yellow"


def _of_other_makers(event: ev.Event) -> Iterator[Line]:
    match event:
        case ev.Delegated(opening=task):
            yield f"    → a sub-agent takes over: {one_line(task)}", "cyan"
        case ev.AgentStarted(agent=agent):
            yield f"    → {agent}", "cyan"
        case ev.AgentFinished(ending="timeout"):
            yield "    the agent was ended at its timeout", "yellow"
        case ev.AgentFinished(reply=reply) if reply.strip():
            yield f"    {one_line(reply, 200)}", "italic"


def _of_the_files(event: ev.Event, state: State) -> Iterator[Line]:
    match event:
        case ev.WorkspaceOpened(root=root, protected=protected):
            if root != state.source.workspace:
                yield f"working in a copy: {root}", "dim"
            yield (
                f"protected: {listing([*protected], 12) or 'new test-runner configuration'}",
                "dim",
            )
        case ev.Moved(root):
            yield f"working in a new copy, made from the last snapshot: {root}", "dim"
        case ev.FilesChanged(by="user", paths=paths) if paths:
            yield f"keeping your changes to {listing([*paths])}", "cyan"
        case ev.FilesSaved(why="tamper" | "check", paths=paths):
            undo = f"looprun restore {state.run} --saved {len(state.files.saved)}"
            yield f"    protected, and put back: {listing([*paths])} (kept for `{undo}`)", "red"
            yield f"    {how_to_allow(paths)}", "dim"
        case ev.Observed(changed=changed) if changed:
            yield f"    changed {listing([*changed])}", "dim"
        case ev.Undone(why):
            yield f"  the files are put back, {_UNDONE[why]}", "yellow"
        case ev.CommitFinished(result=result):
            yield (
                (f"delivered {result['summary']}", "green")
                if result
                else ("nothing to deliver", "dim")
            )
