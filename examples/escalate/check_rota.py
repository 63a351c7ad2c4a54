"""Holds rota.json against the rules in meetings.txt, and names each one that it breaks."""

import json
import sys
from pathlib import Path

at = json.loads(Path("rota.json").read_text())
rules = {
    "each meeting has an hour of its own": sorted(at.values()) == [9, 10, 11, 12],
    "review starts as design ends": at["review"] == at["design"] + 1,
    "budget is later than review": at["budget"] > at["review"],
    "hiring is neither first nor last": at["hiring"] in (10, 11),
}
broken = [f"Not met: {rule}." for rule, holds in rules.items() if not holds]
sys.exit("\n".join(broken) or None)
