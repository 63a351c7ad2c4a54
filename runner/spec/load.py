"""The three ways to a spec: load a file, validate a file, or rebuild what a run stored."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.spec import inputs as spec_inputs
from runner.spec import keys, makers, meaning, overrides, plans, rendering, schema, structure
from runner.spec.attachments import Attachments
from runner.spec.build import build
from runner.spec.document import Document
from runner.spec.model import Source, Spec
from runner.spec.problems import KeyPath, Problem, SpecError


def load(
    path: Path,
    run_id: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: str | None = None,
    agent: str | None = None,
    workspace: Path | None = None,
) -> Spec:
    document = _read(path)
    overrides.replace_maker(document, model, agent)
    overrides.apply(document, settings or {})
    overrides.default_maker(document)
    return _Resolver(document, path, {}).resolve(inputs or {}, run_id, workspace)


def rebuild(source: Source, run_id: str, settings: Mapping[str, Any] | None = None) -> Spec:
    document = Document.stored(copy.deepcopy(source.document), source.path)
    overrides.amend(document, settings or {})
    resolver = _Resolver(document, Path(source.path), source.files)
    return resolver.resolve(source.inputs, run_id, Path(source.workspace))


def validate(path: Path) -> tuple[list[Problem], list[Problem]]:
    """The errors and the warnings that can be known without `env` and the required inputs."""
    try:
        document = _read(path)
        if any("agent" in holder for _, holder in meaning.goal_holders(document)):
            overrides.default_maker(document)  # LOOPRUN_MODEL may be what gives its judge a model.
        values = spec_inputs.resolve(document, {}, require=False)
        _Resolver(document, path, {}).check({"inputs": values}, complete=False)
    except SpecError as error:
        return error.problems, []
    return [], meaning.warnings(document)


def blame(source: Source, where: KeyPath, message: str) -> SpecError:
    """An error that was found after loading, at its place in the file if that is still there."""
    path = Path(source.path)
    document = Document.read(path) if path.is_file() else Document.stored({}, source.path)
    document.report(where, message)
    return SpecError(document.problems)


def _read(path: Path) -> Document:
    document = Document.read(path)
    if not isinstance(document.data, dict):
        document.report((), "a spec is a mapping that has at least `goal:` and `checks:`")
        document.raise_problems()
    return document


class _Resolver:
    def __init__(self, document: Document, path: Path, files: dict[str, Any]) -> None:
        self.document = document
        self.path = path.absolute()
        self.attachments = Attachments(document, path.parent, files)

    def resolve(self, given: Mapping[str, Any], run_id: str, workspace: Path | None) -> Spec:
        document = self.document
        unfilled = copy.deepcopy(document.data)
        inputs = spec_inputs.resolve(document, given, require=True)
        run = {"id": run_id, "name": self.default_name()}
        env = keys.without_keys(os.environ, self.key_variables())
        # Where an input is missing, its templates are not at fault.
        self.check({"inputs": inputs, "run": run, "env": env}, complete=not document.problems)
        source = Source(
            path=str(self.path),
            document=unfilled,
            files=self.attachments.files,
            inputs=inputs,
            workspace=str(self.workspace(workspace)),
        )
        return build(document.data, source, run["name"], self.key_variables())

    def check(self, values: dict[str, Any], *, complete: bool) -> None:
        """Fill in templates and raise every problem. Unless `complete`, values may be absent."""
        document = self.document
        found = rendering.find_templates(document)
        now = rendering.defer(document, found, values)
        ready = {
            at: text for at, text in now.items() if complete or rendering.can_fill(text, values)
        }
        unknown_yet: set[KeyPath] = found.keys() - ready.keys()
        if name := ready.pop(("name",), None):
            rendering.fill(document, {("name",): name}, values)
        if "run" in values:
            values["run"]["name"] = document.data.get("name", values["run"]["name"])
        rendering.fill(document, ready, values)
        structure.check(document, schema.named("spec"), unknown_yet)
        meaning.check(document)
        makers.check(document)
        plans.check(document)
        self.attachments.gather(unknown_yet)
        document.raise_problems()

    def default_name(self) -> str:
        return self.path.parent.resolve().name if self.path.stem == "spec" else self.path.stem

    def workspace(self, given: Path | None) -> Path:
        named = self.document.get(("workspace", "path"))
        folder = given or (self.path.parent / os.path.expanduser(named) if named else Path.cwd())
        if not os.path.isdir(folder):
            message = f"the workspace {folder} is not a folder: create it, or name another"
            if given:
                raise SpecError([Problem(str(given), 0, 0, message)])
            self.document.report(("workspace", "path"), message)
            self.document.raise_problems()
        return folder.resolve()

    def key_variables(self) -> frozenset[str]:
        names: set[str] = set()
        for _, model in meaning.models(self.document):
            names.update(keys.variables_for(str(model.get("name"))))
            names.add(str(model.get("api_key_env", "")))
        return frozenset(names)
