"""The journal has one writer for each run, knows its format, and fails without losing anything."""

import math
import os
import resource
import sqlite3
import threading
from contextlib import closing
from itertools import pairwise

import pytest

from runner.core.events import Noticed
from runner.journal import migrations, recorder
from runner.journal.database import Busy, JournalError
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from support import servers
from support.project import call, shell, wait_for, write

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}]}
A = [write("a", "1"), "Done."]
GIVE_UP = call("give_up", reason="I cannot.")


@pytest.fixture(params=["SQLITE", "POSTGRES"])
def kind(request):
    """A test that takes this runs on both journals."""
    os.environ.pop("LOOPRUN_DATABASE_URL", None)
    if request.param == "POSTGRES":
        os.environ["LOOPRUN_DATABASE_URL"] = request.getfixturevalue(
            "postgres_server"
        ).new_database()
    return request.param


pytestmark = pytest.mark.sqlite


def sql(project, statement):
    if url := os.environ.get("LOOPRUN_DATABASE_URL"):
        return servers.sql(url, statement)
    with closing(sqlite3.connect(project.home / "journal.db")) as connection, connection:
        return connection.execute(statement).fetchall()


READ_FORMAT = {"SQLITE": "PRAGMA user_version", "POSTGRES": "SELECT version FROM format"}
SET_FORMAT = {"SQLITE": "PRAGMA user_version = 99", "POSTGRES": "UPDATE format SET version = 99"}


@pytest.fixture
def waiting(project, kind):
    return project.run(SPEC, maker=[GIVE_UP, *A])["run"]


def everything(project):
    return [sql(project, f"SELECT * FROM {table}") for table in ("events", "runs", "mail")]


def test_a_journal_from_a_newer_looprun_is_refused_and_left_as_it_is(project, waiting, kind):
    sql(project, SET_FORMAT[kind])
    before = everything(project)

    for command in [("runs",), ("approve", "last"), ("prune",), ("spec.yaml",)]:
        outcome = project.cli(*command)
        assert (outcome.code, "newer looprun" in outcome.stderr) == (2, True)

    assert everything(project) == before
    assert sql(project, READ_FORMAT[kind]) == [(99,)]


def test_a_run_with_an_event_from_a_newer_looprun_is_refused(project, waiting):
    sql(project, "UPDATE events SET record = replace(record, 'handed_off', 'teleported')")

    outcome = project.cli("approve", waiting)

    assert (outcome.code, "upgrade looprun" in outcome.stderr) == (2, True)


def test_an_older_journal_gets_the_migrations_it_lacks_or_none(project, waiting, kind, monkeypatch):
    known, added = getattr(migrations, kind), "CREATE TABLE later (x TEXT)"
    monkeypatch.setattr(migrations, kind, (*known, (added, "SELECT broken")))
    with pytest.raises(Exception, match="broken"):
        Journal()
    assert sql(project, READ_FORMAT[kind]) == [(len(known),)]

    monkeypatch.setattr(migrations, kind, (*known, (added,)))

    assert project.cli("approve", waiting).code == 0
    assert sql(project, READ_FORMAT[kind]) == [(len(known) + 1,)]


def test_a_run_has_one_owner_and_is_live_while_it_has(project, waiting):
    with Journal() as one, Journal() as other:
        with one.own(waiting):
            assert one.is_live(waiting) and other.is_live(waiting)
            for journal in (one, other):
                with pytest.raises(Busy), journal.own(waiting, patience=0):
                    pass
        assert not one.is_live(waiting)
        with other.own(waiting):
            assert one.is_live(waiting)


def test_a_reference_is_text_and_no_pattern(project, kind):
    for run in ("ab-1", "ab_2"):
        project.run(SPEC, "--id", run, maker=[GIVE_UP])

    assert project.cli("show", "ab_", "--json")["run"] == "ab_2"
    assert "starts several runs" in project.cli("show", "ab").stderr
    for odd in ("a%", "AB-", "", "ab\0", "'; --"):
        assert "there is no run" in project.cli("show", odd).stderr


