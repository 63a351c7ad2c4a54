"""What a file that is passed around may not hold: hidden checks, hidden files and model keys."""

import os

from msgspec.structs import replace

from runner.core import events as ev
from runner.core.messages import Message, Reply
from runner.core.result import Result
from runner.core.state import State
from runner.core.verdict import Verdict
from runner.journal.redaction import Redactor
from runner.spec import places, plans
from runner.spec.document import Document
from runner.spec.model import Source

WITHHELD = "Left out, because it may tell of a hidden check or file."


class Secrecy:
    """Events do not say which check they serve, so one hidden check silences all of its kind."""

    def __init__(self, source: Source, *, applies: bool) -> None:
        self._applies = applies
        self._kinds: set[str] = set()
        self._hides_files = False
        self._is_judging = self._is_message_secret = False
        self._learn(source)

    @property
    def has_secrets(self) -> bool:
        return bool(self._kinds) or self._hides_files

    def files(self, text: str, source: Source) -> str:
        """Events lose their keys as they are recorded. Files are stored as they are."""
        return redactor(source).text(text) if self._applies else text

    def verdict(self, verdict: Verdict) -> Verdict:
        is_secret = self._applies and verdict.hidden
        return replace(verdict.masked(), score=verdict.score) if is_secret else verdict

    def event(self, event: ev.Event, state: State, asked: ev.HandedOff | None) -> ev.Event:
        """`state` has taken `event` already. `asked` is the handoff that was open before it."""
        if isinstance(event, ev.SpecAmended):
            self._learn(event.source)
        if not self._kinds:
            return event
        match event:
            case ev.CallStarted():
                self._is_judging = event.role == "judge" and "judge" in self._kinds
            case ev.CallFinished() if self._is_judging:
                return replace(event, reply=Reply(Message("assistant", WITHHELD)))
            case ev.CallFailed() if self._is_judging:
                return replace(event, error=WITHHELD)
            case ev.Noticed() if self._is_judging:  # A turn to a fallback quotes the error.
                return replace(event, text=WITHHELD)
            case ev.Checked() | ev.RunResumed():
                self._is_judging = False
            case ev.HandedOff() if self._asks_in_secret(event):
                return replace(event, blocker=WITHHELD)
            case ev.Answered():
                self._is_message_secret = self._asks_in_secret(asked)
                return replace(event, text="") if self._is_message_secret else event
            case ev.RunEnded():
                is_of_a_check = event.reason == "check" or self._is_judging
                self._is_message_secret = event.status == "error" and is_of_a_check
                return replace(event, message=WITHHELD) if self._is_message_secret else event
        return event

    def result(self, result: Result, state: State) -> Result:
        if result.handoff and self._asks_in_secret(state.handoff):
            return replace(result, handoff=replace(result.handoff, blocker=WITHHELD))
        is_secret = self._is_message_secret and result.message
        return replace(result, message=WITHHELD) if is_secret else result

    def _asks_in_secret(self, handoff: ev.HandedOff | None) -> bool:
        return bool(handoff and handoff.check and "human" in self._kinds)

    def _learn(self, source: Source) -> None:
        subgoals = plans.declared({"checks": [], **source.document}).values()
        checks = (check for subgoal in subgoals for check in subgoal.get("checks", ()))
        if self._applies:
            self._kinds.update(key for check in checks if check.get("hidden") for key in check)
            self._hides_files |= bool(source.document.get("workspace", {}).get("hide"))


def redactor(source: Source) -> Redactor:
    """For the keys in this process's environment, those that the spec names among them."""
    models = places.models(Document.stored(source.document, source.path))
    return Redactor(os.environ.get(model.get("api_key_env", ""), "") for _, model in models)
