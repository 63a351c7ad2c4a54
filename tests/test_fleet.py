"""Runs on workers, with real Temporal, PostgreSQL and processes. Only the model is scripted."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import pytest

import runner
from runner import dispatch
from runner.control import remote
from runner.core.events import RunEnded
from runner.fleet.temporal.duties import Duties
from runner.fleet.temporal.workflows import MOST_ATTEMPTS
from runner.journal.store import Journal
from runner.telemetry import attach
from support import chaos
from support.otlp import HttpReceiver
from support.project import LOOPRUN, call, shell, wait_for, write
from support.servers import sql
from support.serving import free_port
from support.temporal import Temporal, in_chaos

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}]}
FINISH = [write("a", "1"), "Done."]
GIVE_UP = call("give_up", reason="I cannot.")
HEARTBEAT = "--heartbeat-timeout=3s"


@pytest.fixture(scope="module")
def temporal():
    with Temporal() as server:
        yield server


@pytest.fixture(scope="module")
def shared(postgres_server, tmp_path_factory):
    """One journal, and one worker for the tests that need none of their own."""
    with ExitStack() as stack:
        yield {
            "url": postgres_server.new_database(),
            "folder": tmp_path_factory.mktemp("worker"),
            "stack": stack,
        }


@contextmanager
def working(folder, *flags):
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"LOOPRUN_HOME": str(folder)}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*LOOPRUN, "worker", *flags], env=environment, stderr=log)
    process.log = (folder / "log").read_text
    try:
        yield process
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in process.log(), process.log()


class Fleet:
    """Until `staff` or `worker` is called, the test's queue has no worker."""

    def __init__(self, project, shared, stack):
        self.project, self._shared, self._stack = project, shared, stack

    def staff(self):
        os.environ["LOOPRUN_QUEUE"] = "shared"
        if "worker" not in self._shared:
            started = working(self._shared["folder"], HEARTBEAT)
            self._shared["worker"] = self._shared["stack"].enter_context(started)
        return self._shared["worker"]

    def worker(self, name, *flags):
        return self._stack.enter_context(working(self.project.base / name, HEARTBEAT, *flags))

    def submit(self, spec, *flags, **replies):
        self.project.spec(spec, **replies)
        return self.project.cli("submit", "spec.yaml", "--json", *flags)

    def halted(self, run):
        with Journal() as journal:
            wait_for(lambda: not journal.saved_result(run).is_due and not journal.is_live(run))
        return self.project.cli("show", run, "--json").json

    def stalling(self):
        """A command that says it has begun, and waits to be let go."""
        base = self.project.base
        return f"touch {base}/begun; until test -f {base}/go; do sleep 0.05; done"

    def wait_until_stalled(self):
        wait_for((self.project.base / "begun").exists)

    def let_go(self):
        (self.project.base / "go").touch()


@pytest.fixture
def fleet(project, temporal, shared):
    os.environ |= temporal.environment
    os.environ |= {"LOOPRUN_DATABASE_URL": shared["url"], "LOOPRUN_QUEUE": secrets.token_hex(4)}
    with ExitStack() as stack:
        fleet = Fleet(project, shared, stack)
        stack.callback(fleet.let_go)
        yield fleet


def types(project, run):
    return [event["type"] for event in project.events(run=run)]


def test_a_submitted_run_is_made_in_a_workers_copy_and_waited_for(project, fleet, shared, temporal):
    fleet.staff()

    outcome = fleet.submit(SPEC, "--wait", maker=FINISH)

    assert outcome.ending == (0, "passed", "checks") and project.read("a") == "1"
    assert outcome["workspace"].startswith(str(shared["folder"]))
    assert "✓ main passed" in outcome.stderr
    wait_for(lambda: not os.path.exists(outcome["workspace"]))
    history = temporal.cli("workflow", "show", "--workflow-id", outcome["run"])["events"]
    assert max(len(payload.get("data", "")) for payload in payloads(history)) < 30


def payloads(value):
    if isinstance(value, dict):
        yield from value.get("payloads", ())
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from payloads(each)


