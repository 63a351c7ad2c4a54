"""Follow a record under two specs at once, for as long as both decide the same."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from runner.core import actions, handoffs
from runner.core import events as ev
from runner.core.budget import Cap, time_left
from runner.core.decide import is_only_a_look
from runner.core.state import State
from runner.models.registry import Models
from runner.policy.replay import sameness
from runner.policy.replay.caps import Caps
from runner.policy.replay.outcome import CannotKnow
from runner.policy.replay.side import Side, amendments, rebuilt

# These come from outside, or from the start of a process. No decision leads to them.
_UNASKED = (
    *(ev.SpecAmended, ev.RunResumed, ev.Answered, ev.Steered, ev.Noticed, ev.Notified),
    *(ev.WorkspaceOpened, ev.WorkspaceReady, ev.Moved, ev.FilesSaved, ev.Queued),
)
# Each of these ends whichever action is under way,
_ENDS_ANY = (ev.CapReached, ev.RunEnded, ev.HandedOff, ev.RunResumed)
# and these end their own. Any other decision is a single event.
_ENDS: dict[type, tuple[type, ...]] = {
    actions.Bind: (ev.SubgoalBound,),
    actions.Tick: (ev.ItemTicked,),
    actions.Task: (ev.StepStarted,),
    actions.AskMaker: (ev.CallFinished,),
    actions.UseTools: (ev.ToolFinished, ev.Delegated),
    actions.Report: (ev.ToolFinished,),
    actions.RunAgent: (ev.AgentFinished,),
    actions.Observe: (ev.Observed,),
    actions.Verify: (ev.Verified,),
    actions.PutBack: (ev.Undone,),
    actions.Deliver: (ev.CommitFinished,),
}
_HALTS = (ev.HandedOff, ev.CapReached, ev.RunEnded)
_CALLS = (ev.CallStarted, ev.CallFinished, ev.CallFailed)


class _Ended(Exception):
    """The run on trial has left the record, and has halted."""


class Walk:
    def __init__(self, old: Side, new: Side, models: Models) -> None:
        self.old, self.new, self.caps = old, new, Caps(old, new, models)
        self._records: Sequence[ev.Record] = ()
        self._at = 0
        self._doing: object = None
        # Whether the record is in a pause that the new spec would not have made,
        self._in_pause = False
        # and whether the checks that run are due only to such a pause.
        self._after_pause = False

    def along(self, records: Sequence[ev.Record]) -> State:
        """Where the run on trial halts, or its state at the end of the record."""
        self._records = records
        sameness.require_same_workspace(self.old, self.new)
        with suppress(_Ended):
            for at, record in enumerate(records):
                self._at = at
                self._take(record)
        return self.new.state

    def _take(self, record: ev.Record) -> None:
        event: ev.Event | None = record.event
        if not self._in_pause:
            if self._is_decided(record.event):
                event = self._decide(record.event)
            if event and (self._doing or not self.old.state.files.ready):
                event = self._meter(record)
        if self._in_pause:
            event = self._past_pause(record.event)
        if isinstance(record.event, ev.SpecAmended):
            self._amend(record.event)
        if isinstance(event, ev.Verified) and self._after_pause:
            self._require_same_round(event)
        if isinstance(event, ev.StepStarted | ev.Observed | ev.Answered):
            self._after_pause = False
        if self._is_last_of_action(record.event):
            self._doing = None
        self.old.apply(record)
        self.new.apply(replace(record, event=event or ev.Ticked()))
        self.new.state.unsent = None  # Nobody is told.

    # Deciding

    def _is_decided(self, event: ev.Event) -> bool:
        """Whether `event` is the first of an action."""
        state = self.old.state
        if self._doing or state.status != "running" or not state.files.ready:
            return False
        if isinstance(event, ev.FilesChanged):
            return event.by not in ("user", "command")
        if isinstance(event, ev.RunEnded):
            # Between actions, `check` is a program that was found missing as the process began.
            return event.reason not in ("signal", "cancelled", "check")
        return not isinstance(event, _UNASKED)

    def _decide(self, recorded: ev.Event) -> ev.Event | None:
        """What the run on trial records in the place of `recorded`."""
        old, new = self.old.decide(), self.new.decide()
        if isinstance(old, actions.Notify):
            return recorded
        while not sameness.is_same(old, new) and _is_plain_retry(new):
            assert isinstance(new, ev.HandedOff)
            self._record(new)
            new = self.new.decide()
        if sameness.is_same(old, new):
            sameness.require_same_work(self.old, self.new, new)
            self._doing = new if type(new) in _ENDS else None
            # A handoff counts against the new spec's own rule.
            return (
                new if isinstance(new, ev.HandedOff) and type(recorded) is type(new) else recorded
            )
        if _is_plain_retry(old):
            return None
        if isinstance(new, _HALTS) or not isinstance(old, ev.HandedOff | ev.CapReached):
            self._leave()
        if why := self._why_not_to_go_on():
            self._leave(why=why)
        self._in_pause = True
        return None

    def _record(self, event: ev.Event, elapsed: float | None = None) -> None:
        self.new.record(event, elapsed)
        self.new.state.unsent = None

    def _leave(self, event: ev.Event | None = None, why: str = "") -> None:
        """Go on without the record, which is possible until something has to be done."""
        if event:
            self._record(event)
        while not isinstance(action := self.new.decide(), actions.Halt):
            if isinstance(action, actions.PutBack) and action.why == "skip":
                action = ev.Undone("skip")
            if not isinstance(action, ev.Event):
                raise CannotKnow(why or _unseen(action, self.new.state))
            self._record(action)
        raise _Ended

    def _is_last_of_action(self, event: ev.Event) -> bool:
        state = self.old.state
        if not isinstance(event, (*_ENDS_ANY, *_ENDS.get(type(self._doing), ()))):
            return False
        if isinstance(event, ev.CallFinished):
            return state.open_calls[event.call].role == "maker"
        if isinstance(event, ev.ToolFinished) and state.step:
            return state.step.window.in_flight <= {event.call}
        return True

    # Inside an action

    def _meter(self, record: ev.Record) -> ev.Event | None:
        event = record.event
        self._keep_time(record)
        if cap := self._no_room(event):
            self._leave(ev.CapReached(cap))
        if isinstance(event, ev.Noticed):
            self.caps.require_same_detour(event)
        if isinstance(event, ev.CapReached) and not self.caps.is_reached_too(event.cap):
            step = self.old.state.step
            if step and not step.ending:
                raise CannotKnow(f"the old cap on {event.cap.name} cut step {step.number} short")
            if why := self._why_not_to_go_on():
                raise CannotKnow(why)
            self._in_pause = True
        if isinstance(event, ev.HandedOff) and event.check and event.subgoal:
            spec, state = self.new.spec, self.new.state
            asked = handoffs.review(spec, state, state.goals[event.subgoal], event.check, "")
            if asked.then != event.then:
                self._leave(asked)
            return asked
        return event

    def _no_room(self, event: ev.Event) -> Cap | None:
        if isinstance(event, ev.StepStarted):
            return self._no_room_for_step()
        if isinstance(event, ev.CallStarted):
            return self.caps.before_call(event, self._end_of(event.call))
        if isinstance(event, ev.AgentStarted):
            return self.caps.before_agent(self._end_of(event.call))
        return None

    def _no_room_for_step(self) -> Cap | None:
        """A step whose first call does not fit is not begun."""
        later = (each for each in self._ahead() if not isinstance(each, ev.Noticed | ev.Ticked))
        first = next(later, None)
        # A warning lengthens the prompt after the test, so only a call that fits shows anything.
        if warned := isinstance(first, ev.RepeatsWarned):
            first = next(later, None)
        is_makers = isinstance(first, ev.CallStarted) and first.role == "maker"
        if first and (is_makers or isinstance(first, ev.AgentStarted)):
            cap = self._no_room(first)
            if not (cap and warned):
                return cap
        if self.caps.tighter():
            raise CannotKnow("the record does not show whether a step would have fitted the caps")
        return None

    def _keep_time(self, record: ev.Record) -> None:
        seconds, cap = time_left(self.new.accounts())
        now = self.new.state.ledger.seconds
        if cap not in self.caps.tighter("time") or record.elapsed - now < seconds:
            return
        if self._is_timed(record.event):
            self._record(ev.CapReached(cap), now + max(seconds, 0))
            self._leave()

    def _is_timed(self, event: ev.Event) -> bool:
        """Whether the cap on time cuts the action short. A round of free checks may run past it."""
        doing = self._doing
        if isinstance(doing, actions.Verify):
            goal = self.new.state.goals[doing.subgoal.name]
            return isinstance(event, _CALLS) or is_only_a_look(doing.subgoal, goal, doing.purpose)
        if isinstance(doing, actions.Task):
            return isinstance(event, _CALLS) or any(each.shell for each in doing.subgoal.context)
        if not self.new.state.files.ready:
            return bool(self.new.spec.workspace.setup)
        return isinstance(doing, actions.AskMaker | actions.UseTools | actions.RunAgent)

    def _ahead(self) -> Iterator[ev.Event]:
        return (self._records[at].event for at in range(self._at + 1, len(self._records)))

    def _end_of(self, call: int) -> ev.Event | None:
        ends = (ev.CallFinished, ev.CallFailed, ev.AgentFinished, ev.AgentFailed)
        return next((it for it in self._ahead() if isinstance(it, ends) and it.call == call), None)

    # Pauses and what people did in them

    def _why_not_to_go_on(self) -> str:
        """The record serves past a pause only if the run went on from it with nothing changed."""
        steps = self.old.state.ledger.steps
        there = f"it would not have halted after step {steps}"
        for event in (self._records[self._at].event, *self._ahead()):
            if isinstance(event, ev.HandedOff) and event.then not in ("ask", "stop"):
                return f"it would not have undone its work after step {steps}"
            if isinstance(event, ev.FilesChanged) and event.by == "user" and event.paths:
                return f"{there}, where a person changed files"
            if isinstance(event, ev.Answered) and (event.text or event.answer != "approve"):
                return f"{there}, where a person's answer changed what followed"
            if isinstance(event, ev.Answered | ev.RunResumed):
                return ""
        return f"{there}, where the record ends"

    def _past_pause(self, event: ev.Event) -> ev.Event | None:
        if isinstance(event, ev.Answered | ev.RunResumed):
            self._in_pause, self._after_pause = False, True
            # Not an answer, which would reset the brakes. The checks run again, as on the record.
            return ev.RunResumed()
        return None if isinstance(event, _HALTS) else event

    def _require_same_round(self, event: ev.Verified) -> None:
        state = self.new.state
        if before := state.goals[event.subgoal].round:
            was, now = (
                [(each.check, each.status, each.score) for each in verdicts]
                for verdicts in (before.verdicts, state.verdicts)
            )
            if was != now:
                raise CannotKnow(
                    "the checks' results changed in a pause that it would not have made"
                )

    def _amend(self, event: ev.SpecAmended) -> None:
        """What a person set at a halt that both runs make, they set for both."""
        run = self.old.state.run
        settings = dict(amendments(self.old.spec.source.document, event.source.document))
        self.old.go_under(rebuilt(event.source, run))
        if not self._in_pause:
            self.new.go_under(rebuilt(self.new.spec.source, run, settings))


def _is_plain_retry(action: object) -> bool:
    """It only resets the brakes. A change of maker shows at the next step."""
    return isinstance(action, ev.HandedOff) and action.then == "retry" and not action.rollback


def _unseen(action: object, state: State) -> str:
    step, steps = state.step, state.ledger.steps
    if isinstance(action, actions.Observe) and step:
        cause = f"the cap on {state.cap.name}" if state.cap else f"the limit on {step.ending}"
        return (
            f"{cause} would have cut step {steps} short, and no check saw the files at that point"
        )
    if step and not step.ending:
        return f"step {steps} would have gone another way than the recorded one"
    deeds = {
        actions.Task: "taken a step",
        actions.Verify: "run checks",
        actions.PutBack: "undone work",
        actions.Deliver: "made a commit",
    }
    return f"after step {steps} it would have {deeds.get(type(action), 'gone on')} off the record"
