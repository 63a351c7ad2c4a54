"""Which engine serves a model's name."""

from collections.abc import Callable

import msgspec

from runner.models.protocol import Model
from runner.spec.model import ModelSpec


class Models:
    def __init__(self, engine: Callable[[ModelSpec], Model] | None = None) -> None:
        """With an `engine`, that serves every name."""
        self._engine = engine or _open
        self._open: dict[bytes, Model] = {}

    def __getitem__(self, spec: ModelSpec) -> Model:
        key = msgspec.msgpack.encode(spec)
        if key not in self._open:
            self._open[key] = self._engine(spec)
        return self._open[key]


def _open(spec: ModelSpec) -> Model:
    # Imported on demand: litellm alone takes seconds.
    if spec.engine == "script":
        from runner.models.scripted import ScriptedModel

        return ScriptedModel(spec)
    if spec.engine == "embedded":
        from runner.models.embedded import EmbeddedModel

        return EmbeddedModel(spec)
    from runner.models.hosted import HostedModel

    return HostedModel(spec)
