"""Whether the loop solves more than asking again does, for the same tokens.

    python tests/benchmarks/bench_helps.py FOLDER [--model NAME] [--half tune] [--tasks N] ...

All is kept in FOLDER, so the same command goes on where it was stopped. A task's first attempt is
shared by the three strategies, so they differ only in what follows a failure: nothing, the first
prompt again, or looprun's next step. A pass counts if it came within the task's tokens.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from kinds import coding, extraction

from runner.report.stats import rate
from runner.spec.overrides import EMBEDDED_DEFAULT

KINDS = {"coding": coding, "extraction": extraction}
LONGEST_REPLY, TEMPERATURE = 400, 0.7


def batch(workspace, kind, model, tasks, **budget):
    """Each task's result, by its id."""
    maker = {
        "name": model,
        "max_output_tokens": LONGEST_REPLY,
        "params": {"temperature": TEMPERATURE},
    }
    spec = kind.SPEC | {
        "output": f"out/{{{{ inputs.id }}}}.{kind.SUFFIX}",
        "model": maker,
        "budget": {"time": "unlimited", **budget},
    }
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / "spec.yaml").write_text(json.dumps(spec))
    shutil.copy(Path(kind.__file__).with_name(kind.CHECK), workspace)
    rows = "".join(f"{json.dumps(inputs)}\n" for inputs, _ in tasks)
    command = [sys.executable, "-m", "runner", "batch", "spec.yaml", "--inputs", "/dev/stdin"]
    done = subprocess.run(
        [*command, "-j", "1", "--json"],
        cwd=workspace,
        input=rows,
        stdout=subprocess.PIPE,
        text=True,
    )
    results = json.loads(done.stdout)
    if done.returncode == 2 or {"error", "interrupted", "queued"} & {
        it["status"] for it in results
    }:
        sys.exit("Some tasks did not finish. Run this again to go on.")
    return {result["inputs"]["id"]: result for result in results}


def first_steps_tokens(result):
    command = [sys.executable, "-m", "runner", "trace", result["run"], "--steps", "--json"]
    return json.loads(subprocess.check_output(command))[0]["tokens"]


def outcome(kind, workspace, task, result, tokens):
    if result["status"] != "passed" or tokens > kind.TOKENS:
        return "failed"
    return "solved" if kind.is_right(workspace, *task) else "false pass"


def compare(folder, kind, model, tasks):
    """For each strategy, each task's outcome and tokens."""
    # A cap counts a prompt at a token a byte. This one only saves time: the real bound comes after.
    looped = batch(folder / "loop", kind, model, tasks, tokens=2 * kind.TOKENS)
    once, loop = {}, {}
    for task in tasks:
        result = looped[name := task[0]["id"]]
        tokens = result["usage"]["tokens"]
        loop[name] = outcome(kind, folder / "loop", task, result, tokens), tokens
        once[name] = loop[name] if result["steps"] == 1 else ("failed", first_steps_tokens(result))
    blind = dict(once)
    for number in count(2):
        left = [
            (inputs, key)
            for inputs, key in tasks
            if blind[inputs["id"]][0] == "failed" and blind[inputs["id"]][1] < kind.TOKENS
        ]
        if not left:
            break
        results = batch(workspace := folder / f"blind-{number}", kind, model, left, steps=1)
        for task in left:
            result = results[name := task[0]["id"]]
            tokens = blind[name][1] + result["usage"]["tokens"]
            blind[name] = outcome(kind, workspace, task, result, tokens), tokens
    return {"one attempt": once, "blind resampling": blind, "looprun": loop}


def report(name, kind, strategies):
    print(f"\n{name}, {kind.TOKENS:,} tokens for each task")
    solved = {}
    for strategy, tasks in strategies.items():
        solved[strategy] = {task for task, (ending, _) in tasks.items() if ending == "solved"}
        share = rate(len(solved[strategy]), len(tasks))
        false = sum(ending == "false pass" for ending, _ in tasks.values())
        tokens = sum(min(spent, kind.TOKENS) for _, spent in tasks.values())
        print(
            f"  {strategy:18}solved {share.count}/{share.of} ({share.low:.0%} to {share.high:.0%})"
            f", {false} false passes, {tokens:,} tokens"
        )
    ours, theirs = solved["looprun"], solved["blind resampling"]
    wins, losses = len(ours - theirs), len(theirs - ours)
    tail = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    chance = min(1, 2 * tail / 2 ** (wins + losses))
    print(f"  only looprun {wins}, only blind resampling {losses}; sign test p = {chance:.2f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--model", default=EMBEDDED_DEFAULT)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    parser.add_argument("--tasks", type=int, help="only the first so many of the half")
    parser.add_argument("--packages", nargs="+", default=sys.path, help="where human-eval is")
    given = parser.parse_args()
    os.environ["LOOPRUN_HOME"] = str(given.folder / "state")
    os.environ.pop("LOOPRUN_DATABASE_URL", None)
    for name in given.kinds:
        kind = KINDS[name]
        tasks = list(kind.tasks(given.packages))[given.half == "report" :: 2][: given.tasks]
        folder = given.folder / given.model.replace("/", "-") / name / given.half
        report(name, kind, compare(folder, kind, given.model, tasks))


if __name__ == "__main__":
    main()
