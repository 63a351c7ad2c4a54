"""What every kind of check is given, and the verdicts that it can give."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from runner.core.verdict import Verdict
from runner.runtime import Runtime
from runner.spec.model import BaseCheck, SubGoal
from runner.text import head_and_tail
from runner.workspace import files

LONGEST_REASON = 6_000


@dataclass(frozen=True)
class Trial:
    runtime: Runtime
    subgoal: SubGoal
    poll: Callable[[], None]
    earlier: Verdict | None  # This check's last verdict, when it may stand if nothing has changed.

    def settled_for_item(self) -> Verdict | None:
        """An item's diff is judged once. Later items go on to change the same files."""
        has_passed = self.runtime.state.goals[self.subgoal.name].status == "passed"
        return self.earlier if self.subgoal.item and has_passed else None

    def read(self, name: str) -> str:
        """A file that the work should have made."""
        try:
            text = self.runtime.workspace.read_text(name)
        except FileNotFoundError:
            raise Lacking(f"{name} does not exist.") from None
        except OSError as error:
            raise Lacking(f"{name} cannot be read: {error.strerror}.") from error
        return self.runtime.recorder.redact(text)

    def read_all(self, patterns: Iterable[str]) -> dict[str, str]:
        """Files to show to a judge. There must be something in each that is named outright."""
        names = files.expand(self.runtime.workspace.root, patterns)
        found = {name: self.read(name) for name in names}
        empty = [name for name, text in found.items() if not text.strip()]
        if len(empty) == len(found) or (empty := [name for name in empty if name in patterns]):
            raise Lacking(f"{empty[0]} is empty.")
        return found


class Lacking(Exception):
    """The work to check is not there, which is a fail."""


class Unable(Exception):
    """The check could not run, which is neither a pass nor a fail."""


def passed(check: BaseCheck, reason: str = "") -> Verdict:
    return Verdict(check.name, "pass", 1.0, reason)


def failed(check: BaseCheck, reason: str, score: float = 0.0) -> Verdict:
    return Verdict(check.name, "fail", score, head_and_tail(reason, LONGEST_REASON))


def itemised(heading: str, faults: list[str], most: int = 20) -> str:
    rest = [f"and {len(faults) - most} more"] if faults[most:] else []
    return "\n".join([heading, *faults[:most], *rest])


def could_not_run(check: BaseCheck, reason: str) -> Verdict:
    return Verdict(check.name, "error", 0.0, reason)
