"""What every committer is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.core.events import CommitStarted
from runner.core.ports import RunError
from runner.core.state import Delivery
from runner.runtime import Runtime
from runner.spec.model import Command
from runner.text import head_and_tail

Outcome = dict[str, Any]  # With a `kind` and a `summary`, or empty when there was nothing to do.

_COMMAND_SECONDS = 1_800


def refusal(message: str) -> RunError:
    return RunError("commit", f"{message}\nThe work is kept, and resuming the run tries again.")


@dataclass(frozen=True)
class Job:
    runtime: Runtime
    key: str
    retry: bool = False  # An earlier attempt may have got some or all of the way.

    @property
    def prepared(self) -> str:
        return self.runtime.state.open_commits.get(self.key, "")

    def prepare(self, what: str) -> None:
        self.runtime.recorder.record(CommitStarted(self.key, what))

    def earlier(self, wanted: Callable[[Outcome], object]) -> Delivery | None:
        """The run's latest finished commit whose outcome is `wanted`."""
        done = reversed(self.runtime.state.commits.values())
        return next((each for each in done if each.result and wanted(each.result)), None)

    def run(
        self,
        command: Command,
        what: str,
        *,
        cwd: Path | None = None,
        stdin: str | bytes = "",
        env: Mapping[str, str] | None = None,
        also_fine: Sequence[int] = (),
    ) -> str:
        """The command's standard output. It runs in the original workspace, unless told."""
        runtime = self.runtime
        runtime.recorder.poll()
        runtime.recorder.require_owner()
        with runtime.workspace.processes.run(
            command,
            timeout=_COMMAND_SECONDS,
            poll=runtime.recorder.poll,
            cwd=cwd or runtime.workspace.original,
            stdin=stdin,
            env=env,
        ) as finished:
            if finished.ok or finished.code in also_fine:
                return finished.stdout.text().rstrip("\n")
            log = head_and_tail(runtime.recorder.redact(finished.text()), 3_000)
            raise refusal(f"{what} {finished.ending}.\n{log}".strip())
