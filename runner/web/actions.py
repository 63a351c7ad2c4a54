"""What the page's buttons do. Each returns what to tell the person."""

from typing import Annotated

from msgspec import Meta, Struct

from runner.control import audit, remote
from runner.core.events import Answer, Answered
from runner.journal.store import Journal
from runner.spec.problems import Refusal
from runner.web import answers

# It must fit in one argument of a command, where a null character cannot stand either.
_Text = Annotated[str, Meta(max_length=20_000, pattern=r"^[^\x00]*$")]


class Form(Struct, frozen=True, forbid_unknown_fields=True):
    text: _Text = ""
    handoff: _Text = ""
    cap: _Text = ""


def answer(choice: Answer, journal: Journal, run: str, form: Form) -> str:
    if not form.handoff:
        raise Refusal("an answer must name the handoff that it is for")
    answers.give(journal, run, Answered(form.handoff, choice, form.text.strip()), form.cap)
    done = {"approve": "Approved", "revise": "Sent back", "reject": "Rejected"}[choice]
    return f"{done}: {run}."


def steer(journal: Journal, run: str, form: Form) -> str:
    if not form.text.strip():
        raise Refusal("say what the maker should do")
    remote.steer(journal, run, form.text.strip())
    return "The maker will get this at its next turn."


def cancel(journal: Journal, run: str, form: Form) -> str:
    result = remote.cancel(journal, run)
    return f"Cancelled: {run}." if result.reason == "cancelled" else f"It had {result.status}."


def record_audit(good: bool, journal: Journal, run: str, form: Form) -> str:
    audit.record(journal, run, good=good, note=form.text.strip())
    return f"Recorded as {'good' if good else 'bad'}: {run}."
