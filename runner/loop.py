"""The loop: task, act, observe, verify, decide.

`decide` looks at the state and names one action. The action is carried out, and what happens is
recorded in the journal, which gives the next state. Nothing else is remembered between actions, so
a run that is resumed, hours later or after a crash, is this same loop on the same journal.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from runner.checks import programs
from runner.checks.verify import verify
from runner.core.actions import Action, AskMaker, Halt, Notify, Observe, Task, UseTool, Verify
from runner.core.decide import decide
from runner.core.events import CapReached
from runner.core.ports import OverBudget, Recorder, RunError, Stopped
from runner.makers import output, turns
from runner.notify import notify
from runner.runtime import Runtime
from runner.spec.model import SubGoal


def loop(runtime: Runtime) -> None:
    """Go on until the run ends or waits for a person."""
    recorder = runtime.recorder
    if recorder.state.status == "running":
        with recording_trouble(recorder):
            prepare(runtime)
    while not isinstance(action := decide(runtime.spec, recorder.state), Halt):
        with recording_trouble(recorder):
            perform(runtime, action)
            recorder.take_mail()


def prepare(runtime: Runtime) -> None:
    runtime.recorder.take_mail()
    programs.require_installed(runtime)


def perform(runtime: Runtime, action: Action) -> None:
    match action:
        # Task: a fresh window that holds the goal, what was tried, and why it failed.
        case Task(subgoal):
            turns.begin_step(runtime, subgoal)
        # Act: the maker takes turns until it replies without a tool call.
        case AskMaker(subgoal):
            turns.ask(runtime, subgoal)
        case UseTool(subgoal, call):
            turns.use_tool(runtime, subgoal, call)
        # Observe: settle what the step left behind.
        case Observe(subgoal):
            observe(runtime, subgoal)
        # Verify: only the checks can say that the work is done.
        case Verify(subgoal, purpose):
            verify(runtime, subgoal, purpose)
        # Decide: pass, reopen, hand off or end. A decision is an event, and recording it is all.
        case Notify(handoff):
            notify(runtime, handoff)
        case event:
            runtime.recorder.record(event)


def observe(runtime: Runtime, subgoal: SubGoal) -> None:
    assert runtime.state.step
    # Nothing of the maker's may still be running while its work is checked.
    runtime.workspace.processes.reaper.end_all()
    runtime.recorder.record(output.deliver(runtime, subgoal, runtime.state.step))


@contextmanager
def recording_trouble(recorder: Recorder) -> Iterator[None]:
    """Whatever cuts an action short becomes an event too, for `decide` to act on."""
    try:
        yield
    except OverBudget as over:
        recorder.record(CapReached(over.cap))
    except (RunError, Stopped) as halt:
        recorder.record(halt.event)
    except OSError as error:
        recorder.record(RunError.from_disk(error).event)
