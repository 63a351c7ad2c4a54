"""Whether a checklist's cost grows in a straight line: 200 items against 20, at most 11 times.

    python tests/benchmarks/bench_items.py

A scripted maker writes one file for each item, and one shell check looks for it.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import runner
from runner.core.events import Checked, StepStarted
from runner.journal.store import Journal


def measure(count):
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as workspace:
        os.environ["LOOPRUN_HOME"] = home
        os.chdir(workspace)
        names = [f"part{number}" for number in range(count)]
        Path("TODO.md").write_text("".join(f"- [ ] {name}\n" for name in names))
        writes = ({"tool": "write", "args": {"path": name, "content": name}} for name in names)
        replies = [reply for write in writes for reply in (write, "Done.")]
        Path("replies.yaml").write_text(json.dumps({"maker": replies}))
        spec = {
            "goal": "Write {{ item }}",
            "for_each": {"file": "TODO.md"},
            "model": "script/replies.yaml",
            "checks": [{"shell": 'test -f "$ITEM"'}],
        }
        Path("spec.yaml").write_text(json.dumps(spec))
        began, used = time.perf_counter(), sum(os.times()[:4])
        result = runner.run("spec.yaml")
        times = {"elapsed, s": time.perf_counter() - began, "CPU, s": sum(os.times()[:4]) - used}
        assert result.passed
        with Journal() as journal:
            events = [record.event for record in journal.records(result.run)]
    return {
        "check runs": sum(isinstance(event, Checked) for event in events),
        **times,
        "largest header, B": max(len(e.system) for e in events if isinstance(e, StepStarted)),
    }


if __name__ == "__main__":
    measure(2)  # So that neither pays for the imports.
    short, long = measure(20), measure(200)
    print(f"{'':20}{'20 items':>10}{'200 items':>11}{'ratio':>8}")
    for name in short:
        print(f"{name:20}{short[name]:10.2f}{long[name]:11.2f}{long[name] / short[name]:8.2f}")
