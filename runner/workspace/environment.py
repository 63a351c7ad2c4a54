"""The environment that a run's commands get."""

import json
import os
from pathlib import Path
from typing import Any

from runner.spec import keys
from runner.spec.model import Spec

# Linux refuses to start a program with a variable over 128 KiB, and macOS with 1 MB in all.
_LONGEST_VALUE = 100_000
_LONGEST_TOTAL = 500_000
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    # Python tells a changed source by its size and its time in whole seconds, so a quick edit can
    # leave bytecode that looks current and is not.
    "PYTHONDONTWRITEBYTECODE": "1",
}


def inherited(spec: Spec) -> dict[str, str]:
    dropped = ["PYTHONPYCACHEPREFIX", *(f"INPUT_{name.upper()}" for name in spec.source.inputs)]
    return keys.without_keys(os.environ, [*spec.key_variables, *dropped])


def added(spec: Spec, run: str, inputs_file: Path) -> dict[str, str]:
    inputs_file.write_text(json.dumps(spec.source.inputs))
    return {
        **_UNATTENDED,
        **spec.workspace.env,
        **variables("INPUT", spec.source.inputs),
        "LOOPRUN_RUN_ID": run,
        "LOOPRUN_INPUTS": str(inputs_file),
    }


def variables(prefix: str, values: dict[str, Any]) -> dict[str, str]:
    """Text as it is and other values as JSON, less those that an environment cannot hold."""
    found, room = {}, _LONGEST_TOTAL
    for name, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        size = len(text.encode(errors="replace"))
        if "\0" not in text and size <= min(_LONGEST_VALUE, room):
            found[f"{prefix}_{name.upper()}"] = text
            room -= size
    return found


def model_keys(spec: Spec) -> list[str]:
    kept = keys.without_keys(os.environ, spec.key_variables)
    return [value for name, value in os.environ.items() if name not in kept]
