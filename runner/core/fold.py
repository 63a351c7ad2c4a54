"""Every transition of a run's state: what each event means."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, get_type_hints

from runner.core import events as ev
from runner.core.brakes import Scores, Swings, Trail
from runner.core.budget import Charge
from runner.core.messages import Message
from runner.core.state import Episode, Goal, State, Step, Stint
from runner.core.text import head_and_tail
from runner.core.verdict import Round
from runner.core.window import Window
from runner.spec.model import BRAKES

_Transition = TypeVar("_Transition", bound=Callable[[State, Any], None])
_TRANSITIONS: dict[type, Callable[[State, Any], None]] = {}


def fold(run: str, records: Iterable[ev.Record]) -> State:
    stream = iter(records)
    state = begin(run, next(stream))
    for record in stream:
        apply(state, record)
    return state


def begin(run: str, first: ev.Record) -> State:
    assert isinstance(first.event, ev.RunStarted)
    goals = {name: Goal(name) for name in first.event.subgoals}
    return State(run, first.event.name, first.event.source, goals, started=first.at, seq=first.seq)


def apply(state: State, record: ev.Record) -> None:
    state.seq = record.seq
    if goal := state.active:
        goal.ledger.seconds += record.elapsed - state.ledger.seconds
    state.ledger.seconds = record.elapsed
    _TRANSITIONS[type(record.event)](state, record.event)


def _transition(function: _Transition) -> _Transition:
    """Register `function` for the type of its `event` parameter."""
    _TRANSITIONS[get_type_hints(function)["event"]] = function
    return function


# The run


@_transition
def _amended(state: State, event: ev.SpecAmended) -> None:
    state.source = event.source
    state.revision += 1  # The checks may be other ones now.


@_transition
def _resumed(state: State, event: ev.RunResumed) -> None:
    state.status, state.reason, state.message = "running", None, ""
    state.cap, state.cap_blocks = None, False
    state.verdicts = []


@_transition
def _ended(state: State, event: ev.RunEnded) -> None:
    state.status, state.reason, state.message = event.status, event.reason, event.message
    state.handoff = None
    if event.reason == "check":
        state.answers.clear()  # Or a resumed run would fail on the same unreadable replies.


@_transition
def _noticed(state: State, event: ev.Noticed) -> None:
    pass


@_transition
def _steered(state: State, event: ev.Steered) -> None:
    _guide(state, event.text)


def _guide(state: State, text: str) -> None:
    state.guidance.append(text)
    if state.step:
        state.step.window.tell(f"The person who runs this loop says: {text}")


@_transition
def _cap_reached(state: State, event: ev.CapReached) -> None:
    state.cap, state.cap_blocks, state.verdicts = event.cap, True, []
    if (step := state.step) and step.turns and not step.ending:
        step.ending, state.cap_blocks = "budget", False


# Sub-goals


@_transition
def _subgoal_started(state: State, event: ev.SubgoalStarted) -> None:
    goal = state.goals[event.subgoal]
    goal.status = "active"
    goal.stints += 1
    state.stint = Stint(goal.name, scores=Scores(_bar(goal.round)))


def _bar(before: Round | None) -> float:
    # Checks that passed before any work set no bar, for no step could beat it.
    return before.progress if before and not before.passed else 0.0


@_transition
def _subgoal_passed(state: State, event: ev.SubgoalPassed) -> None:
    goal = state.goals[event.subgoal]
    goal.status, goal.closed = "passed", False
    goal.passes += 1
    state.stint = state.cap = None
    if goal.passes == 1:
        state.swings = Swings()
    _note_passing_checks(state)


@_transition
def _subgoal_reopened(state: State, event: ev.SubgoalReopened) -> None:
    state.goals[event.subgoal].status = "pending"


@_transition
def _subgoal_closed(state: State, event: ev.SubgoalClosed) -> None:
    state.goals[event.subgoal].closed = True


# A step


@_transition
def _step_started(state: State, event: ev.StepStarted) -> None:
    assert state.stint and state.active
    opening = [Message("system", event.system), Message("user", event.opening)]
    state.step = Step(event.step, Window(opening))
    state.revision += 1
    state.stint.steps += 1
    state.active.revised = False
    for ledger in state.ledgers:
        ledger.steps += 1


@_transition
def _call_started(state: State, event: ev.CallStarted) -> None:
    state.open_calls[event.call] = event
    for ledger in state.ledgers:
        ledger.reserve(event.call, event.reserved)


def _settle(state: State, call: int, charge: Charge) -> ev.CallStarted:
    for ledger in state.ledgers:
        ledger.settle(call, charge)
    return state.open_calls.pop(call)


@_transition
def _call_failed(state: State, event: ev.CallFailed) -> None:
    _settle(state, event.call, event.charge)


@_transition
def _call_finished(state: State, event: ev.CallFinished) -> None:
    call = _settle(state, event.call, event.charge)
    state.replies[call.role, call.model] += 1
    if call.question:
        state.answers[call.question] = event.reply
        return
    step = state.step
    assert step
    message = event.reply.message
    step.window.add_reply(message, event.usage)
    if not message.calls:
        step.ending, step.reply, step.cut_off = "replied", message.text, event.reply.cut_off
    elif message.text.strip():
        step.reply = message.text


@_transition
def _tool_started(state: State, event: ev.ToolStarted) -> None:
    assert state.step
    state.step.window.in_flight.add(event.call)


@_transition
def _tool_finished(state: State, event: ev.ToolFinished) -> None:
    assert state.step and state.stint
    call = state.step.window.add_result(event.call, event.text)
    if event.outcome == "gave_up":
        state.step.ending, state.step.reply = "gave_up", event.text
    elif event.outcome != "unknown":
        state.step.actions.append(call.describe())
        state.stint.trail.add(
            (call.name, call.parsed() or call.arguments, event.blob or event.text)
        )


@_transition
def _repeats_warned(state: State, event: ev.RepeatsWarned) -> None:
    assert state.step and state.stint
    state.stint.trail.since_warning = 0
    state.step.window.tell(event.text)


@_transition
def _step_cut(state: State, event: ev.StepCut) -> None:
    assert state.step
    state.step.ending = event.ending


@_transition
def _observed(state: State, event: ev.Observed) -> None:
    assert state.step and state.active
    state.step.observed = event
    if event.output:
        state.active.attempts.append(event.output)


# Checks


@_transition
def _checked(state: State, event: ev.Checked) -> None:
    state.verdicts.append(event.verdict)


@_transition
def _verified(state: State, event: ev.Verified) -> None:
    goal = state.goals[event.subgoal]
    goal.round, goal.verified_at = Round(tuple(state.verdicts), event.checks), state.revision
    state.verdicts, state.answers = [], {}
    if event.purpose == "step":
        _finish_step(state, goal, goal.round)
    elif state.stint and goal is state.active and not state.stint.steps:
        state.stint.scores.bar = _bar(goal.round)
    # A pass of the active sub-goal is noted only once the earlier ones have been checked again.
    if not (goal is state.active and goal.round.passed):
        _note_passing_checks(state)


def _finish_step(state: State, goal: Goal, result: Round) -> None:
    step, stint = state.step, state.stint
    assert step and step.ending and stint
    account = head_and_tail(step.reply, 1_500)
    goal.episodes.append(Episode(step.number, step.ending, tuple(step.actions), account, result))
    stint.scores.steps.append(result.progress)
    stint.ending, state.step = step.ending, None


def _note_passing_checks(state: State) -> None:
    if not state.stint and any(map(state.is_stale, state.with_status("passed"))):
        return
    state.swings.add(
        frozenset(
            (goal.name, verdict.check)
            for goal in state.goals.values()
            for verdict in (goal.round.verdicts if goal.round else ())
            if verdict.passed
        )
    )


# Handoffs


@_transition
def _handed_off(state: State, event: ev.HandedOff) -> None:
    state.handoffs += 1
    state.unsent = event if event.notify else None
    if event.then == "ask":
        state.status, state.reason, state.handoff = "waiting", event.reason, event
    elif event.then == "stop" and event.reason == "budget":
        assert state.cap
        _ended(state, ev.RunEnded("budget", state.cap.name, event.blocker))
    elif event.then == "stop":
        _ended(state, ev.RunEnded("stopped", event.reason, event.blocker))
    else:
        assert event.rule is not None and state.active
        state.retries[event.rule] += 1
        state.active.retry_rule = event.rule
        _reset_brakes(state)


def _reset_brakes(state: State) -> None:
    state.swings = state.swings.afresh()
    if stint := state.stint:
        stint.ending, stint.scores, stint.trail = None, Scores(stint.scores.best), Trail()


@_transition
def _notified(state: State, event: ev.Notified) -> None:
    state.unsent = None


@_transition
def _answered(state: State, event: ev.Answered) -> None:
    handoff, state.handoff, state.unsent = state.handoff, None, None
    assert handoff
    _resumed(state, ev.RunResumed())
    _reset_brakes(state)
    if event.answer == "approve":
        state.approved.add(handoff.gate)
        if event.text:
            _guide(state, event.text)
    elif handoff.reason == "before_tool":
        assert state.step
        refusal = f"A person refused this call, so it was not run. {event.text}".strip()
        state.step.window.add_result(state.step.window.pending[0].id, refusal)
    elif event.answer == "revise":
        _revise(state, handoff, event.text)
    else:
        _ended(state, ev.RunEnded("stopped", "rejected", event.text))


def _revise(state: State, handoff: ev.HandedOff, text: str) -> None:
    goal = state.goals[handoff.subgoal or next(reversed(state.goals))]
    goal.revisions.append(text)
    if handoff.reason == "before_subgoal":
        return  # There is no work to revise yet, and the gate is still shut.
    goal.revised = not state.step
    if handoff.reason in (*BRAKES, "after_step"):
        state.approved.add(handoff.gate)
    if goal.status == "passed":
        goal.status = "pending"
    if state.step:
        state.step.window.tell(f"The person who runs this loop says: {text}")
