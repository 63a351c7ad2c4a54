"""Killing a run, resuming it, and holding the result against the same run left alone.

    project.spec(SPEC, maker=[...])
    for crash in Crashes(project).at_every_append():
        assert ...  # Whatever else must hold, such as one commit and not two.

Each crash starts from the project's folder as it was, so keep all that the spec changes inside
`project.base`. The victim is a fork, which spares it the start-up, and it dies by a real SIGKILL.
"""

import dataclasses
import json
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from runner.core.decide import UNKNOWN_OUTCOME
from runner.core.messages import Message, Reply, ToolCall, Usage
from runner.journal.store import Journal
from runner.models.scripted import ScriptedModel
from support import servers

RUN = "victim"
_SCRIPTED = ScriptedModel.complete
_APPEND = Journal.append


@dataclasses.dataclass
class Finish:
    """How a run came out."""

    where: str
    result: dict
    events: list
    files: dict
    bill: list  # Every reply that the model gave, whether or not looprun lived to record it.

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def replies(self, *roles):
        """The calls that were finished, by default those of the maker and the judges."""
        done = {event["call"] for event in self.of("call_finished")}
        started = (event for event in self.of("call_started") if event["call"] in done)
        return [event for event in started if event["role"] in (roles or ("maker", "judge"))]

    def tool_calls(self, *outcomes):
        """The arguments of the calls that ended so, as JSON text."""
        replies = (event["reply"]["message"] for event in self.of("call_finished"))
        calls = {call["id"]: call for reply in replies for call in reply.get("calls", ())}
        ended = (e for e in self.of("tool_finished") if e.get("outcome", "ok") in outcomes)
        return Counter(calls[event["call"]]["arguments"] for event in ended)


class Crashes:
    """`flags` go to `looprun spec.yaml`. Every handoff is approved."""

    def __init__(self, project, *flags):
        self.project, self.flags = project, flags
        self._bill = project.base / "bill.jsonl"
        self._saved = Path(tempfile.mkdtemp(dir=project.base.parent)) / "project"
        shutil.copytree(project.base, self._saved, symlinks=True)
        began = time.monotonic()
        self.undisturbed = self._finish("no crash")
        self._seconds = time.monotonic() - began

    def at_every_append(self, since="run_started", until=None):
        """Die just before each append, and also just after each one that announces work."""
        kinds = [event["type"] for event in self.undisturbed.events]
        for event in self.undisturbed.events[kinds.index(since) : until and kinds.index(until) + 1]:
            for after in (False, True) if event["type"].endswith("_started") else (False,):
                self._reset()
                victim = self._fork(_dying_at(event["seq"], after))
                victim.join()
                where = f"{'after' if after else 'before'} event {event['seq']}, {event['type']}"
                assert victim.exitcode == -signal.SIGKILL, where
                yield self._compared(where)

    def at_random(self, rng, rounds):
        """Each round kills the run once, and then up to two of the processes that resume it."""
        for number in range(1, rounds + 1):
            self._reset()
            while not self._kill_after(rng.uniform(0, self._seconds)):
                self._reset()  # It finished first, so this was no round.
            more = sum(self._kill_after(rng.uniform(0, self._seconds / 2)) for _ in range(2))
            yield self._compared(f"round {number}, {1 + more} kills")

    def _kill_after(self, seconds):
        victim = self._fork(_APPEND)
        victim.join(seconds)
        victim.kill()
        victim.join()
        assert victim.exitcode in (0, -signal.SIGKILL)
        return victim.exitcode != 0

    def _fork(self, append):
        def live():
            Journal.append = append
            self._drive()

        victim = multiprocessing.get_context("fork").Process(target=live)
        victim.start()
        return victim

    def _reset(self):
        shutil.rmtree(self.project.base)
        shutil.copytree(self._saved, self.project.base, symlinks=True)
        os.chdir(self.project.root)
        if url := os.environ.get("LOOPRUN_DATABASE_URL"):
            servers.sql(url, "DROP SCHEMA IF EXISTS looprun CASCADE")

    def _drive(self):
        cli = self.project.cli
        with mock.patch.object(ScriptedModel, "complete", _asking_again(self._bill)):
            begun = cli("runs", "--json").json
            command = ("resume", RUN) if begun else ("spec.yaml", "--id", RUN, *self.flags)
            outcome = cli(*command, "--json")
            while outcome.code == 3:
                outcome = cli("approve", RUN, "--json")
        assert "status" in outcome.json, outcome.stderr
        return outcome.json

    def _finish(self, where):
        result, root = self._drive(), self.project.root
        paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
        files = {str(path.relative_to(root)): path.read_bytes() for path in paths}
        return Finish(where, result, self.project.events(run=RUN), files, _read(self._bill))

    def _compared(self, where):
        got, wanted = self._finish(where), self.undisturbed
        for key in ("status", "reason", "message", "steps", "subgoals", "changed", "tampered"):
            assert got.result[key] == wanted.result[key], f"{where}: {key} is {got.result[key]}"
        assert got.files == wanted.files, f"{where}: other files"
        assert len(got.of("answered")) == len(wanted.of("answered")), f"{where}: other handoffs"
        known = ("ok", "error", "gave_up")
        assert got.tool_calls(*known) == wanted.tool_calls(*known), f"{where}: other tool calls"
        asked_again = {line["position"] for line in got.bill if line["again"]}
        finished = len(wanted.replies()) + len(asked_again)
        assert len(got.replies()) == finished, f"{where}: a finished call was repeated"
        asked = [call["question"] for call in got.replies("summarizer")]
        assert len(asked) == len(set(asked)), f"{where}: a finished summary was repeated"
        _assert_no_spend_is_forgotten(got)
        return got


