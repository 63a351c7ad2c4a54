"""Handoff rules, compared by what they do.

The first rule that matches applies, so a rule can weaken others that it leaves as they are. Each
trigger's rules are therefore tried under every way in which their conditions could come out.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from runner.spec import schema, templates
from runner.spec.diff.effects import Effect
from runner.spec.model import BRAKES

Rules = list[dict[str, Any]]

_WITH_NO_RULE = {**dict.fromkeys((*BRAKES, "unchanged", "review"), "ask"), "budget": "stop"}
_STRICTNESS = ("go on", "skip", "ask", "stop")
_MOST_CONDITIONS = 12


class _Outcome(NamedTuple):
    """Of each of these, more is stricter."""

    ending: int
    retries_spared: float
    spares_agents: bool


def differing(old: Rules, new: Rules) -> Iterator[tuple[str, Rules, Rules]]:
    triggers = schema.named("spec").at(("handoff", 0, "when"))["enum"]
    pairs = {each: (_reached(old, each), _reached(new, each)) for each in triggers}
    alike = all(pairs[brake] == pairs[BRAKES[0]] for brake in BRAKES)
    if alike:
        pairs["stuck"] = pairs[BRAKES[0]]
    for trigger, (before, after) in pairs.items():
        if before != after and trigger not in (BRAKES if alike else ("stuck",)):
            yield trigger, before, after


def effect(old: Rules, new: Rules) -> Effect:
    conditions = sorted({rule["if"] for rule in old + new if "if" in rule})
    if len(conditions) > _MOST_CONDITIONS:
        return "loosens"  # Too many to try, so it cannot be ruled out.
    moves: set[int] = set()
    for truths in product((False, True), repeat=len(conditions)):
        holding = {condition for condition, true in zip(conditions, truths, strict=True) if true}
        (was, told_before), (now, told_after) = _outcome(old, holding), _outcome(new, holding)
        if told_before != told_after:
            moves.add(-1 if told_before else 1)  # Whoever was told is told no longer.
        pairs = zip(was, now, strict=True)
        moves.update((after > before) - (after < before) for before, after in pairs)
    return "loosens" if -1 in moves else "tightens" if 1 in moves else "changes"


def told(rules: Rules) -> str:
    def tell(rule: dict[str, Any]) -> str:
        maker = rule.get("model", {}).get("name") or rule.get("agent", {}).get("preset")
        details = [
            f"{rule['times']} times" if rule["then"] == "retry" and rule["times"] != 1 else "",
            f"on {maker}" if maker else "",
            "from the start" if rule.get("rollback") else "",
            "with a message" if "message" in rule else "",
            "and notify" if "notify" in rule else "",
            f"if `{rule['if']}`" if "if" in rule else "",
        ]
        return " ".join([rule["then"], *filter(None, details)])

    return ", else ".join(map(tell, rules))


def _reached(rules: Rules, trigger: str) -> Rules:
    """The rules that can apply, ending with one that always does."""
    reached = []
    for rule in rules:
        if templates.is_template(rule["when"]):
            rule = rule | {
                "when": trigger,
                "if": f"{rule['when']} is {trigger}; {rule.get('if', '')}",
            }
        if rule["when"] == trigger or (rule["when"] == "stuck" and trigger in BRAKES):
            left_out = ("when",) if rule["then"] == "retry" else ("when", "times", "rollback")
            reached.append({key: value for key, value in rule.items() if key not in left_out})
            if "if" not in rule and rule["then"] != "retry":
                return reached
    return [*reached, {"then": _WITH_NO_RULE.get(trigger, "go on")}]


def _outcome(rules: Rules, holding: set[str]) -> tuple[_Outcome, Any]:
    """With where a notification goes."""
    retries, spares_agents = 0.0, True
    for rule in (rule for rule in rules if "if" not in rule or rule["if"] in holding):
        if rule["then"] != "retry":
            # An action that a template gives could be any.
            ending = _STRICTNESS.index(rule["then"]) if rule["then"] in _STRICTNESS else 0
            return _Outcome(ending, -retries, spares_agents), rule.get("notify")
        spares_agents &= "agent" not in rule
        retries += rule["times"] if isinstance(rule["times"], int) else math.inf
    raise AssertionError("the last rule always applies")
