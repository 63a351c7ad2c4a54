"""`looprun replay`: what it predicts, what it cannot know, and that it does nothing."""

import json
import os
import shutil

import pytest

from support.project import call, shell, wait_for, write

SPEC = {
    "goal": "Write ok.",
    "checks": [{"match": "ok", "file": "out.txt"}],
    "brakes": {"no_progress": 9},
}
THIRD_TIME = [write("out.txt", "a"), "Done.", write("out.txt", "b"), "Done."]
THIRD_TIME += [write("out.txt", "ok"), "Done."]
AT_ONCE = THIRD_TIME[-2:]


def replay(project, spec, *flags):
    (other := project.base / "other.yaml").write_text(json.dumps(spec))
    outcome = project.cli("replay", other, "last", "--json", *flags)
    assert outcome.code == 0, outcome.stderr
    return outcome["runs"][0]


def ending(replayed):
    assert not replayed["unknown"]
    found = replayed["replayed"]
    return found["status"], found["reason"], found["spent"]["steps"]


def test_it_takes_the_runs_of_the_specs_name_and_totals_them(project):
    slow = project.run(SPEC, "--id=slow", maker=THIRD_TIME)
    project.run({**SPEC, "name": "another"}, maker=AT_ONCE)
    project.run({**SPEC, "if_passing": "skip"}, "--id=skipped", maker=[])
    (project.root / "out.txt").unlink()
    project.run(SPEC, "--id=quick", maker=AT_ONCE)
    outcome = project.cli("replay", "spec.yaml", "--set", "budget.steps=2", "--json")
    assert [(run["run"], run["lost_pass"]) for run in outcome["runs"]] == [
        ("slow", True),
        ("skipped", None),
        ("quick", False),
    ]
    first, total = outcome["runs"][0], outcome["total"]
    assert ending(first) == ("budget", "steps", 2)
    last_step = project.cli("trace", "slow", "--steps", "--json").json[-1]
    assert first["saved"]["tokens"] == last_step["tokens"] < slow["usage"]["tokens"]
    counts = {"runs": 3, "unknown": 1, "passes": 3, "lost_passes": 1, "unknown_passes": 1}
    assert total == {**counts, "saved": first["saved"]}
    text = project.cli("replay", "spec.yaml", "--set", "budget.steps=2").stdout
    assert "budget (steps), 2 steps" in text and "Passes lost: 1 of 3, and 1 unknown." in text


def test_it_needs_no_workspace_and_has_no_effect(project):
    (place := project.base / "gone").mkdir()
    spec = {
        **SPEC,
        "inputs": {"word": {"type": "string"}},
        "goal": "Write {{ inputs.word }}.",
        "checks": [{"shell": f"echo >> {project.base}/log; grep ok out.txt"}],
    }
    project.run(spec, "-C", place, "-i", "word=ok", maker=THIRD_TIME)
    shutil.rmtree(place)
    del os.environ["LOOPRUN_MODEL"]
    before = project.events(), (project.base / "log").read_text()
    rule = {"when": "after_step", "notify": {"shell": f"echo >> {project.base}/log"}}
    assert ending(replay(project, {**spec, "handoff": [rule]})) == ("waiting", "after_step", 1)
    assert (project.events(), (project.base / "log").read_text()) == before


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"goal": "Write OK."}, "changes the goal"),
        ({"constraints": ["Be brief."]}, "changes the constraints"),
        ({"tools": ["write"]}, "changes the tools"),
        ({"agent": {"command": "true"}}, "changes the maker"),
        ({"checks": [{"match": "OK", "file": "out.txt"}]}, "changes the checks"),
        ({"memory": {"working": {"max_tokens": 9000}}}, "changes the memory"),
        ({"workspace": {"protect": ["out.txt"]}}, "`workspace.protect`"),
        ({"subgoals": {"first": {"checks": [{"shell": "true"}]}}}, "other sub-goals"),
        ({"commit": [{"shell": "true"}]}, "made a commit"),
        ({"budget": {"turns_per_step": 1}}, "cut step 1 short"),
        ({"inputs": {"more": {}}}, "`more` has no default"),
    ],
)
def test_it_does_not_guess(project, change, why):
    project.run(SPEC, maker=THIRD_TIME)
    replayed = replay(project, SPEC | change)
    assert why in replayed["unknown"]
    assert replayed["replayed"] is replayed["saved"] is replayed["lost_pass"] is None


def test_a_looser_cap_is_known_only_where_the_run_was_resumed(project):
    project.run({**SPEC, "budget": {"steps": 1}}, maker=THIRD_TIME)
    assert "where the record ends" in replay(project, SPEC)["unknown"]
    assert project.cli("resume", "last", "--set", "budget.steps=3").code == 0
    assert ending(replay(project, SPEC)) == ("passed", "checks", 3)
    # The person raised the cap at step 1, and so would have again. At step 2 nobody was asked.
    assert ending(replay(project, {**SPEC, "budget": {"steps": 1}})) == ("passed", "checks", 3)
    assert ending(replay(project, {**SPEC, "budget": {"steps": 2}})) == ("budget", "steps", 2)


