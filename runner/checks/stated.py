"""A verdict that something else states in JSON: a judge, a service or a command."""

import json
import re
from typing import Annotated

import msgspec

from runner.checks.base import LONGEST_REASON
from runner.core.verdict import Verdict
from runner.spec.data_files import unambiguous
from runner.spec.model import BaseCheck
from runner.text import head_and_tail, one_line, unfenced

_MOST_MISSING = 20
_CLOSING_FENCE = re.compile(r"\n(`{3,}|~{3,})\Z")
_NO = re.compile(r"""\s*\{[^{]*["']passed["']\s*:\s*["']?false""", re.IGNORECASE)


class Stated(msgspec.Struct, frozen=True):
    passed: bool
    score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    reason: str | None = None
    missing: list[str] | None = None

    def verdict(self, check: BaseCheck) -> Verdict:
        return Verdict(
            check=check.name,
            status="pass" if self.passed else "fail",
            score=float(self.passed) if self.score is None else self.score,
            reason=head_and_tail(self.reason or "", LONGEST_REASON),
            missing=tuple(one_line(item, 300) for item in (self.missing or [])[:_MOST_MISSING]),
        )


def read(text: str) -> Stated | None:
    """Only the whole of `text` counts, for a part could be something that the work planted."""
    try:
        return msgspec.convert(json.loads(unfenced(text), object_pairs_hook=unambiguous), Stated)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def ending(output: str) -> str:
    """Where a command's verdict would be: its last line, or an indented object that ends there."""
    text = _CLOSING_FENCE.sub("", output.replace("\r\n", "\n").rstrip()).rstrip()
    lines = text.split("\n")
    if lines[-1] == "}" and "{" in lines:
        return "\n".join(lines[-1 - lines[::-1].index("{") :])
    return lines[-1]


def means_no(text: str) -> bool:
    """Whether `text`, which is no verdict, was plainly meant as a failing one."""
    try:
        data = json.loads(text, object_pairs_hook=unambiguous)
    except (ValueError, RecursionError):
        return bool(_NO.match(text))
    return isinstance(data, dict) and str(data.get("passed")).lower() == "false"
