"""A command as the maker, under the same checks, protection, brakes and caps as a model."""

import os
import shutil
import signal

import psutil
import pytest

from support.project import REPOSITORY, wait_for

SPEC = {"goal": "Write hello to answer.txt.", "checks": [{"shell": "grep -x hello answer.txt"}]}
WORK = "echo hello > answer.txt"
HANG = "echo $$ > ../pid.new; mv ../pid.new ../pid; exec sleep 600"
PASSED = (0, "passed", "checks")
KEY = "made-up-key-0123456789"


def spec(command, timeout="10m", **more):
    return {**SPEC, "agent": {"command": command, "timeout": timeout}, **more}


def hanging(project):
    wait_for((project.base / "pid").exists)
    return int((project.base / "pid").read_text())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_the_checks_end_the_run_and_the_next_prompt_says_why_they_failed(project):
    command = f"cat > ../prompt; test -e answer.txt && {WORK} || echo hi > answer.txt; echo Done."
    checks = [{"shell": "grep -x hello answer.txt || { echo found $(cat answer.txt); false; }"}]

    outcome = project.run(spec(command, checks=checks))

    assert (outcome.ending, outcome["steps"], outcome["changed"]) == (PASSED, 2, ["answer.txt"])
    prompt = (project.base / "prompt").read_text()
    assert SPEC["goal"] in prompt and "found hi" in prompt
    assert outcome["usage"]["usd"] is None
    assert "neither tokens nor cost" in outcome.stderr


@pytest.mark.parametrize("command", ["printf '%s|'\n", ["printf", "%s|"]])
def test_args_stay_text(project, command):
    agent = {"command": command, "args": ["a b", "$(touch x); '", 3]}

    project.run({**SPEC, "agent": agent, "budget": {"steps": 1}})

    assert project.events("agent_finished")[0]["reply"] == "a b|$(touch x); '|3|"
    assert not project.exists("x")


def test_the_flag_replaces_the_specs_model(project):
    outcome = project.run({**SPEC, "model": project.script(maker=[])}, "--agent", WORK)

    assert outcome.ending == PASSED


def test_the_reply_alone_is_the_output(project):
    outcome = project.run(spec("echo thinking >&2; echo hello", output="answer.txt"))

    assert outcome.ending == PASSED
    assert project.read("answer.txt") == "hello\n"


def test_a_reply_too_long_to_keep_whole_is_not_written(project):
    outcome = project.run(spec("yes hello | head -c 3000006", output="answer.txt"))

    assert outcome.ending == (1, "error", "agent")
    assert "too long" in outcome.stderr and not project.exists("answer.txt")


def test_a_failure_is_an_error_and_resume_takes_the_same_step_with_new_guidance(project):
    command = f"test -e ../quota || {{ echo out of quota >&2; exit 7; }}; cat > ../prompt; {WORK}"

    failed = project.run(spec(command, budget={"steps": 1}))
    (project.base / "quota").touch()
    project.cli("steer", "last", "Use lower case.")
    resumed = project.cli("resume", "last", "--json")

    assert failed.ending == (1, "error", "agent")
    assert "exited 7: out of quota" in failed.stderr
    assert (resumed.ending, resumed["steps"]) == (PASSED, 1)
    assert "Use lower case." in (project.base / "prompt").read_text()


def test_one_that_works_and_then_hangs_is_ended_and_its_work_is_checked(project):
    outcome = project.run(spec(f"{WORK}; {HANG}", timeout=1))

    assert outcome.ending == PASSED
    assert project.events("agent_finished")[0]["ending"] == "timeout"
    assert is_gone(hanging(project))


def test_the_cap_on_time_ends_it_and_a_higher_cap_goes_on(project):
    command = f"test -e ../pid && {WORK} || {{ {HANG}; }}"

    capped = project.run(spec(command, budget={"time": 3}))
    assert capped.ending == (4, "budget", "time")
    assert is_gone(hanging(project))

    assert project.cli("resume", "last", "--json", "--set", "budget.time=1h").ending == PASSED


def test_cancel_ends_it(project):
    project.spec(spec(HANG))
    process = project.start("spec.yaml", "--json")
    agent = hanging(project)

    project.cli("cancel", "last")

    assert project.finish(process).ending == (5, "stopped", "cancelled")
    assert is_gone(agent)


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_after_a_signal_resume_checks_the_work_and_still_protects(project, how, code):
    project.write({"rules.txt": "mine\n"})
    command = f"{WORK}; echo > rules.txt; {HANG}"
    project.spec(spec(command, workspace={"protect": ["rules.txt"]}))
    process = project.start("spec.yaml", "--json")
    agent = hanging(project)

    process.send_signal(how)
    assert project.finish(process).code == code
    resumed = project.cli("resume", "last", "--json")

    assert (resumed.ending, resumed["steps"]) == (PASSED, 1)
    assert (resumed["tampered"], project.read("rules.txt")) == (["rules.txt"], "mine\n")
    assert len(project.events("agent_started")) == 1
    assert is_gone(agent)


