"""Whether the loop solves more than asking again does, for the same tokens.

    python tests/benchmarks/bench_helps.py FOLDER [--model NAME] [--half tune] [--tasks N] ...

All is kept in FOLDER, so the same command goes on where it was stopped. Take a new one after a
change to looprun or to `--set`. A task's first attempt is shared by the three strategies, so they
differ only in what follows a failure: nothing, the first prompt again, or looprun's next step. A
pass counts if it came within the task's tokens.

The loop runs with its brakes lifted. Its journal shows where the default ones would have ended it,
so one run gives both figures.
"""

import argparse
import io
import json
import math
import os
import shutil
import sys
from collections import defaultdict
from contextlib import chdir, redirect_stdout, suppress
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from kinds import coding, extraction

from runner import cli
from runner.core import brakes, fold
from runner.core.events import CallFinished
from runner.journal.store import Journal
from runner.report.stats import rate
from runner.spec.invocation import Invocation
from runner.spec.load import load
from runner.spec.overrides import EMBEDDED_DEFAULT

KINDS = {"coding": coding, "extraction": extraction}
LONGEST_REPLY, TEMPERATURE = 400, 0.7
SHORTEST_ATTEMPT = 200  # No prompt and reply here have fewer tokens.
LIFTED = ("brakes.no_progress=99", "brakes.oscillation=99")


def batch(workspace, kind, given, tasks, **limits):
    """Each task's result, by its id. In this process, so that a model is loaded only once."""
    maker = {
        "name": given.model,
        "max_output_tokens": LONGEST_REPLY,
        "params": {"temperature": TEMPERATURE},
    }
    output = f"out/{{{{ inputs.id }}}}.{kind.SUFFIX}"
    spec = kind.SPEC | {"output": output, "model": maker, **limits}
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / "spec.yaml").write_text(json.dumps(spec))
    shutil.copy(Path(kind.__file__).with_name(kind.CHECK), workspace)
    rows = workspace.with_suffix(".jsonl")
    rows.write_text("".join(f"{json.dumps(inputs)}\n" for inputs, _ in tasks))
    words = ["batch", "spec.yaml", f"--inputs={rows}", f"--jobs={given.jobs}", "--json"]
    words += [f"--set={setting}" for setting in ("budget.time=unlimited", *given.set, *LIFTED)]
    with chdir(workspace), redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        cli.main(words)
    results = json.loads(printed.getvalue())
    unfinished = ("error", "interrupted", "queued")
    if "error" in results or any(result["status"] in unfinished for result in results):
        sys.exit("Some tasks did not finish. Run this again to go on.")
    return {result["inputs"]["id"]: result for result in results}


def usages(result):
    """Only of calls that were answered, so that stopping the benchmark costs no task anything."""
    with Journal() as journal:
        events = (record.event for record in journal.records(result["run"]))
        return [event.usage for event in events if isinstance(event, CallFinished)]


def tokens_of(calls):
    return sum(usage.input + usage.output for usage in calls)


def steps_until_stuck(workspace, inputs, result):
    """After how many steps the default brakes would have ended the run, if they would have."""
    defaults = load(Invocation(workspace / "spec.yaml", inputs), "defaults").brakes
    with Journal() as journal:
        first, *rest = journal.records(result["run"])
    state = fold.begin(result["run"], first)
    for record in rest:
        fold.apply(state, record)
        failing = (stint := state.stint) and stint.steps and not state.active.round.passed
        if failing and brakes.fired(defaults, stint.ending, state.swings, stint.scores):
            return stint.steps
    return None


def outcome(kind, workspace, task, result, tokens):
    if result["status"] != "passed" or tokens > kind.TOKENS:
        return "failed"
    return "solved" if kind.is_right(workspace, *task) else "false pass"


def compare(folder, kind, given, tasks):
    """For each strategy, each task's outcome and tokens."""
    # `budget.tokens` would reserve a token for each byte of a prompt, and so stop too early.
    # A run that lost a call was charged a guess for it, so it goes on to its last step.
    spent = f"usage.tokens > {kind.TOKENS - SHORTEST_ATTEMPT} and usage.calls == step"
    limit = [{"when": "after_step", "if": spent, "then": "stop"}]
    looped = batch(folder / "loop", kind, given, tasks, handoff=limit)
    once, loop, braked, prompt = {}, {}, {}, {}
    for task in tasks:
        result = looped[name := task[0]["id"]]
        calls = usages(result)
        tokens = tokens_of(calls)
        loop[name] = outcome(kind, folder / "loop", task, result, tokens), tokens
        stuck = steps_until_stuck(folder / "loop", task[0], result)
        braked[name] = ("failed", tokens_of(calls[:stuck])) if stuck else loop[name]
        once[name] = loop[name] if result["steps"] == 1 else ("failed", tokens_of(calls[:1]))
        prompt[name] = calls[0].input
    blind = dict(once)
    for number in count(2):
        left = [
            (inputs, key)
            for inputs, key in tasks
            if blind[name := inputs["id"]][0] == "failed"
            and blind[name][1] + prompt[name] < kind.TOKENS
        ]
        if not left:
            break
        workspace = folder / f"blind-{number}"
        results = batch(workspace, kind, given, left, budget={"steps": 1})
        for task in left:
            result = results[name := task[0]["id"]]
            tokens = blind[name][1] + tokens_of(usages(result))
            blind[name] = outcome(kind, workspace, task, result, tokens), tokens
    return {
        "one attempt": once,
        "blind resampling": blind,
        "looprun": braked,
        "without brakes": loop,
    }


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
    for strategy in ("looprun", "without brakes"):
        ours, theirs = solved[strategy], solved["blind resampling"]
        wins, losses = len(ours - theirs), len(theirs - ours)
        said = f"only {strategy} {wins}, only blind resampling {losses}"
        print(f"  {said}; sign test p = {sign_test(wins, losses):.2f}", flush=True)


def sign_test(wins, losses):
    tail = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    return min(1, 2 * tail / 2 ** (wins + losses))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--model", default=EMBEDDED_DEFAULT)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    parser.add_argument("--tasks", type=int, help="only the first so many of the half")
    parser.add_argument("--packages", nargs="+", default=sys.path, help="where human-eval is")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="how many tasks at a time")
    parser.add_argument("--set", action="append", default=[], help="as `looprun run` takes it")
    given = parser.parse_args()
    os.environ["LOOPRUN_HOME"] = str(given.folder / "state")
    os.environ.pop("LOOPRUN_DATABASE_URL", None)
    for name in given.kinds:
        kind = KINDS[name]
        tasks = list(kind.tasks(given.packages))[given.half == "report" :: 2][: given.tasks]
        folder = given.folder / given.model.replace("/", "-") / name / given.half
        strategies = defaultdict(dict)
        # A few tasks at a time go through all strategies, while a server has their prompts cached.
        for start in range(0, len(tasks), given.jobs):
            found = compare(folder, kind, given, tasks[start : start + given.jobs])
            for strategy, outcomes in found.items():
                strategies[strategy] |= outcomes
            report(name, kind, strategies)


if __name__ == "__main__":
    main()