def test_any_bytes_and_any_text_come_back_as_they_went_in(project, waiting):
    data, text = os.urandom(2_500_000), "\0 %s ? '\\' \U0001f600"
    with Journal() as journal:
        JournalRecorder(journal, journal.state(waiting)).record(Noticed(text))
        digests = [journal.blobs(waiting).put(each) for each in (data, b"", data)]

    with Journal() as journal:
        assert [journal.blobs(waiting).get(digest) for digest in digests] == [data, b"", data]
    assert project.events("noticed")[-1]["text"] == text


def test_each_command_works(project, kind):
    spec = SPEC | {"audit": {"sample": 1}, "handoff": [{"when": "after_subgoal"}]}
    run = project.run(spec, maker=[GIVE_UP, *A, write("a", "2"), "Done."])["run"]

    def listed(*command):
        return [each["run"] for each in project.cli(*command, "--json").json]

    assert (
        listed("inbox") == listed("runs", "--status", "waiting") == listed("runs", "-n", 1) == [run]
    )
    assert project.cli("steer", run, "Try again.").code == 0
    assert project.cli("approve", run, "--json").ending == (3, "waiting", "after_subgoal")
    assert "Try again." in project.prompts()[1]
    assert project.cli("revise", run, "Make it 2.").code == project.cli("resume", run).code == 3
    assert project.cli("approve", run).code == 0
    assert "+2" in project.cli("show", run, "--diff").stdout
    assert project.cli("restore", run, "--step", 2).code == 0 and project.read("a") == "1"
    assert listed("audit") == [run] and project.cli("audit", run, "--good").code == 0
    assert project.cli("stats", "--json").json[0]["figures"]["reasons"] == {"checks": 1}
    assert project.cli("replay", "spec.yaml").code == project.cli("doctor", "spec.yaml").code == 0
    (project.root / "a").unlink()
    other = project.run(SPEC, maker=[GIVE_UP])["run"]
    assert project.cli("cancel", other, "--json")["reason"] == "cancelled"
    assert project.cli("prune", "--older-than", "0", "--json").json == [other, run]
    assert (project.home / "journal.db").exists() == (kind == "SQLITE")


def test_a_stale_writer_cannot_append(project, waiting):
    with Journal() as journal:
        stale = JournalRecorder(journal, journal.state(waiting))
        project.cli("reject", waiting)
        before = project.events()

        # Not even once its own count of events has caught up with the journal's.
        for _ in range(3):
            with pytest.raises(JournalError, match="another process"):
                stale.record(Noticed("I am still here."))

    assert project.events() == before


