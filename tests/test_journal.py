"""The journal has one writer for each run, knows its format, and fails without losing anything."""

import os
import resource
import sqlite3
import threading
from contextlib import closing

import pytest

from runner.control.launch import Launcher
from runner.core.events import Noticed
from runner.journal import database
from runner.journal.database import JournalError
from runner.journal.migrations import MIGRATIONS
from runner.journal.store import Journal
from support.project import call, shell, write

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}]}
A = [write("a", "1"), "Done."]
GIVE_UP = call("give_up", reason="I cannot.")


def sql(project, statement):
    with closing(sqlite3.connect(project.home / "journal.db")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def waiting(project):
    return project.run(SPEC, maker=[GIVE_UP, *A])["run"]


@pytest.mark.parametrize("command", [("runs",), ("approve", "last"), ("prune",), ("spec.yaml",)])
def test_a_journal_from_a_newer_looprun_is_refused_and_left_as_it_is(project, waiting, command):
    sql(project, f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = (project.home / "journal.db").read_bytes()

    outcome = project.cli(*command)

    assert outcome.code == 2
    assert "newer looprun" in outcome.stderr
    assert (project.home / "journal.db").read_bytes() == before


def test_a_run_with_an_event_from_a_newer_looprun_is_refused(project, waiting):
    sql(project, "UPDATE events SET record = replace(record, 'handed_off', 'teleported')")

    outcome = project.cli("approve", waiting)

    assert (outcome.code, "upgrade looprun" in outcome.stderr) == (2, True)


def test_an_older_journal_gets_just_the_migrations_it_lacks_or_none(project, waiting, monkeypatch):
    added = "CREATE TABLE later (x)"
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, (added, "NOT SQL")))
    assert project.cli("runs").code == 1
    assert sql(project, "PRAGMA user_version") == [(len(MIGRATIONS),)]

    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, (added,)))

    assert project.cli("approve", waiting).code == 0
    assert sql(project, "PRAGMA user_version") == [(len(MIGRATIONS) + 1,)]


def test_a_stale_writer_cannot_append(project, waiting):
    with Journal() as journal:
        stale = Launcher(journal).recorder(journal.state(waiting))
        project.cli("reject", waiting)
        before = project.events()

        # Not even once its own count of events has caught up with the journal's.
        for _ in range(3):
            with pytest.raises(JournalError, match="another process"):
                stale.record(Noticed("I am still here."))

    assert project.events() == before


def test_many_may_make_a_new_journal_at_once(project):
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


def test_a_model_key_is_stored_nowhere(project):
    key = os.environ["OPENAI_API_KEY"] = "sk-made-up-0123456789"
    project.write({"leak.txt": f"my key is {key}"})
    spec = {**SPEC, "checks": [{"shell": "cat leak.txt; false"}]}

    project.run(spec, maker=[shell("cat leak.txt"), GIVE_UP])
    project.cli("steer", "last", f"Use {key}.")
    project.cli("reject", "last", "--note", f"It leaked {key}.")

    assert "my key is [redacted]" in project.tool_results()[0]
    assert key not in str([sql(project, f"SELECT * FROM {t}") for t in ("events", "runs", "mail")])


def test_prune_keeps_a_blob_until_the_last_run_that_uses_it_goes(project):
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
