"""Before anything is spent: check every row, name its run, and see where that run stands."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from runner.control import provenance
from runner.control.launch import RESUMABLE, Launcher
from runner.core.result import Result, Spend, result_of
from runner.core.state import State
from runner.fleet.batch.deliveries import Deliveries
from runner.fleet.batch.naming import Naming
from runner.fleet.batch.pricing import require_prices
from runner.fleet.batch.roster import Roster, Work
from runner.fleet.batch.rows import Row, Rows
from runner.fleet.blueprint import Blueprint
from runner.journal.store import Journal
from runner.memory.limits import require_goals_to_fit
from runner.spec import load
from runner.spec.model import ApplyCommit, GitCommit, Spec
from runner.spec.problems import Problem, Refusal, SpecError
from runner.spec.templates import Late
from runner.text import plural

_MOST_BAD_ROWS = 20
# What was cut short goes first. What failed goes last, so that it cannot keep new rows waiting.
_CUT_SHORT, _NEW, _FAILED = range(3)


@dataclass
class Enrolment:
    blueprint: Blueprint
    rows: Rows
    launcher: Launcher
    roster: Roster
    deliveries: Deliveries
    naming: Naming
    settings: Mapping[str, Any]
    is_capped: bool
    jobs: int

    total: int = 0
    due: int = 0
    spent: float = 0.0
    began: float = field(default_factory=time.time)  # Now, or when the first of its runs did.
    unpriced: int = 0  # Earlier runs that made a call of unknown cost.
    outdated: int = 0  # Rows that will go on under a spec that has since changed.
    passed_otherwise: int = 0
    notices: list[str] = field(default_factory=list)
    first: Spec = field(init=False)
    _shared_outputs: set[str] = field(default_factory=set)
    _shared_branches: set[str] = field(default_factory=set)
    _admitted: object = None

    @property
    def journal(self) -> Journal:
        return self.launcher.journal

    def take_all(self) -> None:
        problems: list[Problem] = []
        for number, (row, faults) in enumerate(self._bad_rows(), start=1):
            problems += (self.rows.problem(row.line, fault) for fault in faults)
            if number == _MOST_BAD_ROWS:
                stop = f"the check stopped here, at {_MOST_BAD_ROWS} bad rows"
                problems.append(Problem(str(self.rows.path), row.line, 2, stop))
                break
        if problems:
            raise SpecError(problems)
        if not self.total:
            raise self.rows.refusal(0, "this has no rows: give one for each run")
        if self.total > 1 and self._shared_outputs:
            raise Refusal(
                f"every row has the `output` {min(self._shared_outputs)}, so they would overwrite "
                "each other: put an input or `run.id` in it, as in `out/{{ run.id }}.json`, or "
                "add a `commit` that delivers each row's file"
            )
        if self.total > 1 and self.jobs > 1 and self._shared_branches:
            raise Refusal(
                f"every row commits to the branch {min(self._shared_branches)}, and of rows that "
                "run at once only one could: put an input or `run.id` in its name, or add -j 1"
            )

    def _bad_rows(self) -> Iterator[tuple[Row, list[str]]]:
        for row in self.rows:
            if not self.total:
                self._require_columns()
            try:
                if row.problem:
                    yield row, [row.problem]
                    continue
                inputs = self.blueprint.typed(row.values)
                run, earlier = self.naming.of_row(inputs)
                spec = self.blueprint.spec_for(run, inputs)
            except SpecError as error:
                yield row, [self._worded(problem) for problem in error.problems]
                continue
            self._admit(spec, run)
            try:
                require_goals_to_fit(spec, self.launcher.models)
            except SpecError as error:
                yield row, [self._worded(problem) for problem in error.problems]
                continue
            self._enrol(Work(row.line, run, inputs, spec.source.files), spec, earlier)

    def _require_columns(self) -> None:
        if self.rows.columns is None:
            return
        given = {*self.rows.columns, *self.blueprint.inputs}
        for name, schema in self.blueprint.declared.items():
            if name not in given and "default" not in schema:
                fix = f"add one, or give every row the same with `-i {name}=VALUE`"
                message = f"there is no column for the input `{name}`: {fix}"
                raise self.rows.refusal(self.rows.header_line, message)

    def _worded(self, problem: Problem) -> str:
        if problem.file.startswith("-i "):
            return f"`{problem.file.removeprefix('-i ')}`: {problem.message}"
        if missing := re.match(r"the input (`.*?`) has no default", problem.message):
            return f"{missing[1]} has no value here, and no default in the spec: give it one"
        return f"with this row, {problem}"

    def _admit(self, spec: Spec, run: str) -> None:
        """Whatever would refuse every row, such as a missing program, refuses the batch."""
        if (needs := (spec.makers(), spec.judges(), spec.working_models())) == self._admitted:
            return
        if self.is_capped:
            require_prices(spec, self.launcher.models)
        notices = self.launcher.look_over(spec, run)
        self.notices = list(dict.fromkeys([*self.notices, *notices]))
        self._admitted = needs

    def _enrol(self, work: Work, spec: Spec, earlier: list[State]) -> None:
        outputs, branches = _applied_outputs(spec), _branches(spec)
        if not self.total:
            self.first, self._shared_outputs, self._shared_branches = spec, outputs, branches
        self._shared_outputs &= outputs
        self._shared_branches &= branches
        self.began = min([self.began, *(state.started for state in earlier)])
        self.total += 1
        self.spent += sum(state.ledger.known_usd for state in earlier)
        self.unpriced += sum(state.ledger.total.usd is None for state in earlier)
        if not earlier or (state := earlier[-1]).run != work.run:
            self.roster.add(work, _NEW, _queued(work.run, spec))
            self.due += 1
            return
        turn = self._turn(state)
        result = self.journal.result(work.run) if state.status == "running" else result_of(state)
        self.roster.add(work, turn, result)
        self.deliveries.recall(state, self.journal.blobs(work.run))
        self.due += turn is not None
        if state.spec_hash != (current := provenance.spec_hash(spec.source)):
            self.passed_otherwise += result.passed
            self.outdated += state.status in RESUMABLE and self._amended_hash(state) != current

    def _turn(self, state: State) -> int | None:
        if state.status == "error":
            return _FAILED + state.pauses
        is_due = state.status in RESUMABLE or state.unsent or (self.settings and state.handoff)
        return _CUT_SHORT if is_due else None

    def _amended_hash(self, state: State) -> str | None:
        try:
            return provenance.spec_hash(load.rebuild(state.source, state.run, self.settings).source)
        except SpecError:
            return None  # The row will end with this error when its turn comes.

    def remarks(self) -> list[str]:
        remarks = list(self.notices)
        if self.outdated:
            remarks.append(
                f"{plural(self.outdated, 'unfinished row')} began under another version of the "
                "spec, and will go on under that one, with any --set. To run them under this "
                "version, add --restart."
            )
        if self.passed_otherwise:
            remarks.append(
                f"{plural(self.passed_otherwise, 'row')} passed under another version of the spec "
                "or another --set, and will not run again. To run every row afresh, add --id NAME."
            )
        if self.unpriced and self.is_capped:
            remarks.append(
                f"--max-usd cannot count the calls of unknown cost that "
                f"{plural(self.unpriced, 'run')} made earlier."
            )
        return remarks


def _applied_outputs(spec: Spec) -> set[str]:
    if spec.commit != (ApplyCommit(),):
        return set()
    outputs = (subgoal.output for subgoal in spec.subgoals.values())
    return {os.path.normpath(path) for path in outputs if path and not isinstance(path, Late)}


def _branches(spec: Spec) -> set[str]:
    named = (commit.branch for commit in spec.commits() if isinstance(commit, GitCommit))
    return {branch for branch in named if branch and not isinstance(branch, Late)}


def _queued(run: str, spec: Spec) -> Result:
    return Result(
        run=run,
        name=spec.name,
        status="queued",
        reason=None,
        message="The batch has not begun this row.",
        started="",
        steps=0,
        inputs=spec.source.inputs,
        subgoals=dict.fromkeys(spec.subgoals, "pending"),
        usage=Spend(calls=0, tokens=0, usd=0.0, seconds=0.0, estimated=False),
        workspace=spec.source.workspace,
        changed=[],
        tampered=[],
        commits=[],
        handoff=None,
        cap=None,
    )
