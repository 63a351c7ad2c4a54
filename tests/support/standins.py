"""Programs that tests need: real ones that may be missing, and stand-ins that record calls."""

import json
import os
import shutil
import subprocess
import sys

import pytest

_RECORDER = """#!{python} -IS
import json, os, sys
args = sys.argv[1:]
stdin = sys.stdin.read() if "-" in args else ""
with open({log!r}, "a+") as log:
    log.seek(0)
    earlier = [json.loads(line)["args"] for line in log]
    print(json.dumps(dict(args=args, stdin=stdin)), file=log)
"""
PULL_REQUEST = "https://forge.example/pull/1"
GH = f"""
if args[:2] == ["pr", "create"]:
    print("Creating a pull request\\n{PULL_REQUEST}")
else:
    opened = [call for call in earlier if call[:2] == ["pr", "create"]]
    print(json.dumps([dict(url="{PULL_REQUEST}") for call in opened]))
"""


def missing(what):
    """In CI nothing may be missing, or a test could go unrun for ever."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"`{program}` is not installed")


class StandIn:
    """A program first on PATH. `behaviour` is Python, and sees `args` and the `earlier` ones."""

    def __init__(self, project, name, behaviour=""):
        folder, self._log = project.base / "stand-ins", project.base / f"{name}.jsonl"
        folder.mkdir(exist_ok=True)
        self._log.touch()
        recorder = _RECORDER.format(python=sys.executable, log=str(self._log))
        (folder / name).write_text(recorder + behaviour)
        (folder / name).chmod(0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def calls(self, *start):
        calls = map(json.loads, self._log.read_text().splitlines())
        return [call for call in calls if call["args"][: len(start)] == list(start)]


def values(call, flag):
    args = call["args"]
    return [args[index + 1] for index, word in enumerate(args) if word == flag]


def only_on_path(project, *programs):
    folder = project.base / "only"
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    os.environ["PATH"] = str(folder)


def git(*words):
    done = subprocess.run(["git", *map(str, words)], capture_output=True, check=True)
    return os.fsdecode(done.stdout).rstrip("\n")


def repository(project, files=None):
    """Make the project a repository with one commit, on `main`."""
    project.write(files or {})
    git("init", "--quiet", "--template=", "--initial-branch=main")
    project.write({".git/info/exclude": "/spec.yaml\n"})
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=Start")


def remote(project, name="origin"):
    """Add a bare repository as a remote. Returns the flag that points git at it."""
    place = project.base / f"{name}.git"
    git("init", "--quiet", "--template=", "--bare", place)
    git("remote", "add", name, place)
    return f"--git-dir={place}"


def hook(project, name, script):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    path = project.root / ".git/hooks" / name
    path.chmod(0o755)
    return path
