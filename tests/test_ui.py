"""The page's server, over real HTTP: who may use it, what it shows and what its buttons do."""

import html
import importlib.util
import json
import os
import re
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from runner.core.events import Queued, RunStarted
from runner.journal.recorder import JournalRecorder, create_run
from runner.journal.store import Journal
from runner.models.scripted import ScriptedModel
from runner.spec.invocation import Invocation
from runner.spec.load import load
from runner.web import pages, patches
from runner.web.server import serving
from support.browser import HOSTILE, fetch, words
from support.project import call, shell, wait_for, write

SPEC = {"goal": "Write a.txt", "checks": [{"shell": "grep -q ready a.txt"}]}
GATED = {**SPEC, "handoff": [{"when": "before_tool"}]}
WORK = [write("a.txt", "ready\n"), "Done."]


@pytest.fixture
def served(project):
    with serving() as served:
        yield served


@pytest.fixture
def url(served):
    return served.url


def halted(project, run):
    with Journal() as journal:
        wait_for(lambda: not journal.is_live(run))
        return journal.result(run)


def texts(page):
    return [html.unescape(text) for text in re.findall(r"<pre[^>]*>\n(.*?)</pre>", page, re.S)]


def test_a_request_needs_the_token_and_the_pages_own_host_and_origin(project, served, url):
    project.run(GATED, "--id", "one", maker=WORK)
    place = urlsplit(url)
    origin, token, other = f"http://{place.netloc}", place.path.strip("/"), place.port + 1
    strangers = [
        *((f"{origin}/{bad}", {}) for bad in ("", "x/", "%C3%A9/", f"{token[:-1]}/", f"{token}x/")),
        (f"{origin}/", {"Cookie": f"token={token}"}),
        *((url, {"Host": host}) for host in (f"site.test:{place.port}", f"127.0.0.1:{other}", "")),
        *(
            (url, {"Origin": it})
            for it in ("http://site.test", f"http://127.0.0.1:{other}", "null")
        ),
    ]

    for base, headers in strangers:
        for path, form in (("", None), ("runs/one", None), ("runs/one/cancel", {})):
            answer = fetch(base + path, form, **headers)
            assert (answer.status, token in answer.body) == (403, False), (base, path, headers)

    assert fetch(f"{url}runs/one/cancel").status == 405
    assert project.cli("show", "one", "--json")["status"] == "waiting"
    own = fetch(url, Host=f"localhost:{place.port}", Origin=f"http://localhost:{place.port}")
    assert own.status == 200
    assert "set-cookie" not in own.headers
    assert own.headers["referrer-policy"] == "no-referrer"
    assert own.headers["x-content-type-options"] == "nosniff"
    policy = own.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert fetch(served.single_use_url).headers["location"] == place.path
    assert fetch(served.single_use_url).status == 403
    assert fetch(f"{url}runs/one/cancel", {}, Origin=origin).status == 200
    assert project.cli("show", "one", "--json")["reason"] == "cancelled"


def test_text_from_models_files_checks_and_people_stays_text_everywhere(project, url):
    name = HOSTILE.replace("/", "|")
    project.write({"said": HOSTILE})
    spec = {
        "name": HOSTILE,
        "goal": HOSTILE,
        "inputs": {"x": {"type": "string", "default": HOSTILE}},
        "for_each": [HOSTILE],
        "checks": [{"shell": "cat said; test -e done", "name": HOSTILE}],
        "audit": {"sample": 1},
        "handoff": [{"when": "before_tool", "if": "tool == 'shell'", "message": HOSTILE}],
    }
    first = [{"text": HOSTILE, "calls": [write(name, HOSTILE), call(HOSTILE)]}, HOSTILE]
    project.run(spec, "--id", "waits", maker=[*first, shell(f"{HOSTILE}\u202e\u200b\x1b[8m")])
    for run in ("due", "found"):
        project.run(spec, "--id", run, maker=[write(name, run + HOSTILE), write("done", ""), "."])
    assert fetch(f"{url}runs/found/audit/bad", {"text": HOSTILE}).status == 200
    within = ("", "/diff", "/work", "/steps/1", "/calls/1", "/calls/2")
    paths = ["", "inbox", "audits", "stats", "runs/found", *(f"runs/waits{it}" for it in within)]

    for path in [*paths, "?q=%22%3E%3Cimg+src=x%3E", "runs/%3Cimg%20src=x%3E"]:
        page = fetch(url + path, Accept="text/html").body
        assert "&lt;img src=x" in page, path
        assert not re.search("<img src=x|<script>|[\u202e\u200b\x1b]", page), path

    assert (
        r"<mark>\u202e</mark><mark>\u200b</mark><mark>\x1b</mark>[8m" in fetch(f"{url}inbox").body
    )


