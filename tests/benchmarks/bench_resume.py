"""How long resuming a run of 10,000 events takes, beyond start-up. The target is under a second.

    python tests/benchmarks/bench_resume.py

A scripted maker reads 2 kB files until the run meets its cap on steps. `looprun resume` then loads
the whole journal, decides, and stops at the same cap. Start-up is the same on a run of one step.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import runner
from runner.journal.store import Journal

TURNS, STEPS, REPEATS = 30, 80, 7


def make_run(name: str, steps: int) -> int:
    for turn in range(TURNS):
        Path(f"{turn}.txt").write_text(f"A line of file {turn}.\n" * 100)
    step = [{"tool": "read", "args": {"path": f"{turn}.txt"}} for turn in range(TURNS)]
    Path("replies.yaml").write_text(json.dumps({"maker": [*step, "Not yet."] * steps}))
    spec = {
        "goal": "Read on",
        "model": "script/replies.yaml",
        "checks": [{"shell": "false"}],
        "budget": {"steps": steps, "tokens": "unlimited"},
        "brakes": {"no_progress": "unlimited"},
    }
    Path("spec.yaml").write_text(json.dumps(spec))
    assert runner.run("spec.yaml", run_id=name).reason == "steps"
    # Parsing thousands of scripted replies is no part of resuming a real run.
    Path("replies.yaml").write_text('{"maker": ["Not yet."]}')
    with Journal() as journal:
        return journal.state(name).seq


def resume(name: str) -> tuple[float, float]:
    began, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-m", "runner", "resume", name], capture_output=True)
    assert done.returncode == 4, done.stderr
    return time.perf_counter() - began, sum(os.times()[2:4]) - used


def main() -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        os.environ["LOOPRUN_HOME"] = home
        os.chdir(workspace)
        few, many = make_run("short", 1), make_run("long", STEPS)
        assert many >= 10_000
        pairs = [(resume("short"), resume("long")) for _ in range(REPEATS)]
    print(f"{few:,} events against {many:,}, medians of {REPEATS}")
    for at, clock in enumerate(("elapsed", "processor")):
        short, long = (statistics.median(pair[run][at] for pair in pairs) for run in (0, 1))
        print(f"{clock}: {short:.2f} s and {long:.2f} s, so {long - short:.2f} s beyond start-up")


if __name__ == "__main__":
    main()
