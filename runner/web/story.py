"""A run's records, arranged as a person reads them: steps, and what happened around them."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec

from runner.core import events as ev
from runner.core import fold
from runner.core.budget import Charge
from runner.core.messages import Message, Request
from runner.core.result import Result, result_of
from runner.core.verdict import Round
from runner.journal.store import Journal
from runner.report import narration
from runner.spec import templates
from runner.web.entries import Call, Checks, Entry, Heading, Note, Step, ToolUse
from runner.web.secrecy import Secrecy

_ANSWERS = {"approve": "Approved", "revise": "Sent back", "reject": "Rejected"}
_ROUNDS = {"baseline": "Before any work", "recheck": "Checked again"}
_TONES = {"green": "good", "red": "bad", "yellow": "warn", "cyan": "person"}
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_STARTS = ev.CallStarted | ev.AgentStarted
_ENDS = ev.CallFinished | ev.CallFailed | ev.AgentFinished | ev.AgentFailed
_OF_CALLS = _STARTS | _ENDS | ev.ToolStarted | ev.ToolFinished
_NARRATED = (
    ev.Noticed
    | ev.Queued
    | ev.SubgoalBound
    | ev.SubgoalReopened
    | ev.SubgoalSkipped
    | ev.Notified
    | ev.StepCut
    | ev.RepeatsWarned
    | ev.FilesChanged
    | ev.Undone
    | ev.CommitFinished
)


class Story:
    def __init__(
        self, journal: Journal, run: str, *, shared: bool = False, prompt_of: int = 0
    ) -> None:
        """A story that is `shared` says of a hidden check only how it came out.

        Each prompt repeats the one before, so only that of the call `prompt_of` is kept.
        """
        self.prompt: tuple[Message, ...] = ()
        self.entries: list[Entry] = []
        self.steps: dict[int, Step] = {}
        self.calls: dict[int, Call] = {}
        self._unanswered: defaultdict[str, list[tuple[Call, ToolUse]]] = defaultdict(list)
        self._step: Step | None = None
        records = journal.records(run)
        self.last = next(records)
        self.state = state = fold.begin(run, self.last)
        self.secrecy = Secrecy(state.source, applies=shared)
        for record in records:
            elapsed, asked = state.ledger.seconds, state.handoff
            fold.apply(state, record)
            self.last = record
            if step := self._step:
                step.last_seq = record.seq
                step.seconds += record.elapsed - elapsed
            event = self.secrecy.event(record.event, state, asked)
            if isinstance(event, _STARTS) and event.call == prompt_of:
                self._keep_prompt(journal, event)
            if isinstance(event, _OF_CALLS):
                self._of_calls(record.seq, event)
            else:
                self._of_steps(record.seq, event)
                self._of_people(record.seq, event, asked)
        # Only the journal can tell a run that goes on from one whose process has died.
        is_in_doubt = state.status == "running" and not journal.is_live(run)
        result = journal.result(run) if is_in_doubt else result_of(state)
        self.result: Result = self.secrecy.result(result, state)

    @property
    def goal(self) -> str:
        state = self.state
        values = {"inputs": state.source.inputs, "run": {"id": state.run, "name": state.name}}
        return _filled(str(state.source.document["goal"]), values)

    def _add(self, entry: Entry) -> None:
        (self._step.entries if self._step else self.entries).append(entry)

    def _of_calls(self, seq: int, event: ev.Event) -> None:
        match event:
            case ev.CallStarted(number, role, model):
                is_sub = role == "maker" and self.state.step and self.state.step.delegate
                self._begin(Call(seq, seq, number, "sub-agent" if is_sub else role, model))
            case ev.AgentStarted(number, agent):
                self._begin(Call(seq, seq, number, "agent", agent))
            case ev.CallFinished(number, reply, charge=charge):
                call = self._settle(seq, number, charge)
                call.reply = reply.message.text
                call.tools = [ToolUse(each) for each in reply.message.calls]
                for use in call.tools:
                    self._unanswered[use.call.id].append((call, use))
            case ev.AgentFinished(number, text, charge):
                self._settle(seq, number, charge).reply = text
            case ev.CallFailed(number, error, charge):
                self._settle(seq, number, charge).error = error
            case ev.AgentFailed(number, charge):
                self._settle(seq, number, charge).error = "The program could not work."
            case ev.ToolFinished(call_id, text, outcome):
                self._answer(seq, call_id, outcome, text)

    def _begin(self, call: Call) -> None:
        self.calls[call.number] = call
        self._add(call)

    def _settle(self, seq: int, number: int, charge: Charge) -> Call:
        call = self.calls[number]
        call.last_seq, call.charge = seq, charge
        if self._step:
            self._step.charge += charge
            self._step.turns = self.state.step.turns if self.state.step else 0
        return call

    def _answer(self, seq: int, call_id: str, outcome: str, text: str) -> None:
        # The latest, since a sub-agent's call may have the id of the call that began it.
        call, use = self._unanswered[call_id].pop()
        call.last_seq, use.outcome, use.result = seq, outcome, text

    def _of_steps(self, seq: int, event: ev.Event) -> None:
        step, state = self._step, self.state
        match event:
            case ev.SubgoalStarted() if len(state.goals) > 1:
                [(line, _)] = narration.tell(event, state)
                self._add(Heading(seq, line.strip("\n▶ ")))
            case ev.StepStarted(number) if state.active:
                self._step = self.steps[number] = Step(seq, seq, state.active.name, event)
                self.entries.append(self._step)
            case ev.Observed(changed=changed) if step:
                step.changed = changed
            case ev.FilesChanged(by="maker" | "user", protected=True) if step:
                step.touched_protected = True
            case ev.FilesSaved(why="tamper", paths=paths) if step:
                step.tampered.update(paths)
            case ev.Checked() if step:
                step.verdicts = [*map(self.secrecy.verdict, state.verdicts)]
            case ev.Verified(name, purpose) if found := state.goals[name].round:
                found = Round(tuple(map(self.secrecy.verdict, found.verdicts)), found.checks)
                if step and purpose == "step":
                    step.verdicts, step.round, self._step = [*found.verdicts], found, None
                elif purpose == "baseline" or not found.passed:
                    whose = f": {name}" if purpose == "recheck" else ""
                    self._add(Checks(seq, _ROUNDS[purpose] + whose, found))

    def _of_people(self, seq: int, event: ev.Event, asked: ev.HandedOff | None) -> None:
        match event:
            case ev.Steered(text):
                self._add(Note(seq, "Steered", text, "person"))
            case ev.HandedOff(reason=reason, then=then, blocker=blocker):
                self._add(Note(seq, f"Handoff at {reason}: {then}", blocker, "warn"))
            case ev.Answered(answer=answer, text=text):
                self._add(Note(seq, _ANSWERS[answer], text, "person"))
                if asked and asked.reason == "before_tool" and answer != "approve":
                    self._refuse(seq)
            case ev.Audited(good, note):
                self._add(Note(seq, f"Audited: {'good' if good else 'bad'}", note, "person"))
            case ev.RunResumed():
                self._add(Note(seq, "Resumed", tone="person"))
            case ev.RunEnded(status, reason, message):
                tone = "good" if status == "passed" else "bad"
                self._add(Note(seq, f"Ended: {status} ({reason})", message, tone))
            case ev.WindowCompacted(summary=summary):
                self._add(Note(seq, "Older turns were shortened to fit the window", summary))
            case _ if isinstance(event, _NARRATED):
                for line, style in narration.tell(event, self.state):
                    tone = _TONES.get(style.removeprefix("bold "), "")
                    self._add(Note(seq, line.strip(), tone=tone))

    def _refuse(self, seq: int) -> None:
        assert self.state.step
        turns = reversed(self.state.step.window.turns)
        refusal = next(message for message in turns if message.answers)
        self._answer(seq, refusal.answers, "refused", refusal.text)

    def _keep_prompt(self, journal: Journal, event: ev.CallStarted | ev.AgentStarted) -> None:
        step = self.state.step
        if isinstance(event, ev.AgentStarted) and step:
            self.prompt = (Message("user", step.own.as_one_prompt()),)
        elif isinstance(event, ev.CallStarted) and event.prompt:
            sent = journal.blobs(self.state.run).get(event.prompt)
            self.prompt = msgspec.json.decode(sent, type=Request).messages
        elif isinstance(event, ev.CallStarted) and event.role == "maker" and step:
            self.prompt = step.window.messages


def _filled(template: str, values: dict[str, Any]) -> str:
    """What needs `env` or `item` stays as written: the one is not stored, and the other is many."""

    def whole(text: str) -> str | None:
        with suppress(*templates.EVALUATION_ERRORS):
            if all(name in values for name, _ in templates.references(text)):
                return templates.render(text, values)
        return None

    return whole(template) or _EXPRESSION.sub(lambda found: whole(found[0]) or found[0], template)
