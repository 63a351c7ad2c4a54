"""The run as a whole: halting, going on, and what people tell it."""

from runner.core import events as ev
from runner.core.brakes import Scores, Trail
from runner.core.fold.table import transition
from runner.core.state import State
from runner.core.verdict import Verdict
from runner.spec.model import BRAKES


@transition
def _amended(state: State, event: ev.SpecAmended) -> None:
    state.source = event.source


@transition
def _resumed(state: State, event: ev.RunResumed) -> None:
    state.status, state.reason, state.message = "running", None, ""
    state.cap, state.cap_blocks = None, False
    state.verdicts = []
    # Much that no snapshot sees may have changed meanwhile: an ignored file, a package, a service.
    state.pauses += 1
    if not state.is_handing_over:
        state.revision += 1


@transition
def _queued(state: State, event: ev.Queued) -> None:
    state.status, state.reason, state.message = "queued", None, ""
    state.queue = event.queue


@transition
def _ended(state: State, event: ev.RunEnded) -> None:
    state.status, state.reason, state.message = event.status, event.reason, event.message
    state.handoff = None
    if event.sampled:
        state.audit = "due"
    if event.reason == "check":
        state.answers.clear()  # Or a resumed run would fail on the same unreadable replies.


@transition
def _audited(state: State, event: ev.Audited) -> None:
    state.audit, state.audit_note = "good" if event.good else "bad", event.note


@transition
def _noticed(state: State, event: ev.Noticed) -> None:
    pass


@transition
def _ticked(state: State, event: ev.Ticked) -> None:
    pass


@transition
def _steered(state: State, event: ev.Steered) -> None:
    _guide(state, event.text)


def _guide(state: State, text: str) -> None:
    state.guidance.append(text)
    if state.step:
        state.step.tell(f"The person who runs this loop says: {text}")


@transition
def _cap_reached(state: State, event: ev.CapReached) -> None:
    state.cap, state.cap_blocks, state.verdicts = event.cap, True, []
    if (step := state.step) and (step.turns or step.agent_call) and not step.ending:
        step.ending, state.cap_blocks = "budget", False


@transition
def _handed_off(state: State, event: ev.HandedOff) -> None:
    state.handoffs += 1
    state.unsent = event if event.notify else None
    said = "\n\n".join(filter(None, [event.message, event.blocker]))
    if event.then == "ask":
        state.status, state.reason, state.handoff = "waiting", event.reason, event
    elif event.then == "stop" and event.reason == "budget":
        assert state.cap
        _ended(state, ev.RunEnded("budget", state.cap.name, said))
    elif event.then == "stop":
        _ended(state, ev.RunEnded("stopped", event.reason, said))
    else:
        assert event.rule is not None and state.active and state.stint
        state.retries[event.rule] += 1
        state.active.retry_rules.append(event.rule)
        state.stint.undo = (
            "skip" if event.then == "skip" else "rollback" if event.rollback else None
        )
        _reset_brakes(state)


def _reset_brakes(state: State) -> None:
    state.swings = state.swings.afresh()
    if stint := state.stint:
        stint.ending, stint.scores, stint.trail = None, Scores(stint.scores.best), Trail()
        stint.copies = False  # Another model may be taking over.


@transition
def _notified(state: State, event: ev.Notified) -> None:
    state.unsent = None


@transition
def _answered(state: State, event: ev.Answered) -> None:
    handoff, state.handoff, state.unsent = state.handoff, None, None
    assert handoff
    _resumed(state, ev.RunResumed())
    _reset_brakes(state)
    if handoff.check and event.answer != "reject":
        _review(state, handoff, event)
    elif event.answer == "approve":
        state.approved.add(handoff.gate)
        if event.text:
            _guide(state, event.text)
    elif handoff.reason == "before_tool":
        assert state.step
        refusal = f"A person refused this call, so it was not run. {event.text}".strip()
        state.step.window.add_result(state.step.window.pending[0].id, refusal, "")
        if event.answer == "revise" and state.active:
            state.active.revisions.append(event.text)
    elif event.answer == "revise":
        _revise(state, handoff, event.text)
    else:
        _ended(state, ev.RunEnded("stopped", "rejected", event.text))


def _review(state: State, handoff: ev.HandedOff, event: ev.Answered) -> None:
    assert handoff.check and handoff.subgoal
    if event.answer == "approve":
        state.review = handoff.subgoal, Verdict(handoff.check, "pass", 1.0, event.text)
        if event.text:
            _guide(state, event.text)
    else:
        state.review = handoff.subgoal, Verdict(handoff.check, "fail", 0.0, event.text)


def _revise(state: State, handoff: ev.HandedOff, text: str) -> None:
    goal = state.goals[handoff.subgoal or next(reversed(state.goals))]
    goal.revisions.append(text)
    if handoff.reason == "before_subgoal":
        return  # There is no work to revise yet, and the gate is still shut.
    goal.revised = not state.step
    if handoff.reason in (*BRAKES, "after_step", "tamper"):
        state.approved.add(handoff.gate)
    if goal.status == "passed":
        goal.status = "pending"
    if state.step:
        state.step.tell(f"The person who runs this loop says: {text}")
