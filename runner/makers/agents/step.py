"""One step of an agent program: start it, wait, and record what it says that it did."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.core.budget import Charge
from runner.core.events import AgentFailed, AgentFinished, AgentStarted, Noticed
from runner.core.ports import RunError
from runner.makers.agents import spend
from runner.makers.agents.base import Job, Program, Report
from runner.makers.agents.table import program_of
from runner.runtime import Runtime
from runner.spec.keys import without_keys
from runner.spec.model import AgentSpec, Spec, SubGoal
from runner.text import head_and_tail
from runner.workspace.processes import NOT_FOUND, Finished

_LONGEST_TROUBLE = 2_000


def run(runtime: Runtime, subgoal: SubGoal, agent: AgentSpec) -> None:
    recorder, step, program = runtime.recorder, runtime.state.step, program_of(agent)
    assert step
    allowance = spend.require_room(runtime, subgoal, agent)
    reserved = spend.reservation(runtime.spec, subgoal, allowance)
    prompt = step.own.as_one_prompt()
    call = runtime.state.ledger.calls + 1
    with _scratch(runtime) as scratch:
        job = Job(agent, prompt, allowance, bool(subgoal.output), runtime.workspace, scratch)
        command = program.command(job)
        recorder.record(AgentStarted(call, agent.name, reserved))
        with runtime.workspace.processes.run(
            command,
            timeout=agent.timeout,
            poll=runtime.deadline.poll,
            stdin=prompt,
            env={**program.env, **_credentials(runtime.spec, program)},
        ) as finished:
            report = program.read(job, finished)
            # One that hangs after it has reported a failure has still failed.
            timed_out = finished.stopped.startswith("timed out") and not report.trouble
            if not (ending := report.ending or ("timeout" if timed_out else None)):
                # Any program that was found may have spent all that it was allowed.
                at_most = spend.UNKNOWN if finished.code == NOT_FOUND else reserved
                recorder.record(AgentFailed(call, spend.charge(report, at_most)))
                if at_most.usd:
                    _say_if_unreported(runtime, agent, report, reserved)
                raise RunError("agent", _failure(runtime, agent, finished, report))
    recorder.record(AgentFinished(call, report.reply, spend.charge(report, reserved), ending))
    if program.reports_cost and allowance != math.inf:
        _say_if_unreported(runtime, agent, report, reserved)


def _say_if_unreported(
    runtime: Runtime, agent: AgentSpec, report: Report, reserved: Charge
) -> None:
    if report.usd is None:
        effect = (
            f"it is charged the ${reserved.usd:.2f} that it was allowed"
            if reserved.usd
            else "the cap on usd cannot see it"
        )
        said = f"{agent.name} reported no cost for this step, so {effect}."
        runtime.recorder.record(Noticed(said))


@contextmanager
def _scratch(runtime: Runtime) -> Iterator[Path]:
    """A program's logs are not redacted, so they are not kept."""
    folder = runtime.workspace.processes.scratch / "agent"
    if folder.exists():
        shutil.rmtree(folder)  # A crash left it.
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def _credentials(spec: Spec, program: Program) -> dict[str, str]:
    """Its share of the keys that other commands do not inherit, unless the spec gives another."""
    withheld = os.environ.keys() - without_keys(os.environ, spec.key_variables).keys()
    own = (name for name in withheld if name.startswith(program.keys))
    return {name: os.environ[name] for name in own if name not in spec.workspace.env}


def _failure(runtime: Runtime, agent: AgentSpec, finished: Finished, report: Report) -> str:
    program = program_of(agent)
    # Redacted before it is cut, or half a key would be left.
    said = runtime.recorder.redact(report.trouble or finished.text())
    how = "did not finish its step" if finished.ok else finished.ending
    lines = [f"{agent.name} {how}: {head_and_tail(said, _LONGEST_TROUBLE) or '(no output)'}"]
    if finished.code == NOT_FOUND:
        lines.append(f"If the program is missing, {program.install}.")
    elif program.log_in:
        lines.append(f"If it is not logged in, {program.log_in}.")
    return "\n".join(lines)
