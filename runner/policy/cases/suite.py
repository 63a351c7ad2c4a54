"""Finding `*.test.yaml` files, and reading their cases."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from runner.journal.store import default_home
from runner.policy.cases import expectations, overlay
from runner.spec import schema, scripts, structure
from runner.spec.document import Document
from runner.spec.problems import KeyPath, Problem, Refusal, SpecError
from runner.workspace.ignore import IgnoreRules
from runner.workspace.scope import MAX_FILES

SUFFIXES = (".test.yaml", ".test.yml")
# What the top of a file sets for all its cases, and a case adds to.
_SHARED = ("files", "inputs", "set", "env", "prices")


@dataclass(frozen=True)
class Case:
    file: Path
    document: Document
    index: int
    name: str
    spec: Path
    workspace: Path | None
    files: dict[str, Any]
    inputs: dict[str, Any]
    set: dict[str, Any]
    env: dict[str, Any]
    prices: dict[str, Any]
    live: tuple[str, ...]
    replies: dict[str, list[Any]]
    answers: list[dict[str, Any]]
    expect: dict[str, Any]

    def problem(self, where: KeyPath, message: str) -> Problem:
        """At `where` in this case, or at the top of the file if the value comes from there."""
        own = ("cases", self.index, *where)
        is_shared = where and self.document.get(own) is None and self.document.get(where)
        finder = Document(self.document.data, self.document.root)
        finder.report(where if is_shared else own, message)
        return finder.problems[0]


def collect(paths: Iterable[Path]) -> list[Case]:
    """Every case under `paths`. If any file is malformed, all their problems are raised."""
    cases: list[Case] = []
    problems: list[Problem] = []
    for file in dict.fromkeys(file for path in paths for file in _find(path)):
        try:
            cases += read(Document.read(file), file)
        except SpecError as error:
            problems += error.problems
    if problems:
        raise SpecError(problems)
    return cases


def _find(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    root = path.resolve()
    names = IgnoreRules.read(root, default_home(), 2 * MAX_FILES).files(root)
    if not (found := [path / name for name in names if name.endswith(SUFFIXES)]):
        raise Refusal(
            f"there is no *.test.yaml in {root}, apart from what git ignores: write one, "
            "or make one from a run with `looprun test --from RUN -o spec.test.yaml`"
        )
    return found


def read(document: Document, file: Path) -> list[Case]:
    if isinstance(document.data, dict) and "goal" in document.data:
        document.report((), "this is a spec: name its *.test.yaml, or the folder that holds that")
        document.raise_problems()
    structure.check(document, schema.named("test"))
    document.raise_problems()
    for key, exists, kind in (
        ("spec", os.path.isfile, "file"),
        ("workspace", os.path.isdir, "folder"),
    ):
        if key in document.data and not exists(place := file.parent / document.data[key]):
            document.report((key,), f"there is no {kind} {place}: give it relative to this file")
    cases = [_case(document, file, index) for index in range(len(document.data["cases"]))]
    for case in cases:
        if any(earlier.name == case.name for earlier in cases[: case.index]):
            document.report(
                ("cases", case.index, "name"), "an earlier case has this name: change it"
            )
        expectations.lint(document, ("cases", case.index, "expect"))
    for where in _holders(document):
        _check_values(document, where)
    document.raise_problems()
    return cases


def _case(document: Document, file: Path, index: int) -> Case:
    top = document.data
    own = top["cases"][index]
    return Case(
        file=file,
        document=document,
        index=index,
        name=own["name"],
        spec=file.parent / top["spec"],
        workspace=file.parent / top["workspace"] if "workspace" in top else None,
        live=tuple(own.get("live", top.get("live", ()))),
        replies=_replies(document, file, ("cases", index, "replies")),
        answers=[{each: ""} if isinstance(each, str) else each for each in own.get("answers", [])],
        expect=own["expect"],
        **{key: top.get(key, {}) | own.get(key, {}) for key in _SHARED},
    )


def _replies(document: Document, file: Path, where: KeyPath) -> dict[str, list[Any]]:
    if isinstance(given := document.get(where, {}), dict):
        return given
    if not os.path.isfile(script := file.parent / given):
        document.report(where, f"there is no file {script}: give it relative to this file")
        return {}
    return scripts.read(script)


def _holders(document: Document) -> Iterator[KeyPath]:
    yield ()
    for case, _ in document.entries(("cases",)):
        yield case
        for answer, given in document.entries((*case, "answers")):
            if len(given.keys() & {"approve", "revise", "reject"}) != 1:
                document.report(answer, "an answer has one of `approve`, `revise` and `reject`")
            yield answer


def _check_values(document: Document, holder: KeyPath) -> None:
    for name, given in document.get((*holder, "files"), {}).items():
        path, where = PurePosixPath(name), (*holder, "files", name)
        if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
            message = f"`{name}` is no file within the workspace: give a relative path without `..`"
            document.report(where, message, at_key=True)
        try:
            overlay.content_of(given)
        except ValueError as error:
            document.report(where, f"this content cannot be decoded ({error}): correct it")
    for name, value in document.get((*holder, "env"), {}).items():
        if "\0" in str(value):
            document.report((*holder, "env", name), "text cannot hold a NUL character: remove it")
