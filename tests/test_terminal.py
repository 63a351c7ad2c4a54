"""What a person sees of a run: the live view, through a pseudo-terminal, and the plain one."""

import contextlib
import json
import os
import pty
import re
import signal
import termios
import threading

import pytest

from runner.report.plain import PlainView
from support.project import shell, wait_for, write

SPEC = {"goal": "Write the greeting", "checks": [{"shell": "grep hello greeting.txt"}]}
PASSING = ["Not yet.", write("greeting.txt", "hello"), "Done."]
# Holds the run still until the test has seen what it is looking for.
GATE = shell("touch waiting; until test -e open; do sleep 0.05; done")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349][0-8]|10[0-7])[;m]")


class Terminal:
    """A process whose standard error is a terminal."""

    def __init__(self, project, columns=80, **variables):
        self.project = project
        self.screen, line = pty.openpty()
        termios.tcsetwinsize(line, (24, columns))
        styling = ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "TTY_COMPATIBLE")
        inherited = {name: value for name, value in os.environ.items() if name not in styling}
        environment = {**inherited, "TERM": "xterm-256color", "PYTHONUTF8": "1", **variables}
        self.process = project.start("spec.yaml", "--json", stderr=line, env=environment)
        os.close(line)
        self.received = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        # On Linux the end of a terminal's output is an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(self.screen, 65_536):
                self.received += chunk

    @property
    def raw(self):
        return self.received.decode(errors="replace")

    @property
    def text(self):
        return ESCAPE.sub("", self.raw)

    def finish(self):
        outcome = self.project.finish(self.process)
        self._reader.join()
        os.close(self.screen)
        return outcome


def test_the_panel_shows_the_present_while_a_run_works(project):
    checks = [{"shell": "true"}, *SPEC["checks"]]
    spec = SPEC | {
        "checks": checks,
        "budget": {"steps": 4, "tokens": "90k", "usd": 2, "time": "9m"},
    }
    project.spec(spec, maker=[GATE, *PASSING])
    terminal = Terminal(project)

    panel = (
        r"running shell\s+━+\S*━* +50% · main · steps 1 of 4\s+"
        r"tokens [1-9][\d,]* of 90k · \$0.00 of \$2.00 · \w+ of 9m"
    )
    wait_for(lambda: re.search(panel, terminal.text))
    project.write({"open": ""})

    assert terminal.finish().ending == (0, "passed", "checks")
    assert COLOUR.search(terminal.raw)
    for line in ("▶ main", "step 2", "→ write greeting.txt", "✗ grep hello", "✓ grep hello"):
        assert line in terminal.text
    assert terminal.text.rstrip().splitlines()[-1].startswith("Workspace:")


def test_no_color_is_honoured(project):
    project.spec(SPEC, maker=PASSING)
    terminal = Terminal(project, NO_COLOR="1")

    assert terminal.finish().code == 0
    assert "tokens 0 of 2M" in terminal.text
    assert not COLOUR.search(terminal.raw)


def test_markup_and_escapes_from_a_model_or_a_command_stay_text(project):
    hostile = "[/bold] [red]x \x1b]0;title\x07 \x1b[2J \x9b2J \u202e"
    project.write({"said.txt": hostile})
    checks = [{"name": "[/bold] check", "shell": "cat said.txt; grep hello greeting.txt"}]
    project.spec(SPEC | {"checks": checks}, maker=[hostile, shell(f": '{hostile}'"), *PASSING[1:]])
    # A script, being YAML, holds control characters only as escapes.
    project.script_path.write_text(json.dumps(json.loads(project.script_path.read_text())))
    terminal = Terminal(project)

    assert terminal.finish().code == 0
    assert terminal.text.count(r"[/bold] [red]x \x1b]0;title\x07") >= 3
    assert "checking [/bold] check" in terminal.text
    for control in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"):
        assert control not in terminal.raw


def test_a_long_reply_wraps_under_its_own_indent(project):
    project.spec(SPEC, maker=["word " * 30, *PASSING[1:]])
    terminal = Terminal(project, columns=40)

    assert terminal.finish().code == 0
    rows = [row for row in terminal.text.splitlines() if "word" in row]
    assert len(rows) >= 5
    assert all(row.startswith("    word") and len(row) <= 40 for row in rows)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_run_that_is_ended_leaves_the_cursor_visible(project, number):
    project.spec(SPEC, maker=[GATE])
    terminal = Terminal(project)
    wait_for(lambda: project.exists("waiting"))

    terminal.process.send_signal(number)
    outcome = terminal.finish()
    project.write({"open": ""})

    assert outcome.code == (130 if number == signal.SIGINT else -number)
    assert terminal.raw.rfind("\x1b[?25h") > terminal.raw.rfind("\x1b[?25l")


@pytest.mark.parametrize("channel", [pty.openpty, os.pipe], ids=["terminal", "pipe"])
def test_a_run_goes_on_when_its_reader_has_gone(project, channel):
    project.spec(SPEC, maker=[GATE, *PASSING])
    reader, writer = channel()
    process = project.start(
        "spec.yaml", "--json", stderr=writer, env={**os.environ, "TERM": "dumb"}
    )
    os.close(writer)
    wait_for(lambda: project.exists("waiting"))

    os.close(reader)
    project.write({"open": ""})

    assert project.finish(process).ending == (0, "passed", "checks")


def test_with_no_terminal_there_are_only_plain_lines(project):
    outcome = project.run(SPEC, maker=["\x1b[31mNot\r yet.\x1b[2J", *PASSING[1:]])

    assert "✓ main passed" in outcome.stderr
    assert not re.search("[\x1b\r]", outcome.stderr)


def test_a_download_is_logged_once_for_each_tenth_of_each_model(capsys):
    view = PlainView()

    for name in ("maker", "judge"):
        view.on_download(name, 900, 900)  # Small files, before the weights have been found.
        for percent in range(101):
            view.on_download(name, percent * 10**7, 10**9)

    assert capsys.readouterr().err.splitlines() == [
        f"    downloading {name}: {percent}% of 1.0 GB"
        for name in ("maker", "judge")
        for percent in range(0, 101, 10)
    ]
