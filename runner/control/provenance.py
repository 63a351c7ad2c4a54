"""Which version of a spec a run was made from."""

import os
import shutil
import subprocess
from pathlib import Path

from runner.spec.diff.canonical import digest
from runner.spec.model import Source


def spec_hash(source: Source) -> str:
    """The same for specs that differ only in comments, layout, units or the split into files."""
    return digest(source.document, source.files)


def spec_commit(source: Source) -> str | None:
    """None where the spec is in no repository that has a commit."""
    folder = Path(source.path).parent
    found = shutil.which("git") and _git(folder, "rev-parse", "--show-toplevel", "HEAD")
    if not found:
        return None
    top, _, commit = found.rpartition("\n")
    loaded = (source.path, *source.extended, *(str(folder / name) for name in source.files))
    inside = [str(real) for path in loaded if Path(top) in (real := Path(path).resolve()).parents]
    words = ("status", "--porcelain", "--ignored", "--untracked-files=all", "--", *inside)
    return f"{commit}-dirty" if not inside or _git(folder, *words) else commit


def _git(folder: Path, *words: str) -> str:
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    return "" if done.returncode else os.fsdecode(done.stdout).rstrip("\n")
