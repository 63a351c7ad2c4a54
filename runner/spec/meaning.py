"""What a spec can get wrong while fitting its schema.

These run even when the schema found errors, so that a person sees everything at once. They pass
over values of the wrong shape, which have been reported already.
"""

import graphlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from runner.spec import schema
from runner.spec.document import Document
from runner.spec.model import BRAKES
from runner.spec.problems import KeyPath, closest, suggest

_RETRY_OPTIONS = ("model", "times")


def check(document: Document) -> None:
    _check_layout(document)
    _check_needs(document)
    for path, holder in goal_holders(document):
        _check_output(document, (*path, "output"))
        for where, entry in document.entries((*path, "checks")):
            _check_subject(document, where, entry, has_output="output" in holder)
    for path, rule in document.entries(("handoff",)):
        _check_rule(document, path, rule)


def goal_holders(document: Document) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The top level and each sub-goal: the mappings that may hold checks."""
    yield (), document.data
    yield from document.entries(("subgoals",))


def models(document: Document) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Every model that is named, as a mapping, with the path of its name."""
    for path, value, shape in schema.named("spec").walk(document.data):
        if shape.get("$ref") == "#/$defs/model":
            yield ((*path, "name"), value) if isinstance(value, dict) else (path, {"name": value})


def stays_inside(path: str) -> bool:
    written = PurePosixPath(path)
    return not written.is_absolute() and ".." not in written.parts and not path.startswith("~")


def _check_layout(document: Document) -> None:
    top = document.data
    no_checks = "needs at least one check, such as `checks: [{shell: pytest -q}]`"
    if "subgoals" not in top:
        misspelt = any(closest(key, ["checks", "subgoals"]) for key in top if key != "checks")
        if top.get("checks", []) == [] and not misspelt:
            document.report(("checks",), f"the spec {no_checks}")
        return
    if "output" in top:
        document.report(("output",), "move `output` into the sub-goal that writes it", at_key=True)
    for path, subgoal in document.entries(("subgoals",)):
        if subgoal.get("checks") == []:
            document.report((*path, "checks"), f"the sub-goal `{path[-1]}` {no_checks}")
        if path[-1] == "main" and top.get("checks"):
            message = "the top-level `checks` form the sub-goal `main`: give this one another name"
            document.report(path, message, at_key=True)


def _check_needs(document: Document) -> None:
    graph: dict[str, list[str]] = {}
    subgoals = list(document.entries(("subgoals",)))
    for path, subgoal in subgoals:
        names = document.data["subgoals"]
        needs = subgoal["needs"] if isinstance(subgoal.get("needs"), list) else []
        graph[str(path[-1])] = [need for need in needs if isinstance(need, str)]
        for index, need in enumerate(needs):
            if isinstance(need, str) and isinstance(names, dict) and need not in names:
                message = f"there is no sub-goal `{need}`: {suggest(need, names)}"
                document.report((*path, "needs", index), message)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        message = f"`needs` goes round in a cycle, {' -> '.join(cycle)}: remove one of these links"
        document.report(("subgoals", cycle[0], "needs"), message)


def _check_output(document: Document, path: KeyPath) -> None:
    output = document.get(path)
    if isinstance(output, str) and not stays_inside(output):
        document.report(path, f"`{output}` is outside the workspace: give a path within it")


def _check_subject(
    document: Document, path: KeyPath, entry: dict[str, Any], *, has_output: bool
) -> None:
    for kind, option in (("schema", "file"), ("judge", "files")):
        if kind in entry and option not in entry and not has_output:
            message = f"this `{kind}` check has nothing to read: add `{option}`, or set `output`"
            document.report(path, message)


def _check_rule(document: Document, path: KeyPath, rule: dict[str, Any]) -> None:
    then = rule.get("then")
    if then == "retry" and rule.get("when") not in ("stuck", *BRAKES):
        message = f"`{then}` is only for `stuck` and its kinds: use `ask` or `stop` here"
        document.report((*path, "then"), message)
    for option in _RETRY_OPTIONS:
        if option in rule and then != "retry":
            message = f"`{option}` has no effect without `then: retry`: add that, or remove this"
            document.report((*path, option), message, at_key=True)
