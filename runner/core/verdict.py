"""What a check found, and what all of a sub-goal's checks found together."""

from typing import Literal

from msgspec import Struct


class Verdict(Struct, frozen=True):
    check: str
    status: Literal["pass", "fail", "error"]
    score: float
    reason: str
    missing: tuple[str, ...] = ()
    # A digest of all that a paid check saw. While that stays the same, so does the verdict.
    subject: str = ""
    tests: int | None = None  # How many ran, where the check counts them.
    hidden: bool = False

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    def masked(self) -> "Verdict":
        """All that a prompt or a summary may say of it."""
        return Verdict("a hidden check", self.status, 0.0, "") if self.hidden else self

    def explanation(self) -> str:
        return "\n".join([self.reason, *(f"Missing: {item}" for item in self.missing)]).strip()


class Round(Struct, frozen=True):
    """The verdicts of one verification. Checks that were not reached have none, and score 0."""

    verdicts: tuple[Verdict, ...]
    checks: int

    @property
    def progress(self) -> float:
        return sum(verdict.score for verdict in self.verdicts) / self.checks

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.passed]

    @property
    def passed(self) -> bool:
        return len(self.verdicts) == self.checks and not self.failures

    def shown(self) -> list[Verdict]:
        """Of hidden checks, the maker learns only that one failed."""
        visible = (each.masked() for each in self.verdicts if not (each.hidden and each.passed))
        return list(dict.fromkeys(visible))

    def is_setback_from(self, earlier: "Round") -> bool:
        passed_before = {verdict.check for verdict in earlier.verdicts if verdict.passed}
        broke = any(verdict.check in passed_before for verdict in self.failures)
        return not self.passed and (broke or self.progress < earlier.progress)
