"""What a spec can get wrong while fitting its schema.

These run even when the schema found errors, so that a person sees everything at once. They pass
over values of the wrong shape, which have been reported already.
"""

import graphlib
import re
from pathlib import PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from runner.spec import schema, units
from runner.spec.document import Document
from runner.spec.model import BRAKES
from runner.spec.paths import stays_inside
from runner.spec.places import goal_holders
from runner.spec.problems import KeyPath, Problem, closest, suggest
from runner.spec.templates import Late
from runner.text import size

_RETRY_OPTIONS = ("model", "agent", "times", "rollback")


def check(document: Document, *, whole: bool = True) -> None:
    if whole:
        _check_layout(document)
    _check_needs(document)
    for path, holder in goal_holders(document):
        _check_output(document, (*path, "output"))
        for where, entry in document.entries((*path, "checks")):
            _check_subject(document, where, entry, has_output="output" in holder)
            _check_patterns(document, where)
        for where, entry in document.entries((*path, "commit")):
            if "copy" in entry and "to" not in entry:
                document.report(where, "`copy` needs `to`: add the folder to copy to")
    _check_output(document, ("memory", "persistent", "notes"))
    _check_goals_fit(document)
    _check_workspace(document)
    for path, rule in document.entries(("handoff",)):
        _check_rule(document, path, rule)


def _check_layout(document: Document) -> None:
    top = document.data
    no_checks = "needs at least one check, such as `checks: [{shell: pytest -q}]`"
    if "subgoals" not in top:
        misspelt = any(closest(key, ["checks", "subgoals"]) for key in top if key != "checks")
        if top.get("checks", []) == [] and not misspelt:
            document.report(("checks",), f"the spec {no_checks}")
        return
    for key, which in (("output", "writes it"), ("for_each", "is done for each item")):
        if key in top:
            document.report((key,), f"move `{key}` into the sub-goal that {which}", at_key=True)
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
    one_file = {kind: "file" for kind, keys in schema.check_kinds().items() if "file" in keys}
    # With no `files`, a judge or a person reads the diff. A service cannot.
    for kind, option in (one_file | {"http": "files"}).items():
        if kind in entry and option not in entry and not has_output:
            message = f"this `{kind}` check has nothing to read: add `{option}`, or set `output`"
            document.report(path, message)


def _check_rule(document: Document, path: KeyPath, rule: dict[str, Any]) -> None:
    then = rule.get("then")
    if then in ("retry", "skip") and rule.get("when") not in ("stuck", *BRAKES):
        message = f"`{then}` is only for `stuck` and its kinds: use `ask` or `stop` here"
        document.report((*path, "then"), message)
    for option in _RETRY_OPTIONS:
        if option in rule and then != "retry":
            message = f"`{option}` has no effect without `then: retry`: add that, or remove this"
            document.report((*path, option), message, at_key=True)


def _check_patterns(document: Document, check: KeyPath) -> None:
    for path in ((*check, "match"), (*check, "metric", "pattern")):
        if not isinstance(pattern := document.get(path), str) or isinstance(pattern, Late):
            continue
        try:
            groups = re.compile(pattern).groups
        except (re.error, OverflowError) as error:
            fix = "put a backslash before a character that stands for itself"
            document.report(path, f"this is not a regular expression ({error}): {fix}")
        else:
            if path[-1] == "pattern" and not groups:
                document.report(path, r"put brackets around the number, as in `took ([\d.]+)`")


def _check_workspace(document: Document) -> None:
    def setting(key: str, default: Any = None) -> Any:
        return document.get(("workspace", key), default)

    for key in ("protect", "writable", "hide", "include"):
        for index, pattern in enumerate(setting(key) if isinstance(setting(key), list) else ()):
            _check_path_pattern(document, ("workspace", key, index), str(pattern))
    if setting("include") and not setting("isolate"):
        message = "`include` has no effect without `isolate: true`: add that, or remove this"
        document.report(("workspace", "include"), message, at_key=True)
    if setting("network") is False and setting("sandbox", "none") == "none":
        message = "only a sandbox can cut off the network: add `sandbox: bubblewrap`"
        document.report(("workspace", "network"), message, at_key=True)


def _check_path_pattern(document: Document, path: KeyPath, pattern: str) -> None:
    if ".." in PurePosixPath(pattern.removeprefix("!")).parts:
        document.report(path, f"`{pattern}` is outside the workspace: give a pattern within it")
    try:
        GitIgnoreSpec.from_lines([pattern], backend="simple")
    except (ValueError, re.error):
        fix = "write one like `tests/` or `*.lock`"
        document.report(path, f"`{pattern}` is not a gitignore-style pattern: {fix}")


def _check_goals_fit(document: Document) -> None:
    """The default size depends on the model, so a run checks that when it starts."""
    tokens = document.get(("memory", "persistent", "max_tokens"))
    if not re.match(schema.named("spec").root["$defs"]["count"]["pattern"], str(tokens)):
        return None
    for path, _ in goal_holders(document):
        places = ((*at, key) for at in ((), path) for key in ("goal", "constraints"))
        values = (document.get(place, "") for place in places)
        text = "".join({"".join(map(str, v)) if isinstance(v, list) else str(v) for v in values})
        need = size(text) // units.TIER_BYTES_PER_TOKEN
        if need > units.count(tokens):
            message = (
                f"the goal and the constraints are about {need:,} tokens: move the detail to "
                "`context`, or raise `memory.persistent.max_tokens`"
            )
            return document.report((*path, "goal"), message)
    return None


def warnings(document: Document) -> list[Problem]:
    """What is valid, and weaker than it looks."""
    if document.get(("workspace", "sandbox"), "none") != "none":
        return []
    checks = (
        entry for at, _ in goal_holders(document) for entry in document.entries((*at, "checks"))
    )
    places: list[KeyPath] = [("workspace", "hide")] if document.get(("workspace", "hide")) else []
    places += [(*path, "hidden") for path, entry in checks if entry.get("hidden")]
    noted = Document(document.data, document.root)
    for path in places[:1]:
        noted.report(
            path,
            "warning: with no sandbox, hiding stops only accidental reading, for the maker's shell "
            "can open any file. Set `workspace.sandbox` to enforce it",
            at_key=True,
        )
    return noted.problems
