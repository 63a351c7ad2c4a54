"""From a document to a `Spec`: its templates are filled in, and every check of it is made."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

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
from runner.spec.model import Policy, Source, Spec
from runner.spec.problems import KeyPath, Problem, SpecError


@dataclass
class Resolver:
    document: Document
    path: Path
    attachments: Attachments
    extended: tuple[str, ...]
    policy: Policy | None

    @classmethod
    def stored(cls, source: Source, settings: Mapping[str, Any]) -> Self:
        document = Document.stored(copy.deepcopy(source.document), source.path)
        overrides.amend(document, settings)
        path = Path(source.path)
        attachments = Attachments(document, path.parent, source.files)
        return cls(document, path, attachments, source.extended, source.policy)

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
