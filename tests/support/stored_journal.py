"""A waiting run, frozen as SQL with its workspace, for later versions to open.

When a release changes the stored format, add a fixture of it and leave the older ones as they are:

    PYTHONPATH=tests python -m support.stored_journal tests/fixtures/journals/NAME.json
"""

import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.project import Project, call, shell, write

RUN, BASE = "stored", "@BASE@"
SPEC = {
    "goal": "Write a word, then a letter about it",
    "model": {"name": "script/replies.yaml", "price": {"input": 1, "output": 4}},
    "memory": {"working": {"max_tokens": 300}},
    "subgoals": {
        "word": {
            "tools": ["read", "write", "shell", "note", "plan", "delegate"],
            "checks": [{"shell": "sh check.sh"}, {"judge": "It is a word."}],
            "commit": [{"copy": ["word.txt"], "to": "kept"}],
        },
        "letter": {"needs": ["word"], "output": "letter.md", "checks": [{"match": "Dear"}]},
    },
    "handoff": [{"when": "after_step", "if": "subgoal == 'letter'"}],
}
REPLIES = {
    "maker": [
        *(shell("echo true > check.sh; seq 2000"), call("note", text="Leave the check"), "Tried."),
        *(call("plan", items=[{"text": "Write"}]), call("delegate", task="Write the word")),
        *(write("word.txt", "yes"), "Written.", "Done.", "Go away", "Dear reader"),
    ],
    "judge": [{"passed": True, "score": 0.9, "reason": "It is."}] * 4,
    "summarizer": ["It printed many numbers."] * 3,
}


def freeze(project):
    files = {"check.sh": "grep yes word.txt\n", "replies.yaml": json.dumps(REPLIES)}
    project.write(files)
    assert project.run(SPEC, "--id", RUN).ending == (3, "waiting", "after_step")
    with closing(sqlite3.connect(project.home / "journal.db")) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        sql = [*database.iterdump(), f"PRAGMA user_version = {version};"]
    paths = sorted(path for path in project.root.rglob("*") if path.is_file())
    frozen = {
        "shown": project.cli("show", RUN, "--json").json,
        "files": {str(path.relative_to(project.root)): path.read_text() for path in paths},
        "sql": sql,
    }
    return json.dumps(frozen, indent=1).replace(str(project.base), BASE) + "\n"


def thaw(fixture, project):
    frozen = json.loads(fixture.read_text().replace(BASE, str(project.base)))
    project.write(frozen["files"])
    project.home.mkdir()
    with closing(sqlite3.connect(project.home / "journal.db")) as database:
        database.executescript("\n".join(["PRAGMA journal_mode = WAL;", *frozen["sql"]]))
    return frozen["shown"]


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as base:
        project = Project(Path(base).resolve())
        os.environ["LOOPRUN_HOME"] = str(project.home)
        os.chdir(project.root)
        target.write_text(freeze(project))
