"""A unified diff as files and numbered lines."""

import re
from dataclasses import dataclass, field

from runner.control import restore
from runner.journal.store import Journal
from runner.web.secrecy import WITHHELD
from runner.web.story import Story

MOST_LINES = 3_000
MOST_CHARACTERS = 300_000
# Any other mode is worth a line of its own.
_FATES = {"new file mode 100644": "new", "deleted file mode 100644": "deleted"}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


@dataclass
class File:
    path: str
    fate: str = ""
    added: int = 0
    removed: int = 0
    # Each has its kind, its number before and after, and its text.
    lines: list[tuple[str, int | None, int | None, str]] = field(default_factory=list)


@dataclass
class Patch:
    files: list[File] = field(default_factory=list)
    left_out: int = 0  # Lines.
    command: str = ""  # That prints it all.
    instead: str = "No file changed."


def of(journal: Journal, story: Story, number: int | None = None) -> Patch:
    """The changes of one step, or of the whole run."""
    state = story.state
    if number is not None and number not in state.files.by_step:
        return Patch(instead="The step's changes are not known yet.")
    # Hidden files are protected, and a change to one shows its lines until put back.
    step = story.steps.get(number or (state.step.number if state.step else 0))
    if story.secrecy.has_secrets and step and step.touched_protected:
        return Patch(instead=WITHHELD)
    patch = parse(story.secrecy.files(restore.diff(journal, state, number), state.source))
    patch.command = f"looprun show {state.run} {f'--step {number}' if number else '--diff'}"
    return patch


def parse(diff: str) -> Patch:
    # Not `splitlines`, by which a form feed in a file could start what looks like another line.
    lines = diff[:MOST_CHARACTERS].split("\n")[:-1][:MOST_LINES]
    patch = Patch(left_out=diff.count("\n") - len(lines))
    old = new = 0
    in_hunks = False
    for line in lines:
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")
            patch.files.append(File(names[len(names) // 2 + 1 :].replace("b/", "", 1)))
            in_hunks = False
            continue
        file = patch.files[-1]
        if hunk := _HUNK.match(line):
            old, new, in_hunks = int(hunk[1]), int(hunk[2]), True
            if max(old, new) > 1:
                file.lines.append(("meta", None, None, line))
        elif line in _FATES:
            file.fate = _FATES[line]
        elif not in_hunks or line.startswith("\\"):
            if not line.startswith(("--- ", "+++ ")):
                file.lines.append(("meta", None, None, line))
        elif line.startswith("+"):
            file.lines.append(("added", None, new, line))
            new, file.added = new + 1, file.added + 1
        elif line.startswith("-"):
            file.lines.append(("removed", old, None, line))
            old, file.removed = old + 1, file.removed + 1
        else:
            file.lines.append(("same", old, new, line))
            old, new = old + 1, new + 1
    return patch