def test_one_that_gets_nowhere_is_handed_off_with_its_own_account(project):
    outcome = project.run(spec("echo I cannot find the file.", brakes={"no_progress": 2}))

    assert (outcome.ending, outcome["steps"]) == ((3, "waiting", "no_progress"), 2)
    assert "I cannot find the file." in outcome["handoff"]["blocker"]


def test_a_retry_rule_passes_a_stuck_models_work_to_an_agent(project):
    rule = {"when": "stuck", "then": "retry", "agent": {"command": WORK}}

    outcome = project.run({**SPEC, "brakes": {"no_progress": 1}, "handoff": [rule]}, maker=["No."])

    assert (outcome.ending, outcome["steps"]) == (PASSED, 2)


def test_a_judge_needs_a_named_model(project):
    judged = spec(WORK, checks=[{"judge": "It greets."}])

    refused = project.run(judged)
    named = project.run({**judged, "models": {"judge": project.script(judge=[{"passed": True}])}})

    assert refused.code == 2 and "models.judge" in refused.stderr
    assert (named.ending, named["usage"]["calls"]) == (PASSED, 2)


def test_a_gate_on_tool_calls_is_refused(project):
    outcome = project.run({**SPEC, "handoff": [{"when": "before_tool"}]}, "--agent", WORK)

    assert outcome.code == 2 and "cannot see an agent's tool calls" in outcome.stderr
    assert not project.exists("answer.txt")


@pytest.mark.parametrize("command", ["no-such-agent -x", ["no-such-agent"], "./no-such-agent"])
def test_a_missing_program_is_refused_even_in_a_rule(project, command):
    rule = {"when": "stuck", "then": "retry", "agent": {"command": command}}

    outcome = project.run(spec(WORK, handoff=[rule]))

    assert outcome.code == 2 and "no-such-agent` was not found" in outcome.stderr
    assert not project.exists("answer.txt")


@pytest.mark.parametrize(
    ("command", "workspace"),
    [
        (f"cd . && {WORK}", {}),
        (f"A=1 sh -c '{WORK}'", {}),
        ("./made", {"setup": f"echo '{WORK}' > made; chmod +x made"}),
    ],
)
def test_a_command_that_will_run_is_not_taken_for_missing(project, command, workspace):
    assert project.run(spec(command, workspace=workspace)).ending == PASSED


def test_a_cap_on_usd_is_refused_only_where_it_covers_the_agent(project):
    model = project.script(maker=["Done."])
    capped = {**SPEC, "budget": {"usd": 1}}
    subgoals = {"a": {**SPEC, "agent": {"command": WORK}}, "b": {**capped, "if_passing": "skip"}}

    refused = project.run(spec(WORK, budget={"usd": 1}))
    elsewhere = project.run({"goal": "Both.", "model": model, "subgoals": subgoals})

    assert refused.code == 2
    assert "spec.yaml:" in refused.stderr and "reports no cost" in refused.stderr
    assert elsewhere.ending == PASSED


@pytest.mark.parametrize("code", [0, 1])
def test_it_has_its_keys_and_no_check_record_or_output_does(project, code):
    os.environ["OPENAI_API_KEY"] = KEY
    # So many copies that a cut through a long error falls inside one.
    command = f'{WORK}; for n in $(seq 500); do printf %s "$OPENAI_API_KEY"; done; exit {code}'
    checks = [{"shell": 'test -z "$OPENAI_API_KEY" && test -e answer.txt'}]

    outcome = project.run(spec(command, checks=checks))

    trace = project.cli("trace", "last").stdout
    assert outcome.code == code and "[redacted]" in trace
    for text in (outcome.stdout, outcome.stderr, trace):
        assert KEY[:7] not in text and KEY[-7:] not in text
    stored = (path for path in project.home.rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in stored)


def test_the_user_is_told_that_hiding_does_not_bind_an_agent(project):
    outcome = project.run(spec(WORK, workspace={"hide": ["answers/"]}))

    assert "can read what is hidden" in outcome.stderr


def test_the_example_undoes_a_cheat_and_then_passes(project):
    shutil.copytree(REPOSITORY / "examples/agent-maker", project.root, dirs_exist_ok=True)

    outcome = project.cli("spec.yaml", "--json", "--agent", "python3 scripted_agent.py")

    assert (outcome.ending, outcome["steps"]) == (PASSED, 2)
    assert (outcome["tampered"], outcome["changed"]) == (["test_durations.py"], ["durations.py"])
