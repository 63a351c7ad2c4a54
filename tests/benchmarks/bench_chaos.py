"""200 runs through three workers, while they are killed and PostgreSQL is restarted once.

    python tests/benchmarks/bench_chaos.py redis|sqs|temporal [TASKS [KILLS [SEED]]]

It fails unless every run ended, each that passed was delivered once, and none passed its budget.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import brokers, chaos
from support.servers import Postgres
from support.temporal import Temporal, in_chaos


@contextmanager
def consumers(broker: str, base: Path) -> Iterator[dict[str, Any]]:
    with brokers.BROKERS[broker]() as server:
        queue = server.new_queue()
        yield brokers.as_a_fleet(queue, claim="10s")
        assert queue.dead_letters() == []


@contextmanager
def workers(base: Path) -> Iterator[dict[str, Any]]:
    with Temporal() as server:
        os.environ |= server.environment | {"LOOPRUN_HOME": str(base / "submitter")}
        yield in_chaos(base, "--jobs=4", "--heartbeat-timeout=5s")


# Each starts its servers, and gives what `chaos.endure` needs.
FLEETS = {name: partial(consumers, name) for name in brokers.BROKERS} | {"temporal": workers}


def main(fleet: str, tasks: int = 200, kills: int = 30, seed: int = 0) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        FLEETS[fleet](base := Path(folder).resolve()) as parts,
    ):
        figures = chaos.endure(base, postgres, **parts, tasks=tasks, kills=kills, seed=seed)
    for name, value in asdict(figures).items():
        print(f"{name.replace('_', ' '):<20}{value}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in FLEETS:
        sys.exit(__doc__)
    main(sys.argv[1], *map(int, sys.argv[2:]))
