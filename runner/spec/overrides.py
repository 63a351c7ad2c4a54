"""Changes to a spec from outside its file: `--set`, `--model` and `LOOPRUN_MODEL`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.spec import yaml12
from runner.spec.document import Document
from runner.spec.problems import KeyPath, Problem, Refusal, SpecError

EMBEDDED_DEFAULT = "embedded/HuggingFaceTB/SmolLM2-1.7B-Instruct"


def parse_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals or not key:
        raise Refusal(f"--set {assignment}: write it as KEY=VALUE, such as budget.steps=5")
    # Only brackets and quotes are read as YAML, so that `: ` and `#` may stand in plain text.
    if text.startswith(("[", "{", '"', "'")) and not text.startswith(("{{", "{%")):
        return key, yaml12.load(text, f"--set {key}")
    return key, yaml12.scalar(text)


def apply(document: Document, settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        flag = f"--set {key}"
        path: KeyPath = ()
        for part in key.replace("[", ".").replace("]", "").split("."):
            path = _descend(document, path, part, flag)
        document.put(path, value, flag)


def replace_maker(document: Document, model: str) -> None:
    _set_maker(document, model, "--model")
    for _, subgoal in document.entries(("subgoals",)):
        subgoal.pop("model", None)


def default_maker(document: Document) -> None:
    """Write the model down where the spec names none, so that a resumed run keeps it."""
    subgoals = [subgoal for _, subgoal in document.entries(("subgoals",))]
    each_has_one = subgoals and all("model" in subgoal for subgoal in subgoals)
    if "model" in document.data or document.get(("models", "maker")):
        return
    if not each_has_one:
        _set_maker(document, os.environ.get("LOOPRUN_MODEL") or EMBEDDED_DEFAULT, "LOOPRUN_MODEL")


def _set_maker(document: Document, model: str, flag: str) -> None:
    # A path that is typed is relative to where it is typed, not to the spec.
    engine, _, place = model.partition("/")
    if engine == "script" or (engine == "embedded" and os.path.isdir(place)):
        model = f"{engine}/{Path(place).absolute()}"
    if isinstance(document.data.setdefault("models", {}), dict):
        document.put(("models", "maker"), model, flag)


def _descend(document: Document, path: KeyPath, part: str, flag: str) -> KeyPath:
    holder = document.get(path)
    if isinstance(holder, list):
        if not part.isdecimal() or int(part) >= len(holder):
            message = f"`{path[-1]}` is a list of {len(holder)}: name an entry by number, from 0"
            raise SpecError([Problem(flag, 0, 0, message)])
        return (*path, int(part))
    if isinstance(holder, str) and (path[-1] == "model" or path[0] == "models"):
        document.put(path, {"name": holder})
    elif not isinstance(holder, dict):
        document.put(path, {}, flag)
    return (*path, part)
