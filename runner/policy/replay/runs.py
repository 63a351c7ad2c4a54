"""Which runs to replay, and the two specs of each: its own, and the one on trial."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.control.sketch import UNKNOWN, sketch
from runner.core.events import RunStarted
from runner.core.result import result_of
from runner.journal.store import Journal
from runner.models.admission import admit
from runner.models.registry import Models
from runner.policy.replay.outcome import CannotKnow, Replayed, compared, ending_of
from runner.policy.replay.side import Side, rebuilt
from runner.policy.replay.walk import Walk
from runner.spec import load
from runner.spec.invocation import Invocation
from runner.spec.model import Source, Spec
from runner.spec.overrides import EMBEDDED_DEFAULT
from runner.spec.problems import Refusal


@dataclass(frozen=True)
class Candidate:
    """The spec that is on trial."""

    asked: Invocation
    models: Models = field(default_factory=Models)

    def for_run(self, run: str, source: Source) -> Spec:
        folder = Path(source.workspace) if os.path.isdir(source.workspace) else Path.cwd()
        asked = replace(self.asked, inputs=source.inputs, workspace=folder)
        spec, as_it_ran = load.load(asked, run), {}
        # A spec that names no model is about whichever the run was given.
        if not asked.model and _maker(spec.source) == EMBEDDED_DEFAULT and _maker(source):
            as_it_ran["models.maker"] = _maker(source)
        # Batches and workers isolate a run whose spec does not say.
        if _isolate(spec.source) is None and _isolate(source):
            as_it_ran["workspace.isolate"] = True
        if as_it_ran:
            spec = load.load(replace(asked, settings={**asked.settings, **as_it_ran}), run)
        return admit(spec, run, self.models)[0]


def _maker(source: Source) -> Any:
    return source.document.get("models", {}).get("maker")


def _isolate(source: Source) -> Any:
    return source.document.get("workspace", {}).get("isolate")


def runs_of(journal: Journal, candidate: Candidate, references: tuple[str, ...]) -> list[str]:
    """Those that are named, or else all that have the spec's name. A wrong spec is refused."""
    outline = sketch(candidate.asked)
    if references:
        return list(dict.fromkeys(map(journal.find, references)))
    name = outline.spec.name
    if name == UNKNOWN:
        raise Refusal("the spec's name depends on its inputs: name the runs, from `looprun runs`")
    if not (runs := [result.run for result in journal.results() if result.name == name]):
        raise Refusal(f"no stored run is of `{name}`: name the runs to replay, from `looprun runs`")
    return runs[::-1]


def replay(journal: Journal, candidate: Candidate, run: str) -> Replayed:
    result = journal.result(run)
    recorded = ending_of(result)
    if result.status in ("queued", "running"):
        return Replayed(run, recorded, unknown=f"it is still {result.status}")
    first, *records = journal.records(run)
    assert isinstance(first.event, RunStarted)
    try:
        old, new = rebuilt(first.event.source, run), candidate.for_run(run, first.event.source)
        if list(new.subgoals) != list(old.subgoals):
            raise CannotKnow("the spec has other sub-goals")
        state = Walk(
            Side.begin(old, run, first), Side.begin(new, run, first), candidate.models
        ).along(records)
    except CannotKnow as gap:
        return Replayed(run, recorded, unknown=str(gap))
    except Refusal as refusal:
        return Replayed(run, recorded, unknown=f"a spec cannot be loaded for it: {refusal}")
    # A state that still runs has followed the record to where its process died.
    replayed = recorded if state.status == "running" else ending_of(result_of(state))
    return compared(run, recorded, replayed)
