"""A spec that is read once, and makes an isolated run for each set of inputs."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.spec import load
from runner.spec.model import Spec


class Blueprint:
    def __init__(
        self,
        path: Path,
        *,
        inputs: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        model: str | None = None,
        agent: str | None = None,
        workspace: Path | None = None,
        policy: str | None = None,
    ) -> None:
        """`inputs` serve where a run has none of its own. A spec that suits none is refused."""
        self._inputs, self._workspace = inputs or {}, workspace
        isolated = {**(settings or {}), "workspace.isolate": True}
        self._prepared = load.prepared(path, isolated, model, agent, policy)
        copy.deepcopy(self._prepared).look_over(whole=True)

    def spec_for(self, run: str, inputs: Mapping[str, Any]) -> Spec:
        resolver = copy.deepcopy(self._prepared)
        return resolver.resolve({**self._inputs, **inputs}, run, self._workspace)
