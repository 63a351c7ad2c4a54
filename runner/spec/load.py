"""The ways to a spec: load a file, validate a file, or rebuild what a run stored."""

import copy
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from runner.spec import inputs as spec_inputs
from runner.spec import (
    keys,
    makers,
    meaning,
    overrides,
    places,
    plans,
    rendering,
    schema,
    structure,
)
from runner.spec.attachments import Attachments
from runner.spec.build import build
from runner.spec.document import Document
from runner.spec.extending import Layers, Locate, merged, on_disk
from runner.spec.model import Policy, Source, Spec
from runner.spec.problems import KeyPath, Problem, SpecError, dotted
from runner.spec.yaml12 import Node

_POLICY_VARIABLE = "LOOPRUN_POLICY"
# A file with any of the first and none of the second is there to be extended.
_OF_A_POLICY = {"budget", "brakes", "handoff", "workspace", "memory", "model", "models", "tools"}
_OF_A_WHOLE_SPEC = {"goal", "checks", "subgoals", "output", "for_each"}


def load(
    path: Path,
    run_id: str,
    *,
    inputs: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: str | None = None,
    agent: str | None = None,
    workspace: Path | None = None,
    policy: str | None = None,
) -> Spec:
    resolver = prepared(path, settings, model, agent, policy)
    return resolver.resolve(inputs or {}, run_id, workspace)


def origins(
    path: Path,
    settings: Mapping[str, Any] | None,
    model: str | None,
    agent: str | None,
    policy: str | None,
) -> dict[str, tuple[Any, str]]:
    """Each value as it was written, with the file or the flag that set it."""
    document = prepared(path, settings, model, agent, policy).document
    return {
        dotted(at): (value, document.origin(at))
        for at, value, shape in schema.named("spec").walk(document.data)
        if not isinstance(value, dict | list) or shape.get("x-text") == "schema"
    }


def rebuild(source: Source, run_id: str, settings: Mapping[str, Any] | None = None) -> Spec:
    document = Document.stored(copy.deepcopy(source.document), source.path)
    overrides.amend(document, settings or {})
    path = Path(source.path)
    attachments = Attachments(document, path.parent, source.files)
    resolver = Resolver(document, path, attachments, source.extended, source.policy)
    return resolver.resolve(source.inputs, run_id, Path(source.workspace))


def amend(source: Source, settings: Mapping[str, Any]) -> Source:
    """A stored spec with `settings`, checked as far as it can be without `env` or its workspace."""
    document = Document.stored(copy.deepcopy(source.document), source.path)
    overrides.amend(document, settings)
    unfilled, path = copy.deepcopy(document.data), Path(source.path)
    attachments = Attachments(document, path.parent, source.files)
    resolver = Resolver(document, path, attachments, source.extended, source.policy)
    inputs = spec_inputs.resolve(document, source.inputs, require=True)
    resolver.check({"inputs": inputs}, complete=False)
    return replace(source, document=unfilled, files=source.files | attachments.files)


def validate(path: Path, policy: str | None = None) -> tuple[list[Problem], list[Problem]]:
    """The errors and the warnings that can be known without `env` and the required inputs."""
    try:
        resolver = _read(path, policy or os.environ.get(_POLICY_VARIABLE))
        document = resolver.document
        if any("agent" in holder for _, holder in places.goal_holders(document)):
            overrides.default_maker(document)  # LOOPRUN_MODEL may be what gives its judge a model.
        given = document.data.keys()
        is_partial = given & _OF_A_POLICY and not given & _OF_A_WHOLE_SPEC
        resolver.look_over(whole=not is_partial)
    except SpecError as error:
        return error.problems, []
    return [], meaning.warnings(document)


def as_written(path: Path, locate: Locate) -> tuple[dict[str, Any], dict[str, Any]]:
    """A valid spec or file to extend, with its templates unfilled, and the files that it loads."""
    resolver = _read(path, None, locate)
    unfilled = copy.deepcopy(resolver.document.data)
    resolver.look_over(whole="goal" in unfilled)
    return unfilled, resolver.attachments.files


def blame(source: Source, where: KeyPath, message: str) -> SpecError:
    """An error that was found after loading, at its place in the file if that is still there."""
    path = Path(source.path)
    document = Document.stored({}, source.path)
    with suppress(SpecError):
        document = _read(path, source.policy.path if source.policy else None).document
    document.report(where, message)
    return SpecError(document.problems)


def prepared(
    path: Path,
    settings: Mapping[str, Any] | None,
    model: str | None,
    agent: str | None,
    policy: str | None,
) -> "Resolver":
    resolver = _read(path, policy or os.environ.get(_POLICY_VARIABLE))
    overrides.replace_maker(resolver.document, model, agent)
    overrides.apply(resolver.document, settings or {})
    overrides.default_maker(resolver.document)
    return resolver


def _read(path: Path, policy_name: str | None, locate: Locate = on_disk) -> "Resolver":
    layers, base, policy = Layers(path.parent, locate), None, None
    if policy_name:
        file = layers.find(policy_name, Path(), Node(f"the policy {policy_name}", 0, 0, None))
        base = layers.read(file, through=(path,))
        policy = Policy(path=str(file.absolute()), document=base.plain())
    root = merged(base, layers.read(path))
    document = Document(root.plain(), root)
    document.problems += layers.problems
    extended = tuple(str(file) for file in layers.files if file != path.resolve())
    return Resolver(
        document, path, Attachments(document, path.parent, {}, locate), extended, policy
    )


@dataclass
class Resolver:
    document: Document
    path: Path
    attachments: Attachments
    extended: tuple[str, ...]
    policy: Policy | None

    def look_over(self, *, whole: bool) -> None:
        inputs = spec_inputs.resolve(self.document, {}, require=False)
        self.check({"inputs": inputs}, complete=False, whole=whole)

    def resolve(self, given: Mapping[str, Any], run_id: str, workspace: Path | None) -> Spec:
        document = self.document
        unfilled = copy.deepcopy(document.data)
        inputs = spec_inputs.resolve(document, given, require=True)
        run = {"id": run_id, "name": self.default_name()}
        env = keys.without_keys(os.environ, self.key_variables())
        # Where an input is missing, its templates are not at fault.
        self.check({"inputs": inputs, "run": run, "env": env}, complete=not document.problems)
        source = Source(
            path=str(self.path.absolute()),
            document=unfilled,
            files=self.attachments.files,
            inputs=inputs,
            workspace=str(self.workspace(workspace)),
            extended=self.extended,
            policy=self.policy,
        )
        return build(document.data, source, run["name"], self.key_variables())

    def check(self, values: dict[str, Any], *, complete: bool, whole: bool = True) -> None:
        """Fill in templates and raise every problem. Unless `complete`, values may be absent."""
        document = self.document
        found = rendering.find_templates(document, whole=whole)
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
        if not whole:
            # A file that is only extended leaves the goal to the spec that extends it.
            document.data.setdefault("goal", "left open")
        structure.check(document, schema.named("spec"), unknown_yet)
        meaning.check(document, whole=whole)
        makers.check(document)
        plans.check(document)
        self.attachments.gather(unknown_yet)
        if self.policy and not document.problems:
            from runner.spec.diff import binding  # deepdiff is slow to import.

            binding.enforce(self.policy, document, ready, self.attachments.files)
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
        for _, model in places.models(self.document):
            names.update(keys.variables_for(str(model.get("name"))))
            names.add(str(model.get("api_key_env", "")))
        return frozenset(names)
