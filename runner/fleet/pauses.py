"""How long to wait after an outage or a task's error."""

from runner.journal.database import CAN_GO_ON

_FIRST_OF_AN_OUTAGE = 0.5
_MOST_DOUBLINGS = 4
_LONGEST = 6 * 3_600


def after(failures: int, first: float) -> float:
    return min(first * (1 << min(failures - 1, _MOST_DOUBLINGS)), _LONGEST)


def in_outage(failures: int) -> float:
    return after(failures, _FIRST_OF_AN_OUTAGE)


def cause(outage: Exception) -> str:
    """Less the advice to resume, since whoever sits an outage out goes on unasked."""
    return str(outage).removesuffix(CAN_GO_ON).strip()
