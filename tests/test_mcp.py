"""MCP servers as tools, against a real server over stdio and over HTTP."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runner.control import remote
from runner.journal.store import Journal
from runner.tools import mcp_tools
from runner.workspace import sandbox
from support.project import REPOSITORY, call, shell, wait_for
from support.standins import missing

SERVER = [sys.executable, str(REPOSITORY / "tests/support/mcp_server.py")]
SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}
TOKEN = "made-up-token-123"
MEETING = [call("meet", me="a", other="b"), call("meet", me="b", other="a")]


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def over_http(project):
    os.environ["SHOP_TOKEN"] = TOKEN
    with socket.create_server(("127.0.0.1", 0)) as listening:
        number, port = listening.fileno(), listening.getsockname()[1]
        server = subprocess.Popen([*SERVER, str(number), f"Bearer {TOKEN}"], pass_fds=[number])
    with server:
        yield {
            "mcp": f"http://127.0.0.1:{port}/mcp",
            "headers": {"Authorization": "Bearer {{ env.SHOP_TOKEN }}"},
        }
        server.kill()


@pytest.fixture(params=["stdio", "http"])
def entry(request):
    return request.getfixturevalue("over_http") if request.param == "http" else {"mcp": SERVER}


def test_tools_from_every_page_are_called_and_their_results_become_text(project, entry):
    calls = [
        call("echo", runtime="$(é)", unwanted=None),
        call("echo", runtime=None),
        call("echo"),
        *(call(name) for name in ("fail", "media", "data", "docs_find", "count", "count")),
    ]

    project.run({**SPEC, "tools": [{**entry, "timeout": 60}]}, maker=[calls, MEETING, "Done."])

    assert project.tool_results() == [
        "echo {'runtime': '$(é)'}",
        "echo {'runtime': None}",
        "Error: the call was not run: 'runtime' is a required property",
        "Error: no such order",
        "[image/png content, which cannot be shown as text]\n"
        "[a link to report: file:///report]\n[file:///note]\nA note",
        '{"total": 3}',
        "docs.find {}",
        "1",
        "2",
        "a met b",
        "b met a",
    ]


def test_a_call_that_times_out_leaves_the_server_usable_and_allow_limits_it(project, entry):
    tools = [{**entry, "timeout": 2, "allow": ["hang", "count"]}]
    calls = [call("count"), call("hang"), call("count"), call("die")]

    project.run({**SPEC, "tools": tools}, maker=[calls, "Done."])

    assert project.tool_results() == [
        "1",
        "Error: the server gave no result: it did not answer in 2s",
        "2",
        "Error: there is no tool `die`: use one of `give_up`, `count`, `hang`",
    ]


@pytest.mark.thorough
def test_a_server_that_dies_is_started_again_by_the_next_call(project):
    calls = [call("count"), call("die"), call("count")]

    project.run({**SPEC, "tools": [{"mcp": SERVER}]}, maker=[calls, "Done."])

    before, lost, after = project.tool_results()
    assert (before, after) == ("1", "1")
    assert "may or may not have taken effect" in lost
    assert "out of memory" in lost


def test_a_remote_server_that_goes_away_ends_the_run_with_an_error(project, over_http):
    calls = [call("die"), call("count")]

    outcome = project.run({**SPEC, "tools": [over_http]}, maker=[calls, "Done."])

    assert outcome.ending == (1, "error", "workspace")
    assert "cannot be reached" in outcome["message"]
    assert "the server was lost" in project.tool_results()[0]


def test_a_server_and_its_children_are_gone_before_the_checks_and_it_serves_the_next_step(project):
    list_them = "ps() { for p in $(cat ../pids); do grep -s '^State.[^Z]' /proc/$p/status; done; }"
    spec = {
        **SPEC,
        "budget": {"steps": 2},
        "tools": ["shell", {"mcp": f"echo $$ >> ../pids; exec {' '.join(SERVER)}"}],
        "checks": [{"shell": f"{list_them}; ps >> ../seen; false"}],
    }

    project.run(spec, maker=[call("spawn"), "Done.", call("spawn"), "Done."])

    pids = " ".join(project.tool_results()).split()
    assert len(set(pids)) == 4
    assert project.read("../seen") == ""
    assert all(map(is_gone, pids))


def test_only_the_server_gets_its_env_and_it_gets_no_model_key(project):
    os.environ.update(SHOP_TOKEN=TOKEN, OPENAI_API_KEY="made-up-model-key")
    tools = ["shell", {"mcp": SERVER, "env": {"KEY": "{{ env.SHOP_TOKEN }}"}}]
    calls = [call("env", name="KEY"), call("env", name="OPENAI_API_KEY")]

    project.run({**SPEC, "tools": tools}, maker=[calls, shell("echo [$KEY$SHOP_TOKEN]"), "Done."])

    assert project.tool_results() == [TOKEN, "unset", "[]\n[the command exited 0]"]


def test_a_later_subgoals_broken_server_is_found_before_any_call_and_the_run_resumes(project):
    os.environ["SHOP_TOKEN"] = TOKEN
    start = ["sh", "../start", "{{ env.SHOP_TOKEN }}"]
    project.write({"../start": 'echo "refused $1" >&2; exit 3'})
    goals = {
        "first": {"goal": "A", "output": "a.txt", "checks": [{"match": "A"}]},
        "second": {"goal": "B", "output": "b.txt", "checks": [{"match": "B"}]},
    }
    goals["second"]["tools"] = [{"mcp": start}]

    broken = project.run({"goal": "Both", "subgoals": goals}, maker=["A", call("count"), "B"])
    project.write({"../start": f"exec {' '.join(SERVER)}"})
    resumed = project.cli("resume", "last", "--json")

    assert (broken.ending, broken["usage"]["calls"]) == ((1, "error", "workspace"), 0)
    assert "did not start" in broken["message"]
    assert "refused $SHOP_TOKEN" in broken["message"]
    assert TOKEN not in str(project.events()) + broken.stderr
    assert (resumed.code, project.tool_results()) == (0, ["1"])


def test_a_server_that_prints_noise_and_never_answers_is_ended(project, monkeypatch, capfd):
    monkeypatch.setattr(mcp_tools, "_SECONDS_TO_START", 0)
    tools = [{"mcp": "echo $$ > ../pid; echo Welcome; exec sleep 600", "timeout": 1}]

    outcome = project.run({**SPEC, "tools": tools}, maker=["Done."])

    assert outcome.ending == (1, "error", "workspace")
    assert "did not answer in 1s" in outcome["message"]
    assert "Traceback" not in outcome.stderr + capfd.readouterr().err
    assert is_gone(project.read("../pid"))


def test_a_wrong_token_a_wrong_allow_and_a_clash_of_names_are_named(project, over_http):
    def message(*tools):
        outcome = project.run({**SPEC, "tools": list(tools)}, maker=["Done."])
        assert (outcome.ending, outcome["usage"]["calls"]) == ((1, "error", "workspace"), 0)
        return outcome["message"]

    assert "HTTP 401" in message({**over_http, "headers": {}})
    assert "did you mean `docs_find`?" in message({**over_http, "allow": ["docs.find"]})
    assert "a tool `count` already" in message(over_http, {"name": "count", "shell": "true"})


def test_cancel_ends_a_call_and_its_server(project):
    project.spec({**SPEC, "tools": [{"mcp": SERVER}]}, maker=[call("hang"), "Done."])

    def cancel():
        pid = wait_for(lambda: project.exists("../hanging") and project.read("../hanging"))
        remote.cancel(Journal(), "live")
        return pid

    with ThreadPoolExecutor() as pool:
        cancelling = pool.submit(cancel)
        outcome = project.cli("spec.yaml", "--id", "live", "--json")

    assert outcome.ending == (5, "stopped", "cancelled")
    assert is_gone(cancelling.result())


@pytest.mark.thorough
def test_what_a_crash_left_of_a_server_is_ended_by_resume(project):
    lingering = f"echo $$ > ../pid; {' '.join(SERVER)}; test -e ../resumed || exec sleep 600"
    project.spec({**SPEC, "tools": [{"mcp": lingering}]}, maker=[call("hang"), "Done."])
    process = project.start("spec.yaml")
    wait_for(lambda: project.exists("../hanging"))
    process.kill()
    process.wait()
    left = psutil.Process(int(project.read("../pid")))
    wait_for(lambda: left.name() == "sleep")
    project.write({"../resumed": ""})

    resumed = project.cli("resume", "last", "--json")

    assert resumed.ending == (4, "budget", "steps")
    assert is_gone(left.pid)


def test_a_server_runs_in_the_sandbox(project):
    if why := sandbox.trouble("bubblewrap"):
        missing(f"bubblewrap: {why}")
    shutil.copy(SERVER[1], project.root / "server.py")
    tools = [{"mcp": "touch ../escaped; exec python server.py"}]
    spec = {**SPEC, "tools": tools, "workspace": {"sandbox": "bubblewrap"}}

    project.run(spec, maker=[call("count"), "Done."])

    assert project.tool_results() == ["1"]
    assert not project.exists("../escaped")


def test_a_missing_extra_is_refused_with_the_command_that_installs_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)

    outcome = project.run({**SPEC, "tools": [{"mcp": SERVER}]}, maker=["Done."])

    assert outcome.code == 2
    assert 'pip install ".[mcp]"' in outcome.stderr


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"mcp": SERVER, "headers": {"A": "b"}}, "use `env`"),
        ({"mcp": "http://127.0.0.1/mcp", "env": {"A": "b"}}, "use `headers`"),
    ],
)
def test_a_key_that_the_kind_of_server_cannot_use_is_refused(project, given, fix):
    outcome = project.run({**SPEC, "tools": [given]}, maker=["Done."])

    assert outcome.code == 2
    assert fix in outcome.stderr