def test_each_call_shows_the_prompt_that_its_model_was_sent(project, url, monkeypatch):
    sent, complete = [], ScriptedModel.complete

    def listening(model, attempt):
        sent.append(attempt.request.messages)
        return complete(model, attempt)

    monkeypatch.setattr(ScriptedModel, "complete", listening)
    project.write({f"{n}.txt": f"line {n}\n" * 200 for n in range(8)})
    spec = {
        "goal": "Write a.txt",
        "tools": ["read", "write", "delegate"],
        "memory": {"working": {"max_tokens": 1500, "offload_over": 700}},
        "checks": [{"judge": "It is ready.", "files": ["a.txt"]}],
    }
    reads = [call("read", path=f"{n}.txt") for n in range(8)]
    maker = [*reads, call("delegate", task="Write it"), WORK[0], "\nWritten.", "Done."]
    replies = {"judge": [{"passed": True, "reason": "It says so."}], "summarizer": ["Read."] * 8}
    assert project.run(spec, "--id", "one", maker=maker, **replies).code == 0
    assert project.events("window_compacted")

    for number, messages in enumerate(sent, start=1):
        prompt = fetch(f"{url}runs/one/calls/{number}").body.partition("</details>")[0]
        calls = [[f"{it.name} {it.arguments}" for it in message.calls] for message in messages]
        expected = [text for m, c in zip(messages, calls, strict=True) for text in c or [m.text]]
        assert texts(prompt) == expected

    step = fetch(f"{url}runs/one/steps/1").words
    for shown in ("read 0.txt", "sub-agent write a.txt", "a.txt new +1", "+ready", "It says so."):
        assert shown in step


def test_the_list_is_filtered_and_paged(project, url, monkeypatch):
    monkeypatch.setattr(pages, "_RUNS", 2)
    project.run({**GATED, "name": "gated"}, "--id", "ppp", maker=WORK)
    for run in ("qqq", "rrr"):
        (project.root / "a.txt").unlink(missing_ok=True)
        project.run(SPEC, "--id", run, maker=WORK)

    def listed(query):
        return re.findall(r'<tr id="run-(\w+)"', fetch(f"{url}?{query}").body)

    assert listed("") == ["rrr", "qqq"]
    assert listed("page=2") == listed("page=99") == ["ppp"]
    assert listed("status=waiting") == listed("spec=gated") == listed("q=BEFORE_tool") == ["ppp"]
    assert listed("status=passed&q=qq") == ["qqq"]
    assert "No run matches" in fetch(f"{url}?status=queued").words
    assert "work 100% 2 of 2" in fetch(f"{url}stats").words
    assert fetch(f"{url}?page=two").status == 400
    for missing in ("runs/zzz", "runs/ppp/steps/9", "runs/ppp/calls/9", "stats?spec=zzz"):
        assert fetch(url + missing).status == 404
    for nowhere in ("zzz", f"runs/ppp/steps/{'9' * 5_000}"):
        assert "Inbox" in fetch(url + nowhere, Accept="text/html").words


def test_a_runs_page_follows_the_run_and_a_new_run_of_the_same_id(project, url):
    project.run(GATED, "--id", "one", maker=WORK)
    assert "work waiting" in fetch(f"{url}runs/one").words
    project.cli("cancel", "one")
    assert "work stopped" in fetch(f"{url}runs/one").words

    project.cli("prune", "--older-than", "0")
    project.run({**GATED, "name": "other"}, "--id", "one", maker=WORK)

    assert "other waiting" in fetch(f"{url}runs/one").words


def test_a_queued_run_is_shown_and_can_be_steered_and_cancelled(project, url):
    project.spec(SPEC, maker=WORK)
    spec = load(Invocation(Path("spec.yaml")), "one")
    with Journal() as journal:
        state = create_run(journal, "one", RunStarted(spec.name, spec.source, ("main",)))
        JournalRecorder(journal, state).record(Queued("night"))

    assert "work one queued" in fetch(f"{url}?status=queued").words
    assert "1 run, 1 open" in fetch(f"{url}stats").words
    assert re.search("work queued.*a worker of night.*Cancel run", fetch(f"{url}runs/one").words)
    assert "No file changed" in fetch(f"{url}runs/one/diff").words
    assert "work queued" in words(project.cli("show", "one", "--html").stdout)
    assert fetch(f"{url}runs/one/steer", {"text": "Be brief."}).status == 200
    assert fetch(f"{url}runs/one/cancel", {}).body == "Cancelled: one."
    assert "work stopped cancelled" in fetch(f"{url}runs/one").words


