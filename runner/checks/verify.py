"""Run a sub-goal's checks, the free ones first, and record what each finds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from runner.checks import equals, human, judge, match, schema, service, shell
from runner.checks.base import Lacking, Trial, Unable, could_not_run, failed
from runner.core.decide import is_only_a_look
from runner.core.events import Checked, Purpose, Verified
from runner.core.ports import RunError
from runner.core.verdict import Verdict
from runner.runtime import Runtime
from runner.spec.model import (
    Check,
    EqualsCheck,
    HttpCheck,
    HumanCheck,
    JudgeCheck,
    MatchCheck,
    SchemaCheck,
    ShellCheck,
    SubGoal,
)

KINDS: dict[type[Check], Callable[[Any, Trial], Verdict]] = {
    ShellCheck: shell.run,
    SchemaCheck: schema.run,
    MatchCheck: match.run,
    EqualsCheck: equals.run,
    JudgeCheck: judge.run,
    HttpCheck: service.run,
    HumanCheck: human.run,
}


def verify(runtime: Runtime, subgoal: SubGoal, purpose: Purpose) -> None:
    step = runtime.state.step
    if step and step.observed and step.observed.problem:
        runtime.recorder.record(Checked(Verdict("output", "fail", 0.0, step.observed.problem)))
    else:
        for verdict in verdicts(runtime, subgoal, purpose):
            require_to_have_run(verdict)
    runtime.recorder.record(Verified(subgoal.name, purpose, len(subgoal.checks)))


def require_to_have_run(verdict: Verdict) -> None:
    if verdict.status == "error":
        raise RunError("check", f"`{verdict.check}` could not run. {verdict.reason}")


def verdicts(runtime: Runtime, subgoal: SubGoal, purpose: Purpose) -> Iterator[Verdict]:
    goal = runtime.state.goals[subgoal.name]
    only_a_look = is_only_a_look(subgoal, goal, purpose)
    poll = runtime.deadline.poll if only_a_look else runtime.recorder.poll
    earlier = goal.round.verdicts if goal.round and purpose != "step" else ()
    for cost, checks in groupby(sorted(subgoal.checks, key=_cost), _cost):
        if cost and only_a_look:
            return
        all_passed = True
        for check in checks:
            last = next((verdict for verdict in earlier if verdict.check == check.name), None)
            verdict = run_check(check, Trial(runtime, subgoal, poll, last))
            all_passed &= verdict.passed
            yield verdict
        if not all_passed:
            return


def _cost(check: Check) -> int:
    return check.cost


def run_check(check: Check, trial: Trial) -> Verdict:
    recorder = trial.runtime.recorder
    recorder.watcher.on_activity(f"checking {check.name}")
    # A tick reopens nothing: a check sees the list as it was when its sub-goal passed.
    seen = trial.runtime.state.goals[trial.subgoal.name].lists_seen
    guarded = _guarded(trial.runtime) if isinstance(check, ShellCheck) else nullcontext()
    run = trial.runtime.stand_ins.get(type(check)) or KINDS[type(check)]
    trial.runtime.workspace.set_item(trial.subgoal.item)
    try:
        with guarded, trial.runtime.guard.showing(seen):
            verdict: Verdict = run(check, trial)
    except Lacking as lack:
        verdict = failed(check, str(lack))
    except Unable as unable:
        verdict = could_not_run(check, str(unable))
    verdict = replace(verdict, hidden=check.hidden)
    recorder.record(Checked(verdict))
    return verdict


@contextmanager
def _guarded(runtime: Runtime) -> Iterator[None]:
    """A command runs the maker's code, which can change files and leave processes too."""
    runtime.guard.drop_bytecode()
    try:
        yield
    finally:
        runtime.workspace.processes.end_all()
        runtime.guard.settle_check()
