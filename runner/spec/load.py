"""The ways to a spec: load a file, validate a file, or rebuild what a run stored."""

import copy
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from runner.spec import inputs as spec_inputs
from runner.spec import (
    meaning,
    overrides,
    places,
    schema,
)
from runner.spec.attachments import Attachments
from runner.spec.document import Document
from runner.spec.extending import Layers, Locate, merged, on_disk
from runner.spec.invocation import Invocation
from runner.spec.model import Policy, Source, Spec
from runner.spec.problems import KeyPath, Problem, SpecError, dotted
from runner.spec.resolver import Resolver
from runner.spec.yaml12 import Node

_POLICY_VARIABLE = "LOOPRUN_POLICY"
# A file with any of the first and none of the second is there to be extended.
_OF_A_POLICY = {"budget", "brakes", "handoff", "workspace", "memory", "model", "models", "tools"}
_OF_A_WHOLE_SPEC = {"goal", "checks", "subgoals", "output", "for_each"}


def load(asked: Invocation, run_id: str) -> Spec:
    return prepared(asked).resolve(asked.inputs, run_id, asked.workspace)


def origins(asked: Invocation) -> dict[str, tuple[Any, str]]:
    """Each value as it was written, with the file or the flag that set it."""
    document = prepared(asked).document
    return {
        dotted(at): (value, document.origin(at))
        for at, value, shape in schema.named("spec").walk(document.data)
        if not isinstance(value, dict | list) or shape.get("x-text") == "schema"
    }


def rebuild(source: Source, run_id: str, settings: Mapping[str, Any] | None = None) -> Spec:
    resolver = Resolver.stored(source, settings or {})
    return resolver.resolve(source.inputs, run_id, Path(source.workspace))


def amend(source: Source, settings: Mapping[str, Any]) -> Source:
    """A stored spec with `settings`, checked as far as it can be without `env` or its workspace."""
    resolver = Resolver.stored(source, settings)
    unfilled = copy.deepcopy(resolver.document.data)
    inputs = spec_inputs.resolve(resolver.document, source.inputs, require=True)
    resolver.check({"inputs": inputs}, complete=False)
    return replace(source, document=unfilled, files=resolver.attachments.files)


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


def prepared(asked: Invocation) -> Resolver:
    resolver = _read(asked.path, asked.policy or os.environ.get(_POLICY_VARIABLE))
    overrides.replace_maker(resolver.document, asked.model, asked.agent)
    overrides.apply(resolver.document, asked.settings)
    overrides.default_maker(resolver.document)
    return resolver


def _read(path: Path, policy_name: str | None, locate: Locate = on_disk) -> Resolver:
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