def test_a_waiting_run_holds_nothing_and_each_answer_from_elsewhere_wakes_it(
    project, fleet, temporal
):
    fleet.staff()
    spec = {
        "goal": "Make a",
        "checks": [{"shell": "test -f a"}, {"human": "Is it good?", "files": ["a"]}],
        "handoff": [{"when": "before_tool", "if": "tool == 'shell'"}, {"when": "before_commit"}],
        "commit": [{"copy": ["a"], "to": "out"}],
    }
    replies = [shell("echo 0 > a"), shell("echo 1 > a"), "Done.", write("a", "2"), "Done."]
    waiting = fleet.submit(spec, "--wait", maker=replies)
    run = waiting["run"]
    assert waiting.ending == (3, "waiting", "before_tool")
    wait_for(lambda: not temporal.is_open(run))

    halts = []
    for number, answer in enumerate(["reject", "approve", "revise", "approve", "approve"]):
        os.environ["LOOPRUN_HOME"] = str(project.base / f"elsewhere-{number}")
        text = ["Write 2."] if answer == "revise" else []
        assert project.cli(answer, run, *text, "--json").ending == (0, "queued", None)
        halts.append(fleet.halted(run)["reason"])

    assert halts == ["before_tool", "review", "review", "before_commit", "checks"]
    assert project.read("out/a") == "2"
    assert not list(project.base.glob("elsewhere-*/runs/*"))
    [replayed] = project.cli("replay", "spec.yaml", run, "--json")["runs"]
    assert replayed["replayed"]["status"] == "passed"


def test_a_run_that_a_worker_cannot_take_up_is_an_error_that_can_be_resumed(project, fleet):
    worker, gone = fleet.staff(), project.base / "gone"
    spec = SPEC | {"workspace": {"path": "../folder"}, "budget": {"steps": 1}}
    (folder := project.base / "folder").mkdir()
    run = fleet.submit(spec, "--wait", maker=["Not yet.", *FINISH])["run"]
    folder.rename(gone)

    queued = project.cli("resume", run, "--set", "budget.steps=2", "--json")
    stranded = fleet.halted(run)
    gone.rename(folder)

    assert queued.ending == (0, "queued", None)
    assert stranded["status"] == "error" and f"{folder} is not a folder" in stranded["message"]
    assert f"run {run}: error" in worker.log()
    assert runner.resume(run).status == "queued"
    assert fleet.halted(run)["status"] == "passed" and (folder / "a").exists()


def test_a_variable_that_only_the_submitter_has_is_named(fleet):
    fleet.staff()
    os.environ["ONLY_HERE"] = "yes"

    outcome = fleet.submit(SPEC | {"goal": "Say {{ env.ONLY_HERE }}"}, "--wait", maker=FINISH)

    assert outcome.ending == (1, "error", "workspace") and "ONLY_HERE" in outcome["message"]


def test_a_second_submit_or_wake_does_nothing(project, fleet, shared, temporal):
    fleet.staff()
    spec = SPEC | {"name": "n", "budget": {"steps": 1}, "inputs": {"n": {"default": 1}}}
    assert fleet.submit(spec, "--id", "twice", "--wait", maker=["No."]).code == 4
    fleet.halted("twice")
    before = project.events(run="twice")

    again = fleet.submit(spec, "--id", "twice")
    others = {
        "other inputs": fleet.submit(spec, "--id", "twice", "-i", "n=2"),
        "another workspace": fleet.submit(spec, "--id", "twice", "-C", shared["folder"]),
        "another spec": fleet.submit(spec | {"goal": "Make b"}, "--id", "twice"),
    }
    for run in ("twice", "never-recorded"):
        dispatch.wake(run, "shared")
        wait_for(lambda run=run: not temporal.is_open(run))

    assert again.ending == (4, "budget", "steps")
    for difference, outcome in others.items():
        assert outcome.code == 2 and f"twice, with {difference}" in outcome.stderr
    assert project.events(run="twice") == before


