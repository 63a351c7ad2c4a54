"""A handoff's summary goes to a webhook or a command, and a failure to send it loses nothing."""

import json
import os
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.crashes import Crashes
from support.project import call, write

MAKER = [call("give_up", reason="The café is shut."), write("a", "1"), "Done."]
BY_URL = {"url": "{{ env.HOOK }}"}
SECRET = "path-that-is-a-secret"


def spec(notify, **rule):
    handoff = [{"when": "stuck", "notify": notify, **rule}]
    return {"goal": "Make a", "checks": [{"shell": "test -f a"}], "handoff": handoff}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.headers["Content-Type"], body))
        self.send_response(self.server.status)
        self.send_header("Location", "/login")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(self.server.chunks)

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.status, server.chunks = [], 200, b"0\r\n\r\n"
        os.environ["HOOK"] = f"http://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def assert_reported_and_still_answerable(project, outcome, cause):
    assert outcome.ending == (3, "waiting", "gave_up")
    assert f"The notification failed: {cause}" in outcome.stderr
    assert SECRET not in outcome.stderr + project.cli("trace", "last").stdout
    assert project.cli("approve", "last").code == 0


def test_a_webhook_gets_the_summary_once(project, hook):
    outcome = project.run(spec(BY_URL), maker=MAKER)
    project.cli("resume", "last")

    [(content_type, body)] = hook.posts
    assert content_type == "application/json"
    assert "The café is shut." in body["text"]
    assert f"looprun approve {outcome['run']}" in body["text"]
    assert (body["run"], body["handoff"]) == (outcome["run"], outcome["handoff"])
    assert SECRET not in project.cli("trace", "last").stdout


@pytest.mark.parametrize(("then", "status"), [("stop", "stopped"), ("retry", "running")])
def test_a_rule_that_asks_nobody_still_notifies(project, hook, then, status):
    project.run(spec(BY_URL, then=then), maker=MAKER)

    [(_, body)] = hook.posts
    assert (body["status"], body["reason"]) == (status, "gave_up")
    assert "looprun approve" not in body["text"]


@pytest.mark.parametrize("status", [500, 404, 302])
def test_a_webhook_that_does_not_take_the_summary_is_reported(project, hook, status):
    hook.status = status

    outcome = project.run(spec(BY_URL), maker=MAKER)

    assert_reported_and_still_answerable(project, outcome, f"the webhook answered {status}")


def test_a_webhook_that_took_the_summary_need_not_finish_its_answer(project, hook):
    hook.chunks = b"9\r\nok"

    outcome = project.run(spec(BY_URL), maker=MAKER)

    assert (len(hook.posts), "notification failed" in outcome.stderr) == (1, False)


def test_a_webhook_that_is_down_is_reported(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        os.environ["HOOK"] = f"http://127.0.0.1:{unheard.getsockname()[1]}/{SECRET}"

        outcome = project.run(spec(BY_URL), maker=MAKER)

    assert_reported_and_still_answerable(project, outcome, "the webhook could not be reached")


def test_an_address_that_is_no_web_address_is_refused_before_the_run(project):
    os.environ["HOOK"] = SECRET

    outcome = project.run(spec(BY_URL), maker=MAKER)

    assert outcome.code == 2
    assert "http://" in outcome.stderr


def test_a_command_gets_the_summary_on_standard_input(project):
    outcome = project.run(spec({"shell": 'cat > "../$LOOPRUN_RUN_ID"'}), maker=MAKER)

    sent = (project.base / outcome["run"]).read_text()
    assert "The café is shut." in sent
    # The printed one is made later, and so also counts the time that sending took.
    untimed, printed = (
        re.sub(r"(?m)^(Spent:.*), [\d.ms]+$", r"\1", text) for text in (sent, outcome.stderr)
    )
    assert printed.endswith(untimed)


def test_a_command_that_fails_is_reported(project):
    outcome = project.run(spec({"shell": "echo no mail server >&2; exit 7"}), maker=MAKER)

    assert_reported_and_still_answerable(project, outcome, "the command exited 7. no mail server")


def test_a_command_that_cannot_start_is_reported(project):
    rule = {"when": "before_tool", "if": "tool == 'write'"}
    too_long_for_the_system = ["echo", "{{ 'x' * 90000 }}" * 30]

    outcome = project.run(spec({"shell": too_long_for_the_system}, **rule), maker=MAKER[1:])

    assert outcome.ending == (3, "waiting", "before_tool")
    assert "The notification failed: the command could not be started" in outcome.stderr


@pytest.mark.thorough
def test_a_crash_may_send_a_notification_twice_but_never_loses_it(project):
    project.spec(spec({"shell": "echo sent >> ../sent"}, then="stop"), maker=MAKER)

    for crash in Crashes(project).at_every_append():
        sent = (project.base / "sent").read_text().split()
        assert len(sent) == (2 if crash.where.endswith("notified") else 1), crash.where
