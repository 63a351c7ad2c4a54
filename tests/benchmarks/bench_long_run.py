"""Whether a turn costs the same in a run of 2,000 turns as in one of 200.

    python tests/benchmarks/bench_long_run.py

A server on loopback asks for one 2 KB file after another, all in one step, with
`memory.working.max_tokens: 8000`. The summarizer is the same server, and its calls count.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.project import LOOPRUN, call, write
from support.provider import Provider, Say

FILES = 50


class Reader:
    def __init__(self, turns):
        self.left, self.previous = turns, []
        self.requests = self.extending = self.sent = 0
        self.first = self.last = 0.0

    def __call__(self, request):
        self.last = time.perf_counter()
        self.first = self.first or self.last
        messages, size = request.body["messages"], int(request.headers["content-length"])
        self.requests += 1
        self.sent += size
        self.extending += bool(self.previous) and messages[: len(self.previous)] == self.previous
        self.previous = messages
        usage = (size // 4, 20)
        if "tools" not in request.body:
            return Say("It has read many of the pages, and goes on. " * 20, usage=usage)
        self.left -= 1
        if self.left > 1:
            return Say(calls=[call("read", path=f"{self.left % FILES}.txt")], usage=usage)
        return Say(calls=[write("done", "")] if self.left else [], text="Done.", usage=usage)


def measure(turns):
    reader = Reader(turns)
    with tempfile.TemporaryDirectory() as base, Provider(reader, record=False) as provider:
        home, root = Path(base, "state"), Path(base, "work")
        root.mkdir()
        for number in range(FILES):
            (root / f"{number}.txt").write_text(
                f"Page {number:02} has this line, and no more. " * 57
            )
        spec = {
            "goal": "Read on",
            "model": provider.model(context_window=200_000),
            "checks": [{"shell": "test -e done"}],
            "memory": {"working": {"max_tokens": 8000}},
            "budget": dict.fromkeys(("turns_per_step", "tokens", "usd"), "unlimited"),
        }
        (root / "spec.yaml").write_text(json.dumps(spec))
        began = time.perf_counter()
        process = subprocess.Popen(
            [*LOOPRUN, "spec.yaml"],
            cwd=root,
            env={**os.environ, "LOOPRUN_HOME": str(home)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, used = os.wait4(process.pid, 0)
        assert status == 0 and not provider.refusals
        return {
            "prompts, MB": reader.sent / 1e6,
            "stored, MB": sum(path.stat().st_size for path in home.rglob("*")) / 1e6,
            "whole process, s": time.perf_counter() - began,
            "first to last call, s": reader.last - reader.first,
            "CPU, s": used.ru_utime + used.ru_stime,
            "peak memory, MB": used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
            "extending, %": 100 * reader.extending / (reader.requests - 1),
        }


if __name__ == "__main__":
    short, long = measure(200), measure(2_000)
    print(f"{'':24}{'200 turns':>12}{'2,000 turns':>14}{'ratio':>8}")
    for name in short:
        print(f"{name:24}{short[name]:12.2f}{long[name]:14.2f}{long[name] / short[name]:8.2f}")
