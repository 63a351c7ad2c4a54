"""A replay is held against real runs of the same scripted maker."""

import random
import shutil
from collections import Counter

from support.project import call, write

WORDS = ("a", "b", "c")
PRICE = {"input": 3, "output": 15}
RULES = [
    {"when": "stuck", "then": "stop"},
    {"when": "stuck", "then": "retry"},
    {"when": "stuck", "then": "skip"},
    {"when": "no_progress", "then": "retry", "rollback": True},
    {"when": "after_step", "if": "step == 2"},
    {"when": "after_step", "if": "usage.tokens > 4000", "then": "stop"},
    {"when": "before_tool", "if": "step == 3"},
    {"when": "after_subgoal"},
    {"when": "budget"},
]


def maker(rng):
    replies = []
    for _ in range(14):
        work = write("out.txt", " ".join(word for word in WORDS if rng.random() < 0.55))
        moves = [[work, "Done."]] * 5 + [["Nothing."], [call("give_up", reason="No.")]]
        replies += rng.choice([*moves, [work, *[call("read", path="out.txt")] * 3, "Done."]])
    return replies


def spec_for(project, rng):
    checks = [{"match": word, "file": "out.txt"} for word in WORDS]
    two = {"one": {"checks": checks[:1]}, "two": {"needs": ["one"], "checks": checks[1:]}}
    items = {
        "each": {"for_each": list(WORDS), "checks": [{"match": "{{ item }}", "file": "out.txt"}]}
    }
    return {
        "goal": "Write the words.",
        "model": {"name": project.script(maker=maker(rng)), "price": PRICE},
        "tools": ["read", "write"],
        "memory": {"episodic": {"max_tokens": 8000}},
        "budget": {"steps": rng.randint(4, 7)},
        "brakes": {"no_progress": rng.randint(3, 6), "oscillation": 4},
        **rng.choice(
            [{"checks": checks}, {"checks": checks}, {"subgoals": two}, {"subgoals": items}]
        ),
    }


def tightened(spec, rng, spent):
    changes = [
        {"budget": {"steps": rng.randint(1, 3)}},
        {"budget": {**spec["budget"], "tokens": 2_000 + rng.randint(0, spent["tokens"] + 2_000)}},
        {"budget": {**spec["budget"], "usd": round(0.006 + spent["usd"] * rng.random(), 4)}},
        {"budget": {**spec["budget"], "turns_per_step": 3}},
        {"brakes": {"no_progress": rng.randint(1, 2), "oscillation": rng.randint(1, 2)}},
        {"brakes": {"no_progress": 1}, "handoff": rng.sample(RULES, 2)},
        {"handoff": rng.sample(RULES, 2)},
        {"keep": "best"},
    ]
    return spec | rng.choice(changes) | rng.choice([{}, *changes])


def run_afresh(project, spec):
    for path in project.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return project.run(spec)


def real(result):
    usage = result["usage"]
    return result["status"], result["reason"], result["steps"], usage["tokens"], usage["usd"]


def predicted(replayed):
    ending = replayed["replayed"]
    spent = ending["spent"]
    return ending["status"], ending["reason"], spent["steps"], spent["tokens"], spent["usd"]


def go_on(project, rng, result):
    if result["status"] == "waiting" and result["reason"] != "budget":
        answer = rng.choice([["approve"], ["approve"], ["revise", "Again."], ["reject"]])
        return project.cli(answer[0], result["run"], *answer[1:], "--json")
    more = ("budget.steps=9", "budget.tokens=40k", "budget.usd=1")
    return project.cli("resume", result["run"], "--json", *(f"--set={each}" for each in more))


def test_a_run_replayed_under_its_own_spec_has_its_own_ending(project):
    endings = Counter()
    for seed in range(20):
        rng = random.Random(seed)
        spec = tightened(spec_for(project, rng), rng, {"tokens": 6_000, "usd": 0.02})
        result = run_afresh(project, spec)
        for _ in range(rng.randint(0, 3)):
            result = go_on(project, rng, result)
        [replayed] = project.cli("replay", "spec.yaml", result["run"], "--json")["runs"]
        assert not replayed["unknown"], (seed, replayed)
        assert predicted(replayed) == real(result), seed
        assert not any(replayed["saved"].values()) and not replayed["lost_pass"], seed
        endings[result["status"]] += 1
    assert {"passed", "waiting", "budget", "stopped"} <= set(endings)


def test_a_prediction_for_a_tighter_policy_is_what_really_happens(project):
    earlier = Counter()
    for seed in range(10):
        rng = random.Random(seed)
        spec = spec_for(project, rng)
        recorded = run_afresh(project, spec)
        for _ in range(4):
            project.spec(tighter := tightened(spec, rng, recorded["usage"]))
            [replayed] = project.cli("replay", "spec.yaml", recorded["run"], "--json")["runs"]
            if replayed["unknown"]:
                continue
            result = run_afresh(project, tighter)
            assert predicted(replayed) == real(result), (seed, tighter)
            assert replayed["saved"]["tokens"] == real(recorded)[3] - real(result)[3]
            assert replayed["lost_pass"] == (recorded.code == 0 != result.code)
            earlier[result["reason"]] += real(result) != real(recorded)
    assert {"steps", "tokens", "usd", "no_progress"} <= set(+earlier), earlier


def test_a_prediction_past_pauses_that_are_gone_is_what_really_happens(project):
    went_past = 0
    for seed in range(10):
        rng = random.Random(seed)
        spec = spec_for(project, rng)
        gates = [rule for rule in RULES if "then" not in rule and rule["when"] != "budget"]
        recorded = run_afresh(project, spec | {"handoff": gates, "brakes": {"no_progress": 1}})
        pauses = set()
        while recorded["status"] == "waiting":
            pauses.add((recorded["reason"], recorded["steps"]))
            recorded = project.cli("approve", recorded["run"], "--json")
        project.spec(spec)
        [replayed] = project.cli("replay", "spec.yaml", recorded["run"], "--json")["runs"]
        if replayed["unknown"]:
            continue
        result = run_afresh(project, spec)
        # A pause that both specs make gets the recorded answer.
        while (pause := (result["reason"], result["steps"])) in pauses:
            pauses.remove(pause)
            result = project.cli("approve", result["run"], "--json")
        assert predicted(replayed) == real(result), seed
        went_past += bool(pauses)
    assert went_past >= 3
