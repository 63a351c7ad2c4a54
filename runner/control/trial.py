"""Looking at a spec without running it: its checks alone, or its first prompt. Nothing is kept."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from runner.checks.verify import verdicts
from runner.control.launch import Launcher
from runner.core.blockers import out_of_budget
from runner.core.decide import decide
from runner.core.events import SubgoalStarted, Verified
from runner.core.ports import OverBudget, RunError
from runner.core.verdict import Round
from runner.journal.store import Journal
from runner.loop import prepare
from runner.memory import briefing, header
from runner.runtime import Runtime
from runner.spec.model import Context, Spec, show_command
from runner.spec.problems import Failure
from runner.workspace import sandbox


def check(spec: Spec, run: str) -> dict[str, Round]:
    """Every sub-goal's verdicts on the files as they are."""
    with scratch_run(spec, run, with_makers=False) as runtime:
        prepare(runtime, to_deliver=False)
        rounds = {}
        for subgoal in spec.subgoals.values():
            found = tuple(verdicts(runtime, subgoal, "recheck"))
            runtime.recorder.record(Verified(subgoal.name, "recheck", len(subgoal.checks)))
            rounds[subgoal.name] = Round(found, len(subgoal.checks))
        return rounds


def first_prompt(spec: Spec, run: str) -> tuple[Spec, str, str]:
    """The spec as it would run, and its first two messages. No command is run for them."""
    in_place = replace(spec, workspace=replace(spec.workspace, isolate=False))
    with scratch_run(in_place, run, with_makers=True) as runtime:
        first = decide(runtime.spec, runtime.state)
        assert isinstance(first, SubgoalStarted)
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
        with launcher.runtime(*launcher.create(spec, run, with_makers=with_makers)) as runtime:
            try:
                yield runtime
            except RunError as error:
                raise Failure(str(error)) from error
            except OverBudget as over:
                raise Failure(out_of_budget(runtime.spec, runtime.state, over.cap)) from over
