"""The next action of a run, as a pure function of its spec and its state."""

from runner.core import brakes, handoffs
from runner.core import events as ev
from runner.core.actions import Action, AskMaker, Halt, Notify, Observe, Task, UseTool, Verify
from runner.core.budget import no_room_for_step
from runner.core.state import Goal, State, Step, Stint
from runner.spec.model import Spec, SubGoal

UNKNOWN_OUTCOME = (
    "The run was interrupted during this call, so its outcome is unknown: it may have done all, "
    "some or none of its work. Look at the current state before you repeat it."
)
REPEATS_WARNING = (
    "You are repeating the same tool calls and getting the same results. Do something different, "
    "or call give_up and say what blocks you. One more repeat ends this step."
)


def decide(spec: Spec, state: State) -> Action | Halt:
    if state.unsent:
        return Notify(state.unsent)
    if state.status != "running":
        return Halt()
    if state.cap and state.cap_blocks:
        return handoffs.out_of_budget(spec, state, state.cap)
    if not state.stint:
        return _between_subgoals(spec, state)
    subgoal = spec.subgoals[state.stint.subgoal]
    if not (step := state.step):
        return _between_steps(spec, state, subgoal, state.stint)
    if not step.ending:
        return _next_turn(spec, state, subgoal, step, state.stint)
    return Verify(subgoal, "step") if step.observed else Observe(subgoal)


def _between_subgoals(spec: Spec, state: State) -> Action:
    # Later work can break earlier work, so a pass holds only on the files as they are now.
    for goal in state.with_status("passed"):
        if state.is_stale(goal):
            return Verify(spec.subgoals[goal.name], "recheck")
        if goal.round and not goal.round.passed:
            return ev.SubgoalReopened(goal.name)
    ready = [goal for goal in state.with_status("pending") if _needs_are_met(spec, state, goal)]
    # What was broken is mended before anyone is asked to look at a pass.
    if reopened := next((goal for goal in ready if goal.passes), None):
        return ev.SubgoalStarted(reopened.name)
    for goal in state.with_status("passed"):
        if not goal.closed:
            return handoffs.after_subgoal(spec, state, goal) or ev.SubgoalClosed(goal.name)
    return ev.SubgoalStarted(ready[0].name) if ready else ev.RunEnded("passed", "checks")


def _needs_are_met(spec: Spec, state: State, goal: Goal) -> bool:
    return all(state.goals[need].status == "passed" for need in spec.subgoals[goal.name].needs)


def _between_steps(spec: Spec, state: State, subgoal: SubGoal, stint: Stint) -> Action:
    goal = state.goals[subgoal.name]
    if goal.round is None:
        return handoffs.before_subgoal(spec, state, goal) or Verify(subgoal, "baseline")
    if state.is_stale(goal):
        return Verify(subgoal, "recheck" if goal.ledger.steps or goal.passes else "baseline")
    # A pass outranks every brake and cap: finished work is finished, however it was reached.
    if goal.round.passed and not owes_a_step(subgoal, goal):
        return ev.SubgoalPassed(goal.name)
    if brake := brakes.fired(spec.brakes, stint.ending, state.swings, stint.scores):
        return handoffs.stuck(spec, state, goal, brake)
    checkpoint = handoffs.after_step if stint.steps else handoffs.before_subgoal
    if pause := checkpoint(spec, state, goal):
        return pause
    if cap := state.cap or no_room_for_step(state.accounts(spec)):
        return ev.CapReached(cap)
    return Task(subgoal)


def owes_a_step(subgoal: SubGoal, goal: Goal) -> bool:
    """Checks that pass before any work cannot show that the work was done."""
    if goal.revised:
        return True
    if subgoal.output:
        return not goal.attempts
    return subgoal.if_passing == "work" and not goal.ledger.steps


def _next_turn(spec: Spec, state: State, subgoal: SubGoal, step: Step, stint: Stint) -> Action:
    if step.window.pending:
        call = step.window.pending[0]
        if call.id in step.window.in_flight:
            return ev.ToolFinished(call.id, UNKNOWN_OUTCOME, "unknown")
        return handoffs.before_tool(spec, state, step, call) or UseTool(subgoal, call)
    if step.turns and stint.trail.ignored_warning(spec.brakes.repeats):
        return ev.StepCut("repeats")
    if step.turns >= subgoal.budget.turns_per_step:
        return ev.StepCut("turns")
    if stint.trail.needs_warning(spec.brakes.repeats):
        return ev.RepeatsWarned(REPEATS_WARNING)
    return AskMaker(subgoal)
