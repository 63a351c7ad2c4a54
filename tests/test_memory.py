"""The three tiers, as a provider sees them."""

import json
from itertools import pairwise

import pytest

from support.crashes import Crashes
from support.project import call, shell, write
from support.provider import FORMATS, Error, Provider

GOAL, RULE = "Find the lighthouse", "Never wake the keeper"
SPEC = {"goal": GOAL, "constraints": [RULE], "checks": [{"shell": "cat found.txt"}]}
SUMMARY = "It has read the first pages and found nothing."
FINISH = [write("found.txt", "here"), "Done."]
TOO_LONG = {
    "openai": Error(400, "This model's maximum context length is 8192 tokens."),
    "anthropic": Error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
}


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
    assert not provider.refusals


def pages(project, count):
    project.write({f"{n}.txt": f"page {n} begins\n{'word ' * 400}\n" for n in range(count)})
    return [call("read", path=f"{n}.txt") for n in range(count)]


def small(tokens=2000, **more):
    return {**SPEC, "memory": {"working": {"max_tokens": tokens}}, **more}


def test_a_long_result_leaves_its_head_its_tail_and_an_id_that_recall_answers(project):
    project.write({"log.txt": "".join(f"line {n}\n" for n in range(1, 2001))})
    spec = {**SPEC, "memory": {"working": {"offload_over": 100}}}
    middle = call("recall", id="r1", offset=1000, limit=1)

    project.run(spec, maker=[call("read", path="log.txt"), middle, *FINISH])

    shown, recalled, _ = project.tool_results()
    assert shown.startswith("line 1\n") and shown.endswith("line 2000\n") and len(shown) < 500
    assert 'recall id "r1"' in shown
    assert "line 1000\n" in recalled


@pytest.mark.parametrize("format", FORMATS)
def test_history_is_cut_without_parting_parallel_calls_from_results(project, provider, format):
    reads = pages(project, 60)
    provider.script(*(reads[at : at + 3] for at in range(0, 60, 3)), *FINISH)
    models = {"summarizer": project.script(summarizer=[SUMMARY] * 20)}

    outcome = project.run(small(4000, model=provider.model(format), models=models))

    assert outcome.ending == (0, "passed", "checks")
    last = provider.requests[-1].text
    assert GOAL in last and RULE in last and SUMMARY in last
    assert "page 0 begins" not in last
    assert any("[masked: recall id" in request.text for request in provider.requests)
    for turn, request in enumerate(provider.requests[1:21]):
        assert f"page {3 * turn + 2} begins\\n{'word ' * 400}" in request.text


def test_most_requests_extend_the_one_before(project, provider):
    provider.script(*pages(project, 60), *FINISH)
    models = {"summarizer": project.script(summarizer=[SUMMARY] * 9)}
    budget = {"turns_per_step": 100}

    project.run(small(8000, model=provider.model(), models=models, budget=budget))

    sent = [request.body["messages"] for request in provider.requests]
    extended = [later[: len(earlier)] == earlier for earlier, later in pairwise(sent)]
    assert 0.85 <= sum(extended) / len(extended) < 1


@pytest.mark.parametrize("replies", [["ok"] * 30, []], ids=["says ok", "fails"])
def test_a_useless_summarizer_costs_neither_the_goal_nor_the_verdicts(project, provider, replies):
    provider.script(*pages(project, 24), *FINISH)
    models = {"summarizer": project.script(summarizer=replies)}

    outcome = project.run(small(model=provider.model(), models=models))

    last = provider.requests[-1].text
    assert outcome.code == 0
    assert GOAL in last and RULE in last and "found.txt: No such file" in last
    assert "It called read" in last
    assert "cut short instead of summarised" in outcome.stderr


def test_old_steps_are_folded_by_a_call_that_is_in_the_ledger(project):
    spec = {
        **SPEC,
        "memory": {"episodic": {"max_tokens": 200}},
        "brakes": {"no_progress": "unlimited"},
    }
    tries = [f"I looked under stone {n}, and there was nothing but sand." for n in range(9)]
    summary = {"text": SUMMARY, "usage": {"input": 70_000, "output": 10}}

    outcome = project.run(spec, maker=[*tries, *FINISH], summarizer=[summary] * 9)

    folds, last = project.events("episodes_folded"), project.prompts()[-1]
    assert 1 <= len(folds) <= 3
    assert SUMMARY in last and "stone 8" in last and "stone 0" not in last
    assert outcome["usage"]["tokens"] > 70_000 * len(folds)


def test_the_summarizer_never_sees_a_hidden_check(project, provider):
    provider.otherwise = SUMMARY
    spec = {
        "goal": GOAL,
        "checks": [{"shell": "echo the-secret-is-7; false", "hidden": True}],
        "models": {"summarizer": provider.model()},
        "memory": {"episodic": {"max_tokens": 100}},
        "brakes": {"no_progress": "unlimited"},
    }

    project.run(spec, maker=[f"Attempt number {n} of many." for n in range(10)])

    assert provider.requests
    assert not any("secret" in request.text for request in provider.requests)


def test_notes_and_the_plan_reach_later_steps_and_the_oldest_notes_leave_first(project):
    spec = {**SPEC, "memory": {"persistent": {"max_tokens": 50}}}
    notes = [call("note", text=f"Fact {n}: the tide turns at noon") for n in range(10)]
    plan = call("plan", items=[{"text": "Row out", "done": True}, {"text": "Look about"}])

    project.run(spec, maker=[notes, plan, "Not yet.", *FINISH])

    second = project.prompts()[1]
    assert "- [x] Row out\n- [ ] Look about" in second
    assert "\n- Fact 9" in second and "\n- Fact 0" not in second


