"""Putting a draft's files in a folder: all of them or none, and never over another."""

import os
from pathlib import Path

from runner.policy.starting.templates import Draft
from runner.spec.problems import Refusal


def write(draft: Draft, root: Path) -> list[str]:
    """The names of the files that were written."""
    if taken := [name for name in draft.new if os.path.lexists(root / name)]:
        fix = "use a new folder with `-C DIR`"
        if all(name.endswith(".yaml") for name in taken):
            fix = f"give the spec another name with `--name NAME`, or {fix}"
        raise Refusal(f"nothing was written, as it would overwrite {', '.join(taken)}: {fix}")
    absent = {n: text for n, text in draft.if_absent.items() if not os.path.lexists(root / n)}
    written: list[str] = []
    try:
        for name, text in (draft.new | absent).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("x", encoding="utf-8") as file:
                written.append(name)
                file.write(text)
    except OSError as error:
        for each in written:
            (root / each).unlink()
        raise Refusal(
            f"{root / name} cannot be written ({error.strerror}): choose a folder with `-C DIR`"
        ) from error
    return written
