"""What happened to a run's files while no process was running it."""

from runner.core.actions import Deliver, Observe, PutBack, Tick, Verify
from runner.core.decide import decide
from runner.plans.ticks import tick
from runner.runtime import Runtime
from runner.workspace.opening import is_there, move_here


def account_for_the_gap(runtime: Runtime) -> None:
    """Changes since the last snapshot are the user's, unless a crash cut something short."""
    state = runtime.state
    if not state.files.ready:
        return
    if not is_there(runtime.guard):
        move_here(runtime.guard)
        return
    cut_short = decide(runtime.spec, state) if state.status == "running" else None
    if state.files.unsaved or isinstance(cut_short, Observe):
        runtime.guard.note("maker")
    elif isinstance(cut_short, Verify):
        runtime.guard.settle_check()
    elif isinstance(cut_short, Tick):
        tick(runtime, cut_short.subgoal, done=cut_short.done)  # No check may see half of one.
    elif isinstance(cut_short, PutBack):
        runtime.guard.note("looprun")
    else:
        runtime.guard.note("command" if isinstance(cut_short, Deliver) else "user")
    runtime.guard.drop_drafts()
