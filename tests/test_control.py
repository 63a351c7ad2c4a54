"""Reaching a run from another terminal: resume, signals, cancel, steer, follow and prune."""

import json
import signal

import psutil
import pytest

from support.project import call, shell, wait_for, write

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}]}
A = [write("a", "1"), "Done."]
GIVE_UP = call("give_up", reason="I cannot.")
# It gives up after a minute or so, so that a failed test leaves nothing running.
HOLD = "echo $$ > ../pid; for i in $(seq 1200); do test -f ../go && break; sleep 0.05; done"
HOLDING = shell(HOLD)


def alive(command):
    try:
        return command.is_running() and command.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def held(project, spec=SPEC, maker=(HOLDING, *A)):
    """A live run, and the command that it is in the middle of."""
    project.spec(spec, maker=maker)
    process = project.start("spec.yaml", "--id", "live", "--json")
    pid = project.base / "pid"
    return process, psutil.Process(int(wait_for(lambda: pid.exists() and pid.read_text())))


def release(project):
    (project.base / "go").touch()


def killed(project, **options):
    process, command = held(project, **options)
    process.kill()
    process.wait()
    assert alive(command)
    return command


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_stops_the_run_and_its_command_and_says_how_to_resume(project, number):
    process, command = held(project)

    process.send_signal(number)

    outcome = project.finish(process)
    assert outcome.ending == (130, "interrupted", "signal")
    assert "looprun resume live" in outcome.stderr
    assert not alive(command)
    assert project.cli("resume", "live").code == 0
    assert "outcome is unknown" in project.tool_results()[0]


def test_a_check_that_a_signal_cuts_short_gives_no_verdict_and_costs_no_step(project):
    spec = {**SPEC, "checks": [{"shell": f"test -f a && {{ {HOLD}; }}"}]}
    process, _ = held(project, spec, A)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    release(project)

    resumed = project.cli("resume", "live", "--json")

    assert (resumed["status"], resumed["steps"], resumed["usage"]["calls"]) == ("passed", 1, 2)


@pytest.mark.parametrize("wrapper", ["exec", "exec env -i PATH=$PATH"], ids=["plain", "no env"])
def test_after_kill_9_resume_first_ends_the_commands_left_running(project, wrapper):
    look = shell('ps -o stat= -p "$(cat ../pid)" | grep -v Z || echo ended')
    command = killed(project, maker=[shell(f"{wrapper} sh -c '{HOLD}'"), look, *A])
    assert project.cli("show", "live", "--json")["status"] == "interrupted"

    assert project.cli("resume", "live").code == 0

    assert "ended" in project.tool_results()[1]
    assert not alive(command)


def test_a_command_is_ended_even_if_the_crash_came_before_it_was_listed(project):
    command = killed(project)
    (project.home / "runs/live/process-groups").unlink()

    project.cli("cancel", "live")

    assert not alive(command)


def test_a_live_run_is_shown_followed_and_steered_but_not_resumed_or_pruned(project):
    process, _ = held(project, maker=[HOLDING, "Not yet.", *A])
    follower = project.start("trace", "live", "--follow")
    first = follower.stdout.readline()

    second = project.cli("resume", "live")
    assert (second.code, "another process" in second.stderr) == (2, True)
    assert project.cli("show", "live", "--json")["status"] == "running"
    assert project.cli("prune", "--older-than", "0", "--unfinished", "--json").json == []
    assert project.cli("steer", "live", "Mind the gap.").code == 0
    release(project)

    assert project.finish(process).code == 0
    assert list(map(json.loads, [first, *follower.stdout])) == project.events()
    kinds = [event["type"] for event in project.events()]
    assert kinds[kinds.index("steered") :].count("call_started") == 3
    assert "Mind the gap." in project.prompts()[1]


def test_cancel_ends_a_live_run_and_its_command_for_good(project):
    process, command = held(project)

    cancelled = project.cli("cancel", "live", "--json")

    assert cancelled.ending == (0, "stopped", "cancelled")
    assert project.finish(process).ending == (5, "stopped", "cancelled")
    assert not alive(command)
    assert project.cli("resume", "live").code == 5


def test_a_waiting_run_can_be_steered_or_cancelled_and_an_ended_one_cannot(project):
    project.run(SPEC, maker=[GIVE_UP, GIVE_UP])
    project.cli("steer", "last", "Mind the gap.")
    project.cli("approve", "last")

    assert project.cli("cancel", "last", "--json")["reason"] == "cancelled"

    assert "Mind the gap." in project.prompts()[1]
    assert project.cli("inbox", "--json").json == []
    assert [project.cli("cancel", "last").code, project.cli("steer", "last", "x").code] == [2, 2]


def test_a_run_at_its_cap_goes_on_only_with_a_higher_one_and_keeps_its_spend(project):
    spent = project.run({**SPEC, "budget": {"steps": 1}}, maker=["No.", *A])

    same = project.cli("resume", "last", "--json")
    raised = project.cli("resume", "last", "--set", "budget.steps=2", "--json")

    assert spent.ending == same.ending == (4, "budget", "steps")
    assert (raised["status"], raised["steps"], raised["usage"]["calls"]) == ("passed", 2, 3)


def test_a_run_that_met_an_error_goes_on_once_the_cause_is_mended(project):
    assert project.run(SPEC, maker=A[:1]).ending == (1, "error", "model")
    project.script(maker=A)

    assert project.cli("resume", "last", "--json").ending == (0, "passed", "checks")


def test_a_run_is_named_by_its_id_a_unique_prefix_or_last(project):
    for run in ("night", "night-2", "day"):
        project.run(SPEC, "--id", run, maker=[GIVE_UP])

    found = [project.cli("show", name, "--json")["run"] for name in ("night", "night-", "last")]

    assert found == ["night", "night-2", "day"]
    assert "several runs" in project.cli("show", "ni").stderr
    assert [project.cli("show", name).code for name in ("ni", "noon", "", "%")] == [2] * 4


@pytest.mark.parametrize("wanted", ["taken", "last", "../up", ""])
def test_an_id_that_is_taken_or_unfit_is_refused(project, wanted):
    project.run(SPEC, "--id", "taken", maker=[GIVE_UP])

    assert project.cli("spec.yaml", "--id", wanted).code == 2
    assert len(project.cli("runs", "--json").json) == 1


def test_prune_spares_recent_runs_and_unless_told_those_that_can_go_on(project):
    project.run(SPEC, "--id", "waits", maker=[GIVE_UP])
    project.run(SPEC, "--id", "done", maker=A)

    def pruned(*flags):
        return project.cli("prune", "--json", *flags).json

    assert pruned() == []
    assert pruned("--older-than", "0", "--dry-run") == pruned("--older-than", "0") == ["done"]
    assert pruned("--older-than", "0", "--unfinished") == ["waits"]
    assert project.cli("runs", "--json").json == []
    assert project.cli("prune", "--older-than", "soon").code == 2


def test_pruning_a_crashed_run_ends_the_commands_that_it_left(project):
    command = killed(project)

    assert project.cli("prune", "--older-than", "0", "--unfinished", "--json").json == ["live"]

    assert not alive(command)
    assert list((project.home / "runs").iterdir()) == []
