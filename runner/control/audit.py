"""A person's second look at runs that passed."""

from runner.core.events import Audited
from runner.core.result import Result, result_of
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from runner.spec.problems import Refusal


def due(journal: Journal) -> list[Result]:
    """Sampled passes that have no finding yet, the newest first."""
    return [result for result in journal.results("passed") if result.audit == "due"]


def record(journal: Journal, run: str, *, good: bool, note: str = "") -> Result:
    if (status := journal.result(run).status) != "passed":
        raise Refusal(f"run {run} has not passed (it is {status}), so it has no pass to audit")
    with journal.own(run, patience=5):
        state = journal.state(run)
        JournalRecorder(journal, state).record(Audited(good, note))
        return result_of(state)
