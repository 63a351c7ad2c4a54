"""Starting a run, and taking up one that has halted. Both end in the same loop."""

import re
import secrets
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from runner.core.events import Answer, Answered, Noticed, RunResumed, RunStarted, SpecAmended
from runner.core.ports import Watcher
from runner.core.result import Result, result_of
from runner.core.state import State
from runner.journal.recorder import JournalRecorder, create_run
from runner.journal.redaction import Redactor
from runner.journal.store import Journal
from runner.loop import loop, recording_trouble
from runner.models.admission import admit
from runner.models.meter import Meter
from runner.models.registry import Models
from runner.runtime import Runtime
from runner.spec import load
from runner.spec.model import Spec
from runner.spec.problems import Refusal
from runner.workspace import environment
from runner.workspace.workspace import Workspace

RESUMABLE = ("running", "error", "budget", "interrupted")
# The process that raised a handoff keeps the run until it has sent its notification.
_PATIENCE_FOR_ANSWERS = 35


def new_id(wanted: str | None = None) -> str:
    if wanted is None:
        return secrets.token_hex(6)
    if wanted == "last" or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", wanted):
        raise Refusal(f"`{wanted}` cannot be a run's id: use up to 100 letters, digits, - _ and .")
    return wanted


@dataclass
class Launcher:
    journal: Journal
    watcher: Watcher = field(default_factory=Watcher)
    interrupt: threading.Event = field(default_factory=threading.Event)
    models: Models = field(default_factory=Models)

    def start(self, spec: Spec, run: str) -> Result:
        with self.journal.own(run):
            spec, recorder = self.create(spec, run)
            return self._execute(spec, recorder)

    def create(
        self, spec: Spec, run: str, *, with_makers: bool = True
    ) -> tuple[Spec, JournalRecorder]:
        self.watcher.on_spec(spec, run)
        spec, notices = admit(spec, run, self.models, with_makers=with_makers)
        started = RunStarted(spec.name, spec.source, tuple(spec.subgoals))
        state = create_run(self.journal, run, _redactor(spec).event(started))
        return spec, self._attach(spec, state, notices)

    def resume(self, run: str, settings: Mapping[str, Any] | None = None) -> Result:
        """A run that waits goes on waiting, and one that has ended for good is only reported."""
        with self.journal.own(run):
            state = self.journal.state(run)
            if (
                state.status not in RESUMABLE
                and not state.unsent
                and not (settings and state.handoff)
            ):
                return result_of(state)
            spec, recorder = self._reopen(state, settings)
            if state.status in RESUMABLE:
                recorder.record(RunResumed())
            return self._execute(spec, recorder)

    def answer(
        self,
        run: str,
        answer: Answer,
        text: str = "",
        *,
        handoff: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Result:
        # Pinned before waiting for the lock, so that two answers cannot settle two handoffs.
        handoff = _open_handoff(self.journal.state(run), handoff)
        with self.journal.own(run, _PATIENCE_FOR_ANSWERS):
            state = self.journal.state(run)
            answered = Answered(_open_handoff(state, handoff), answer, text)
            if answer == "reject" and state.reason != "before_tool":
                # Ending a run needs neither its models nor its workspace, which may be gone.
                self.recorder(state).record(answered)
                return result_of(state)
            spec, recorder = self._reopen(state, settings)
            recorder.record(answered)
            return self._execute(spec, recorder)

    def recorder(self, state: State, spec: Spec | None = None) -> JournalRecorder:
        redactor = _redactor(spec) if spec else Redactor()
        return JournalRecorder(self.journal, state, self.watcher, redactor, self.interrupt)

    @contextmanager
    def runtime(self, spec: Spec, recorder: JournalRecorder) -> Iterator[Runtime]:
        scratch = self.journal.folder(recorder.state.run)
        workspace = Workspace(spec, recorder.state.run, scratch, self.journal.home)
        meter = Meter(spec, recorder, self.models)
        workspace.processes.reaper.end_all()  # What a process that was killed left running.
        try:
            yield Runtime(spec, recorder, workspace, meter)
        finally:
            meter.background.close()
            workspace.processes.reaper.end_all()
            shutil.rmtree(scratch)

    def _reopen(
        self, state: State, settings: Mapping[str, Any] | None
    ) -> tuple[Spec, JournalRecorder]:
        spec = load.rebuild(state.source, state.run, settings)
        if list(spec.subgoals) != list(state.goals):
            raise Refusal("--set cannot add or remove a run's sub-goals: start a new run for that")
        self.watcher.on_spec(spec, state.run)
        spec, notices = admit(spec, state.run, self.models)
        recorder = self._attach(spec, state, notices)
        if spec.source != state.source:
            recorder.record(SpecAmended(spec.source))
        return spec, recorder

    def _attach(self, spec: Spec, state: State, notices: list[str]) -> JournalRecorder:
        recorder = self.recorder(state, spec)
        self.watcher.on_limits(spec, state)
        for notice in notices:
            recorder.record(Noticed(notice))
        return recorder

    def _execute(self, spec: Spec, recorder: JournalRecorder) -> Result:
        with recording_trouble(recorder), self.runtime(spec, recorder) as runtime:
            loop(runtime)
        return result_of(recorder.state)


def _redactor(spec: Spec) -> Redactor:
    return Redactor(environment.model_keys(spec))


def _open_handoff(state: State, pinned: str | None) -> str:
    if not state.handoff:
        hint = f": go on with `looprun resume {state.run}`" if state.status in RESUMABLE[1:] else ""
        raise Refusal(f"run {state.run} is not waiting for an answer (it is {state.status}){hint}")
    if pinned not in (None, state.handoff.id):
        raise Refusal(
            f"run {state.run} is not waiting at handoff {pinned}, but at {state.handoff.id}: "
            f"read that one with `looprun show {state.run}`"
        )
    return state.handoff.id