def test_the_page_works_on_postgresql_and_outlasts_an_outage(postgres, project):
    project.run({**GATED, "audit": {"sample": 1}}, "--id", "one", maker=WORK)
    with serving() as served:
        url = served.url
        assert "wants to call `write`" in fetch(f"{url}inbox").words
        assert fetch(f"{url}runs/one/approve", {"handoff": "one-h1"}).status == 200
        wait_for(lambda: "work one" in fetch(f"{url}audits").words)
        postgres.stop()
        try:
            down = [fetch(f"{url}runs/one", Accept="text/html"), fetch(f"{url}runs/one/steer", {})]
        finally:
            postgres.start()

        assert fetch(f"{url}runs/one/audit/bad", {"text": "Too short."}).status == 200
        for path, shown in {
            "": "work one passed",
            "audits": "bad Too short.",
            "stats": "False passes 100% 1 of 1",
            "runs/one": "Ended: passed",
            **{f"runs/one/{part}": "+ready" for part in ("diff", "work", "steps/1")},
            "runs/one/calls/1": "The exact prompt",
        }.items():
            assert shown in fetch(url + path).words, path
    for answer in down:
        assert (answer.status, "check that the server is up" in answer.words) == (503, True)
        assert "made-up-password" not in answer.body
    assert not (project.home / "journal.db").exists()


def test_an_audit_shows_what_the_judge_said_of_each_item(project, url):
    spec = {"goal": "Write {{ item }}", "for_each": ["a", "b"], "checks": [{"judge": "Good."}]}
    said = [{"passed": True, "reason": f"Item {item} will do."} for item in "ab"]
    project.run(spec, "--id", "one", maker=[write("a", "a"), ".", write("b", "b"), "."], judge=said)

    assert texts(fetch(f"{url}runs/one/work").body)[1:] == [each["reason"] for each in said]


def test_the_graph_has_a_box_for_each_subgoal_and_a_cell_for_each_item(project, url):
    own = {"goal": "Work", "checks": [{"shell": "true"}], "if_passing": "skip"}
    items = {**own, "needs": ["plan"], "for_each": [f"task {n}" for n in range(200)]}
    subgoals = {"build": items, "plan": own, "docs": {**own, "needs": ["plan"]}}
    gate = {"when": "before_subgoal", "if": "subgoal == 'build'"}
    spec = {**SPEC, "subgoals": subgoals, "handoff": [gate]}
    project.run(spec, "--id", "one", maker=["Done."])

    page = fetch(f"{url}runs/one").body

    assert re.findall(r'class="node".* aria-label="(.*)"', page) == [
        "plan: passed",
        "build: 0 of 200 passed; needs plan",
        "docs: pending; needs plan",
        "main: pending; needs build, plan, docs",
    ]
    assert page.count('class="edge"') == 4  # That main needs plan follows from the others.
    assert len(set(re.findall(r'class="cell".*?(x="\S+" y="\S+")', page))) == 200
    assert float(re.search(r'class="graph" viewBox="0 0 \d+ ([\d.]+)', page)[1]) < 500


def test_a_diff_is_not_fooled_by_its_lines_and_says_when_it_is_cut(project, url, monkeypatch):
    project.write({"a b.txt": "-- one\nsame\n"})
    maker = [write("a b.txt", "++ two\x0cdiff --git a/x b/x\nsame\n"), *WORK]
    project.run(SPEC, "--id", "one", maker=maker)

    shown = fetch(f"{url}runs/one/diff").words
    monkeypatch.setattr(patches, "MOST_LINES", 7)

    assert shown.startswith(r"a b.txt +1 −1 1 --- one 1 +++ two \x0c diff --git a/x b/x 2 2 same")  # noqa: RUF001
    assert "6 more lines left out" in fetch(f"{url}runs/one/diff").words