def test_an_id_that_was_sent_to_a_wrong_queue_can_be_used_again(project, fleet):
    fleet.submit(SPEC, "--id", "mistyped", maker=FINISH)
    project.cli("cancel", "mistyped")
    with Journal() as journal, journal.own("mistyped"):
        journal.delete("mistyped")
    fleet.staff()

    assert fleet.halted(fleet.submit(SPEC, "--id", "mistyped")["run"])["status"] == "passed"


def test_following_does_not_end_on_an_answer_that_comes_as_it_looks(project, fleet, monkeypatch):
    run = fleet.submit(SPEC, maker=[GIVE_UP])["run"]
    Duties("any", 3, print).carry_on(run, attempt=1)
    commands = ["approve", "cancel"]

    with Journal() as journal:
        saved_result = journal.saved_result

        def overtaken(run):
            result = saved_result(run)
            assert not commands or project.cli(commands.pop(0), run).code == 0
            return result

        monkeypatch.setattr(journal, "saved_result", overtaken)
        *_, last = remote.follow(journal, run)

    assert last.event == RunEnded("stopped", "cancelled")


def test_a_live_run_is_steered_and_cancelled(project, fleet):
    fleet.staff()
    run = fleet.submit(SPEC, maker=[shell(fleet.stalling()), shell("sleep 600")])["run"]
    fleet.wait_until_stalled()
    assert project.cli("show", run, "--json")["status"] == "running"
    assert "being run by another process" in project.cli("resume", run).stderr

    project.cli("steer", run, "Hurry.")
    fleet.let_go()
    wait_for(lambda: "steered" in types(project, run))

    assert project.cli("cancel", run, "--json").ending == (0, "stopped", "cancelled")


def test_a_queued_run_is_listed_kept_and_cancelled_with_its_last_span(project, fleet):
    run = fleet.submit(SPEC, maker=FINISH)["run"]

    assert run in [each["run"] for each in project.cli("runs", "--status=queued", "--json").json]
    assert run not in project.cli("prune", "--older-than=0", "--unfinished", "--dry-run").stdout
    assert "still queued" in project.cli("replay", "spec.yaml", run).stdout
    assert "not waiting for an answer (it is queued)" in project.cli("approve", run).stderr
    assert project.cli("resume", run, "--json").ending == (0, "queued", None)
    assert project.cli("stats").code == project.cli("show", run, "--html").code == 0
    with HttpReceiver() as receiver:
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.endpoint
        os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = receiver.protocol
        cancelled = project.cli("cancel", run, "--json")
        receiver.wait(halts=2)
    attach._sender.cache_clear()

    assert cancelled.ending == (0, "stopped", "cancelled")
    assert types(project, run) == ["run_started", "queued", "run_ended"]
    statuses = [span["looprun.run.status"] for span in receiver.named("invoke_workflow")]
    assert statuses == ["queued", "stopped"]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("budget.stepz=2", "did you mean `steps`"),
        ("workspace.isolate=false", "cannot change where a run works"),
        ('subgoals.more={goal: More, checks: [{shell: "true"}]}', "cannot add or remove"),
        ("budget.steps=9", "does not allow"),
    ],
)
def test_a_wrong_setting_is_refused_before_it_reaches_a_worker(project, fleet, setting, complaint):
    project.write({"policy.yaml": "budget: {steps: 3}"})
    run = fleet.submit(SPEC, "--policy=policy.yaml", maker=FINISH)["run"]

    outcome = project.cli("resume", run, "--set", setting)

    assert outcome.code == 2 and complaint in outcome.stderr
    assert types(project, run) == ["run_started", "queued"]


def test_a_worker_that_is_too_old_for_a_run_says_so(fleet, shared):
    worker = fleet.staff()
    with Journal() as journal:
        run = fleet.halted(fleet.submit(SPEC, maker=[GIVE_UP])["run"])["run"]
        newer = f"""INSERT INTO events SELECT key, 999, '{{}}' FROM runs WHERE id = '{run}'"""
        sql(shared["url"], newer)
        dispatch.wake(run, "shared")
        wait_for(lambda: "upgrade looprun" in worker.log())
        with journal.own(run, patience=60):
            journal.delete(run)

    assert f"run {run}: left to other workers" in worker.log() and "Traceback" not in worker.log()