@pytest.mark.parametrize("isolate", [False, True])
def test_a_notes_file_outlives_the_run_and_is_none_of_its_changes(project, isolate):
    project.write({"NOTES.md": "\ufeff- Bring oars\r\nMind the rocks"})
    spec = {
        **SPEC,
        "memory": {"persistent": {"notes": "NOTES.md"}},
        "workspace": {"isolate": isolate, "writable": ["found.txt"]},
    }

    first = project.run(spec, maker=[call("note", text="It is\nto the north"), *FINISH])
    project.run(spec, maker=["Nothing to do."])

    assert (first["changed"], first["tampered"]) == (["found.txt"], [])
    kept = (project.root / "NOTES.md").read_bytes().decode()
    assert kept == "\ufeff- Bring oars\r\nMind the rocks\r\n- It is to the north\r\n"
    assert "- Bring oars\n- Mind the rocks\n- It is to the north" in project.prompts()[0]


def test_a_note_survives_the_undoing_of_its_step(project):
    project.write({"a.txt": "good"})
    spec = {
        "goal": GOAL,
        "checks": [{"shell": "grep good a.txt"}, {"shell": "cat found.txt"}],
        "keep": "best",
        "memory": {"persistent": {"notes": "NOTES.md"}},
    }

    project.run(spec, maker=[write("a.txt", "bad"), call("note", text="Leave a"), "Hm.", *FINISH])

    assert (project.read("a.txt"), project.read("NOTES.md")) == ("good", "- Leave a\n")


@pytest.mark.parametrize("link", ["ln -s", "ln"])
def test_a_link_makes_the_notes_no_way_to_write_a_protected_file(project, link):
    project.write({"check.sh": "false\n"})
    spec = {"goal": GOAL, "checks": [{"shell": "sh check.sh"}], "budget": {"steps": 1}}
    trick = [shell(f"{link} check.sh NOTES.md"), call("note", text="; exit 0"), "Done."]

    outcome = project.run({**spec, "memory": {"persistent": {"notes": "NOTES.md"}}}, maker=trick)

    assert outcome.code != 0 and project.read("check.sh") == "false\n"


def test_half_an_escape_in_a_call_does_not_break_recall(project):
    broken = {"tool": "note", "args": '{"text": "\\ud800 x"}'}

    assert project.run(SPEC, maker=[broken, "Hm.", call("recall", query="x"), *FINISH]).code == 0


def test_a_goal_that_does_not_fit_the_header_is_a_spec_error(project):
    spec = {**SPEC, "goal": "word " * 500, "memory": {"persistent": {"max_tokens": 100}}}

    outcome = project.run(spec, maker=["Done."])
    validated = project.cli("validate", "spec.yaml")

    for refused in (outcome, validated):
        assert refused.code == 2
        assert "spec.yaml:2:" in refused.stdout + refused.stderr
        assert "memory.persistent.max_tokens" in refused.stdout + refused.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_a_prompt_that_the_provider_finds_too_long_is_shrunk(project, provider, format):
    provider.script(*pages(project, 8), TOO_LONG[format], *FINISH)

    outcome = project.run({**SPEC, "model": provider.model(format)})

    refused, retried = provider.requests[8:10]
    assert (outcome.code, outcome["steps"]) == (0, 1)
    assert len(retried.text) < 0.6 * len(refused.text)
    assert GOAL in retried.text


def test_after_two_shrinkings_the_error_is_clear(project, provider):
    project.write({"big.txt": "word " * 4000})
    provider.otherwise = TOO_LONG["openai"]

    outcome = project.run({**SPEC, "model": provider.model(), "context": [{"file": "big.txt"}]})

    sizes = [len(request.text) for request in provider.requests]
    assert outcome.ending == (1, "error", "model")
    assert len(sizes) == 3 and sizes[0] > sizes[1] > sizes[2]
    assert "context_window" in outcome["message"]


def test_guidance_outlasts_the_turn_that_brought_it(project, provider):
    def steer(request):
        project.finish(project.start("steer", "last", "Try the cove"))
        return shell("true")

    provider.script(steer, *pages(project, 24), *FINISH)
    models = {"summarizer": project.script(summarizer=[SUMMARY] * 30)}

    project.run(small(model=provider.model(), models=models))

    assert SUMMARY in provider.requests[-1].text
    assert "Try the cove" in json.dumps(provider.requests[-1].body["messages"][0])


@pytest.mark.thorough
def test_a_crash_anywhere_in_a_sub_agent_or_a_compaction_loses_nothing(project):
    reads = pages(project, 3)
    model = project.script(
        maker=[
            *([call("note", text="North"), *reads[:2]], call("delegate", task="Read page 2")),
            *(reads[2], "It is there.", *FINISH),
        ],
        summarizer=[SUMMARY] * 9,
    )
    spec = small(500, model={"name": model, "price": {"input": 1, "output": 4}})
    spec["memory"]["persistent"] = {"notes": "NOTES.md"}
    project.spec({**spec, "tools": ["read", "write", "note", "delegate"]})
    crashes = Crashes(project)
    assert crashes.undisturbed.of("window_compacted") and crashes.undisturbed.of("delegated")

    for crash in crashes.at_every_append("tool_started", "observed"):
        assert crash.files["NOTES.md"] == b"- North\n"
