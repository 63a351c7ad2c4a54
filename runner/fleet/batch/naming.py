"""Which run a row is. Its id comes from its values, so rows can be added and reordered."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.core.state import State
from runner.fleet.batch.roster import Roster
from runner.fleet.blueprint import Blueprint
from runner.journal.store import Journal
from runner.spec.problems import Refusal

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,59}")
_RESTARTED = re.compile(r"(.+)\.(\d{1,4})")


@dataclass
class Naming:
    blueprint: Blueprint
    journal: Journal
    roster: Roster
    batch: str | None
    restart: bool

    def __post_init__(self) -> None:
        if self.batch is not None and not _NAME.fullmatch(self.batch):
            fix = "use up to 60 letters, digits, - _ and ."
            raise Refusal(f"`{self.batch}` cannot be a batch's id: {fix}")

    def of_row(self, inputs: dict[str, Any]) -> tuple[str, list[State]]:
        """The row's run, and those that it has had so far, the latest last."""
        place = os.path.realpath(self.blueprint.path), str(self.blueprint.workspace)
        identity = json.dumps([*place, inputs], sort_keys=True).encode()
        digest = hashlib.sha256(identity).hexdigest()[:16]
        copy = self.roster.count_equal(digest)
        first = "-".join(filter(None, [self.batch, digest, str(copy) if copy > 1 else ""]))
        attempts = self._restarts.get(first, 1)
        runs = [first, *(f"{first}.{attempt}" for attempt in range(2, attempts + 1))]
        # Any of them may have been pruned.
        earlier = [self.journal.state(run) for run in runs if self.journal.exists(run)]
        if not earlier:
            return first, earlier
        latest = earlier[-1]
        stays = not self.restart or latest.status in ("passed", "waiting")
        if stays or self.journal.is_live(latest.run):
            return latest.run, earlier
        return f"{first}.{attempts + 1}", earlier

    @cached_property
    def _restarts(self) -> dict[str, int]:
        """By the id of a row's first run, the number of its latest."""
        ids = filter(None, map(_RESTARTED.fullmatch, self.journal.ids_like("%.%")))
        return dict(sorted((run[1], int(run[2])) for run in ids))
