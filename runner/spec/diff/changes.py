"""The differences between two specs in canonical form, each with its effect and in words."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from deepdiff import DeepDiff

from runner.spec import schema, units
from runner.spec.build import STEPS_FOR_EACH_SUBGOAL
from runner.spec.diff import rules
from runner.spec.diff.canonical import INHERITED, Data
from runner.spec.diff.effects import KEYS, Effect, Key
from runner.spec.document import Document
from runner.spec.paths import names
from runner.spec.plans import in_running_order
from runner.spec.problems import KeyPath
from runner.text import as_text, one_line

_ORDER: tuple[Effect, ...] = ("loosens", "tightens", "changes")
_UNITS = {"usdCap": units.show_usd, "timeCap": units.show_seconds, "duration": units.show_seconds}
_LISTS = {"checks": "the check", "tools": "the tool", "subgoals": "the sub-goal"}


@dataclass(frozen=True)
class Change:
    at: KeyPath
    path: str
    old: Any  # None where it was absent.
    new: Any
    effect: Effect
    text: str


@dataclass(frozen=True)
class _Place:
    """Where a difference is, as deep as the schema knows it."""

    at: KeyPath
    path: str
    key: Key
    shape: schema.Shape
    label: str  # Of an entry in a list.
    within: str


def between(old: Data, new: Data) -> list[Change]:
    if ("steps" in old["budget"]) != ("steps" in new["budget"]):
        old, new = _with_all_steps(old), _with_all_steps(new)
    found = [*_of_values(old, new), *_of_rules(old, new), *_of_order(old, new)]
    return sorted(found, key=lambda change: (_ORDER.index(change.effect), change.path))


def _with_all_steps(spec: Data) -> Data:
    """How many steps a run can take in all, where only its sub-goals have caps."""
    own = list(spec["subgoals"].values())
    caps = [math.inf if "for_each" in each else each["budget"]["steps"] for each in own]
    if spec["checks"] or not own:
        caps.append(math.inf if "for_each" in spec else STEPS_FOR_EACH_SUBGOAL)
    total = sum(math.inf if isinstance(cap, str) else cap for cap in caps)
    return {**spec, "budget": {"steps": total, **spec["budget"]}}


def _of_values(old: Data, new: Data) -> Iterator[Change]:
    tree = DeepDiff(
        {**old, "handoff": []},
        {**new, "handoff": []},
        view="tree",
        threshold_to_diff_deeper=0,
        zip_ordered_iterables=True,
        ignore_private_variables=False,
    )
    paths = (tuple(level.path(output_format="list")) for kind in tree.values() for level in kind)
    sides = Document.stored(old, ""), Document.stored(new, "")
    for place in {place.at: place for place in map(_place, paths)}.values():
        before, after = (side.get(place.at) for side in sides)
        if before != after and not _is_said_elsewhere(place, sides):
            effect = place.key.judge(before, after, place.label)
            if place.at[0] == "inputs" and before and after and _sets_a_limit(new, place.label):
                effect = "loosens"
            yield Change(place.at, place.path, before, after, effect, _words(place, before, after))


def _place(path: KeyPath) -> _Place:
    shapes = schema.named("spec")
    shape, holder, shown, label, within, depth = shapes.root, "", "", "", [], 0
    key = KEYS[""]["name"]
    for part in path:
        if label and holder in _LISTS:
            within.append(f"{_LISTS[holder]} `{one_line(label, 60)}`")
        if shape.get("x-text") in ("schema", "command") or holder in ("params", "for_each"):
            break
        if not label and ("items" in shape or isinstance(shape.get("additionalProperties"), dict)):
            is_list = "items" in shape
            shown += f"[{part}]" if is_list else f".{part}"
            shape, label = shapes.child(shape, 0 if is_list else part), str(part)
        else:
            kind = schema.definition(shape)
            key = KEYS[kind if kind in ("model", "agent") else holder][str(part)]
            shape, holder, label, shown = (
                shapes.child(shape, part),
                str(part),
                "",
                f"{shown}.{part}",
            )
        depth += 1
    return _Place(path[:depth], shown[1:], key, shape, label, " of ".join(reversed(within)))


def _sets_a_limit(spec: Data, name: str) -> bool:
    """Whether a limit, a check or a condition uses this input, and so changes with its default."""
    keys = ("budget", "brakes", "checks", "handoff", "workspace", "tools", "if", "for_each")
    limits = [holder.get(key) for holder in (spec, *spec["subgoals"].values()) for key in keys]
    return bool(re.search(rf"inputs\W+{name}\b|INPUT_{name.upper()}\b", str(limits)))


def _is_said_elsewhere(place: _Place, sides: tuple[Document, Document]) -> bool:
    at = place.at
    if at[:2] == ("workspace", "writable") and "/" in place.label and sides[1].get(at):
        earlier = sides[0].get(at[:2])
        return not any(line.startswith("!") for line in (*earlier, place.label)) and names(
            earlier, place.label
        )
    if "price" in at[-2:] and place.key in (KEYS["model"]["price"], KEYS["price"]["input"]):
        # Another model has another price, and that lets no more be spent.
        return (
            len({side.get((*at[: -1 if at[-1] == "price" else -2], "name")) for side in sides}) > 1
        )
    inherited = (*INHERITED, ("budget", "steps"))
    is_inherited = at[0] == "subgoals" and any(at[2:][: len(key)] == key for key in inherited)
    return is_inherited and all(side.get(at) == side.get(at[2:]) for side in sides)


def _words(place: _Place, old: Any, new: Any) -> str:
    noun = place.key.noun
    if "{}" in noun and place.label:
        noun = noun.format(f"`{one_line(place.label, 100)}`")
    elif "{}" in noun or not noun:
        noun = f"`{place.at[-1] if place.within else place.path}`"
    noun += f" of {place.within}" if place.within else ""
    if old is None or new is None:
        value = new if old is None else old
        is_entry = "{}" in place.key.noun and place.label
        detail = "" if is_entry else f" ({_shown(place, value)})"
        return f"{noun} is {'new' if old is None else 'gone'}{detail}"
    if place.at[0] == "inputs" and old.get("default") != new.get("default"):
        was, now = (_shown(place, each.get("default")) for each in (old, new))
        return f"the default of {noun} changes from {was} to {now}"
    if place.shape.get("x-text") == "schema" or place.at[-1] == "equals":
        return f"{noun} is another one"
    are_numbers = {type(old), type(new)} <= {int, float}
    verb = "changes" if not are_numbers else "rises" if new > old else "falls"
    return f"{noun} {verb} from {_shown(place, old)} to {_shown(place, new)}"


def _shown(place: _Place, value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        show = _UNITS.get(schema.definition(place.shape))
        text = "unlimited" if value == math.inf else show(value) if show else f"{value:,}"
        return text.removesuffix(".00")
    if isinstance(value, dict):
        named = value.get("name") or value.get("preset")
        value = named or (list(value) if "items" in place.shape and not place.label else value)
    return f"`{one_line(as_text(value), 80)}`"


def _of_rules(old: Data, new: Data) -> Iterator[Change]:
    for trigger, before, after in rules.differing(old["handoff"], new["handoff"]):
        was, now = rules.told(before), rules.told(after)
        what = "have other details" if was == now else f"change from “{was}” to “{now}”"
        effect, text = rules.effect(before, after), f"the rules for `{trigger}` {what}"
        yield Change(("handoff",), f"handoff[{trigger}]", before, after, effect, text)


def _of_order(old: Data, new: Data) -> Iterator[Change]:
    listed = [list(side["subgoals"]) for side in (old, new)]
    before, after = (
        [name for name in side if all(name in each for each in listed)] for side in listed
    )
    if before != after and _run_order(old, before) != _run_order(new, after):
        text = f"the sub-goals run in another order: {', '.join(_run_order(new, after))}"
        yield Change(("subgoals",), "subgoals", before, after, "changes", text)


def _run_order(spec: Data, listed: list[str]) -> list[str]:
    return in_running_order({name: spec["subgoals"][name]["needs"] for name in listed})
