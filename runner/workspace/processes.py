"""Running commands so that none can wait for input, fill the memory or outlive the run."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from runner.core.ports import POLL_SECONDS
from runner.spec import units
from runner.spec.model import Command
from runner.text import uncoloured
from runner.workspace.environment import Inherited
from runner.workspace.reaper import Reaper
from runner.workspace.sandbox import Layout, Sandbox

MAX_OUTPUT_BYTES = 500_000_000
_KEPT_BYTES = 3_000_000
_LONGEST_LINE = 100_000
# What the shell itself answers for a program that it cannot find.
NOT_FOUND = 127

# Who a command runs for, when it is to be sandboxed. The user's own commands are not.
Confined = Literal["maker", "check"]


@dataclass(frozen=True)
class Output:
    """What a command printed. It stays on disk, however much there is."""

    file: IO[bytes]

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def text(self, limit: int = _KEPT_BYTES) -> str:
        """All of it, or its head and tail."""
        descriptor, size = self.file.fileno(), self.size
        if size <= limit:
            data = os.pread(descriptor, size, 0)
        else:
            gap = f"\n[... {size - limit:,} bytes left out ...]\n".encode()
            half = limit // 2
            data = os.pread(descriptor, half, 0) + gap + os.pread(descriptor, half, size - half)
        return data.decode(errors="replace")

    def lines(self) -> Iterator[str]:
        """With colours taken out, and a line that never ends given in pieces."""
        self.file.seek(0)
        for line in iter(lambda: self.file.readline(_LONGEST_LINE), b""):
            yield uncoloured(line.decode(errors="replace")).rstrip()


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: Output
    stderr: Output
    stopped: str = ""  # Why looprun ended it, if it did.

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.stopped

    @property
    def ending(self) -> str:
        if self.stopped:
            return self.stopped
        return f"was killed by signal {-self.code}" if self.code < 0 else f"exited {self.code}"

    def text(self, limit: int = _KEPT_BYTES) -> str:
        parts = (self.stdout.text(limit).rstrip(), self.stderr.text(limit).rstrip())
        return "\n".join(filter(None, parts))


class Processes:
    def __init__(
        self, cwd: Path, inherited: Inherited, added: Mapping[str, str], scratch: Path
    ) -> None:
        self.cwd = cwd
        self.scratch = scratch
        self.reaper = Reaper(scratch)
        [self.owner] = self.reaper.marker.values()
        self.environment = {**inherited.values, **added, **self.reaper.marker}
        self.sandbox: Sandbox | None = None
        # For what can be asked to stop, such as a server, before `end_all` kills the rest.
        self.before_ending = ExitStack()
        self.is_owner: Callable[[], bool] = lambda: True
        self._added = added
        self._withheld = inherited.withheld - added.keys()
        self._starting = threading.Lock()

    def confine(self, sandbox: Sandbox | None, layout: Callable[[Confined], Layout]) -> None:
        self.sandbox, self._layout = sandbox, layout

    def end_all(self) -> None:
        self.before_ending.close()
        with self._starting:
            if not self.is_owner():
                self.reaper.end_own()
                return
            self.reaper.end_all()
        if self.sandbox:
            self.sandbox.clean_up()

    def invocation(
        self,
        command: Command,
        confined: Confined | None,
        env: Mapping[str, str],
        cwd: Path | None = None,
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and the whole environment that `command` is started with."""
        argv = _argv(command)
        if confined and self.sandbox:
            argv = self.sandbox.wrap(argv, self._layout(confined), {**self._added, **env})
        withheld = self._withheld if confined else ()
        shared = {name: value for name, value in self.environment.items() if name not in withheld}
        return argv, {**shared, "PWD": str(cwd or self.cwd), **env}

    @contextmanager
    def run(
        self,
        command: Command,
        *,
        timeout: float,
        poll: Callable[[], None],
        confined: Confined | None = None,
        cwd: Path | None = None,
        stdin: str | bytes = "",
        env: Mapping[str, str] | None = None,
        interleave: bool = False,
        let_children_live: bool = False,
    ) -> Iterator[Finished]:
        """Run `command` to its end. `poll` may raise, which ends the command too."""
        argv, environment = self.invocation(command, confined, env or {}, cwd)
        # Files, not pipes: a child left in the background would hold a pipe open.
        with ExitStack() as stack:
            given, out, err = (
                stack.enter_context(tempfile.TemporaryFile(dir=self.scratch)) for _ in range(3)
            )
            given.write(stdin if isinstance(stdin, bytes) else stdin.encode(errors="replace"))
            given.seek(0)
            with self._starting:  # Tools that only read start theirs from several threads.
                process = subprocess.Popen(
                    argv,
                    cwd=cwd or self.cwd,
                    env=environment,
                    stdin=given,
                    stdout=out,
                    stderr=out if interleave else err,
                    start_new_session=True,
                )
            outputs, stopped = (Output(out), Output(err)), "was interrupted"
            try:
                with self._starting:
                    self.reaper.adopt(process.pid)
                stopped = _wait(process, timeout, poll, outputs)
            finally:
                if stopped or not let_children_live:
                    self.reaper.end_group(process.pid)
                process.wait()
                if stopped and confined and self.sandbox and self.is_owner():
                    self.sandbox.clean_up()
            yield Finished(process.returncode, *outputs, stopped)


def _argv(command: Command) -> list[str]:
    if isinstance(command, str):
        return ["/bin/sh", "-c", command]
    # The shell only finds the program, so that a missing one is reported in one way. It does not
    # look into the arguments.
    return ["/bin/sh", "-c", 'exec "$@"', "/bin/sh", *command]


def _wait(
    process: subprocess.Popen[bytes],
    timeout: float,
    poll: Callable[[], None],
    outputs: tuple[Output, Output],
) -> str:
    # Given a timeout, `Popen.wait` sleeps ever longer between looks, and so sees the end late.
    waiting, began = threading.Thread(target=process.wait, daemon=True), time.monotonic()
    waiting.start()
    while True:
        waiting.join(POLL_SECONDS)
        if not waiting.is_alive():
            return ""
        poll()
        if time.monotonic() - began > timeout:
            return f"timed out after {units.show_seconds(timeout)}"
        if sum(output.size for output in outputs) > MAX_OUTPUT_BYTES:
            return f"was ended for printing over {MAX_OUTPUT_BYTES // 10**6} MB"