@pytest.mark.parametrize(
    ("answer", "edit", "why"),
    [
        (["approve"], {}, None),
        (["approve", "--note", "Try ok."], {}, "a person's answer"),
        (["approve"], {"notes.txt": "Try ok."}, "a person changed files"),
    ],
)
def test_a_dropped_gate_is_known_only_if_the_person_changed_nothing(project, answer, edit, why):
    gated = {**SPEC, "handoff": [{"when": "after_step", "if": "step == 1"}]}
    assert project.run(gated, maker=THIRD_TIME).code == 3
    project.write(edit)
    assert project.cli(answer[0], "last", *answer[1:]).code == 0
    assert ending(replay(project, gated)) == ("passed", "checks", 3)
    # The approval reset the brakes, which without the gate nothing would have done.
    replayed = replay(project, {**SPEC, "brakes": {"no_progress": 2}})
    if why:
        assert why in replayed["unknown"]
    else:
        assert ending(replayed) == ("waiting", "no_progress", 2)


def test_a_persons_review_is_taken_from_the_record(project):
    spec = {**SPEC, "checks": [*SPEC["checks"], {"human": "Good?"}]}
    project.run(spec, maker=[*AT_ONCE, write("out.txt", "ok!"), "Done."])
    project.cli("revise", "last", "More.")
    assert project.cli("approve", "last").code == 0
    assert ending(replay(project, spec)) == ("passed", "checks", 2)
    assert ending(replay(project, {**spec, "budget": {"steps": 1}})) == ("budget", "steps", 1)


def test_a_cap_on_time_ends_the_run_at_the_cap_or_cuts_a_step_short(project):
    slow_check = {**SPEC, "checks": [{"shell": "sleep 0.3; grep ok out.txt"}]}
    project.run(slow_check, maker=AT_ONCE)
    replayed = replay(project, {**slow_check, "budget": {"time": 0.29}})
    assert ending(replayed) == ("budget", "time", 0) and replayed["saved"]["seconds"] >= 0.3
    project.run(SPEC, maker=[shell("sleep 0.3"), *AT_ONCE])
    [started, *_] = project.events("tool_started")
    cap = {"budget": {"time": started["elapsed"] + 0.1}}
    assert "the cap on time would have cut step 1 short" in replay(project, SPEC | cap)["unknown"]


@pytest.mark.parametrize("tokens", [1500, 30_000])
def test_a_lower_cap_allows_for_what_is_kept_back_for_a_judge(project, tokens):
    spec = {"goal": "Write.", "output": "out.txt", "checks": [{"judge": "It is good."}]}
    project.run(spec, maker=["One.", "Two."], judge=[{"passed": False}, {"passed": True}])
    assert ending(replay(project, {**spec, "budget": {"steps": 1}})) == ("budget", "steps", 1)
    lower = {**spec, "budget": {"tokens": tokens}}
    predicted = replay(project, lower)
    real = project.run(lower)

    assert predicted["unknown"] is None
    assert (
        predicted["replayed"]["status"]
        == real["status"]
        == ("budget" if tokens < 9000 else "passed")
    )


def test_an_agents_steps_are_replayed(project):
    spec = {**SPEC, "agent": {"command": "test -e once && echo ok > out.txt; touch once"}}
    assert project.run(spec)["steps"] == 2
    assert ending(replay(project, spec)) == ("passed", "checks", 2)
    replayed = replay(project, {**spec, "budget": {"steps": 1}})
    assert ending(replayed) == ("budget", "steps", 1) and replayed["saved"]["usd"] is None


def test_a_run_that_is_live_then_killed_then_resumed(project):
    reads = [call("read", path="spec.yaml")] * 2
    project.spec(SPEC, maker=[reads, shell("touch begun; sleep 60"), *AT_ONCE])
    process = project.start("spec.yaml")
    wait_for(lambda: project.exists("begun"))
    assert replay(project, SPEC)["unknown"] == "it is still running"
    process.kill()
    project.finish(process)
    assert ending(replay(project, SPEC)) == ("interrupted", "signal", 1)
    assert project.cli("resume", "last").code == 0
    assert ending(replay(project, SPEC)) == ("passed", "checks", 1)


def test_a_wrong_spec_run_or_setting_exits_2(project):
    project.spec(SPEC, maker=AT_ONCE)
    for flags, said in [
        ([], "no stored run is of `work`"),
        (["nope"], "there is no run `nope`"),
        (["--set", "budget.steps=0"], "--set budget.steps"),
    ]:
        outcome = project.cli("replay", "spec.yaml", *flags)
        assert outcome.code == 2 and said in outcome.stderr
