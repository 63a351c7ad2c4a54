"""What only a journal on a server can do: be lost, be taken over, and follow a run elsewhere."""

import os
import signal
import threading

import pytest

from runner.fleet.copies import clear_leftovers
from runner.journal.database import Busy, JournalError
from runner.journal.store import Journal
from support import servers
from support.project import call, shell, wait_for, write

pytestmark = pytest.mark.usefixtures("postgres")

SPEC = {
    "goal": "Make a and b",
    "checks": [{"shell": "test -f a && test -f b"}],
    "workspace": {"isolate": True},
}
GIVE_UP = call("give_up", reason="I cannot.")


def on_machine(project, name):
    os.environ["LOOPRUN_HOME"] = str(project.base / name)


def stalling(project):
    """A command that says it has begun, and waits to be let go."""
    return f"touch {project.base}/begun; until test -f {project.base}/go; do sleep 0.02; done"


def start_until_stalled(project):
    process = project.start("spec.yaml", "--id", "it", "--json")
    wait_for((project.base / "begun").exists)
    return process


def test_a_run_goes_to_another_machine_and_back_with_its_files(project):
    spec = SPEC | {"workspace": {"isolate": True, "setup": f"pwd >> {project.base}/set-up"}}
    replies = [write("a", "1"), GIVE_UP, write("a", "2"), GIVE_UP, write("b", "3"), "Done."]
    on_machine(project, "first")
    first = project.run(spec, maker=replies)
    on_machine(project, "second")
    second = project.cli("approve", "last", "--json")
    on_machine(project, "first")
    last = project.cli("approve", "last", "--json")

    assert last.ending == (0, "passed", "checks")
    assert (project.read("a"), project.read("b")) == ("2", "3")
    places = [each["workspace"] for each in (first, second, last)]
    assert (project.base / "set-up").read_text().split() == places and places[0] != places[1]
    with Journal() as journal:
        clear_leftovers(journal)
    assert not os.path.exists(last["workspace"])
    [outdated] = (project.base / "first").glob("runs/*/earlier-*/a")
    assert outdated.read_text() == "1"


def test_a_step_that_died_with_its_machine_is_told_to_the_next(project):
    lost = [write("b", "lost"), shell(stalling(project))]
    project.spec(SPEC, maker=[write("a", "1"), "So far.", *lost, write("b", "2"), "Done."])
    process = start_until_stalled(project)
    process.kill()
    process.wait()
    (project.base / "go").touch()
    on_machine(project, "second")

    outcome = project.cli("resume", "it", "--json")

    assert (outcome.ending, outcome["steps"]) == ((0, "passed", "checks"), 3)
    assert (project.read("a"), project.read("b")) == ("1", "2")
    assert "Its machine was lost" in project.prompts()[2] and "write" in project.prompts()[2]
    assert project.cli("replay", "spec.yaml", "--json")["runs"][0]["replayed"]["status"] == "passed"


def test_an_owner_that_is_thawed_after_its_run_has_moved_can_neither_write_nor_deliver(project):
    deliveries = project.base / "deliveries"
    spec = {
        "goal": "Make a",
        "checks": [{"shell": f"test -f a && {{ {stalling(project)}; }}"}],
        "workspace": {"isolate": True},
        "commit": [{"shell": f"pwd >> {deliveries}"}],
    }
    project.spec(spec, maker=[write("a", "1"), "Done."])
    frozen = start_until_stalled(project)
    with Journal() as journal:
        journal.evict("it", silent_for=60)
        with pytest.raises(Busy), journal.own("it", patience=0.1):
            pass
        frozen.send_signal(signal.SIGSTOP)
        (project.base / "go").touch()
        wait_for(lambda: journal.evict("it", silent_for=0.3) or not journal.is_live("it"))
    on_machine(project, "second")
    moved = project.cli("resume", "it", "--json")
    events = project.events()

    frozen.send_signal(signal.SIGCONT)
    thawed = project.finish(frozen)

    assert moved.code == 0
    assert thawed.code == 1 and "cannot be used" in thawed.stderr
    assert project.events() == events
    assert deliveries.read_text().split() == [moved["workspace"]]


