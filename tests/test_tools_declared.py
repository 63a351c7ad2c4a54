"""Commands that a spec declares as tools, and the order in which calls run."""

import os

import psutil

from runner.workspace import sandbox
from support.project import call, shell, wait_for
from support.standins import missing

SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}
TEXT = {"type": "string"}
NASTY = "a 'b' \"c\"; $(touch pwned) `touch pwned` {{ 1 + 1 }} *\n-é"


def results(project, tools, *replies, **changes):
    outcome = project.run({**SPEC, "tools": tools, **changes}, maker=[*replies, "Done."])
    assert outcome.ending == (4, "budget", "steps"), outcome.stderr
    return project.tool_results()


def test_arguments_arrive_unchanged_in_a_variable_or_in_a_list(project):
    parameters = {"runtime": TEXT, "more": {"type": "array", "default": [1, True]}}
    tools = [
        {"name": "a", "parameters": parameters, "shell": 'printf %s "$ARG_RUNTIME" "$ARG_MORE"'},
        {
            "name": "b",
            "parameters": parameters,
            "shell": ["printf", "%s", "{{ args.runtime }}", "{{ args.more }}"],
        },
    ]

    said = results(project, tools, call("a", runtime=NASTY), call("b", runtime=NASTY, more=[]))

    assert said == [f"{NASTY}[1, true]", f"{NASTY}[]"]
    assert not project.exists("pwned")


def test_a_call_that_cannot_be_passed_on_is_an_error_and_is_not_run(project):
    parameters = {"type": "object", "properties": {"text": TEXT}}
    tool = {"name": "mark", "parameters": parameters, "shell": ["touch", "{{ args.text }}"]}
    wrong = [{"text": 1}, {"text": "x" * 100_001}, {"text": "a\0"}, {"text": "a", "b=": 1}, {}]
    model = {"name": project.script(), "context_window": 1_000_000, "max_output_tokens": 100_000}

    said = results(project, [tool], [call("mark", **each) for each in wrong], model=model)

    faults = ["not of type", "too long", "NUL", "cannot be an argument's name", "cannot be made"]
    assert [fault in text for fault, text in zip(faults, said, strict=True)] == [True] * 5
    assert os.listdir(project.root) == ["spec.yaml"]


def test_an_argument_that_is_left_out_is_not_taken_from_the_environment(project):
    os.environ["ARG_TEXT"] = "inherited"
    parameters = {"type": "object", "properties": {"text": TEXT}}
    tool = {"name": "say", "parameters": parameters, "shell": "echo ${ARG_TEXT-unset}"}

    assert results(project, [tool], call("say")) == ["unset"]


def test_a_failure_and_a_timeout_are_errors_that_keep_the_output(project):
    tools = [
        {"name": "quiet", "shell": "true"},
        {"name": "fail", "shell": "echo no >&2; exit 3"},
        {"name": "slow", "shell": "echo begun; sleep 600", "timeout": 1},
    ]

    assert results(project, tools, [call("quiet"), call("fail"), call("slow")]) == [
        "(the command printed nothing)",
        "Error: the command exited 3\nno",
        "Error: the command timed out after 1s\nbegun",
    ]


def test_a_variable_that_one_tool_reads_reaches_no_other_tool_and_no_check(project):
    os.environ.update(SHOP_TOKEN="made-up", REGION="north")
    show = 'echo "[$KEY|$SHOP_TOKEN|$REGION|${PATH:+path}]"'
    env = {"KEY": "{{ env.SHOP_TOKEN }}-{{ env.REGION }}", "PATH": "bin:{{ env.PATH }}"}
    tools = ["shell", {"name": "own", "shell": show, "env": env}, {"name": "other", "shell": show}]
    workspace = {"setup": f"{show} > ../setup", "env": {"REGION": "{{ env.REGION }}"}}
    checks = [{"shell": f"{show} > ../check; false"}]

    own, other, by_shell = results(
        project, tools, call("own"), call("other"), shell(show), checks=checks, workspace=workspace
    )

    assert own == "[made-up-north||north|path]"
    assert other == by_shell.split()[0] == project.read("../check").strip() == "[||north|path]"
    assert project.read("../setup") == "[|made-up|north|path]\n"
    assert "do not get `SHOP_TOKEN`, which" in str(project.events("noticed"))


def test_a_command_runs_in_the_sandbox(project):
    if why := sandbox.trouble("bubblewrap"):
        missing(f"bubblewrap: {why}")
    tool = {"name": "mark", "parameters": {"path": TEXT}, "shell": 'touch "$ARG_PATH"'}
    calls = [call("mark", path="inside"), call("mark", path="../outside")]

    results(project, [tool], calls, workspace={"sandbox": "bubblewrap"})

    assert (project.exists("inside"), project.exists("../outside")) == (True, False)


def test_reading_calls_run_side_by_side_and_their_results_keep_the_order_of_the_calls(project):
    # Each waits until the next has finished, so they can only end from last to first.
    wait = 'until test -e "../$ARG_AFTER"; do sleep 0.01; done; echo $ARG_ME; touch "../$ARG_ME"'
    parameters = {"me": TEXT, "after": TEXT}
    tool = {"name": "wait", "parameters": parameters, "shell": wait, "timeout": 60}
    project.write({"../8": "", "file": "text"})
    calls = [call("wait", me=str(at), after=str(at + 1)) for at in range(1, 8)]

    said = results(
        project, ["read", {**tool, "read_only": True}], [call("read", path="file"), *calls]
    )

    assert said == ["text", *"1234567"]


def test_any_other_call_waits_for_those_before_it_and_holds_up_those_after_it(project):
    add = "echo begin $ARG_N >> log; sleep 0.1; echo end $ARG_N >> log"
    tools = [
        {"name": "add", "parameters": {"n": TEXT}, "shell": add},
        {"name": "count", "shell": "sleep 0.1; grep -c . log", "read_only": True},
    ]
    calls = [
        call("add", n="1"),
        call("add", n="2"),
        call("count"),
        call("add", n="3"),
        call("count"),
    ]

    said = results(project, tools, calls)

    assert (said[2], said[4]) == ("4", "6")
    assert project.read("log") == "".join(f"begin {n}\nend {n}\n" for n in "123")


def test_the_cap_on_time_ends_calls_that_run_side_by_side(project):
    tool = {"name": "hang", "shell": "echo $$ >> ../pids; exec sleep 600", "read_only": True}
    spec = {**SPEC, "tools": [tool], "budget": {"time": 2}}

    outcome = project.run(spec, maker=[[call("hang"), call("hang")], "Done."])

    assert outcome.ending == (4, "budget", "time")
    pids = project.read("../pids").split()
    assert len(pids) == 2
    assert wait_for(lambda: not any(psutil.pid_exists(int(pid)) for pid in pids))
