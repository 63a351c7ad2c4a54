"""The environment that a run's commands get."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.spec import keys, templates
from runner.spec.document import Document
from runner.spec.model import CommandTool, Spec
from runner.spec.paths import is_address
from runner.spec.places import goal_holders
from runner.spec.problems import KeyPath
from runner.text import as_text, size

# Linux refuses to start a program with a variable over 128 KiB, and macOS with 1 MB in all.
_LONGEST_VALUE = 100_000
_LONGEST_TOTAL = 500_000
# No secrets, and no command can do without them, even where a tool's `env` is built from one.
_EVERYONES = {"HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER"}
_SHORTEST_SECRET = 8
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


@dataclass(frozen=True)
class Inherited:
    values: dict[str, str]
    withheld: set[str]  # From every command of the maker or of a check.


def inherited(spec: Spec) -> Inherited:
    dropped = ["PYTHONPYCACHEPREFIX", *(f"INPUT_{name.upper()}" for name in spec.source.inputs)]
    for tool in (each for each in spec.declared_tools() if isinstance(each, CommandTool)):
        dropped += [f"ARG_{name.upper()}" for name in tool.parameters["properties"]]
    values = keys.without_keys(os.environ, [*spec.key_variables, *dropped])
    return Inherited(values, for_one_tool(spec))


def tool_entries(spec: Spec) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The commands and servers in any `tools`, with their templates unfilled."""
    document = Document.stored(spec.source.document, spec.source.path)
    for path, _ in goal_holders(document):
        yield from document.entries((*path, "tools"))


def for_one_tool(spec: Spec) -> set[str]:
    """The variables that a tool's `env` or `headers` reads. Only that tool is to see them."""
    return _read_by_tools(spec, "env", "headers")


def without_tool_secrets(spec: Spec, text: str) -> str:
    """For a message about a server, which may repeat its address, its command or a header."""
    values = {
        name: os.environ[name].strip() for name in _read_by_tools(spec, "env", "headers", "mcp")
    }
    for name, value in sorted(values.items(), key=lambda item: -len(item[1])):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, f"${name}")
    return text


def _read_by_tools(spec: Spec, *fields: str) -> set[str]:
    texts: list[Any] = []
    for _, entry in tool_entries(spec):
        for given in (entry.get(field, []) for field in fields):
            if isinstance(given, dict | list):
                texts += given.values() if isinstance(given, dict) else given
            elif is_address(given):  # A command as text is no template.
                texts.append(given)
    read = (
        found for text in texts if isinstance(text, str) for found in templates.references(text)
    )
    return {key for name, key in read if name == "env" and key and key in os.environ} - _EVERYONES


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
        text = as_text(value)
        if "\0" not in text and size(text) <= min(_LONGEST_VALUE, room):
            found[f"{prefix}_{name.upper()}"] = text
            room -= size(text)
    return found


def model_keys(spec: Spec) -> list[str]:
    return [os.environ[name] for name in keys.among(os.environ, spec.key_variables)]
