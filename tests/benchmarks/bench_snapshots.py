"""What snapshots add to a step, to start-up and to memory.

    python tests/benchmarks/bench_snapshots.py

The targets: in a tree of 20,000 files, a step that changes one costs at most 5 times `git status`,
and memory does not grow with the size of a file. A step's cost is the snapshot after the maker and
the one after a shell check, with their journal writes. It alternates with `git status`.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from runner.control.launch import Launcher, survey_workspace
from runner.journal.store import Journal
from runner.loop import prepare
from runner.spec import load
from runner.spec.invocation import Invocation

FOLDERS, FILES, REPEATS = 1_000, 20, 21
SPEC = {"goal": "Go", "model": "script/replies.yaml", "checks": [{"shell": "test -e done"}]}
REPLIES = {"maker": [{"tool": "write", "args": {"path": "done", "content": ""}}, "Done."]}


def enter(folder: Path) -> None:
    folder.mkdir()
    os.chdir(folder)
    Path("spec.yaml").write_text(json.dumps(SPEC))
    Path("replies.yaml").write_text(json.dumps(REPLIES))


def git(*args: str) -> None:
    settings = ("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    subprocess.run(["git", *settings, *args], check=True, capture_output=True)


def clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def timed(work, *args) -> list[float]:
    """Elapsed and processor seconds. The second depends less on what else the machine does."""
    began = clocks()
    work(*args)
    return [end - start for start, end in zip(began, clocks(), strict=True)]


def plant() -> list[Path]:
    rng, paths = random.Random(1), []
    for number in range(FOLDERS):
        folder = Path(f"package{number // 25}/module{number}")
        folder.mkdir(parents=True)
        paths += [folder / f"file{index}.py" for index in range(FILES)]
    for path in paths:
        path.write_text(rng.randbytes(1_000).hex("\n", 30))
    Path(".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n" for n in range(25)))
    for command in (("init",), ("add", "."), ("commit", "-m", "Start")):
        git(*command)
    time.sleep(1.1)  # Or git would read again the files that are as new as its index.
    git("status")
    return paths


def snapshots_of_a_step(guard) -> None:
    guard.note("maker")
    guard.put_back_protected("tamper")
    guard.drop_bytecode()
    guard.note("check")
    guard.put_back_protected("check")


def steps() -> None:
    paths, pairs = plant(), []
    with Journal() as journal, journal.own("bench"):
        launcher = Launcher(journal)
        spec, recorder = launcher.create(load.load(Invocation(Path("spec.yaml")), "bench"), "bench")
        walks = timed(survey_workspace, spec, journal.home)
        with launcher.runtime(spec, recorder) as runtime:
            first = timed(prepare, runtime)
            for path in random.Random(2).sample(paths, REPEATS):
                path.write_text("changed\n")
                pairs.append((timed(git, "status"), timed(snapshots_of_a_step, runtime.guard)))
            assert len(recorder.state.files.changed) == REPEATS
    for clock, name in enumerate(("elapsed", "processor")):
        theirs, ours = (
            statistics.median(times[clock] for times in side) * 1_000
            for side in zip(*pairs, strict=True)
        )
        print(f"{len(paths):,} files of 2 kB, {name} time")
        print(f"  start-up walks: {walks[clock]:.2f} s; first snapshot: {first[clock]:.2f} s")
        print(f"  git status: {theirs:.0f} ms; a step: {ours:.0f} ms (medians of {REPEATS})")
        print(f"  ratio: {ours / theirs:.1f}")


def peak_memory(megabytes: int) -> None:
    with open("large.bin", "wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    command = [sys.executable, "-m", "runner", "spec.yaml"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    print(f"a run beside a file of {megabytes} MB: {peak:.0f} MB at its peak")


def main() -> None:
    with tempfile.TemporaryDirectory() as base:
        os.environ["LOOPRUN_HOME"] = f"{base}/state"
        # First, since a child's peak starts from the size of its parent.
        for megabytes in (20, 200):
            enter(Path(base, str(megabytes)))
            peak_memory(megabytes)
        enter(Path(base, "tree"))
        steps()


if __name__ == "__main__":
    main()
