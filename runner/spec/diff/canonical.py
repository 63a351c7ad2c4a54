"""A spec in the one form that all ways of writing it share.

Defaults are filled in and units made plain. A list whose order has no effect becomes a mapping, so
that each entry is found again by what it is. Templates stay as they are written.
"""

import hashlib
import json
import math
from collections import Counter
from itertools import combinations
from typing import Any

from runner.spec import schema, templates, units
from runner.spec.build import DEFAULT_TOOLS, STEPS_FOR_EACH_SUBGOAL
from runner.spec.model import show_command
from runner.spec.paths import names
from runner.spec.schema import Shape

Data = dict[str, Any]

# What a sub-goal takes from the top level unless it has its own.
INHERITED = (("tools",), ("if_passing",), ("keep",), ("budget", "turns_per_step"))
_UNITS = {
    **dict.fromkeys(("count", "countCap", "usdCap"), units.amount),
    **dict.fromkeys(("duration", "timeCap"), units.seconds),
}
_SETS = {"constraints", "needs", "ignore", "allow", "files", "copy"}
_PATTERNS = {"protect", "hide", "writable", "include"}
_SHORTHANDS = {"model": "name", "agent": "preset"}


def canonical(document: Data, files: Data) -> Data:
    top: Data = _plain(document, schema.named("spec").root, "")
    del top["extends"]
    top.setdefault("subgoals", {})
    top["checks"] = _checks(top, files)
    top["tools"] = _tools(top.get("tools", () if "output" in top else DEFAULT_TOOLS))
    for own in top["subgoals"].values():
        own["checks"] = _checks(own, files)
        usual = {} if "output" in own and "tools" not in document else top["tools"]
        own["tools"] = _tools(own["tools"]) if "tools" in own else usual
        steps = top["budget"].get("steps", STEPS_FOR_EACH_SUBGOAL)
        caps = {**dict.fromkeys(("tokens", "usd", "time"), math.inf), "steps": steps}
        own["budget"] = {**caps, "turns_per_step": top["budget"]["turns_per_step"], **own["budget"]}
        for key in ("if_passing", "keep"):
            own.setdefault(key, top[key])
    return top


def digest(document: Data, files: Data) -> str:
    form = canonical(document, files)
    ordered = [form, list(form["subgoals"])]
    return hashlib.sha256(json.dumps(ordered, sort_keys=True).encode()).hexdigest()[:12]


def _plain(value: Any, shape: Shape, key: str | int) -> Any:
    shapes, kind = schema.named("spec"), schema.definition(shape)
    if shape.get("x-text") == "schema" or key in ("params", "for_each"):
        return value
    if isinstance(value, str) and kind in _SHORTHANDS:
        value = {_SHORTHANDS[kind]: value}
    if isinstance(value, dict):
        own_keys = shape.get("properties", {})
        return {
            # A name that the user chose, as of a sub-goal, says nothing of what its value is.
            name: _plain(each, shapes.child(shape, name), name if name in own_keys else "")
            for name, each in (_defaults(value, shape) | value).items()
        }
    if isinstance(value, list):
        entries = [_plain(each, shapes.child(shape, 0), 0) for each in value]
        if key in _PATTERNS:
            return _patterns(entries)
        return dict.fromkeys(entries, True) if key in _SETS else entries
    if (kind in _UNITS or key == "repeats") and not templates.is_template(str(value)):
        value = _UNITS.get(kind, units.amount)(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _defaults(value: Data, shape: Shape) -> Data:
    """Of an entry that is one of several kinds, only those of its own kind."""
    kinds, keys = schema.kinds(shape), shape.get("properties", {})
    own = next((kinds[kind] for kind in kinds if kind in value), keys)
    return {name: keys[name]["default"] for name in own if "default" in keys[name]}


def _patterns(lines: list[str]) -> dict[str, bool]:
    """Order counts only where a `!pattern` comes after one that names the same files."""
    # Of two equal lines, the later one decides.
    lines = list(dict.fromkeys(reversed(lines)))[::-1]
    lifts = (
        f"{later} after {earlier}"
        for earlier, later in combinations(lines, 2)
        if later.startswith("!") and not earlier.startswith("!") and _overlap(earlier, later[1:])
    )
    return dict.fromkeys([*lines, *lifts], True)


def _overlap(one: str, other: str) -> bool:
    return names([one], other) or names([other], one)


def _checks(holder: Data, files: Data) -> Data:
    found: Data = {}
    seen: Counter[str] = Counter()
    kinds = schema.check_kinds()
    for check in sorted(holder["checks"], key=lambda each: json.dumps(each, sort_keys=True)):
        kind = next(kind for kind in kinds if kind in check)
        if "output" in holder and "file" in kinds[kind]:
            check.setdefault("file", holder["output"])
        elif "output" in holder and "files" in kinds[kind]:
            check.setdefault("files", {holder["output"]: True})
        label = _label(kind, check)
        if kind in ("schema", "equals") and isinstance(check[kind], str):
            check[kind] = files.get(check[kind], check[kind])
        if check not in found.values():
            seen[label] += 1
            found[label if seen[label] == 1 else f"{label} ({seen[label]})"] = check
    return found


def _label(kind: str, check: Data) -> str:
    if kind == "shell":
        command = check[kind]
        return show_command(command if isinstance(command, str) else tuple(map(str, command)))
    if kind in ("schema", "equals"):
        return f"{kind} of {check['file']}"
    if kind == "match":
        return f"{check['file']} {'lacks' if check['absent'] else 'matches'} {check[kind]}"
    return f"{kind}: {check[kind]}"


def _tools(entries: Any) -> Data:
    def label(entry: Data) -> str:
        return entry["name"] if "shell" in entry else f"mcp {json.dumps(entry['mcp'])}"

    named = {each: True for each in entries if isinstance(each, str) and each != "give_up"}
    return named | {label(each): each for each in entries if isinstance(each, dict)}
