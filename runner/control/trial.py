"""Looking at a spec without running it: its checks alone, or its first prompt. Nothing is kept."""

import dataclasses
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from graphlib import TopologicalSorter
from pathlib import Path

from msgspec.structs import replace

from runner.checks.verify import verdicts
from runner.control.launch import Launcher
from runner.core.actions import Bind
from runner.core.blockers import out_of_budget
from runner.core.decide import decide
from runner.core.events import SubgoalStarted, Verified
from runner.core.ports import OverBudget, RunError
from runner.core.verdict import Round, Verdict
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from runner.loop import prepare
from runner.memory import briefing, header
from runner.plans import binding
from runner.runtime import Runtime
from runner.spec import build
from runner.spec.model import Context, HumanCheck, Spec, SubGoal, show_command
from runner.spec.problems import Failure
from runner.workspace import sandbox


def check(spec: Spec, run: str) -> dict[str, Round]:
    """Every sub-goal's verdicts on the files as they are."""
    with scratch_run(spec, run, with_makers=False) as runtime:
        prepare(runtime, to_deliver=False)
        goals = runtime.state.with_status("pending")
        return {goal.name: _round(runtime, runtime.spec.subgoals[goal.name]) for goal in goals}


def _round(runtime: Runtime, subgoal: SubGoal) -> Round:
    if subgoal.unbound:
        return Round((Verdict("its plan", "fail", 0.0, _why_unbound(runtime, subgoal)),), 1)
    # No person is asked, so a `human` check is left as not reached.
    automatic = tuple(check for check in subgoal.checks if not isinstance(check, HumanCheck))
    found = tuple(verdicts(runtime, replace(subgoal, checks=automatic), "recheck"))
    runtime.recorder.record(Verified(subgoal.name, "recheck", len(subgoal.checks)))
    return Round(found, len(subgoal.checks))


def _why_unbound(runtime: Runtime, subgoal: SubGoal) -> str:
    try:
        binding.read(runtime, subgoal.name)
    except RunError as error:
        return str(error)
    return "It needs a sub-goal whose own plan cannot be read."


def first_prompt(spec: Spec, run: str) -> tuple[Spec, str, str]:
    """The spec as it would run, and its first two messages. No command is run for them."""
    in_place = replace(spec, workspace=replace(spec.workspace, isolate=False))
    with scratch_run(in_place, run, with_makers=True) as runtime:
        first = decide(runtime.spec, runtime.state)
        if isinstance(first, Bind):
            raise Failure(_why_unbound(runtime, first.subgoal))
        if not isinstance(first, SubgoalStarted):
            return runtime.spec, "", ""
        runtime.recorder.record(first)
        subgoal = runtime.spec.subgoals[first.subgoal]
        subgoal = replace(subgoal, context=tuple(map(_not_run, subgoal.context)))
        return runtime.spec, header.render(runtime, subgoal), briefing.render(runtime, subgoal)


def _not_run(entry: Context) -> Context:
    return Context(text=f"[the output of: {show_command(entry.shell)}]") if entry.shell else entry


@contextmanager
def scratch_run(spec: Spec, run: str, *, with_makers: bool) -> Iterator[Runtime]:
    with tempfile.TemporaryDirectory() as folder, Journal(Path(folder).resolve()) as journal:
        sandbox.require(spec.workspace)
        launcher = Launcher(journal)
        spec, recorder = launcher.create(spec, run, with_makers=with_makers)
        spec = _as_the_files_stand(launcher, spec, recorder, only_the_first=with_makers)
        with launcher.runtime(spec, recorder) as runtime:
            try:
                yield runtime
            except RunError as error:
                raise Failure(str(error)) from error
            except OverBudget as over:
                raise Failure(out_of_budget(runtime.spec, runtime.state, over.cap)) from over


def _as_the_files_stand(
    launcher: Launcher, spec: Spec, recorder: JournalRecorder, *, only_the_first: bool
) -> Spec:
    """Bind each sub-goal that can be. With `only_the_first`, none that waits for another's work."""
    graph = {name: subgoal.needs for name, subgoal in spec.declared.items()}
    if not any(subgoal.unbound for subgoal in spec.declared.values()):
        return spec
    in_place = replace(spec, workspace=replace(spec.workspace, isolate=False))
    with launcher.runtime(in_place, recorder) as runtime:
        for name in TopologicalSorter(graph).static_order():
            current = build.bound(in_place, recorder.state.bindings)
            subgoal = current.subgoals[name]
            waits = any(
                current.subgoals[need].unbound
                or (only_the_first and recorder.state.goals[need].status == "pending")
                for need in subgoal.needs
            )
            if subgoal.unbound and not waits:
                with suppress(RunError):  # Whoever meets the unbound sub-goal says why.
                    binding.bind(dataclasses.replace(runtime, spec=current), subgoal)
    return build.bound(spec, recorder.state.bindings)
