"""The question at a terminal, through a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import termios

import pytest

from support.project import wait_for, write

QUESTION = "or later? "
SPEC = {
    "goal": "Make a",
    "checks": [{"shell": "test -f a"}],
    "handoff": [{"when": "before_subgoal"}],
}


class Terminal:
    """looprun in the foreground of a terminal of its own, with its result on a pipe."""

    def __init__(self, project, typed_ahead=""):
        self.project, self.unread = project, b""
        self.keyboard, device = pty.openpty()
        self.type(typed_ahead)
        self.process = project.start(
            "spec.yaml",
            "--json",
            stdin=device,
            stderr=device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.device = device
        self.expect(QUESTION)

    def _read(self):
        while select.select([self.keyboard], [], [], 0)[0]:
            self.unread += os.read(self.keyboard, 65_536)
        return self.unread

    def expect(self, text):
        wait_for(lambda: text.encode() in self._read())
        self.unread = self.unread.partition(text.encode())[2]

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def finish(self):
        wait_for(lambda: (self._read(), self.process.poll())[1] is not None)
        os.close(self.device)
        os.close(self.keyboard)
        return self.project.finish(self.process)


@pytest.fixture(autouse=True)
def _spec(project):
    project.spec(SPEC, maker=[write("a", "1"), "Done."])


def test_only_a_plain_yes_typed_after_the_question_approves(project):
    terminal = Terminal(project, typed_ahead="yes\n")

    for unclear in ("no, wait", "yes, but", "yes please don't", "", "n"):
        terminal.type(f"{unclear}\n")
        terminal.expect("Nothing was approved")
        terminal.expect(QUESTION)
    assert project.events("answered") == []
    terminal.type("Yes\n")

    assert terminal.finish().ending == (0, "passed", "checks")


@pytest.mark.parametrize(
    "keys", ["later\n", "\x04", "yes\x04", "\x03"], ids=["later", "closed", "half a line", "ctrl-c"]
)
def test_leaving_the_prompt_leaves_the_run_waiting(project, keys):
    terminal = Terminal(project)

    terminal.type(keys)

    assert terminal.finish().ending == (3, "waiting", "before_subgoal")
    assert project.events("answered") == []


def test_sigterm_at_the_prompt_leaves_the_run_waiting(project):
    terminal = Terminal(project)

    terminal.process.send_signal(signal.SIGTERM)

    assert terminal.finish().ending == (3, "waiting", "before_subgoal")


def test_revise_asks_for_its_text_and_reject_takes_a_note(project):
    terminal = Terminal(project)

    terminal.type("revise\n")
    terminal.expect("What should change? ")
    terminal.type("Café first\n")
    terminal.expect(QUESTION)
    terminal.type("reject too late\n")

    assert terminal.finish().ending == (5, "stopped", "rejected")
    answers = [(event["answer"], event["text"]) for event in project.events("answered")]
    assert answers == [("revise", "Café first"), ("reject", "too late")]


@pytest.mark.parametrize(("command", "code"), [("approve", 0), ("cancel", 5)])
def test_an_answer_from_elsewhere_ends_the_prompt_with_the_run_s_result(project, command, code):
    terminal = Terminal(project)

    elsewhere = project.cli(command, "last", "--json")

    terminal.expect("answered elsewhere")
    outcome = terminal.finish()
    assert (outcome.code, outcome.json) == (code, elsewhere.json)
