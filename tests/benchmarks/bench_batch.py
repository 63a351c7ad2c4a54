"""How near `batch -j 16` comes to the model's own rate, and whether its memory stays flat.

    python tests/benchmarks/bench_batch.py [ROWS...]

A server in a process of its own answers in 200 ms, so the ideal is 80 rows a second. Each row is
one step: a call through litellm, an output, a schema check and a delivery. The targets are 70% of
the ideal at 1,000 rows, and at 10,000 rows at most 1.5 times the memory.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.provider import Provider

JOBS, LATENCY = 16, 0.2


def serve(pipe):
    def answer(_):
        time.sleep(LATENCY)
        return '{"label": "fine"}'

    with Provider(answer, record=False) as provider:
        pipe.send(provider.model())
        pipe.recv()


def measure(model, count):
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        spec = {
            "inputs": {"id": {"type": "integer"}, "text": {"type": "string"}},
            "model": model,
            "goal": "Label this review: {{ inputs.text }}",
            "output": "out/{{ inputs.id }}.json",
            "checks": [{"schema": {"type": "object", "required": ["label"]}}],
        }
        Path(workspace, "spec.yaml").write_text(json.dumps(spec))
        rows = (f"{number},Review {number} says that all was fine.\n" for number in range(count))
        Path(workspace, "rows.csv").write_text("id,text\n" + "".join(rows))
        command = f"-m runner batch spec.yaml --inputs rows.csv -j {JOBS} --json".split()
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *command],
            cwd=workspace,
            env={**os.environ, "LOOPRUN_HOME": home},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            said = [process.stderr.readline()]  # Printed once every row has been checked.
            checked = time.perf_counter()
            said += process.stderr
            _, status, usage = os.wait4(process.pid, 0)
        ended = time.perf_counter()
        assert status == 0, "".join(said[-20:])
        assert len(os.listdir(Path(workspace, "out"))) == count
    ideal = count * LATENCY / JOBS
    return {
        "whole command, s": ended - began,
        "start-up and checking, s": checked - began,
        "rows a second, whole": count / (ended - began),
        "% of ideal, whole": 100 * ideal / (ended - began),
        "% of ideal, after start-up": 100 * ideal / (ended - checked),
        "CPU a row, whole, ms": 1000 * (usage.ru_utime + usage.ru_stime) / count,
        "peak memory, MB": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    }


if __name__ == "__main__":
    counts = [int(word) for word in sys.argv[1:]] or [1_000, 10_000]
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    model = ours.recv()
    figures = [measure(model, count) for count in counts]
    print(f"{'rows':28}" + "".join(f"{count:10,}" for count in counts))
    for name in figures[0]:
        print(f"{name:28}" + "".join(f"{each[name]:10.1f}" for each in figures))
    first, last = (figures[at]["peak memory, MB"] for at in (0, -1))
    print(f"memory, last against first: {last / first:.2f}")