def test_an_answer_is_pinned_and_its_text_is_no_option(project, url):
    project.run(GATED, "--id", "one", maker=[shell("touch wrong"), *WORK])
    first = {"handoff": "one-h1", "text": "--set=budget.steps=1 $(touch wrong)"}
    for action, form, why in [
        ("approve", {}, "must name the handoff"),
        ("revise", {"handoff": "one-h1", "text": " "}, "say what"),
        ("approve", {"handoff": "one-h1", "text": "\0"}, "cannot be used"),
        ("steer", {"text": ""}, "say what"),
        ("audit/good", {}, "has not passed"),
    ]:
        refusal = fetch(f"{url}runs/one/{action}", form)
        assert (refusal.status, why in refusal.body) == (400, True), refusal.body

    assert fetch(f"{url}runs/one/revise", first).status == 200
    assert halted(project, "one").handoff.id == "one-h2"
    stale = fetch(f"{url}runs/one/approve", first)

    assert (stale.status, "but at one-h2" in stale.body) == (400, True)
    assert [event["text"] for event in project.events("answered")] == [first["text"]]
    assert not project.exists("wrong") and not project.exists("a.txt")
    assert "result: refused" in fetch(f"{url}runs/one/calls/1").words


def test_a_model_that_cannot_be_used_is_reported_and_the_run_still_waits(project, url):
    project.run(GATED, "--id", "one", maker=WORK)
    project.script_path.unlink()

    refusal = fetch(f"{url}runs/one/approve", {"handoff": "one-h1"})

    assert (refusal.status, project.script_path.name in refusal.body) == (400, True)
    assert halted(project, "one").handoff.id == "one-h1"


def test_an_error_that_follows_an_answer_is_shown_in_the_inbox(project, url):
    project.run(GATED, "--id", "one", maker=WORK[:1])

    assert fetch(f"{url}runs/one/approve", {"handoff": "one-h1"}).status == 200

    assert halted(project, "one").reason == "model"
    assert re.search("after your answer.*no `maker` reply left", fetch(f"{url}inbox").words)


def test_an_approval_at_a_cap_raises_it(project, url):
    spec = {**SPEC, "budget": {"steps": 1}, "handoff": [{"when": "budget"}]}
    project.run(spec, "--id", "one", maker=["Not yet.", *WORK])
    approve, form = f"{url}runs/one/approve", {"handoff": "one-h1"}

    assert "New value for budget.steps" in fetch(f"{url}inbox").words
    assert "`budget.steps`" in fetch(approve, form).body
    assert fetch(approve, {**form, "cap": "2"}).status == 200
    assert halted(project, "one").passed


def test_an_approved_run_outlives_the_server(project):
    wait = shell("until test -e ../go; do sleep 0.05; done; echo ready > a.txt")
    project.run(GATED, "--id", "one", maker=[wait, "Done."])
    # The journal blanks a key out, so the answer that it records is not the one that was sent.
    key = os.environ["ANTHROPIC_API_KEY"] = "made-up-key"
    browser = project.base / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {project.base}/opened\n')
    browser.chmod(0o755)
    os.environ["BROWSER"] = str(browser)
    server = project.start("ui", "--json", "--open", start_new_session=True)
    url = json.loads(server.stdout.readline())["url"]
    project.write({"runner/__init__.py": "raise SystemExit(9)"})
    try:
        sockets = psutil.Process(server.pid).net_connections()
        assert [each.laddr.ip for each in sockets] == ["127.0.0.1"]
        record = project.base / "opened"
        opened = wait_for(lambda: record.exists() and record.read_text().strip())
        assert urlsplit(url).path.strip("/") not in opened
        assert fetch(opened).headers["location"] == urlsplit(url).path

        assert fetch(f"{url}runs/one/approve", {"handoff": "one-h1", "text": key}).status == 200
        os.killpg(server.pid, signal.SIGTERM)
        ended = project.finish(server)

        assert (ended.code, ended.stdout, ended.stderr) == (0, "", "")
        assert project.cli("show", "one", "--json")["status"] == "running"
    finally:
        (project.base / "go").touch()
    assert halted(project, "one").passed


def test_a_port_that_is_taken_and_a_missing_extra_are_explained(project, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = project.cli("ui", "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert not importlib.util.find_spec("uvicorn")

    lacking = project.cli("ui")

    assert (busy.code, "already in use" in busy.stderr, "--port" in busy.stderr) == (2, True, True)
    assert (lacking.code, 'pip install ".[ui]"' in lacking.stderr) == (2, True)
