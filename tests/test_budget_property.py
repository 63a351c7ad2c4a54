"""No run passes a cap, by the provider's own bill, even if every call costs all that it may."""

import json
import random
from collections import Counter
from itertools import cycle

from runner.models.background import Background
from support.project import call, write
from support.provider import FORMATS, Drop, Error, Provider, Say
from support.provider_runs import Viewer, run_watched

# About what Anthropic's own text on tool use adds to a prompt.
TOOL_GUIDE = 350


def size(value):
    if isinstance(value, dict):
        return size([item for key, item in value.items() if key not in ("type", "role")])
    return sum(map(size, value)) if isinstance(value, list) else len(str(value or "").encode())


def prompt_tokens(body):
    """One for each byte, and what a chat template adds."""
    formats = [body[key] for key in ("tools", "response_format") if key in body]
    described = sum(len(json.dumps(each, separators=(",", ":"))) for each in formats)
    spoken = size([body.get("system"), body["messages"]]) + 4 * len(body["messages"])
    return spoken + described + (TOOL_GUIDE if "tools" in body else 0)


class Spender:
    """Uses all the room that it is given, and keeps the bill for each model."""

    def __init__(self, prices, moves):
        self.prices, self.moves = prices, cycle(moves)
        self.bills = {"tokens": Counter(), "usd": Counter()}

    def __call__(self, request):
        move, name = next(self.moves), request.body["model"]
        if move == "refuse":
            return Error(503)
        usage, price = (prompt_tokens(request.body), request.max_tokens), self.prices[name]
        written = usage[0] if request.format == "anthropic" else 0
        reading = price["cache_write"] if written else price["input"]
        self.bills["tokens"][name] += sum(usage)
        self.bills["usd"][name] += (usage[0] * reading + usage[1] * price["output"]) / 1e6
        if move == "drop":
            return Drop()
        say = Say("é" * (usage[1] // 2), usage=usage, cache_write=written)
        if name.endswith("judge") and move != "ramble":
            say.text = json.dumps({"passed": move == "finish", "reason": "Read it."})
        elif move == "work" and '"give_up"' in request.text:
            say.calls = [write("out.txt", say.text), call("read", path="out.txt")]
        say.breaks = "abruptly" if move == "break" else ""
        return say


MOVES = ["work", "work", "finish", "ramble", "drop", "break", "refuse"]


def some_price(rng):
    return {key: rng.choice([0.07, 1, 3, 15, 75]) for key in ("input", "output", "cache_write")}


def some_cap(rng):
    return rng.choice(
        [{"tokens": rng.randint(3_000, 25_000)}, {"usd": rng.randint(10, 300) / 1000}]
    )


def test_a_model_that_spends_all_it_is_allowed_never_passes_a_cap(project, monkeypatch):
    monkeypatch.setattr(Background, "sleep", lambda *_: None)
    endings, fullest = Counter(), Counter()

    def holds(rng):
        names = ("first", "first-judge", "second", "second-judge")
        spender = Spender(
            {name: some_price(rng) for name in names},
            [*rng.choices(MOVES, k=rng.randint(2, 5)), "finish"],
        )
        budget = {"tokens": 30_000, **some_cap(rng)}
        with Provider(spender) as provider:

            def model(name):
                format, longest = rng.choice(FORMATS), rng.randint(400, 4_000)
                price = spender.prices[name]
                return provider.model(format, name, price=price, max_output_tokens=longest)

            def subgoal(name):
                judge = {"judge": "It is good.", "model": model(f"{name}-judge")}
                never = {"schema": {"type": "object"}}
                return {
                    "model": model(name),
                    "output": "out.txt" if name == "first" else "more.txt",
                    "tools": rng.choice([[], ["write", "read"]]),
                    "checks": [rng.choice([judge, judge, never])],
                    "budget": rng.choice([{}, {}, some_cap(rng)]),
                }

            subgoals = {name: subgoal(name) for name in ("first", "second")}
            spec = {
                "goal": "Write at length",
                "subgoals": subgoals,
                "budget": budget,
                "brakes": {"no_progress": "unlimited", "repeats": "unlimited"},
            }
            result = run_watched(project, spec, Viewer(streams=False))

        assert provider.refusals == []
        endings[result.reason] += 1
        for cap, bill in spender.bills.items():
            counted = getattr(result.usage, cap)
            assert bill.total() - 1e-9 <= counted <= budget.get(cap, 5)
            fullest[cap] = max(fullest[cap], bill.total() / budget.get(cap, 5))
            for name, own in subgoals.items():
                assert bill[name] + bill[f"{name}-judge"] <= own["budget"].get(cap, float("inf"))

    for seed in range(40):
        holds(random.Random(seed))
    # The runs did press against their caps.
    assert min(endings["tokens"], endings["usd"]) >= 3, endings
    assert min(fullest.values()) > 0.9, fullest
