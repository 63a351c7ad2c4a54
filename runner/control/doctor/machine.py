"""What this machine has, whichever spec is to run on it."""

import os
import shutil
import tempfile

from runner import extras
from runner.control.doctor.finding import Finding, has, tried
from runner.journal.store import Journal, default_home
from runner.makers.agents.table import PRESETS
from runner.spec import keys
from runner.spec.problems import Failure
from runner.workspace import sandbox

_USUAL_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
PROGRAMS = {
    "git": "`git` and `pull_request` commits need it: install it, as with `apt install git`",
    "gh": "`pull_request` needs GitHub's `gh`: install it, and run `gh auth login`",
}


def findings() -> list[Finding]:
    present = filter(keys.is_model_key, os.environ)
    found = [variable("key", name) for name in dict.fromkeys([*_USUAL_KEYS, *sorted(present)])]
    for extra in extras.EXTRAS:
        found.append(has("extra", extra, extras.is_installed(extra), extras.how_to_install(extra)))
    found += [has("program", name, shutil.which(name), fix) for name, fix in PROGRAMS.items()]
    found += [has("agent", name, shutil.which(name), it.install) for name, it in PRESETS.items()]
    trouble = sandbox.trouble("bubblewrap")
    found.append(has("sandbox", "bubblewrap", not trouble, trouble or ""))
    # Asking the engine may start it, or reach another machine, so only a spec's need does that.
    if shutil.which("docker"):
        found.append(
            Finding("sandbox", "docker", "ok", "it is installed; its engine was not asked")
        )
    else:
        found.append(Finding("sandbox", "docker", "missing", sandbox.trouble("docker") or ""))
    return [*found, state_folder()]


def variable(kind: str, name: str) -> Finding:
    is_set = os.environ.get(name, "").strip() if kind == "key" else name in os.environ
    return has(kind, name, is_set, f"set it, as with `export {name}=...`")


def state_folder() -> Finding:
    return tried("state", str(default_home()), _write_state)


def _write_state() -> None:
    with Journal() as journal:
        try:
            tempfile.TemporaryFile(dir=journal.home).close()
        except OSError as error:
            fix = "set LOOPRUN_HOME to a folder that can be"
            raise Failure(f"it cannot be written ({error.strerror}): {fix}") from error
