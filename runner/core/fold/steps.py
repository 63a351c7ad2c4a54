"""Inside a step: calls to models and to tools."""

from runner.core import events as ev
from runner.core.budget import Charge
from runner.core.fold.table import transition
from runner.core.state import State, Step
from runner.core.window import Window


@transition
def _step_started(state: State, event: ev.StepStarted) -> None:
    assert state.stint and state.active
    state.step = Step(event.step, Window(event.system, event.opening), before=state.mark())
    state.stint.start = state.stint.start or state.step.before
    state.active.start = state.active.start or state.step.before
    state.files.rewritten, state.files.rewriters = False, set()
    state.revision += 1
    state.stint.steps += 1
    state.stint.trail.since_warning = None  # A warning is gone with the window that held it.
    state.active.revised = False
    for ledger in state.ledgers():
        ledger.steps += 1


@transition
def _call_started(state: State, event: ev.CallStarted) -> None:
    state.open_calls[event.call] = event
    for ledger in state.ledgers(event.subgoal):
        ledger.reserve(event.call, event.reserved)


def _settle(state: State, call: int, charge: Charge) -> ev.CallStarted:
    for ledger in state.ledgers(state.open_calls[call].subgoal):
        ledger.settle(call, charge)
    return state.open_calls.pop(call)


@transition
def _call_failed(state: State, event: ev.CallFailed) -> None:
    _settle(state, event.call, event.charge)


@transition
def _call_finished(state: State, event: ev.CallFinished) -> None:
    call = _settle(state, event.call, event.charge)
    state.replies[call.role, call.model] += 1
    if call.question:
        state.answers[call.question] = event.reply
    elif call.role == "maker":
        assert state.step
        _take_turn(state.step, event)


def _take_turn(step: Step, event: ev.CallFinished) -> None:
    message = event.reply.message
    step.turns += 1
    step.window.add_reply(message, event.usage)
    if step.delegate:
        step.delegate.report = None if message.calls else message.text
    elif not message.calls:
        step.ending, step.reply, step.cut_off = "replied", message.text, event.reply.cut_off
    elif message.text.strip():
        step.reply = message.text


@transition
def _delegated(state: State, event: ev.Delegated) -> None:
    assert state.step
    state.step.own.in_flight.discard(event.call)
    state.step.delegate = Window(event.system, event.opening)


@transition
def _tool_started(state: State, event: ev.ToolStarted) -> None:
    assert state.step
    state.step.window.in_flight.add(event.call)
    state.files.unsaved = True


@transition
def _tool_finished(state: State, event: ev.ToolFinished) -> None:
    step = state.step
    assert step and state.stint
    if step.delegate and step.delegate.report is not None:
        step.delegate = None  # This is its report, which answers the call that began it.
    call = step.window.add_result(event.call, event.text, state.next_result_id)
    state.results += 1
    if event.outcome == "gave_up" and step.delegate:
        step.delegate.report = f"The sub-agent gave up: {event.text}"
    elif event.outcome == "gave_up":
        step.ending, step.reply = "gave_up", event.text
    elif event.outcome != "unknown":
        step.actions.append(call.describe())
        state.stint.trail.add(
            (call.name, call.parsed() or call.arguments, event.blob or event.text)
        )


@transition
def _agent_started(state: State, event: ev.AgentStarted) -> None:
    assert state.step
    state.step.agent_call, state.files.unsaved = event.call, True
    for ledger in state.ledgers():
        ledger.reserve(event.call, event.reserved)


@transition
def _agent_finished(state: State, event: ev.AgentFinished) -> None:
    step = _settle_agent(state, event.call, event.charge)
    step.turns += 1
    step.ending, step.reply = event.ending, event.reply


@transition
def _agent_failed(state: State, event: ev.AgentFailed) -> None:
    _settle_agent(state, event.call, event.charge)


def _settle_agent(state: State, call: int, charge: Charge) -> Step:
    assert state.step
    state.step.agent_call = None
    for ledger in state.ledgers():
        ledger.settle(call, charge)
    return state.step


@transition
def _repeats_warned(state: State, event: ev.RepeatsWarned) -> None:
    assert state.step and state.stint
    state.stint.trail.since_warning = 0
    state.step.window.tell(event.text)


@transition
def _step_cut(state: State, event: ev.StepCut) -> None:
    assert state.step
    state.step.ending = event.ending


@transition
def _observed(state: State, event: ev.Observed) -> None:
    assert state.step and state.stint and state.active
    state.step.observed = event
    state.active.worked, state.active.reply = event.worked, state.step.reply
    state.files.by_step.setdefault(state.step.number, state.files.snapshot)
    if event.output:
        state.active.wrote = True
        state.stint.copies |= event.output in state.active.attempts[-1:]
        state.active.attempts.append(event.output)
