"""The bubblewrap sandbox, for real, against files and servers that each test sets up."""

import os
import socket
import sys

import psutil
import pytest

from runner.workspace import sandbox
from support.project import call, shell, wait_for
from support.standins import git, missing, repository

SECRET = "the-answer-is-41"


@pytest.fixture(autouse=True)
def home(project):
    if why := sandbox.trouble("bubblewrap"):
        missing(f"bubblewrap: {why}")
    project.write({"../home/.ssh/key": SECRET})
    os.environ["HOME"] = str(project.base / "home")
    return project.base / "home"


def attempt(project, *commands, check="true", hidden=False, **workspace):
    """What each of the maker's commands printed, in a run that must then pass."""
    spec = {
        "goal": "Look around",
        "checks": [{"shell": f"test -f done && {check}", "hidden": hidden}],
        "workspace": {"sandbox": "bubblewrap", **workspace},
    }
    calls = [shell(each) if isinstance(each, str) else each for each in (*commands, "touch done")]
    outcome = project.run(spec, maker=[calls, "Done."])
    assert outcome.ending == (0, "passed", "checks"), outcome.stdout
    return project.tool_results()[:-1]


def program(project, path, text):
    project.write({path: f"#!/bin/sh\n{text}\n"})
    (project.root / path).chmod(0o755)


def test_neither_the_maker_nor_a_check_writes_outside_the_workspace(project, home):
    project.write({"../tools/bin/kept": "kept"})
    os.environ["PATH"] += f":{project.base}/tools/bin"
    writes = "touch ../made ~/made; echo x > ../tools/bin/kept"

    [said, root] = attempt(project, writes, "grep ' / ' /proc/mounts", check=f"({writes}; true)")

    assert "Read-only file system" in said
    assert " ro," in root
    assert not list(project.base.rglob("made"))
    assert project.read("../tools/bin/kept") == "kept"


@pytest.mark.parametrize("on_path", ["", "home", "home/bin", "."])
def test_the_home_folder_is_empty_whatever_is_on_the_path(project, on_path):
    project.write({"../home/bin/tool": "", "../home/lib/library": ""})
    os.environ["PATH"] += f":{project.base / on_path}" if on_path else ""

    [said] = attempt(project, "cat ~/.ssh/key", check="! cat ~/.ssh/key")

    assert "No such file" in said


def test_a_link_in_the_workspace_does_not_pass_for_a_toolchain(project):
    os.environ["PATH"] += f":{project.root}/.venv/bin"
    plant = "mkdir -p .venv/bin; ln -s ~/.ssh/key .venv/bin/python3"

    assert "No such file" in attempt(project, plant, "cat ~/.ssh/key")[1]


def test_toolchains_in_the_home_folder_still_run(project, home):
    for name in (".nvm/v1", ".local/pipx/venvs/linked"):
        project.write({f"../home/{name}/lib/data": "works"})
        tool = name.rpartition("/")[2]
        program(project, f"../home/{name}/bin/{tool}", f"cat ~/{name}/lib/data")
    project.write({"../home/.local/share/token": SECRET, "../home/.local/bin/other": ""})
    (home / ".local/bin/linked").symlink_to(home / ".local/pipx/venvs/linked/bin/linked")
    os.environ["PATH"] += f":{home}/.nvm/v1/bin:{home}/.local/bin"

    said = attempt(project, "v1", "linked", "cat ~/.local/share/token", check="v1")

    assert [text.split()[0] for text in said] == ["works", "works", "cat:"]


def test_an_isolated_run_sees_the_originals_tools_and_not_its_files(project):
    project.write({".gitignore": ".env\n.venv", ".env": SECRET})
    program(project, ".venv/bin/tool", "echo works")
    os.environ["PATH"] += f":{project.root}/.venv/bin"

    said = attempt(project, "tool", f"cat {project.root}/.env", isolate=True)

    assert [text.split()[0] for text in said] == ["works", "cat:"]


@pytest.mark.parametrize("place", ["state", "work/deep/state"])
def test_of_loopruns_state_only_the_inputs_show(project, place):
    os.environ["LOOPRUN_HOME"] = str(project.base / place)
    look = 'find "$LOOPRUN_HOME" -type f -printf "%f\\n"; cat "$LOOPRUN_INPUTS"'

    said = attempt(project, "mv deep moved", look)

    assert said[1].split()[:2] == ["inputs.json", "{}"]


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_there_only_if_allowed(project, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        connect = f'{sys.executable} -IS -c "{code}"'

        [said] = attempt(
            project, connect, check=f"{'' if network else '!'} {connect}", network=network
        )

    assert ("ConnectionRefusedError" in said) != network


def test_hidden_files_are_masked_from_the_maker_and_not_from_checks(project):
    repository(project, {"data/answers.txt": SECRET, "held/out.txt": SECRET})

    said = attempt(
        project,
        "cat data/answers.txt held/out.txt",
        "echo x > data/answers.txt; rm -rf held; mv data moved",
        "grep -r answer-is .; git show HEAD:data/answers.txt",
        check="grep answer-is data/answers.txt && grep answer-is held/out.txt",
        hide=["answers.txt", "held/"],
    )

    assert SECRET not in "".join(said)
    assert project.read("data/answers.txt") == project.read("held/out.txt") == SECRET


def test_the_spec_of_a_hidden_check_is_masked_from_the_maker(project):
    [said] = attempt(project, "cat spec.yaml", check=f"grep {SECRET} spec.yaml", hidden=True)

    assert SECRET not in said


def test_git_can_be_read_but_no_hook_can_be_planted(project):
    repository(project)

    said = attempt(project, "git log --format=%s", "git config core.hooksPath planted")

    assert said[0].startswith("Start")
    assert "planted" not in git("config", "--list")


def test_a_timeout_ends_all_that_the_command_started(project):
    mark = str(project.root)
    command = f"setsid sh -c 'sleep 600; : {mark}' & sleep 600"

    [said] = attempt(project, call("shell", command=command, timeout=1))

    assert "timed out after 1s" in said
    wait_for(
        lambda: not [p for p in psutil.process_iter(["cmdline"]) if f": {mark}" in str(p.info)]
    )
