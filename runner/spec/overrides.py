"""Changes to a spec from outside its file: `--set`, `--model` and `LOOPRUN_MODEL`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.spec import schema, yaml12
from runner.spec.document import Document
from runner.spec.paths import anchored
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
        if re.match(r"extends\b", key):
            raise SpecError([Problem(flag, 0, 0, "files are merged before this: use --policy")])
        path: KeyPath = ()
        for part in key.replace("[", ".").replace("]", "").split("."):
            path = _descend(document, path, part, flag)
        document.put(path, value, flag)


def amend(document: Document, settings: Mapping[str, Any]) -> None:
    """Change a stored spec, where `--model` or `LOOPRUN_MODEL` may stand as `models.maker`."""
    if any(key.partition(".")[0] == "model" for key in settings):
        _share_makers_model(document)
    apply(document, settings)


def _share_makers_model(document: Document) -> None:
    """With no `model`, the maker's serves every role, so it can as well be written there."""
    if "model" not in document.data and document.get(("models", "maker")):
        document.data["model"] = document.data["models"].pop("maker")


def replace_maker(document: Document, model: str | None, agent: str | None) -> None:
    if model and agent:
        raise Refusal("--model and --agent both name the maker: give one of them")
    if model:
        document.data.pop("agent", None)
        _set_maker(document, model, "--model")
    elif agent:
        _share_makers_model(document)
        if document.get(("models", "maker")):
            del document.data["models"]["maker"]
        presets = schema.named("spec").at(("agent", "preset"))["enum"]
        document.put(("agent",), agent if agent in presets else {"command": agent}, "--agent")
    for _, subgoal in document.entries(("subgoals",)) if model or agent else ():
        subgoal.pop("model", None)
        subgoal.pop("agent", None)


def default_maker(document: Document) -> None:
    """Write the model down where the spec names none, so that a resumed run keeps it."""
    if "model" in document.data or document.get(("models", "maker")):
        return
    subgoals = [subgoal for _, subgoal in document.entries(("subgoals",))]
    each_has_one = subgoals and all(subgoal.keys() & {"model", "agent"} for subgoal in subgoals)
    named = os.environ.get("LOOPRUN_MODEL")
    if "agent" not in document.data and not each_has_one:
        _set_maker(document, named or EMBEDDED_DEFAULT, "LOOPRUN_MODEL")
    elif named and any("agent" in holder for holder in (document.data, *subgoals)):
        # No maker needs it, but an agent's judge and summarizer do.
        document.put(("model",), _as_typed(named), "LOOPRUN_MODEL")


def _as_typed(model: str) -> str:
    """A path that is typed is relative to where it is typed, not to the spec."""
    return anchored(model, Path.cwd())


def _set_maker(document: Document, model: str, flag: str) -> None:
    if isinstance(document.data.setdefault("models", {}), dict):
        document.put(("models", "maker"), _as_typed(model), flag)


def _descend(document: Document, path: KeyPath, part: str, flag: str) -> KeyPath:
    holder = document.get(path)
    if isinstance(holder, list):
        if not part.isdecimal() or int(part) >= len(holder):
            message = f"`{path[-1]}` is a list of {len(holder)}: name an entry by number, from 0"
            raise SpecError([Problem(flag, 0, 0, message)])
        return (*path, int(part))
    if isinstance(holder, str) and (path[-1] == "model" or path[0] == "models"):
        document.put(path, {"name": holder})
    elif isinstance(holder, str) and path[-1] == "agent":
        document.put(path, {"preset": holder})
    elif not isinstance(holder, dict):
        document.put(path, {}, flag)
    return (*path, part)