def test_a_run_that_has_cost_too_many_workers_is_ended(project, fleet):
    run = fleet.submit(SPEC, maker=FINISH)["run"]

    assert Duties("any", 3, print).carry_on(run, attempt=MOST_ATTEMPTS + 1)

    ended = project.cli("show", run, "--json")
    assert ended["status"] == "error" and "workers were lost" in ended["message"]


def test_sigterm_hands_a_run_on_and_a_frozen_worker_loses_it_for_good(project, fleet):
    deliveries = project.base / "deliveries"
    spec = {
        "goal": "Make a",
        "checks": [{"shell": f"test -f a && {{ {fleet.stalling()}; }}"}],
        "commit": [{"shell": f"pwd >> {deliveries}"}],
    }
    run = fleet.submit(spec, maker=FINISH)["run"]
    project.cli("steer", run, "Said while it was queued.")
    follower = project.start("trace", run, "--follow", "--json")
    leaving = fleet.worker("leaving")
    fleet.wait_until_stalled()

    leaving.terminate()
    assert leaving.wait(60) == 0
    assert types(project, run)[-2:] == ["run_ended", "queued"]
    (project.base / "begun").unlink()
    frozen = fleet.worker("frozen", "-j1")
    fleet.wait_until_stalled()
    frozen.send_signal(signal.SIGSTOP)
    fleet.let_go()
    fleet.worker("last")
    ended, events = fleet.halted(run), project.events(run=run)
    frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: "cannot be used" in frozen.log())
    frozen.send_signal(signal.SIGHUP)

    assert frozen.wait(60) == 0
    assert ended["status"] == "passed" and "/last/" in ended["workspace"]
    assert project.events(run=run) == events == project.finish(follower).json
    assert deliveries.read_text().split() == [ended["workspace"]]
    assert len(project.events("call_started", run)) == 2
    assert "Said while it was queued." in project.prompts(run)[0]


def test_an_outage_of_temporal_changes_no_run_and_stops_no_worker(project, fleet, temporal):
    fleet.staff()
    waiting = fleet.submit(SPEC, "--wait", maker=[GIVE_UP, *FINISH])["run"]
    before = project.events(run=waiting)
    project.script_path = project.base / "other.yaml"
    replies = [shell(fleet.stalling()), write("b", "1"), "Done."]
    live = fleet.submit(SPEC | {"checks": [{"shell": "test -f b"}]}, maker=replies)["run"]
    fleet.wait_until_stalled()

    temporal.stop()
    try:
        refused = project.cli("approve", waiting), fleet.submit(SPEC, "--id", "unheard")
        fleet.let_go()
        assert fleet.halted(live)["status"] == "passed"
    finally:
        temporal.start()

    for outcome in refused:
        assert outcome.code == 1 and f"Temporal at {temporal.address} cannot" in outcome.stderr
    assert project.events(run=waiting) == before and project.cli("show", "unheard").code == 2
    assert project.cli("approve", waiting).code == 0
    assert fleet.halted(waiting)["status"] == "passed"


def test_waiting_outlives_a_restart_of_postgres(project, fleet, postgres_server):
    fleet.staff()
    project.spec(SPEC, maker=[shell(fleet.stalling()), *FINISH])
    waiter = project.start("submit", "spec.yaml", "--wait", "--json")
    assert "Following run" in waiter.stderr.readline()
    fleet.wait_until_stalled()

    postgres_server.stop()
    postgres_server.start()

    assert project.finish(waiter).ending == (0, "passed", "checks")


def test_a_notification_that_died_with_its_worker_is_sent_by_the_next(project, fleet):
    told = project.base / "told"
    rule = {"when": "stuck", "notify": {"shell": f"{fleet.stalling()}; cat > {told}"}}
    run = fleet.submit(SPEC | {"handoff": [rule]}, maker=[GIVE_UP])["run"]
    first = fleet.worker("first")
    fleet.wait_until_stalled()
    first.kill()
    first.wait()
    fleet.let_go()

    assert Duties("any", 3, print).carry_on(run, attempt=2)

    assert [event.get("error") for event in project.events("notified", run)] == [None]
    assert fleet.halted(run)["status"] == "waiting" and run in told.read_text()


