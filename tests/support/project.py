"""A user's folder, and looprun as that user would call it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from runner.cli import main
from runner.journal.store import Journal

REPOSITORY = Path(__file__).resolve().parents[2]
LOOPRUN = [sys.executable, "-m", "runner"]


def call(tool, **args):
    return {"tool": tool, "args": args}


def write(path, content):
    return call("write", path=path, content=content)


def shell(command):
    return call("shell", command=command)


def wait_for(condition, seconds=90):
    """The bound only keeps a broken test from hanging. It measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "what the test waits for never happened"
        time.sleep(0.02)
    return value


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def __getitem__(self, key):
        return self.json[key]

    @property
    def ending(self):
        return self.code, self["status"], self["reason"]


class Project:
    """`root` is the workspace and the current directory. The script and the state lie beside it."""

    def __init__(self, base):
        self.base = base
        self.root = base / "work"
        self.home = base / "state"
        self.script_path = base / "replies.yaml"
        self.root.mkdir()
        self._started = []

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_text()

    def exists(self, name):
        return (self.root / name).exists()

    def script(self, **replies):
        self.script_path.write_text(json.dumps(replies, ensure_ascii=False))
        return f"script/{self.script_path}"

    def spec(self, spec, **replies):
        """Write spec.yaml from text or a mapping. Replies, by role, become its default model."""
        text = spec if isinstance(spec, str) else json.dumps(spec, indent=1, ensure_ascii=False)
        self.write({"spec.yaml": text})
        if replies:
            os.environ["LOOPRUN_MODEL"] = self.script(**replies)

    def run(self, spec, *flags, **replies):
        self.spec(spec, **replies)
        return self.cli("spec.yaml", "--json", *flags)

    def cli(self, *args):
        """The command line in this process, which spares each test the start-up."""
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def start(self, *args, **options):
        """The command line as a process of its own, for signals, terminals and crashes."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*LOOPRUN, *map(str, args)]
        self._started.append(subprocess.Popen(command, text=True, **{**pipes, **options}))
        return self._started[-1]

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=180)
        return Outcome(process.returncode, stdout, stderr)

    def events(self, kind=None, run="last"):
        events = self.cli("trace", run, "--json").json
        return [event for event in events if kind in (None, event["type"])]

    def prompts(self, run="last"):
        """The text that opened each step."""
        steps = self.cli("trace", run, "--steps", "--json").json
        return ["\n\n".join(step["prompt"].values()) for step in steps]

    def judge_prompts(self):
        """Of the only run."""
        calls = [event for event in self.events("call_started") if event["role"] == "judge"]
        with Journal() as journal:
            sent = (journal.blobs(call["run"]).get(call["prompt"]) for call in calls)
            return [json.loads(request)["messages"][-1]["text"] for request in sent]

    def tool_results(self, run="last"):
        return [event["text"] for event in self.events("tool_finished", run)]

    def close(self):
        for process in self._started:
            with process:
                process.kill()