def test_many_may_make_a_new_journal_at_once(project, kind):
    together, opened = threading.Barrier(6), []

    def open_it():
        together.wait()
        with Journal() as journal:
            opened.append(journal.results())

    threads = [threading.Thread(target=open_it) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert opened == [[]] * 6


@pytest.mark.parametrize("put_back", [os.replace, os.symlink])
def test_a_backup_of_the_journal_can_take_its_place(project, put_back):
    run, backup = project.run(SPEC, maker=[GIVE_UP, *A])["run"], project.base / "backup.db"
    sql(project, f"VACUUM INTO '{backup}'")
    (project.home / "journal.db").unlink()
    put_back(backup, project.home / "journal.db")

    assert project.cli("approve", run).code == 0


def test_a_file_that_is_no_journal_gets_a_clear_error(project):
    project.home.mkdir()
    (project.home / "journal.db").write_text("These are my notes. " * 50)

    outcome = project.cli("runs")

    assert (outcome.code, "journal.db cannot be used" in outcome.stderr) == (1, True)


def test_a_state_folder_that_cannot_be_made_gets_a_clear_error(project):
    project.home.touch()

    outcome = project.cli("runs")

    assert (outcome.code, "set LOOPRUN_HOME" in outcome.stderr) == (1, True)


def test_a_lock_that_cannot_be_made_gets_a_clear_error(project):
    (project.home / "locks/mine.lock").mkdir(parents=True)

    outcome = project.run(SPEC, "--id", "mine", maker=A)

    assert (outcome.code, "cannot be locked" in outcome.stderr) == (1, True)


def test_a_full_disk_gets_a_clear_error_and_the_run_resumes_once_there_is_room(project):
    notes = [write(f"note{number}", os.urandom(20_000).hex()) for number in range(8)]
    project.spec(SPEC, maker=[*notes, *A])
    project.cli("runs")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    full = project.finish(project.start("spec.yaml", preexec_fn=little_room))

    assert full.code == 1
    assert "disk is full" in full.stderr
    assert "looprun resume" in full.stderr
    assert "Traceback" not in full.stderr
    assert project.exists("note0")
    assert not project.exists("a")
    assert project.cli("resume", "last", "--json").ending == (0, "passed", "checks")
    assert len(project.events("call_finished")) == len(notes) + len(A)


def test_a_model_key_is_stored_nowhere(project, kind):
    key = os.environ["OPENAI_API_KEY"] = "sk-made-up-0123456789"
    project.write({"leak.txt": f"my key is {key}"})
    spec = {**SPEC, "checks": [{"shell": "cat leak.txt; false"}]}

    project.run(spec, maker=[shell("cat leak.txt"), GIVE_UP])
    project.cli("steer", "last", f"Use {key}.")
    project.cli("reject", "last", "--note", f"It leaked {key}.")

    assert "my key is [redacted]" in project.tool_results()[0]
    assert key not in str(everything(project))


def test_prune_keeps_a_blob_until_the_last_run_that_uses_it_goes(project, kind):
    shared = b"what both runs stored"
    for run in ("one", "two"):
        project.run(SPEC, "--id", run, maker=[GIVE_UP])
        with Journal() as journal:
            digest = journal.blobs(run).put(shared)
    project.cli("reject", "one")

    project.cli("prune", "--older-than", "0")
    with Journal() as journal:
        assert journal.blobs("two").get(digest) == shared
    project.cli("prune", "--older-than", "0", "--unfinished")

    assert sql(project, "SELECT * FROM chunks") == sql(project, "SELECT * FROM events") == []


def test_the_disk_is_flushed_before_each_effect_and_not_for_each_event(project, monkeypatch):
    happened, append, sync = [], Journal.append, Journal.sync

    def appending(self, run, record, *rest):
        append(self, run, record, *rest)
        happened.append(type(record.event).__name__)

    monkeypatch.setattr(Journal, "append", appending)
    monkeypatch.setattr(Journal, "sync", lambda self: (sync(self), happened.append("flush")))
    monkeypatch.setattr(recorder, "_WAIT_SECONDS", math.inf)
    spec = SPEC | {"commit": [{"copy": ["a"], "to": "out"}]}
    assert project.run(spec, maker=[write("b", "1"), *A]).code == 0

    after = {name: set() for name in happened}
    for name, following in pairwise(happened):
        after[name].add(following)
    for name in (
        "CallStarted",
        "ToolStarted",
        "Observed",
        "CommitStarted",
        "FilesSaved",
        "RunEnded",
    ):
        assert after[name] == {"flush"}, name
    assert after["CallFinished"] == {"ToolStarted", "flush"}
    assert after["ToolFinished"] == {"CallStarted"}


def test_a_wait_begins_with_a_flush_of_what_was_left_for_later(project, waiting, monkeypatch):
    with Journal() as journal:
        owner, flushes = JournalRecorder(journal, journal.state(waiting)), []
        owner.state.status = "running"
        monkeypatch.setattr(journal, "sync", lambda: flushes.append(owner.state.seq))
        owner.record(Noticed("No effect follows."))
        assert flushes == []

        wait_for(lambda: owner.poll() or flushes)
        owner.poll()

        assert flushes == [owner.state.seq]
