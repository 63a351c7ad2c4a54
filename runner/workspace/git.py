"""Asking git about the user's repository. A run's commits go through its own processes instead."""

import os
import subprocess
from pathlib import Path

from runner.spec.problems import Failure


class GitError(Failure):
    """The message is git's own."""


def top_of(folder: Path) -> Path | None:
    """The top of the checkout that holds `folder`, found without starting git."""
    return next((at for at in (folder, *folder.parents) if os.path.exists(at / ".git")), None)


def run(folder: Path, *words: str | Path, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", *words], cwd=folder, input=stdin, capture_output=True)
    if done.returncode:
        raise GitError(f"`git {words[0]}` said: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def ask(folder: Path, *words: str) -> bytes | None:
    """None where git has no such thing."""
    try:
        return run(folder, *words)
    except GitError:
        return None
