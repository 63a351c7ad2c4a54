"""`--policy`: a spec may tighten what its policy sets, and may not loosen it."""

import copy
import os
from collections.abc import Iterator, Mapping
from typing import Any

from runner.spec import schema
from runner.spec.diff import changes
from runner.spec.diff.canonical import INHERITED, Data, canonical
from runner.spec.document import Document
from runner.spec.model import BRAKES, Policy
from runner.spec.paths import names
from runner.spec.places import goal_holders, models
from runner.spec.problems import KeyPath


def enforce(policy: Policy, document: Document, filled: Mapping[KeyPath, str], files: Data) -> None:
    """The spec is held against itself as it would be if the policy had the last word."""
    shapes, actual = schema.named("spec"), Document.stored(copy.deepcopy(document.data), "")
    its_own = {value for _, value, _ in shapes.walk(policy.document) if isinstance(value, str)}
    for path, template in filled.items():
        if template in its_own:
            actual.put(path, template)
    bound = _overlaid(
        _without_exceptions(actual.data, policy.document), policy.document, shapes.root
    )
    bound["handoff"] = _rules(actual.get(("handoff",), []), policy.document.get("handoff", []))
    found = changes.between(canonical(bound, files), canonical(actual.data, files))
    loosened = [(change.at, change.text) for change in found if change.effect == "loosens"]
    for path, text in [*loosened, *_ways_around(Document.stored(policy.document, ""), actual)]:
        document.report(path, f"{text}, which the policy {policy.path} does not allow")
    # No one can tell all that a `!pattern` names, so the policy's own patterns come last as well.
    for key in ("protect", "hide"):
        if lines := [
            line for line in policy.document.get("workspace", {}).get(key, ()) if "{{" not in line
        ]:
            document.put(("workspace", key), [*document.get(("workspace", key), []), *lines])


def _without_exceptions(spec: Data, policy: Data) -> Data:
    """A default that the policy sets holds for every sub-goal too."""
    own, set_by = Document.stored(copy.deepcopy(spec), ""), Document.stored(policy, "")
    for path, _ in own.entries(("subgoals",)):
        for *holder, key in (keys for keys in INHERITED if set_by.get(keys) is not None):
            own.get((*path, *holder), {}).pop(key, None)
    return dict(own.data)


def _rules(own: list[Data], policy: list[Data]) -> list[Data]:
    """Where the policy has a rule, its rules are the whole of what happens."""

    def split(rules: list[Data]) -> list[Data]:
        kinds = ((rule, BRAKES if rule["when"] == "stuck" else [rule["when"]]) for rule in rules)
        return [rule | {"when": when} for rule, triggers in kinds for when in triggers]

    taken = {rule["when"] for rule in split(policy)}
    return policy + [rule for rule in split(own) if rule["when"] not in taken]


def _overlaid(own: Any, policy: Any, shape: schema.Shape) -> Any:
    if isinstance(own, dict) and isinstance(policy, dict):
        child = schema.named("spec").child
        return own | {
            key: _overlaid(own.get(key), policy[key], child(shape, key)) for key in policy
        }
    if isinstance(own, list) and shape.get("x-extends") == "append":
        return [entry for entry in own if entry not in policy] + policy
    return policy


def _ways_around(policy: Document, spec: Document) -> Iterator[tuple[KeyPath, str]]:
    """Keys that the policy does not set, and that would undo one that it does."""
    protect, writable = (policy.get(("workspace", key)) for key in ("protect", "writable"))
    confined = policy.get(("workspace", "sandbox"), "none") != "none" or "tools" in policy.data
    for path, holder in [*goal_holders(spec), *spec.entries(("handoff",))]:
        if confined and "agent" in holder and holder["agent"] != policy.get((*path, "agent")):
            yield (*path, "agent"), "an agent program is bound by neither `tools` nor the sandbox"
    written = [(*path, "output") for path, _ in goal_holders(spec)]
    for path in (*written, ("memory", "persistent", "notes")):
        if (file := spec.get(path)) and file != policy.get(path):
            file = os.path.normpath(file)
            if names(protect or (), file) or (writable is not None and not names(writable, file)):
                yield path, f"writing {file} would replace a protected file"
    prices = {model["name"]: model["price"] for _, model in models(policy) if "price" in model}
    for path, model in models(spec):
        if "price" in model and prices.get(model["name"], model["price"]) != model["price"]:
            yield path, f"{model['name']} is given another price"
    for index, line in enumerate(spec.get(("workspace", "protect"), [])):
        if writable is not None and line.startswith("!") and line not in (protect or ()):
            yield ("workspace", "protect", index), f"`{line}` frees files that are not `writable`"
