"""HumanEval (OpenAI, MIT licence), read from the `human-eval` package and never stored here.

The loop's check gets the first half of each task's assertions. Scoring uses them all.
"""

import ast
import gzip
import json
from importlib import metadata
from pathlib import Path

from runner.control import trial
from runner.spec.invocation import Invocation
from runner.spec.load import load

CHECK, SUFFIX, TOKENS = "check_code.py", "py", 2_500
SPEC = {
    "goal": "Complete this Python function.\n\n```python\n{{ inputs.prompt }}\n```",
    "inputs": {name: {"type": "string"} for name in ("id", "prompt", "function", "tests")},
    "checks": [{"name": "tests", "shell": f'python3 {CHECK} "out/$INPUT_ID.py"', "timeout": 20}],
    "workspace": {"sandbox": "bubblewrap"},
}


def tasks(packages):
    """Each with its inputs and its answer key. One whose tests cannot be halved is left out."""
    [package] = metadata.distributions(name="human-eval", path=packages)
    [data] = (file for file in package.files if file.name == "HumanEval.jsonl.gz")
    with gzip.open(data.locate(), "rt") as lines:
        for task in map(json.loads, lines):
            if len(statements := _statements(task["test"], task["entry_point"])) > 1:
                inputs = {
                    "id": task["task_id"].partition("/")[2],
                    "prompt": task["prompt"].strip(),
                    "function": task["entry_point"],
                    "tests": "\n".join(statements[: len(statements) // 2]),
                }
                yield inputs, f"{task['test']}\ncheck({task['entry_point']})"


def _statements(test, function):
    """The assertions that stand alone, in terms of the function's own name."""
    [check] = (node for node in ast.parse(test).body if getattr(node, "name", "") == "check")
    found = []
    for node in check.body:
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        used = {name.id for name in names} - {"abs", "tuple", "set", "sorted", "len", "round"}
        if isinstance(node, ast.Assert) and used == {"candidate"}:
            for name in names:
                name.id = function if name.id == "candidate" else name.id
            found.append(ast.unparse(ast.Assert(node.test)))
    return found


def is_right(workspace: Path, inputs, key):
    """By the same check, in the same sandbox, with all the tests."""
    given = inputs | {"tests": key}
    spec = load(Invocation(workspace / "spec.yaml", given, workspace=workspace), "scoring")
    return trial.check(spec, "scoring")["main"].passed