def test_a_restart_stops_an_owner_with_a_clear_error_and_its_run_resumes(project, postgres):
    project.spec(SPEC, maker=[write("a", "1"), shell(stalling(project)), write("b", "2"), "Done."])
    process = start_until_stalled(project)
    with Journal() as reader:
        postgres.stop()
        try:
            cut_off, refused = project.finish(process), project.cli("runs")
            with pytest.raises(JournalError):
                reader.results()
        finally:
            postgres.start()
        assert reader.result("it").status == "interrupted"

    for outcome in (cut_off, refused):
        assert outcome.code == 1 and "check that the server is up" in outcome.stderr
        assert "Traceback" not in outcome.stderr and "made-up-password" not in outcome.stderr
    assert project.cli("resume", "it", "--json").ending == (0, "passed", "checks")
    assert len(project.events("call_finished")) == 4


def test_runs_that_store_the_same_bytes_at_once_wait_for_nobody(project):
    runs = [project.run(SPEC, maker=[GIVE_UP])["run"] for _ in range(2)]
    halfway, digests = threading.Barrier(2, timeout=60), {}

    def store(run, order):
        with Journal() as journal, (blobs := journal.blobs(run)).batch():
            for data in order:
                digests[data] = blobs.put(data)
                halfway.wait()

    orders = [b"x", b"y"], [b"y", b"x"]
    threads = [threading.Thread(target=store, args=each) for each in zip(runs, orders, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    project.cli("reject", runs[0])
    project.cli("prune", "--older-than", "0")

    with Journal() as journal:
        assert [journal.blobs(runs[1]).get(digests[data]) for data in orders[0]] == orders[0]


def test_the_url_reaches_no_command_and_no_event(project):
    url = os.environ["LOOPRUN_DATABASE_URL"]
    project.write({"leak": url})

    project.run(SPEC, maker=[shell("env; cat leak"), GIVE_UP])

    assert "LOOPRUN_DATABASE_URL" not in project.tool_results()[0]
    assert "made-up-password" not in str(servers.sql(url, "SELECT record FROM events"))


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter22@127.0.0.1/x",
        "postgresql://me:hunter%2@127.0.0.1/x",
        "postgresql://me:hunter%ff@127.0.0.1/x",
        "postgresql://me:a@hunter@127.0.0.1/x?hostaddr=127.0.0.1&port=1",
        "postgresql://127.0.0.1:1/hunter@127.0.0.1/x",
        "x.db",
    ],
)
def test_a_wrong_url_is_refused_and_not_repeated(project, url):
    os.environ["LOOPRUN_DATABASE_URL"] = url

    outcome = project.cli("runs")

    assert outcome.code == 2 and "write it as postgresql://" in outcome.stderr
    assert "hunter" not in outcome.stderr


def test_a_role_that_may_not_make_the_tables_gets_a_clear_error(project):
    url = os.environ["LOOPRUN_DATABASE_URL"]
    servers.sql(url, "CREATE ROLE guest LOGIN")
    os.environ["LOOPRUN_DATABASE_URL"] = url.replace("looprun:", "guest:")
    outcome = project.cli("runs")
    assert outcome.code == 1 and "permission denied" in outcome.stderr

    servers.sql(url, "CREATE SCHEMA looprun AUTHORIZATION guest")

    assert project.cli("runs").code == 0

    servers.sql(url, "CREATE ROLE stranger LOGIN")
    os.environ["LOOPRUN_DATABASE_URL"] = url.replace("looprun:", "stranger:")
    assert "permission denied for schema looprun" in project.cli("runs").stderr


def test_a_wrong_option_in_the_url_is_named(project):
    os.environ["LOOPRUN_DATABASE_URL"] += "?connect_timeout=soon"
    outcome = project.cli("runs")
    assert outcome.code == 2 and "connect_timeout" in outcome.stderr
