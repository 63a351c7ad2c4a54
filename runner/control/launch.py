"""Starting a run, and taking up one that has halted. Both end in the same loop."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner import telemetry
from runner.control import provenance, queueing
from runner.control.gap import account_for_the_gap
from runner.core.events import Answer, Answered, Event, Noticed, RunResumed, SpecAmended
from runner.core.ports import RunError, Watcher
from runner.core.result import Result, result_of
from runner.core.state import State
from runner.journal.recorder import JournalRecorder, create_run
from runner.journal.redaction import Redactor
from runner.journal.store import RUN_ID, Journal
from runner.loop import loop
from runner.makers import agents
from runner.memory import recall
from runner.memory.limits import require_goals_to_fit
from runner.models.admission import admit
from runner.models.meter import Meter
from runner.models.purse import Payer, Purse
from runner.models.registry import Models
from runner.runtime import Runtime
from runner.spec import build, load
from runner.spec.model import Source, Spec, declared_name
from runner.spec.plans import Unfillable
from runner.spec.problems import Failure, Refusal
from runner.tools import declared
from runner.workspace import environment, lock, sandbox
from runner.workspace.guard import Guard
from runner.workspace.ignore import IgnoreRules
from runner.workspace.protection import Protection
from runner.workspace.scope import MAX_FILES, Scope
from runner.workspace.workspace import Workspace

RESUMABLE = ("running", "error", "budget", "interrupted")
# The process that raised a handoff keeps the run until it has sent its notification.
_PATIENCE_FOR_ANSWERS = 35


def new_id(wanted: str | None = None) -> str:
    if wanted is None:
        return secrets.token_hex(6)
    if wanted == "last" or not RUN_ID.fullmatch(wanted):
        raise Refusal(f"`{wanted}` cannot be a run's id: use up to 100 letters, digits, - _ and .")
    return wanted


@dataclass
class Launcher:
    journal: Journal
    watcher: Watcher = field(default_factory=Watcher)
    interrupt: threading.Event = field(default_factory=threading.Event)
    models: Models = field(default_factory=Models)
    purse: Purse | None = None

    def start(self, spec: Spec, run: str) -> Result:
        with self.journal.own(run):
            return self._begin(spec, run)

    def attend(
        self, run: str, make: Callable[[], Spec], settings: Mapping[str, Any] | None = None
    ) -> Result:
        """Start `run` if it is new, and else resume it. To ask twice is to ask once."""
        with self.journal.own(run):
            if self.journal.exists(run):
                return self._resume(run, settings)
            return self._begin(make(), run)

    def create(
        self, spec: Spec, run: str, *, with_makers: bool = True
    ) -> tuple[Spec, JournalRecorder]:
        written = spec.source
        spec, notices = self._admit(spec, run, with_makers=with_makers)
        started = provenance.first_event(spec, written, self.spec_commit(written))
        state = create_run(self.journal, run, started)
        return spec, self._attach(spec, state, notices)

    def resume(self, run: str, settings: Mapping[str, Any] | None = None) -> Result:
        """A run that waits goes on waiting, and one that has ended for good is only reported."""
        with self.journal.own(run):
            return self._resume(run, settings)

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
            if state.queue:
                return queueing.hand_back(self.journal, state, settings, answered)
            return self._go_on(state, settings, answered)

    def look_over(self, spec: Spec, run: str) -> list[str]:
        """Refuse what `start` would for its models and tools, and give its notices."""
        return self._admit(spec, run)[1]

    def spec_commit(self, source: Source) -> str | None:
        return provenance.spec_commit(source)

    def survey(self, spec: Spec) -> IgnoreRules:
        return survey_workspace(spec, self.journal.home)

    def take_up(self, state: State) -> Result:
        """For a worker that owns the run. One that has halted only sends what it has yet to."""
        if result_of(state).is_due:
            return self._go_on(state, None, RunResumed())
        return self._go_on(state, None, None) if state.unsent else result_of(state)

    def recorder(self, state: State, spec: Spec | None = None) -> JournalRecorder:
        redactor = Redactor(environment.model_keys(spec) if spec else ())
        watcher = telemetry.watching(self.journal, state, self.watcher)
        return JournalRecorder(self.journal, state, watcher, redactor, self.interrupt)

    @contextmanager
    def runtime(
        self, spec: Spec, recorder: JournalRecorder, ignore: IgnoreRules | None = None
    ) -> Iterator[Runtime]:
        state, home = recorder.state, self.journal.home
        scratch = self.journal.folder(state.run)
        if state.files.ignore:
            ignore = IgnoreRules.thaw(recorder.blobs.get(state.files.ignore))
        workspace = Workspace(
            spec,
            state.run,
            root=scratch / "workspace" if spec.workspace.isolate else spec.workspace.path,
            scratch=scratch,
            home=home,
            ignore=ignore or self.survey(spec),
        )
        payer = Payer(recorder, self.purse) if self.purse else recorder
        meter = Meter(spec, payer, self.models)
        if not state.files.start:  # No command runs before the first snapshot.
            workspace.processes.reaper.expect_no_leftovers()
        workspace.processes.is_owner = recorder.is_owner
        workspace.processes.end_all()  # What a process that was killed left running.
        try:
            runtime = Runtime(spec, payer, workspace, Guard(workspace, recorder), meter)
            with runtime.resources:
                yield runtime
        finally:
            meter.background.close()
            workspace.processes.end_all()

    def _begin(self, spec: Spec, run: str) -> Result:
        self.watcher.on_spec(spec, run)
        with _claiming(spec):
            ignore = self.survey(spec)
            spec, recorder = self.create(spec, run)
            with self.runtime(spec, recorder, ignore) as runtime:
                loop(runtime)
            self._follow_the_plan(spec, recorder)
        return result_of(recorder.state)

    def _resume(self, run: str, settings: Mapping[str, Any] | None) -> Result:
        state = self.journal.state(run)
        if state.queue:
            return queueing.resume(self.journal, state, settings)
        if state.status in RESUMABLE:
            return self._go_on(state, settings, RunResumed())
        if state.unsent or (settings and state.handoff):
            return self._go_on(state, settings, None)
        return result_of(state)

    def _go_on(
        self, state: State, settings: Mapping[str, Any] | None, first: Event | None
    ) -> Result:
        spec = _amended(state, settings)
        self.watcher.on_spec(spec, state.run)
        with _claiming(spec):
            spec, notices = self._admit(spec, state.run)
            spec = _bound(spec, state)
            recorder = self._attach(spec, state, notices)
            with self.runtime(spec, recorder) as runtime:
                account_for_the_gap(runtime)
                if spec.source != state.source:
                    recorder.record(SpecAmended(spec.source))
                if first:
                    recorder.record(first)
                loop(runtime)
            self._follow_the_plan(spec, recorder)
        return result_of(state)

    def _follow_the_plan(self, spec: Spec, recorder: JournalRecorder) -> None:
        """New sub-goals bring files to protect and to track, so each plan gets a new runtime."""
        while recorder.state.status == "running":
            spec = build.bound(spec, recorder.state.bindings)
            self.watcher.on_plan(spec)
            with self.runtime(spec, recorder) as runtime:
                loop(runtime)

    def _admit(self, spec: Spec, run: str, *, with_makers: bool = True) -> tuple[Spec, list[str]]:
        spec, notices = admit(spec, run, self.models, with_makers=with_makers)
        if with_makers:
            notices += agents.admit(spec)
            notices += declared.admit(spec)
            notices += recall.admit(spec)
            require_goals_to_fit(spec, self.models)
        return spec, notices

    def _attach(self, spec: Spec, state: State, notices: list[str]) -> JournalRecorder:
        recorder = self.recorder(state, spec)
        self.watcher.on_limits(spec, state)
        for notice in (*notices, *telemetry.notices(self.journal)):
            recorder.record(Noticed(notice))
        return recorder


def survey_workspace(spec: Spec, home: Path) -> IgnoreRules:
    root = spec.workspace.path
    ignore = IgnoreRules.read(root, home, 2 * MAX_FILES)
    Scope(ignore, Protection(spec).named, spec.workspace.include).require_modest(root)
    return ignore


@contextmanager
def _claiming(spec: Spec) -> Iterator[None]:
    sandbox.require(spec.workspace)
    try:
        with nullcontext() if spec.workspace.isolate else lock.holding(spec.workspace.path):
            yield
    except OSError as error:
        raise Failure(str(RunError.from_disk(error))) from error


def _amended(state: State, settings: Mapping[str, Any] | None) -> Spec:
    spec = load.rebuild(state.source, state.run, settings)
    was_isolated = state.files.root != state.source.workspace
    if list(spec.subgoals) != list(dict.fromkeys(map(declared_name, state.goals))):
        raise Refusal("--set cannot add or remove a run's sub-goals: start a new run for that")
    if state.files.start and spec.workspace.isolate != was_isolated:
        raise Refusal("--set cannot change where a run works: start a new run for that")
    return spec


def _bound(spec: Spec, state: State) -> Spec:
    try:
        return build.bound(spec, state.bindings)
    except Unfillable as error:
        raise Refusal(f"the spec no longer fits what the run has read: {error}") from error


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
