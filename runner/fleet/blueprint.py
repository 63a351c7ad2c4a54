"""A spec that is read once, and makes an isolated run for each set of inputs."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.spec import inputs as spec_inputs
from runner.spec import load, places, scripts, templates
from runner.spec.attachments import Attachments
from runner.spec.document import Document
from runner.spec.invocation import Invocation
from runner.spec.model import Spec
from runner.spec.problems import KeyPath
from runner.spec.resolver import Resolver


class _Attachments(Attachments):
    """A script's replies are no part of a spec, so one that was found sound is not read again."""

    sound_scripts: set[str]

    def _read(self, where: KeyPath, name: str, reader: Callable[[Path], Any]) -> Any:
        if reader is not scripts.read:
            return super()._read(where, name, reader)
        if name not in self.sound_scripts and super()._read(where, name, reader) is not None:
            self.sound_scripts.add(name)
        return None


class Blueprint:
    def __init__(self, asked: Invocation) -> None:
        """Its `inputs` serve where a run has none of its own. A spec that suits none is refused."""
        self.path, self.inputs, self._workspace = asked.path, asked.inputs, asked.workspace
        isolated = {**asked.settings, "workspace.isolate": True}
        self._prepared = load.prepared(replace(asked, settings=isolated))
        self._sound_scripts: set[str] = set()
        first = self._resolver({})
        first.look_over(whole=True)
        self.workspace = first.workspace(asked.workspace)
        self._files = first.attachments.files
        self.declared: dict[str, dict[str, Any]] = first.document.get(("inputs",), {})

    def typed(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The values that are given, each in its input's type. Raises if one does not fit."""
        given, document = {**self.inputs, **inputs}, copy.copy(self._prepared.document)
        document.problems = []
        values = spec_inputs.resolve(document, given, require=True)
        document.raise_problems()
        return {name: value for name, value in values.items() if name in given}

    def require_usable(self) -> None:
        """Raises what is wrong just now with the workspace or the inputs that all runs share."""
        resolver = self._resolver(dict(self._files))
        spec_inputs.resolve(resolver.document, self.inputs, require=False)
        resolver.look_over(whole=True)
        resolver.workspace(self._workspace)

    def shared_outputs(self) -> list[str]:
        """The `output` files that every run would apply to one path, whatever its inputs."""
        holders = [holder for _, holder in places.goal_holders(self._prepared.document)]
        if any(holder.get("commit") for holder in holders):
            return []
        outputs = (holder["output"] for holder in holders if holder.get("output"))
        return [path for path in outputs if not templates.is_template(path)]

    def spec_for(
        self, run: str, inputs: Mapping[str, Any], files: Mapping[str, Any] | None = None
    ) -> Spec:
        """`files` are those of an earlier spec's `source`, which are then not read again."""
        resolver = self._resolver({**self._files, **(files or {})})
        return resolver.resolve({**self.inputs, **inputs}, run, self._workspace)

    def _resolver(self, files: dict[str, Any]) -> Resolver:
        # Only the values are filled in. Their positions, which are far more, can be shared.
        document: Document = copy.copy(self._prepared.document)
        document.data, document.problems = copy.deepcopy(document.data), [*document.problems]
        attachments = _Attachments(document, self.path.parent, files)
        attachments.sound_scripts = self._sound_scripts
        return replace(self._prepared, document=document, attachments=attachments)