def test_a_schedule_makes_a_run_for_each_firing_and_shows_why_it_could_not(project, fleet):
    fleet.staff()
    spec = {
        "inputs": {"n": {"type": "integer"}},
        "goal": "Make a",
        "checks": [{"shell": "test -f a"}],
        "commit": [{"copy": ["a"], "to": "../out/{{ run.id }}"}],
    }
    project.spec(spec, maker=FINISH)
    each_second = ["schedule", "spec.yaml", "--cron=* * * * * * *", "--id=tick", "-i", "n=7"]

    def listed():
        return {each["schedule"]: each for each in project.cli("schedules", "--json").json}

    assert project.cli(*each_second).code == 0
    try:
        assert "already a schedule tick" in project.cli(*each_second).stderr
        wait_for(lambda: len(list(project.base.glob("out/*/a"))) >= 2)
        project.write({"spec.yaml": "goal: Nothing checks this"})
        wait_for(lambda: "spec.yaml:1" in (listed().get("tick", {}).get("problem") or ""))
    finally:
        removed = project.cli("unschedule", "tick")

    assert removed.code == 0 and "tick" not in listed()
    assert "there is no schedule `tick`" in project.cli("unschedule", "tick").stderr
    first = min(path.name for path in project.base.glob("out/*"))
    assert len(first) == len("tick-20260101T090000Z") and first.startswith("tick-2")
    assert fleet.halted(first)["inputs"] == {"n": 7}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--cron=at nine"], "five fields"),
        (["--cron=61 9 * * *"], "five fields"),
        (["--cron="], "five fields"),
        (["--cron=0 9 * * *", "--time-zone=Europe/Atlantis"], "Europe/Atlantis"),
        (["--cron=0 9 31 2 *"], "no time that will come"),
        (["--cron=0 9 * * *", "--set=checks=[]"], "checks"),
        (["--cron=0 9 * * *", "--id=a/b"], "cannot be a schedule's name"),
    ],
)
def test_a_wrong_schedule_is_refused_at_once(project, fleet, flags, complaint):
    project.spec(SPEC, maker=FINISH)

    outcome = project.cli("schedule", "spec.yaml", *flags)

    assert outcome.code == 2 and complaint in outcome.stderr
    assert "work" not in [each["schedule"] for each in project.cli("schedules", "--json").json]


@pytest.mark.parametrize(
    "command", [["submit", "spec.yaml"], ["worker"], ["schedule", "spec.yaml", "--cron=@daily"]]
)
def test_what_is_missing_from_the_set_up_is_named(project, fleet, command):
    project.spec(SPEC, maker=FINISH)

    def said(**variables):
        with mock.patch.dict(os.environ, variables):
            outcome = project.cli(*command)
        return f"{outcome.code} {outcome.stderr}"

    assert said(LOOPRUN_DATABASE_URL="").startswith("2 ")
    assert "set LOOPRUN_DATABASE_URL" in said(LOOPRUN_DATABASE_URL="")
    assert "set TEMPORAL_ADDRESS" in said(TEMPORAL_ADDRESS="")
    assert "configuration cannot be read" in said(TEMPORAL_PROFILE="nowhere")
    assert said(TEMPORAL_NAMESPACE="nowhere").startswith("1 looprun: Temporal at")
    assert said(TEMPORAL_ADDRESS=f"127.0.0.1:{free_port()}").startswith("1 looprun: Temporal at")
    with mock.patch.dict(sys.modules, temporalio=None):
        assert 'pip install ".[fleet]"' in said()


def test_runs_outlive_killed_workers_and_a_restart_of_postgres(project, fleet, postgres_server):
    (base := project.base / "chaos").mkdir()

    chaos.endure(base, postgres_server, **in_chaos(base, "-j2", HEARTBEAT), tasks=8, kills=2)