def _assert_no_spend_is_forgotten(got):
    charges = {event["call"]: event["reserved"] for event in got.of("call_started")}
    charges |= {event["call"]: event["charge"] for event in got.of("call_finished")}
    usage = got.result["usage"]
    assert usage["calls"] == len(charges) >= len(got.bill), got.where
    assert usage["tokens"] == sum(charge["tokens"] for charge in charges.values()), got.where
    assert usage["tokens"] >= sum(line["tokens"] for line in got.bill), got.where
    assert abs(usage["usd"] - sum(charge["usd"] for charge in charges.values())) < 1e-9, got.where


def _dying_at(seq, after):
    def append(journal, run, record, *rest, **named):
        if after or record.seq != seq:
            _APPEND(journal, run, record, *rest, **named)
        if record.seq == seq:
            os.kill(os.getpid(), signal.SIGKILL)

    return append


def _asking_again(bill):
    """The scripted model, but it repeats a tool call whose outcome it is told is unknown."""

    def complete(model, attempt):
        if again := _unknown_calls(attempt.request.messages):
            reply, usage = Reply(Message("assistant", "", again)), Usage(input=100, output=10)
        else:
            extra = {line["position"] for line in _read(bill) if line["again"]}
            position = attempt.position - (len(extra) if attempt.role == "maker" else 0)
            reply, usage = _SCRIPTED(model, dataclasses.replace(attempt, position=position))
        tokens = usage.input + usage.output
        line = {"position": attempt.position, "again": bool(again), "tokens": tokens}
        with bill.open("a") as file:
            file.write(json.dumps(line) + "\n")
        return reply, usage

    return complete


def _unknown_calls(messages):
    turns = [index for index, message in enumerate(messages) if message.role == "assistant"]
    if not turns:
        return ()
    results = [message for message in messages[turns[-1] :] if message.role == "tool"]
    return tuple(
        ToolCall("", call.name, call.arguments)
        for call, result in zip(messages[turns[-1]].calls, results, strict=True)
        if UNKNOWN_OUTCOME in result.text
    )


def _read(bill):
    return list(map(json.loads, bill.read_text().splitlines())) if bill.exists() else []
