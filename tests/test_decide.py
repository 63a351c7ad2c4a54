"""What holds of `decide` whatever the checks say, shown on the real loop."""

import itertools
import json
import math
import shutil
from unittest import mock

from hypothesis import event, example, given, settings
from hypothesis import strategies as st

from runner import loop
from runner.core.decide import decide
from support.project import call, write

FLAGS = "abc"
MOST_STEPS = 8
# The maker sets three flags, and each check reads one. So its moves are sequences of verdicts.
flags = st.sampled_from(["a", "bc", "ab", "ac", "b", "c", ""])
move = flags | st.just("abc") | st.sampled_from(["talk", "give_up", "repeat"])
moves = st.lists(move, min_size=3, max_size=MOST_STEPS)
budgets = st.fixed_dictionaries(
    {"steps": st.sampled_from([MOST_STEPS, 6, 3, 1])},
    optional={
        "tokens": st.integers(4_000, 40_000),
        "usd": st.integers(5, 40).map(lambda tenths_of_a_cent: tenths_of_a_cent / 1000),
        "turns_per_step": st.integers(1, 5),
    },
)
rules = st.lists(
    st.sampled_from(
        [
            {"when": "stuck", "then": "retry", "times": 2},
            {"when": "no_progress", "then": "stop"},
            {"when": "after_step"},
            {"when": "before_subgoal"},
            {"when": "after_subgoal"},
            {"when": "budget", "then": "stop"},
        ]
    ),
    max_size=2,
)


def replies(move, number):
    if move == "give_up":
        return [call("give_up", reason="No.")]
    if move == "repeat":
        return [call("read", path="flags.json")] * 4
    content = json.dumps({"move": number, **dict.fromkeys(move, True)})
    return ["Done."] if move == "talk" else [write("flags.json", content), "Done."]


def spec_of(model, plan, judged, budget, handoff):
    def check(flag):
        return {"name": flag, "schema": {"required": [flag]}, "file": "flags.json"}

    subgoals = {part: {"goal": "Set flags", "checks": list(map(check, part))} for part in plan}
    if judged:
        subgoals[plan[-1]]["checks"].append({"name": "j", "judge": "Ok", "files": ["flags.json"]})
    priced = {"name": model, "price": {"input": 1, "output": 5}, "max_output_tokens": 500}
    return {
        "goal": "Set every flag",
        "model": priced,
        "tools": ["read", "write"],
        "subgoals": subgoals,
        "budget": budget,
        "brakes": {"no_progress": 2},
        "handoff": handoff,
    }


def to_the_end(project, spec):
    """A person who approves everything must not be able to keep a run going for ever."""
    decisions = itertools.count()

    def counted(*args):
        assert next(decisions) < 1_000, "the run does not end"
        return decide(*args)

    with mock.patch.object(loop, "decide", counted):
        outcome = project.run(spec)
        while outcome.code == 3:
            outcome = project.cli("approve", "last", "--json")
    return outcome


def assert_every_call_fitted(events, budget):
    charges = {}
    for record in events:
        if record["type"] in ("call_started", "call_finished"):
            charges[record["call"]] = record.get("charge") or record["reserved"]
            for cap in ("tokens", "usd"):
                assert sum(charge[cap] for charge in charges.values()) <= budget.get(cap, math.inf)


@settings(max_examples=30)
# Rare by chance: the last sub-goal passes by breaking the first, and money runs out first.
@example(plan=["a", "bc"], moves=["a", "bc", "abc"], judgements=[], budget={"steps": 8}, handoff=[])
@example(plan=["abc"], moves=["a"], judgements=[], budget={"steps": 8, "usd": 0.008}, handoff=[])
@given(
    plan=st.sampled_from([["a", "bc"], ["a", "b", "c"], ["abc"]]),
    moves=moves,
    judgements=st.lists(st.booleans(), max_size=4),
    budget=budgets,
    handoff=rules,
)
def test_a_run_always_ends_inside_its_budget_and_passes_only_on_passing_checks(
    project, plan, moves, judgements, budget, handoff
):
    shutil.rmtree(project.home, ignore_errors=True)
    project.write({"flags.json": "{}"})
    endless = itertools.chain.from_iterable(map(replies, itertools.cycle(moves), itertools.count()))
    model = project.script(
        maker=list(itertools.islice(endless, MOST_STEPS * 6)),
        judge=[{"passed": passed} for passed in judgements * MOST_STEPS * 2],
    )

    outcome = to_the_end(project, spec_of(model, plan, judgements, budget, handoff))

    event(f"{outcome['status']}: {outcome['reason']}")
    assert outcome["status"] in ("passed", "budget", "stopped"), outcome.stderr
    assert outcome["steps"] <= budget["steps"]
    events = project.events()
    assert_every_call_fitted(events, budget)
    if outcome["status"] == "passed":
        assert json.loads(project.read("flags.json")).keys() >= set(FLAGS)
        verdicts = (record["verdict"] for record in events if record["type"] == "checked")
        last = {verdict["check"]: verdict["status"] for verdict in verdicts}
        assert last == dict.fromkeys(FLAGS + ("j" if judgements else ""), "pass")
