"""Running cases, each in a fresh copy and a journal that is thrown away."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from runner.core.events import Answer
from runner.core.ports import RunError
from runner.core.result import Result
from runner.journal.store import Journal
from runner.policy.cases import expectations, overlay
from runner.policy.cases.observation import Observer
from runner.policy.cases.rehearsal import Rehearsal
from runner.policy.cases.stage import GIT_PLACES, Stage
from runner.policy.cases.suite import Case
from runner.spec import load
from runner.spec.build import parts
from runner.spec.invocation import Invocation
from runner.spec.model import Spec
from runner.spec.problems import Failure, KeyPath, Problem, Refusal, SpecError, dotted
from runner.workspace import editable, tree
from runner.workspace.ignore import IgnoreRules
from runner.workspace.workspace import Workspace

RUN_ID = "test"
# The name of the model where the spec has none, so that the user's own setting changes no case.
UNNAMED_MODEL = "scripted"
_UNSET = re.compile(r"`env\.(\w+)` is not set")
_ANSWERS: tuple[Answer, ...] = ("approve", "revise", "reject")


class Outcome(Struct, frozen=True):
    file: str
    name: str
    status: Literal["passed", "failed", "invalid"]  # An invalid case could not be started.
    passed: bool
    seconds: float
    problems: list[Problem]
    result: Result | None
    story: list[str]


def run_all(cases: Iterable[Case], workspace: Path | None) -> Iterator[Outcome]:
    for _, of_one_file in groupby(cases, lambda case: case.file):
        scratch = Path(tempfile.mkdtemp(prefix="looprun-test-")).resolve()
        try:
            yield from (_run(case, workspace, scratch) for case in of_one_file)
        finally:
            tree.remove(scratch)


def _run(case: Case, workspace: Path | None, scratch: Path) -> Outcome:
    began, observer, result = time.monotonic(), Observer(), None
    status: Literal["passed", "failed", "invalid"]
    try:
        with _environment(case):
            stage = Stage(_original(case, workspace), scratch)
            result, problems = _perform(case, stage, observer)
        status = "failed" if problems else "passed"
    except SpecError as error:
        status, problems = "invalid", [_placed(case, problem) for problem in error.problems]
    except Refusal as error:
        status, problems = "invalid", [case.problem((), str(error))]
    except (Failure, RunError, OSError) as error:
        status, problems = "failed", [case.problem((), str(error))]
    seconds = round(time.monotonic() - began, 2)
    file, story = str(case.file), observer.story if problems else []
    return Outcome(file, case.name, status, not problems, seconds, problems, result, story)


@contextmanager
def _environment(case: Case) -> Iterator[None]:
    """Templates and commands both read this process's environment."""
    before = dict(os.environ)
    for name in GIT_PLACES:
        os.environ.pop(name, None)
    os.environ.update({"LOOPRUN_MODEL": UNNAMED_MODEL, **parts.variables(case.env)})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _original(case: Case, given: Path | None) -> Path:
    if folder := given or case.workspace:
        return folder.resolve()
    try:
        return _loaded(case, case.spec, None).workspace.path
    except SpecError:
        # It may need the case's `files`. If not, loading it in the copy says what is wrong.
        return Path.cwd()


def _loaded(case: Case, path: Path, workspace: Path | None) -> Spec:
    asked = Invocation(path, case.inputs, case.set, workspace=workspace)
    return with_placeholders(lambda: load.load(asked, RUN_ID))


def with_placeholders(loading: Callable[[], Spec]) -> Spec:
    """A case needs no secret: each variable that a template lacks is given a placeholder."""
    while True:
        try:
            return loading()
        except SpecError as error:
            if not (unset := set(_UNSET.findall(str(error))) - os.environ.keys()):
                raise
            os.environ.update({name: f"https://unset.invalid/{name}" for name in unset})


def _perform(case: Case, stage: Stage, observer: Observer) -> tuple[Result, list[Problem]]:
    stage.copy()
    observer.story += (
        f"note: {name} is ignored and large, so not copied" for name in stage.left_out
    )
    overlay.lay(case.files, stage.root)
    with ExitStack() as stack:
        stack.enter_context(_blaming_the_original(stage))
        with stage.among_its_neighbours():
            spec = _loaded(case, stage.place_of(case.spec), stage.root)
        home = Path(tempfile.mkdtemp(dir=stage.scratch))
        stack.callback(tree.remove, home)
        if spec.workspace.setup:
            # Lent ones would be changed by it.
            stack.enter_context(stage.keeping_packages(stage.scratch / "packages"))
        else:
            stage.lend_packages()
            _import_from_the_copy(spec, stage, home)
        rehearsal = Rehearsal(stack.enter_context(Journal(home)), observer, case)
        result, problems = _answer(case, rehearsal, rehearsal.start(spec, RUN_ID))
        facts = observer.facts(result, case.expect.get("files", ()))
    observer.story.append(f"{result.status} ({result.reason}) {result.message}".rstrip())
    # Running out of replies is how a script ends. Any other error voids what a case would show.
    if result.status == "error" and result.reason != "model" and "status" not in case.expect:
        problems.append(case.problem(("expect",), f"the run met an error: {result.message}"))
    return result, problems + [
        case.problem(("expect", *found.path), f"`{dotted(found.path)}`: {found.message}")
        for found in expectations.compare(case.expect, facts)
    ]


def _answer(case: Case, rehearsal: Rehearsal, result: Result) -> tuple[Result, list[Problem]]:
    for index, given in enumerate(case.answers):
        if not result.handoff or given.get("when", result.reason) != result.reason:
            asked = f"at `{given['when']}`" if "when" in given else "for this answer"
            message = f"the run does not wait {asked}: it is {result.status} ({result.reason})"
            return result, [case.problem(("answers", index), message)]
        overlay.lay(given.get("files", {}), Path(result.workspace))
        answer = next(word for word in _ANSWERS if word in given)
        result = rehearsal.answer(RUN_ID, answer, given[answer], settings=given.get("set"))
    return result, []


def _import_from_the_copy(spec: Spec, stage: Stage, home: Path) -> None:
    """An editable install would make the checks test the original's code."""
    if spec.workspace.isolate:
        return
    as_isolated = replace(
        spec, workspace=replace(spec.workspace, path=stage.original, sandbox="none")
    )
    ignore = IgnoreRules.read(stage.root, home, 0)

    def require() -> None:
        workspace = Workspace(
            as_isolated, RUN_ID, root=stage.root, scratch=home / "imports", home=home, ignore=ignore
        )
        editable.require_own_imports(spec, workspace, lambda: None)

    try:
        require()
    except RunError:
        places = [str(stage.root / "src"), str(stage.root), os.environ.get("PYTHONPATH", "")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, places))
        require()


@contextmanager
def _blaming_the_original(stage: Stage) -> Iterator[None]:
    def mended(problem: Problem) -> Problem:
        file = stage.as_original(problem.file)
        file = os.path.relpath(file) if file != problem.file else file
        return replace(problem, file=file, message=stage.as_original(problem.message))

    try:
        yield
    except SpecError as error:
        raise SpecError(map(mended, error.problems)) from error


def _placed(case: Case, problem: Problem) -> Problem:
    """What the loader blames on a flag was written in the case."""
    flag, _, name = problem.file.partition(" ")
    places: dict[str, KeyPath] = {"--set": ("set", name), "-i": ("inputs", name)}
    return case.problem(places[flag], problem.message) if flag in places else problem
