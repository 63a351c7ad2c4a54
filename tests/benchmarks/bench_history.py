"""How long the readers take on 10,000 runs, and on a run of 2,000 turns. Each has one second.

    python tests/benchmarks/bench_history.py

Twenty real runs, of five specs with four outcomes, are stored 500 times each. Commands are timed as
whole processes, and pages as first requests to a new server, which has kept no run in memory.
"""

import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from functools import partial
from pathlib import Path

from msgspec.structs import replace

import runner
from runner.journal.store import Journal
from runner.web.server import serving

RUNS, TURNS, STEPS, REPEATS = 10_000, 39, 50, 7


def run(name, replies, run_id=None, **spec):
    Path("../replies.yaml").write_text(json.dumps({"maker": replies}))
    model = {"name": "script/../replies.yaml", "price": {"input": 3, "output": 15}}
    Path("spec.yaml").write_text(json.dumps({"name": name, "goal": "Work", "model": model, **spec}))
    return runner.run("spec.yaml", run_id=run_id)


def store_many():
    spec = {"output": "letter.md", "checks": [{"match": "Dear"}], "audit": {"sample": 0.3}}
    originals = [
        run(f"spec-{number}", replies, **spec, budget={"steps": steps})
        for number in range(5)
        for replies, steps in ((["Dear"], 2), (["No", "Dear"], 9), (["No"] * 2, 2), (["No"] * 3, 9))
    ]
    with Journal() as journal:
        for result in originals:
            first, *rest = journal.records(result.run)
            for number in range(1, RUNS // len(originals)):
                copy = replace(result, run=f"{result.run}-{number}")
                journal.create(first, copy)
                with journal.database.transaction():
                    for record in rest:
                        journal.append(copy.run, record)


def store_long():
    for turn in range(TURNS):
        Path(f"{turn}.txt").write_text(f"A line of file {turn}.\n" * 100)
    step = [{"tool": "read", "args": {"path": f"{turn}.txt"}} for turn in range(TURNS)]
    limits = {
        "budget": {"steps": STEPS, "tokens": "unlimited", "usd": "unlimited"},
        "brakes": {"no_progress": "unlimited"},
    }
    result = run("long", [*step, "Not yet."] * STEPS, "long", checks=[{"shell": "false"}], **limits)
    assert result.usage.calls >= 2_000


def command(*words):
    subprocess.run([sys.executable, "-m", "runner", *words], check=True, capture_output=True)


def page(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        response.read()


def seconds(work):
    """Elapsed, and of processor time, which depends less on what else the machine does."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - began, sum(os.times()[:4]) - used


def timed_once():
    with serving() as served:
        commands = (["runs"], ["runs", "--json"], ["stats"], ["audit"])
        readers = {" ".join(words): partial(command, *words) for words in commands} | {
            f"the page /{path}": partial(page, served.url + path)
            for path in ("runs/long", "", "stats", "inbox")
        }
        return {name: seconds(work) for name, work in readers.items()}


def main():
    gc.set_threshold(100_000)  # As in `looprun ui`.
    with tempfile.TemporaryDirectory() as base:
        os.environ["LOOPRUN_HOME"] = f"{base}/state"
        os.mkdir(f"{base}/work")
        os.chdir(f"{base}/work")
        store_many()
        store_long()
        rounds = [timed_once() for _ in range(REPEATS)]
    for name in rounds[0]:
        times, used = zip(*(each[name] for each in rounds), strict=True)
        elapsed = f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
        print(f"{name}: {elapsed}; median processor time {statistics.median(used):.2f} s")


if __name__ == "__main__":
    main()
