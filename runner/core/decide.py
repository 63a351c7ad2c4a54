"""The next action of a run, as a pure function of its spec and its state."""

from itertools import takewhile

from runner.core import brakes, closing, handoffs
from runner.core import events as ev
from runner.core.actions import (
    Action,
    AskMaker,
    Bind,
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
from runner.core.budget import no_room_for_step, time_left
from runner.core.state import Goal, State, Step, Stint
from runner.spec.model import (
    AgentSpec,
    Spec,
    SubGoal,
    declared_name,
)

_MET = {"passed", "not_needed"}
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
    if state.status != "running" or len(spec.bindings) != len(state.bindings):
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
    if action := _reopen_what_broke(spec, state):
        return action
    pending = state.with_status("pending")
    for goal in pending if state.with_status("skipped") else ():
        if "skipped" in _statuses_of_needs(spec, state, goal):
            return ev.SubgoalSkipped(goal.name)
    in_turn = sorted(pending, key=lambda goal: not goal.passes)
    ready = next((goal for goal in in_turn if _statuses_of_needs(spec, state, goal) <= _MET), None)
    # What was broken is mended before a pass is shown to anyone or delivered.
    if ready and ready.passes:
        return ev.SubgoalStarted(ready.name)
    if action := closing.of_subgoals(spec, state):
        return action
    if not ready:
        return closing.of_the_run(spec, state)
    seconds, cap = time_left(state.accounts(spec))
    # One last round of checks may run past the cap, and no more.
    if seconds <= 0 and pending[1:]:
        return ev.CapReached(cap)
    subgoal = spec.subgoals[ready.name]
    return Bind(subgoal) if subgoal.unbound else ev.SubgoalStarted(subgoal.name)


def _reopen_what_broke(spec: Spec, state: State) -> Action | None:
    """Later work can break earlier work, so a pass holds only on the files as they are now."""
    pending = state.with_status("pending")
    if broken := next((goal for goal in pending if goal.ticked), None):
        return Tick(spec.subgoals[broken.name], done=False)
    # Items are verified again after the last of them, or the cost would grow as their square.
    unfinished = {declared_name(goal.name) for goal in pending}
    for goal in state.with_status("passed"):
        if state.is_stale(goal) and not (goal.closed and declared_name(goal.name) in unfinished):
            return Verify(spec.subgoals[goal.name], "recheck")
        if goal.round and not goal.round.passed:
            return ev.SubgoalReopened(goal.name)
    return None


def _statuses_of_needs(spec: Spec, state: State, goal: Goal) -> set[str]:
    return {state.goals[need].status for need in spec.subgoals[goal.name].needs}


def _between_steps(spec: Spec, state: State, subgoal: SubGoal, stint: Stint) -> Action:
    goal = state.goals[subgoal.name]
    if goal.round is None:
        return handoffs.before_subgoal(spec, state, goal) or Verify(subgoal, "baseline")
    if stint.undo:
        return PutBack(stint.undo, stint.start or state.mark())
    if stint.setback and subgoal.keep == "best":
        return PutBack("best", goal.episodes[-1].before)
    if stint.steps and (pause := handoffs.tamper(spec, state, goal)):
        return pause
    if state.is_stale(goal):
        return Verify(subgoal, "recheck" if goal.ledger.steps or goal.passes else "baseline")
    # A pass outranks every brake and cap: finished work is finished, however it was reached.
    if goal.round.passed and not owes_a_step(subgoal, goal):
        doubt = _shows_nothing(subgoal, goal) and handoffs.unchanged(spec, state, goal)
        return doubt or ev.SubgoalPassed(goal.name)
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
        return not goal.wrote
    kept = [episode for episode in goal.episodes if not episode.undone]
    if _passed_before_work(goal):
        # Half a refactoring passes such checks too.
        unfinished = (*ev.CUT_SHORT, "gave_up") if goal.worked else ev.CUT_SHORT
        kept = [episode for episode in kept if episode.ending not in unfinished]
    return subgoal.if_passing == "work" and not kept


def is_only_a_look(subgoal: SubGoal, goal: Goal, purpose: ev.Purpose) -> bool:
    """When a step must follow whatever is found, no check is worth paying or overstaying for."""
    return purpose != "step" and goal.status == "active" and owes_a_step(subgoal, goal)


def _shows_nothing(subgoal: SubGoal, goal: Goal) -> bool:
    did_nothing = not (subgoal.output or goal.worked)
    return _passed_before_work(goal) and subgoal.if_passing == "work" and did_nothing


def _passed_before_work(goal: Goal) -> bool:
    return bool(goal.start and goal.start.round and goal.start.round.passed)


def _next_turn(spec: Spec, state: State, subgoal: SubGoal, step: Step, stint: Stint) -> Action:
    if step.agent_call:
        # Nobody saw how the program ended. What it left is checked, and its reservation stands.
        charge = state.ledger.reserved[step.agent_call]
        return ev.AgentFinished(step.agent_call, "", charge, "interrupted")
    if isinstance(maker := state.maker(spec, subgoal.name), AgentSpec):
        return RunAgent(subgoal, maker)
    if step.window.report is not None:
        return Report(subgoal)
    if step.window.pending:
        return _next_calls(spec, state, subgoal, step)
    if step.turns and stint.trail.ignored_warning(spec.brakes.repeats):
        return ev.StepCut("repeats")
    if step.turns >= subgoal.budget.turns_per_step:
        return ev.StepCut("turns")
    if stint.trail.needs_warning(spec.brakes.repeats):
        return ev.RepeatsWarned(REPEATS_WARNING)
    return AskMaker(subgoal)


def _next_calls(spec: Spec, state: State, subgoal: SubGoal, step: Step) -> Action:
    first, *others = step.window.pending
    if first.id in step.window.in_flight:
        return ev.ToolFinished(first.id, UNKNOWN_OUTCOME, "unknown")
    cleared = takewhile(lambda call: not handoffs.before_tool(spec, state, step, call), others)
    return handoffs.before_tool(spec, state, step, first) or UseTools(subgoal, (first, *cleared))
