"""Which version of a spec a run was made from."""

import os
import shutil
from pathlib import Path

from runner.core.events import RunStarted
from runner.journal.redaction import Redactor
from runner.spec.diff.canonical import digest
from runner.spec.model import Source, Spec
from runner.workspace import environment, git


def first_event(spec: Spec, written: Source, commit: str | None) -> RunStarted:
    """`written` is the spec's source before looprun adjusted it to its models."""
    started = RunStarted(spec.name, spec.source, tuple(spec.subgoals), spec_hash(written), commit)
    return Redactor(environment.model_keys(spec)).event(started)


def spec_hash(source: Source) -> str:
    """The same for specs that differ only in comments, layout, units or the split into files."""
    return digest(source.document, source.files)


def spec_commit(source: Source) -> str | None:
    """None where the spec is in no repository that has a commit."""
    folder = Path(source.path).parent
    # Starting git to find that out would be a good part of what a short run costs.
    if not ("GIT_DIR" in os.environ or git.top_of(folder.resolve())) or not shutil.which("git"):
        return None
    if not (found := _git(folder, "rev-parse", "--show-toplevel", "HEAD")):
        return None
    top, _, commit = found.rpartition("\n")
    loaded = (source.path, *source.extended, *(str(folder / name) for name in source.files))
    inside = [str(real) for path in loaded if Path(top) in (real := Path(path).resolve()).parents]
    words = ("status", "--porcelain", "--ignored", "--untracked-files=all", "--", *inside)
    return f"{commit}-dirty" if not inside or _git(folder, *words) else commit


def _git(folder: Path, *words: str) -> str:
    said = git.ask(folder, "--no-optional-locks", "--literal-pathspecs", *words)
    return os.fsdecode(said or b"").rstrip("\n")
