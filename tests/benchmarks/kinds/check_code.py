"""Runs $INPUT_TESTS on a solution, and prints a verdict."""

import ast
import json
import os
import sys
from pathlib import Path


def run(node, names):
    exec(compile(ast.Module([node], []), "tests", "exec"), names)


def fault(node, names):
    try:
        run(node, names)
    except AssertionError:
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare):
            call = ast.unparse(node.test.left)
            return f"`{ast.unparse(node.test)}` is false: it gives {eval(call, names)!r:.200}"
        return f"`{ast.unparse(node)[:200]}` fails"
    return None


if not (solution := Path(sys.argv[1])).exists():
    sys.exit(f"{solution} does not exist.")
names = {"__name__": "solution"}
# The task's own text comes first, for the imports and helpers that a reply may leave out.
exec(os.environ["INPUT_PROMPT"], names)
tests = ast.parse(os.environ["INPUT_TESTS"]).body
try:
    exec(compile(solution.read_text(), "solution", "exec"), names)
    faults = [found for node in tests if (found := fault(node, names))]
except SystemExit:
    sys.exit("The solution exited before the tests were over.")
verdict = {
    "passed": not faults,
    "score": 1 - len(faults) / len(tests),
    "reason": "\n".join(faults[:2]),
}
print("\n" + json.dumps(verdict))
