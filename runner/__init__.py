"""looprun runs an AI agent in a loop that is declared in YAML, until independent checks pass."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.spec.invocation import Invocation
from runner.spec.problems import Refusal, SpecError

if TYPE_CHECKING:
    from runner.core.result import Result

__all__ = ["Refusal", "SpecError", "resume", "run"]


def run(
    spec: str | PathLike[str],
    inputs: Mapping[str, Any] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    model: str | None = None,
    agent: str | None = None,
    policy: str | PathLike[str] | None = None,
    workspace: str | PathLike[str] | None = None,
    run_id: str | None = None,
) -> "Result":
    """Run a spec file until it ends or waits for a person. It prints nothing and never prompts.

    `settings` are what `--set` gives, such as `{"budget.steps": 5}`. Where the command would exit
    2, this raises `Refusal`.
    """
    # Imported here, so that commands which run nothing start quickly.
    from runner.control.launch import Launcher, new_id
    from runner.journal.store import Journal
    from runner.spec.load import load

    run_id = new_id(run_id)
    asked = Invocation(
        Path(spec),
        inputs or {},
        settings or {},
        model,
        agent,
        workspace=Path(workspace) if workspace else None,
        policy=fspath(policy) if policy else None,
    )
    loaded = load(asked, run_id)
    with Journal() as journal:
        return Launcher(journal).start(loaded, run_id)


def resume(run_id: str, *, settings: Mapping[str, Any] | None = None) -> "Result":
    """Go on with a run that was interrupted, met an error or reached its budget."""
    from runner.control.launch import Launcher
    from runner.journal.store import Journal

    with Journal() as journal:
        return Launcher(journal).resume(journal.find(run_id), settings)
