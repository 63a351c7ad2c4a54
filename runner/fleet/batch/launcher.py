"""Launching a row: as any run, with what all rows share found out once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from runner.control.launch import Launcher
from runner.fleet.batch.deliveries import Deliveries
from runner.fleet.batch.ground import Ground
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from runner.models.purse import Purse
from runner.models.registry import Models
from runner.runtime import Runtime
from runner.spec.model import Source, Spec
from runner.workspace.ignore import IgnoreRules


@dataclass(frozen=True)
class Shared:
    models: Models
    purse: Purse | None
    deliveries: Deliveries
    ground: Ground
    ignore: IgnoreRules
    spec_commit: str | None


class RowLauncher(Launcher):
    def __init__(self, journal: Journal, interrupt: threading.Event, shared: Shared) -> None:
        super().__init__(journal, interrupt=interrupt, models=shared.models, purse=shared.purse)
        self._shared = shared

    def spec_commit(self, source: Source) -> str | None:
        return self._shared.spec_commit

    def survey(self, spec: Spec) -> IgnoreRules:
        return self._shared.ignore

    @contextmanager
    def runtime(
        self, spec: Spec, recorder: JournalRecorder, ignore: IgnoreRules | None = None
    ) -> Iterator[Runtime]:
        with super().runtime(spec, recorder, ignore) as runtime:
            self._shared.deliveries.govern(runtime)
            yield replace(runtime, origin=self._shared.ground)
