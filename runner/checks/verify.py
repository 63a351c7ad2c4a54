"""Run a sub-goal's checks, the free ones first, and record what each finds."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from runner.checks import judge, schema, shell
from runner.checks.base import Lacking, Trial, failed
from runner.core.decide import owes_a_step
from runner.core.events import Checked, Purpose, Verified
from runner.core.ports import RunError
from runner.core.verdict import Verdict
from runner.runtime import Runtime
from runner.spec.model import Check, JudgeCheck, SchemaCheck, ShellCheck, SubGoal

KINDS: dict[type[Check], Callable[[Any, Trial], Verdict]] = {
    ShellCheck: shell.run,
    SchemaCheck: schema.run,
    JudgeCheck: judge.run,
}


def verify(runtime: Runtime, subgoal: SubGoal, purpose: Purpose) -> None:
    step = runtime.state.step
    if step and step.observed and step.observed.problem:
        runtime.recorder.record(Checked(Verdict("output", "fail", 0.0, step.observed.problem)))
    else:
        for verdict in verdicts(runtime, subgoal, purpose):
            if verdict.status == "error":
                raise RunError("check", f"`{verdict.check}` could not run. {verdict.reason}")
    runtime.recorder.record(Verified(subgoal.name, purpose, len(subgoal.checks)))


def verdicts(runtime: Runtime, subgoal: SubGoal, purpose: Purpose) -> Iterator[Verdict]:
    goal = runtime.state.goals[subgoal.name]
    # When a step must follow whatever is found, nothing is worth paying or overstaying for.
    only_a_look = purpose == "baseline" and owes_a_step(subgoal, goal)
    poll = runtime.deadline.poll if only_a_look else runtime.recorder.poll
    earlier = goal.round.verdicts if goal.round and purpose != "step" else ()
    runtime.workspace.drop_bytecode()
    for cost, checks in groupby(sorted(subgoal.checks, key=_cost), _cost):
        if cost and only_a_look:
            return
        all_passed = True
        for check in checks:
            last = next((verdict for verdict in earlier if verdict.check == check.name), None)
            verdict = _run(check, Trial(runtime, subgoal, poll, last))
            all_passed &= verdict.passed
            yield verdict
        if not all_passed:
            return


def _cost(check: Check) -> int:
    return check.cost


def _run(check: Check, trial: Trial) -> Verdict:
    trial.runtime.recorder.watcher.on_activity(f"checking {check.name}")
    try:
        verdict = KINDS[type(check)](check, trial)
    except Lacking as lack:
        verdict = failed(check, str(lack))
    finally:
        trial.runtime.workspace.processes.reaper.end_all()
    trial.runtime.recorder.record(Checked(verdict))
    return verdict
