"""A process that goes on from just after an event, as if thawed, when its run has been taken."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest

from runner.control.launch import Launcher
from runner.core.events import CommitStarted, FilesSaved, ToolFinished
from runner.core.ports import Watcher
from runner.journal.database import JournalError
from runner.journal.store import Journal
from runner.spec.invocation import Invocation
from runner.spec.load import load
from runner.workspace.reaper import Reaper
from support.project import shell
from support.servers import sql

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}], "workspace": {"isolate": True}}
EVICT = """SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


def lose_it(project, spec, command, after, meanwhile=lambda: None):
    class Evicting(Watcher):
        def on_record(self, record, state):
            if isinstance(record.event, after):
                sql(os.environ["LOOPRUN_DATABASE_URL"], EVICT)
                meanwhile()

    project.spec(SPEC | spec, maker=[shell(command), "Done."])
    with Journal() as journal, pytest.raises(JournalError):
        Launcher(journal, Evicting()).start(load(Invocation(Path("spec.yaml")), "lost"), "lost")


def test_it_neither_writes_nor_removes_a_file(project, postgres):
    project.write({"old": "1"})

    lose_it(project, {}, "rm old; touch a", after=FilesSaved)

    assert sorted(os.listdir(project.root)) == ["old", "spec.yaml"]


def test_it_starts_no_command_even_if_its_clock_stood_still(project, postgres, monkeypatch):
    monkeypatch.setattr("runner.journal.recorder._MAIL_SECONDS", float("inf"))
    commit = {"commit": [{"shell": f"touch {project.root}/delivered"}]}

    lose_it(project, commit, "touch a", after=CommitStarted)

    assert not project.exists("delivered")


def test_it_ends_its_own_commands_and_spares_the_next_owners(project, postgres):
    theirs, marker = [], Reaper(project.home / "runs/lost").marker

    def start_theirs():
        theirs.append(subprocess.Popen(["/bin/sleep", "600"], env=marker, start_new_session=True))

    in_the_background = f"sleep 600 & echo $! > {project.base}/pid"
    try:
        lose_it(project, {}, in_the_background, after=ToolFinished, meanwhile=start_theirs)
        assert theirs[0].poll() is None
    finally:
        theirs[0].kill()
        theirs[0].wait()
    ours = int((project.base / "pid").read_text())
    assert not psutil.pid_exists(ours) or psutil.Process(ours).status() == psutil.STATUS_ZOMBIE
