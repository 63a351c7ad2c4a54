"""`http`, and a judge's votes, threshold, reference and default subject."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from runner.models.scripted import ScriptedModel
from support.checks import verdict_of
from support.project import shell, write

YES, NO = {"passed": True}, {"passed": False, "reason": "No date.", "score": 0.4}
LETTER = {"letter.md": "Dear applicant"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        self.server.path = self.path
        code, answer = self.server.answers.pop(0)
        self.send_response(code)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(YES).encode())


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.check = {"http": f"http://127.0.0.1:{server.server_port}", "files": ["letter.md"]}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def asked(monkeypatch):
    seen, complete = [], ScriptedModel.complete

    def listening(model, attempt):
        if attempt.role == "judge":
            seen.append(attempt.request.messages[-1].text)
        return complete(model, attempt)

    monkeypatch.setattr(ScriptedModel, "complete", listening)
    return seen


def test_a_service_gets_the_files_and_its_reason_reaches_the_maker(project, service):
    service.answers = [(200, NO), (200, YES)]
    check = {**service.check, "headers": {"X-Team": "loans"}}
    spec = {"goal": "Write it", "output": "letter.md", "checks": [check]}

    outcome = project.run(spec, maker=["First", "Second"])

    assert (outcome["status"], outcome["steps"]) == ("passed", 2)
    assert "No date." in project.prompts()[1]
    headers, body = service.requests[1]
    assert (headers["X-Team"], body["files"]["letter.md"].strip()) == ("loans", "Second")


@pytest.mark.parametrize(
    ("answers", "status"),
    [
        ([(503, NO), (201, YES)], "pass"),
        ([(403, YES)], "error"),
        ([(302, NO)], "error"),
        ([(200, "ok")], "error"),
        ([(200, {"passed": "true"})], "error"),
    ],
)
def test_only_a_verdict_in_a_2xx_answer_counts(project, service, answers, status):
    service.answers = list(answers)

    assert verdict_of(project, service.check, LETTER)["status"] == status
    assert len(service.requests) == len(answers)


def test_an_address_may_hold_any_letter(project, service):
    service.answers = [(200, YES)]

    verdict_of(project, {**service.check, "http": service.check["http"] + "/é?a=%20&b=é"}, LETTER)

    assert service.path == "/%C3%A9?a=%20&b=%C3%A9"


def test_a_login_in_the_address_is_sent_and_not_shown(project, service):
    service.answers = [(200, YES)]
    check = {**service.check, "http": service.check["http"].replace("//", "//me:p%40ss@")}

    verdict = verdict_of(project, check, LETTER)

    assert service.requests[0][0]["Authorization"] == "Basic bWU6cEBzcw=="
    assert verdict["status"] == "pass"
    assert "me:" not in str(verdict)


@pytest.mark.parametrize(
    ("options", "votes", "status", "score"),
    [
        ({"votes": 3}, [NO, YES, YES], "pass", 0.8),
        ({"votes": 3}, [YES, NO, NO], "fail", 0.6),
        ({"votes": 3, "threshold": 0.9}, [NO, YES, YES], "fail", 0.8),
        ({"threshold": 0.7}, [{**YES, "score": 0.7}], "pass", 0.7),
        ({"threshold": 0.3}, [NO], "fail", 0.4),
    ],
)
def test_a_judge_needs_a_majority_and_the_threshold(project, options, votes, status, score):
    check = {"judge": "It is dated.", "files": ["letter.md"], **options}

    verdict = verdict_of(project, check, LETTER, judge=votes)

    assert (verdict["status"], verdict["score"]) == (status, pytest.approx(score))


def judged(**options):
    return {"goal": "Write it", "checks": [{"judge": "It is kind.", **options}]}


@pytest.mark.parametrize("reference", ["model.md", "A model letter"])
def test_the_judge_gets_the_reference_as_the_user_wrote_it(project, asked, reference):
    project.write({"model.md": "A model letter"})
    maker = [shell("echo Mine > model.md"), "Done."]

    project.run(judged(reference=reference), maker=maker, judge=[YES])

    assert "compare the work with\nA model letter" in asked[0]


def test_a_judge_with_no_files_sees_the_whole_runs_diff_and_not_the_reply(project, asked):
    project.write({"a.txt": "old\n", "b.txt": "bystander\n"})
    maker = [write("a.txt", "new\n"), "Trust me.", write("c.txt", "more\n"), "Trust me."]

    assert project.run(judged(), maker=maker, judge=[NO, YES])["status"] == "passed"
    assert all(line in asked[1] for line in ("-old", "+new", "+more"))
    assert "Trust me" not in asked[1]
    assert "bystander" not in asked[1]


def test_ignoring_a_file_does_not_keep_it_from_the_judge(project, asked):
    project.run(judged(), maker=[shell("echo x > .gitignore; echo rude > x"), "."], judge=[YES])

    assert "+rude" in asked[0]


def test_a_judge_sees_the_reply_when_no_file_changed(project, asked):
    outcome = project.run(judged(), maker=["With kind regards"], judge=[YES])

    assert outcome["status"] == "passed"
    assert "With kind regards" in asked[0]


def test_a_diff_too_large_to_judge_whole_is_an_error_that_names_the_file(project, asked):
    maker = [shell("seq 900000 > big.txt"), "Done."]

    outcome = project.run(judged(), maker=maker, judge=[YES])

    assert outcome.ending[1:] == ("error", "check")
    assert "big.txt" in outcome.stdout
    assert not asked
