"""An answer is given by the command line, in a process that outlives the page and its server."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO

from runner.core.events import Answered
from runner.journal.store import Journal
from runner.spec.problems import Failure, Refusal
from runner.text import head_and_tail
from runner.web import secrecy

_PATIENCE = 90
_LOOK_SECONDS = 0.05


def give(journal: Journal, run: str, answered: Answered, new_cap: str) -> None:
    """Returns once the run has taken the answer. Raises what the command refuses it for."""
    state = journal.state(run)
    flags = [f"--handoff={answered.handoff}"]
    is_at_cap = state.handoff and (state.handoff.id, state.reason) == (answered.handoff, "budget")
    if is_at_cap and state.cap and answered.answer != "reject":
        key = state.cap.key(state.source)
        if not new_cap.strip():
            raise Refusal(f"give a new value for `{key}`, or the run would only ask again")
        flags.append(f"--set={key}={new_cap.strip()}")
    if answered.answer == "revise":
        if not answered.text:
            raise Refusal("say what the maker should change")
        words = [*flags, "--", run, answered.text]
    else:
        words = [*flags, f"--note={answered.text}", "--", run]
    # Files, since a pipe would break when the server ends.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(
            # -P keeps a `runner` folder in the current directory from standing in for looprun.
            [sys.executable, "-P", "-m", "runner", answered.answer, "--json", *words],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env={**os.environ, "LOOPRUN_HOME": str(journal.home)},
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        as_recorded = secrecy.redactor(state.source).event(answered)
        deadline, seen = time.monotonic() + _PATIENCE, state.seq
        while process.returncode is None:
            for record in journal.records(run, seen):
                if record.event == as_recorded:
                    return
                seen = record.seq
            if time.monotonic() > deadline:
                raise Failure(f"the answer is still on its way, in process {process.pid}")
            time.sleep(_LOOK_SECONDS)
        _require_a_result(process.returncode, stdout, stderr)


def _require_a_result(code: int, stdout: IO[bytes], stderr: IO[bytes]) -> None:
    stdout.seek(0)
    stderr.seek(0)
    try:
        printed = json.load(stdout)
    except ValueError:
        said = head_and_tail(stderr.read().decode(errors="replace"), 2_000)
        raise Failure(f"the command that answers ended with code {code}:\n{said}") from None
    if "error" in printed:
        raise (Refusal if code == 2 else Failure)(printed["error"])
