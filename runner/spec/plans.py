"""The parts of a spec that wait for the run: `if`, `for_each`, `item` and `outputs`.

A model may have written those values, so they are only ever filled in as text.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from runner.spec import templates
from runner.spec.document import Document
from runner.spec.model import Binding, Item
from runner.spec.paths import stays_inside
from runner.spec.places import goal_holders
from runner.spec.problems import KeyPath
from runner.text import as_text

Data = dict[str, Any]

MOST_ITEMS = 1_000
TOO_MANY = (
    f"has more than {MOST_ITEMS:,} items, which is too many for one run: make each a run of its "
    "own with `looprun batch`"
)
# The top-level keys that become part of every sub-goal's prompt.
SHARED = ("goal", "constraints", "context")
_LATE_KEYS = (*SHARED, "output", "checks", "commit", "for_each")
# A run needs these before it starts, or they would let a model choose where work is sent.
_EARLY_KEYS = {"schema", "equals", "model", "http", "headers", "metric", "push", "timeout"}
_EARLY_KEYS |= {"hidden", "votes", "threshold", "min_tests", "tolerance", "absent", "draft"}
_PATH_KEYS = {"output", "file", "files", "junit", "reference", "copy", "to"}


class Unfillable(Exception):
    """A template cannot take the value that the run has read for it."""


def declared(top: Data) -> dict[str, Data]:
    if "subgoals" not in top:
        own = ("checks", "output", *(("for_each", "commit") if "for_each" in top else ()))
        return {"main": {key: top[key] for key in own if key in top}}
    last = {"checks": top["checks"], "needs": list(top["subgoals"]), "if_passing": "skip"}
    return {**top["subgoals"], **({"main": last} if top["checks"] else {})}


def in_running_order(needs: Mapping[str, Collection[str]]) -> list[str]:
    """In the order given, as far as `needs` allows."""
    order: list[str] = []
    while waiting := [name for name in needs if name not in order]:
        order.append(next(name for name in waiting if set(waiting).isdisjoint(needs[name])))
    return order


def check(document: Document) -> None:
    for path, holder in goal_holders(document):
        if isinstance(holder.get("for_each"), list) and len(holder["for_each"]) > MOST_ITEMS:
            document.report((*path, "for_each"), f"this list {TOO_MANY}", at_key=True)
        file = document.get((*path, "for_each", "file"))
        if isinstance(file, str) and not stays_inside(file):
            message = f"`{file}` is outside the workspace: give a path within it"
            document.report((*path, "for_each", "file"), message)


def is_late(own: Data) -> bool:
    return bool(own.keys() & {"if", "for_each"} or any(_late_templates(own)))


def list_files(top: Data, bindings: Mapping[str, Binding]) -> list[str]:
    given = (own.get("for_each") for own in declared(top).values())
    read = [binding.file for binding in bindings.values() if binding.file]
    return [*(each["file"] for each in given if isinstance(each, dict)), *read]


def late_names(document: Document, path: KeyPath) -> dict[str, list[str] | None]:
    """Which of `item` and `outputs` a template in this place may use, and the outputs by name."""
    holder = path[:2] if path[0] == "subgoals" else ()
    key, *inner = path[len(holder) :] or [""]
    is_fixed = key in ("checks", "commit") and _EARLY_KEYS.intersection(inner)
    if key not in (*_LATE_KEYS, "if") or is_fixed:
        return {}
    names: dict[str, list[str] | None] = {}
    if document.get((*holder, "for_each")) is not None and key not in ("for_each", "if"):
        names["item"] = None
    subgoals = {str(at[-1]): own for at, own in document.entries(("subgoals",))}
    if holder or (subgoals and key == "checks"):
        needs = document.get((*holder, "needs")) if holder else list(subgoals)
        needed = [str(need) for need in needs] if isinstance(needs, list) else []
        names["outputs"] = [need for need in needed if "output" in subgoals.get(need, {})]
    return names


def outputs_read(own: Data) -> set[str] | None:
    """The outputs that a sub-goal uses, or None where it takes `outputs` as a whole."""
    texts = [*_late_templates(own), *(["{{ " + own["if"] + " }}"] if "if" in own else [])]
    read = [{key for name, key in templates.references(t) if name == "outputs"} for t in texts]
    return None if {None} in read else {key for keys in read for key in keys if key}


def filled(value: Any, values: Mapping[str, Any], key: str = "") -> Any:
    if isinstance(value, dict):
        # A tool's arguments come later still.
        return {k: v if k == "tools" else filled(v, values, k) for k, v in value.items()}
    if isinstance(value, list):
        return [filled(each, values, key) for each in value]
    if not isinstance(value, templates.Late):
        return value
    try:
        text = value.fill(as_pattern=key == "match", **values)
        if key == "match":
            re.compile(text)
    except (*templates.EVALUATION_ERRORS, re.error) as error:
        raise Unfillable(f"`{key}: {value}` cannot be filled in: {error}") from error
    if key in _PATH_KEYS and not _keeps_to_its_folder(value, text):
        raise Unfillable(f"`{key}: {value}` would be {text[:200]!r}, which leaves its folder")
    return text


def with_item(goal: str, template: str, item: Item) -> str:
    """The maker and the judge are always told the item, whether or not the goal names it."""
    is_late = isinstance(template, templates.Late)
    named = is_late and ("item", None) in templates.references(template)
    parts = [goal, "" if named else f"The item: {as_text(item.value)}", item.detail]
    return "\n\n".join(filter(None, parts))


def _keeps_to_its_folder(template: str, path: str) -> bool:
    """The spec's author may name any folder. What is filled in cannot lead out of it."""
    folder = re.match(r"([^{]*/)?", template)
    rest = path.removeprefix(folder[0] if folder else "")
    return bool(rest.strip()) and stays_inside(rest) and ".git" not in rest.split("/")


def _late_templates(value: Any) -> Iterator[str]:
    if isinstance(value, templates.Late):
        yield value
    elif isinstance(value, dict):
        yield from _late_templates([each for key, each in value.items() if key != "tools"])
    elif isinstance(value, list):
        for each in value:
            yield from _late_templates(each)
