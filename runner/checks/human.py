"""`human`: a person reads the work. Their answer holds for as long as what they read stays so."""

import hashlib
import textwrap

from msgspec.structs import replace

from runner.checks.base import Trial
from runner.core import handoffs
from runner.core.ports import NeedsPerson
from runner.core.verdict import Verdict
from runner.spec.model import HumanCheck
from runner.text import head_and_tail, listing
from runner.workspace import tree

_SHOWN_BYTES = 4_000
_MOST_SHOWN = 3


def run(check: HumanCheck, trial: Trial) -> Verdict:
    runtime, state = trial.runtime, trial.runtime.state
    goal = state.goals[trial.subgoal.name]
    if not check.files and (verdict := trial.settled_for_item()):
        return verdict
    work = trial.read_all(check.files) if check.files else {}
    paths = list(work) or state.own_paths(goal)
    subject = _subject(check, trial, paths)
    # An answer is about the files as the person left them, which they may have edited first.
    if state.review and (state.review[0], state.review[1].check) == (goal.name, check.name):
        return replace(state.review[1], subject=subject)
    if known := goal.judged.get((check.name, subject)):
        return known
    if not work:
        work = {"The maker's reply": goal.reply} if goal.reply.strip() else {}
        work |= {"It changed": listing(paths, most=20)} if paths else {}
    raise NeedsPerson(handoffs.review(runtime.spec, state, goal, check.name, _ask(check, work)))


def _subject(check: HumanCheck, trial: Trial, paths: list[str]) -> str:
    root, blobs = trial.runtime.workspace.root, trial.runtime.recorder.blobs
    # A link that the spec names stands for what it leads to.
    places = [(root / path).resolve() if check.files else root / path for path in paths]
    entries = [tree.read_entry(place, blobs) for place in places]
    reply = "" if paths else trial.runtime.state.goals[trial.subgoal.name].reply
    seen = [check.question, paths, [entry and entry.digest for entry in entries], reply]
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:16]


def _ask(check: HumanCheck, work: dict[str, str]) -> str:
    shown = list(work.items())[:_MOST_SHOWN]
    parts = [check.question]
    for title, text in shown:
        excerpt = head_and_tail(text.strip(), _SHOWN_BYTES // len(shown))
        parts.append(f"{title}:\n{textwrap.indent(excerpt, '    ')}")
    if rest := list(work)[_MOST_SHOWN:]:
        parts.append(f"Also: {listing(rest)}")
    return "\n".join(parts)
