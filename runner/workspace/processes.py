"""Running commands so that none can wait for input, fill the memory or outlive the run."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from runner.spec import units
from runner.spec.model import Command
from runner.workspace.reaper import Reaper

MAX_OUTPUT_BYTES = 500_000_000
_KEPT_BYTES = 3_000_000
_POLL_SECONDS = 0.05
# What the shell itself answers for a program that it cannot run, or cannot find.
CANNOT_RUN, NOT_FOUND = 126, 127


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
    def __init__(self, cwd: Path, environment: Mapping[str, str], scratch: Path) -> None:
        self.cwd = cwd
        self.scratch = scratch
        self.reaper = Reaper(scratch)
        self.environment = {**environment, "PWD": str(cwd), **self.reaper.marker}

    @contextmanager
    def run(
        self,
        command: Command,
        *,
        timeout: float,
        poll: Callable[[], None],
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        interleave: bool = False,
        let_children_live: bool = False,
    ) -> Iterator[Finished]:
        """Run `command` to its end. `poll` may raise, which ends the command too."""
        # Files, not pipes: a child left in the background would hold a pipe open.
        with ExitStack() as stack:
            given, out, err = (
                stack.enter_context(tempfile.TemporaryFile(dir=self.scratch)) for _ in range(3)
            )
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            process = subprocess.Popen(
                _argv(command),
                cwd=self.cwd,
                env={**self.environment, **(env or {})},
                stdin=given,
                stdout=out,
                stderr=out if interleave else err,
                start_new_session=True,
            )
            outputs, stopped = (Output(out), Output(err)), "was interrupted"
            try:
                self.reaper.adopt(process.pid)
                stopped = _wait(process, timeout, poll, outputs)
            finally:
                if stopped or not let_children_live:
                    self.reaper.end_group(process.pid)
                process.wait()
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
    began = time.monotonic()
    while True:
        try:
            process.wait(_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            poll()
            if time.monotonic() - began > timeout:
                return f"timed out after {units.show_seconds(timeout)}"
            if sum(output.size for output in outputs) > MAX_OUTPUT_BYTES:
                return f"was ended for printing over {MAX_OUTPUT_BYTES // 10**6} MB"
        else:
            return ""
