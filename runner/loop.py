"""The loop: task, act, observe, verify, decide.

`decide` looks at the state and names one action. The action is carried out, and what happens is
recorded in the journal, which gives the next state. Nothing else is remembered between actions, so
a run that is resumed, hours later or after a crash, is this same loop on the same journal.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from runner.checks import programs
from runner.checks.verify import verify
from runner.commit.deliver import deliver, survey
from runner.core.actions import (
    Action,
    AskMaker,
    Bind,
    Deliver,
    Halt,
    Notify,
    Observe,
    PutBack,
    Report,
    RunAgent,
    Task,
    Tick,
    UseTools,
    Verify,
)
from runner.core.decide import decide
from runner.core.events import CapReached, Undone, WorkspaceReady
from runner.core.ports import NeedsPerson, OverBudget, Recorder, RunError, Stopped
from runner.makers import agents, output, tool_calls, turns
from runner.memory import notes
from runner.notify import notify
from runner.plans.binding import bind
from runner.plans.ticks import tick
from runner.runtime import Runtime
from runner.spec.model import Item, SubGoal
from runner.workspace.opening import is_there, open_workspace
from runner.workspace.snapshots import files_in


def loop(runtime: Runtime) -> None:
    """Go on until the run ends, waits for a person, or has read sub-goals that `runtime` lacks."""
    recorder = runtime.recorder
    recorder.take_mail()
    if recorder.state.status == "running":
        with recording_trouble(recorder):
            prepare(runtime)
            programs.require_installed(runtime)
    while not isinstance(action := decide(runtime.spec, recorder.state), Halt):
        with recording_trouble(recorder):
            perform(runtime, action)
            recorder.take_mail()
        if recorder.state.status != "running" and recorder.state.files.unsaved:
            settle(runtime)  # So that what changes during the pause is known to be the user's.


def prepare(runtime: Runtime, *, to_deliver: bool = True) -> None:
    """Open the workspace, and find out before any model is paid whether work can be delivered."""
    if not runtime.state.files.ready or not is_there(runtime.guard):
        open_workspace(runtime.guard, runtime.deadline, runtime.origin)
    if not runtime.state.files.ready:
        runtime.recorder.record(WorkspaceReady(survey(runtime) if to_deliver else {}))


def perform(runtime: Runtime, action: Action) -> None:
    runtime.workspace.set_item(_item_of(action))
    match action:
        # Plan: a list's items become sub-goals, and each is ticked when it has passed.
        case Bind(subgoal):
            bind(runtime, subgoal)
        case Tick(subgoal, done):
            tick(runtime, subgoal, done=done)
        # Task: a fresh window that holds the goal, what was tried, and why it failed.
        case Task(subgoal):
            turns.begin_step(runtime, subgoal)
        # Act: the maker takes turns until it replies without a tool call.
        case AskMaker(subgoal):
            turns.ask(runtime, subgoal)
        case UseTools(subgoal, calls):
            tool_calls.carry_out(runtime, subgoal, calls)
        case Report(subgoal):
            tool_calls.report(runtime, subgoal)
        case RunAgent(subgoal, agent):
            agents.run(runtime, subgoal, agent)
        # Observe: settle what the step left behind.
        case Observe(subgoal):
            observe(runtime, subgoal)
        # Verify: only the checks can say that the work is done.
        case Verify(subgoal, purpose):
            verify(runtime, subgoal, purpose)
        # Decide: undo, deliver or tell someone. Any other decision is an event, simply recorded.
        case PutBack(why, to):
            runtime.guard.roll_back(to)
            runtime.recorder.record(Undone(why))
        case Deliver(key, commit):
            deliver(runtime, key, commit)
        case Notify(handoff):
            notify(runtime, handoff)
        case event:
            runtime.recorder.record(event)


def _item_of(action: Action) -> Item | None:
    subgoal = getattr(action, "subgoal", None)
    return subgoal.item if isinstance(subgoal, SubGoal) else None


def observe(runtime: Runtime, subgoal: SubGoal) -> None:
    step, goal = runtime.state.step, runtime.state.goals[subgoal.name]
    assert step
    observed = output.write(runtime, subgoal, step)
    settle(runtime)
    changed, worked = (
        files_in(runtime.guard.changes(since)) for since in (step.before, goal.start)
    )
    runtime.recorder.record(replace(observed, changed=tuple(changed), worked=bool(worked)))


def settle(runtime: Runtime) -> None:
    """End what the maker left running, take a snapshot, and put back what it may not change."""
    runtime.workspace.processes.end_all()
    runtime.guard.note("maker")
    notes.save(runtime)
    runtime.guard.put_back_protected("tamper")


@contextmanager
def recording_trouble(recorder: Recorder) -> Iterator[None]:
    """Whatever cuts an action short becomes an event too, for `decide` to act on."""
    try:
        yield
    except OverBudget as over:
        recorder.record(CapReached(over.cap))
    except (RunError, Stopped, NeedsPerson) as halt:
        recorder.record(halt.event)
    except OSError as error:
        recorder.record(RunError.from_disk(error).event)
