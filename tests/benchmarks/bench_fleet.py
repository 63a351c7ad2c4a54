"""What runs on workers ask of PostgreSQL and Temporal, and how long a takeover takes.

    python tests/benchmarks/bench_fleet.py

The counts are the servers' own: PostgreSQL's log of statements, its transaction ids and its WAL,
and Temporal's metrics. They include `submit`. Logging adds to PostgreSQL's CPU time.
"""

import json
import os
import re
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from runner.spec.invocation import Invocation

sys.path.insert(0, str(Path(__file__).parents[1]))

from runner.control import queueing
from runner.fleet.blueprint import Blueprint
from runner.journal.store import Journal
from support.project import LOOPRUN, call, shell, wait_for, write
from support.provider import Provider, Silence
from support.servers import Postgres, sql
from support.temporal import Temporal

RUNS, TURNS, WAITING, WATCH_SECONDS = 40, 20, 16, 60
SPEC = {
    "goal": "Make a",
    "checks": [{"shell": "test -f a"}],
    "commit": [{"copy": ["a"], "to": "../out/{{ run.id }}"}],
}
FINISH = [write("a", "1"), "Done."]
_STATEMENT = re.compile(r"LOG:  (statement|execute)")


class Bench:
    def __init__(self, base, postgres, temporal):
        self.base, self.postgres, self.temporal = base, postgres, temporal
        self.url = os.environ["LOOPRUN_DATABASE_URL"] = postgres.new_database()
        self._database = self.url.rpartition("/")[2]
        self.ask(f"ALTER DATABASE {self._database} SET log_statement = 'all'")
        (base / "work").mkdir()
        (base / "work/text").write_text("forty bytes of text, on a line of theirs\n" * 50)

    def ask(self, statement):
        """In another database, so that it is not counted."""
        return sql(self.postgres.url(), statement)

    @contextmanager
    def worker(self, queue, name, jobs):
        log, home = self.base / f"{queue}-{name}.log", str(self.base / f"{queue}-{name}")
        with log.open("w") as output:
            command = [*LOOPRUN, "worker", f"--queue={queue}", f"--jobs={jobs}"]
            process = psutil.Popen(
                command, env=os.environ | {"LOOPRUN_HOME": home}, stderr=output, stdout=output
            )
        process.count = lambda words: log.read_text().count(words)
        try:
            wait_for(lambda: process.count("worker: taking"))
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()

    def submit(self, name, queue, count, model):
        if isinstance(model, list):
            (script := self.base / f"{name}-replies.yaml").write_text(json.dumps({"maker": model}))
            model = f"script/{script}"
        (path := self.base / f"{name}.yaml").write_text(json.dumps(SPEC | {"model": model}))
        settings = {"brakes.repeats": 100}
        blueprint = Blueprint(Invocation(path, workspace=self.base / "work", settings=settings))
        with Journal() as journal:
            for run in (f"{name}-{number}" for number in range(count)):
                queueing.submit(journal, blueprint.spec_for(run, {}), run, queue)

    def counters(self, worker):
        [(commits, wal, stored, log, postmaster)] = self.ask(f"""SELECT
            pg_current_xact_id()::text::bigint, pg_current_wal_lsn() - '0/0',
            pg_database_size('{self._database}'), current_setting('data_directory') || '/../log',
            split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int""")
        server = psutil.Process(postmaster)
        found = Counter(
            statements=len(_STATEMENT.findall(Path(log).read_text())),
            writing_commits=commits,
            wal_kb=int(wal) / 1e3,
            stored_kb=stored / 1e3,
            postgres_cpu_ms=sum(map(_cpu_ms, [server, *server.children()])),
            temporal_cpu_ms=_cpu_ms(psutil.Process(self.temporal.pid)),
            worker_cpu_ms=_cpu_ms(worker),
        )
        for labels, count in re.findall(
            r"^service_requests{(.*)} (.+)", self.temporal.metrics(), re.M
        ):
            if 'service_name="frontend"' in labels and 'namespace="default"' in labels:
                found["temporal_requests"] += float(count)
                found[re.search(r'operation="(\w+)"', labels)[1]] += float(count)
        return found

    def connections(self):
        return self.ask(
            f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{self._database}'"
        )[0][0]

    def cost(self, worker, name, model):
        before, passed = self.counters(worker), worker.count("passed")
        self.submit(name, "cost", RUNS, model)
        wait_for(lambda: worker.count("passed") == passed + RUNS, 600)
        time.sleep(3)  # For the workflows to close.
        return _each(self.counters(worker) - before, RUNS)

    def each_second(self, worker, runs):
        before = self.counters(worker)
        time.sleep(WATCH_SECONDS)
        found = _each(self.counters(worker) - before, WATCH_SECONDS * runs)
        return found | {
            "connections": self.connections(),
            "worker_mb": worker.memory_info().rss // 1e6,
        }

    def takeover(self, how):
        """Seconds from the signal until another worker has recorded that it goes on."""
        name = how.name
        with self.worker(name, "first", 1) as first:
            self.submit(name, name, 1, [shell("sleep 45"), *FINISH])
            with self.worker_after(name, first), Journal() as journal:
                signalled = time.time()
                first.send_signal(how)
                wait_for(lambda: len(_resumptions(journal, f"{name}-0")) == 2)
                return round(_resumptions(journal, f"{name}-0")[1] - signalled, 1)

    def worker_after(self, queue, first):
        wait_for(lambda: first.count("taken up"))
        return self.worker(queue, "second", 1)

    def time_to_start(self, worker):
        delays = []
        for number in range(9):
            passed = worker.count("passed")
            self.submit(f"alone{number}", "cost", 1, FINISH)
            wait_for(lambda passed=passed: worker.count("passed") > passed)
            with Journal() as journal:
                run = f"alone{number}-0"
                delays.append(_resumptions(journal, run)[0] - next(journal.records(run)).at)
        return round(statistics.median(delays), 2)


def _resumptions(journal, run):
    return [it.at for it in journal.records(run) if type(it.event).__name__ == "RunResumed"]


def _cpu_ms(process):
    with suppress(psutil.NoSuchProcess):
        return 1e3 * sum(process.cpu_times()[:4])
    return 0


def _each(totals, count):
    return {name: round(total / count, 2) for name, total in totals.items()}


def show(title, figures):
    print(f"{title}: {json.dumps(figures)}", flush=True)


def measure(bench):
    with bench.worker("cost", "only", 4) as worker:
        show("seconds from submit to an idle worker's start", bench.time_to_start(worker))
        show("a run of two turns", short := bench.cost(worker, "short", FINISH))
        long = bench.cost(worker, "long", [call("read", path="text")] * TURNS + FINISH)
        show("each further turn, which reads 2 KB", _each(Counter(long) - Counter(short), TURNS))
    with bench.worker("wait", "only", WAITING) as worker, Provider(Silence()) as provider:
        time.sleep(5)  # For its first polls.
        show("an idle worker, each second", bench.each_second(worker, 1))
        bench.submit("waiting", "wait", WAITING, provider.model("openai"))
        wait_for(lambda: len(provider.requests) == WAITING)
        show(
            f"each of {WAITING} runs that wait on a model, each second",
            bench.each_second(worker, WAITING),
        )
    for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
        show(f"seconds to a takeover after {how.name}", bench.takeover(how))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Temporal() as temporal,
    ):
        os.environ |= temporal.environment | {"LOOPRUN_HOME": f"{folder}/state"}
        measure(Bench(Path(folder), postgres, temporal))
