"""What a spec can get wrong about its agents and tools while fitting its schema."""

import re
from collections.abc import Iterator
from typing import Any

from runner.spec import schema, user_schemas
from runner.spec.document import Document
from runner.spec.places import goal_holders
from runner.spec.problems import KeyPath


def check(document: Document) -> None:
    top = document.data
    for path, holder in [*document.entries(("subgoals",)), *document.entries(("handoff",))]:
        if "agent" in holder and "model" in holder:
            _report_two_makers(document, (*path, "agent"), "model")
    if "agent" in top and document.get(("models", "maker")):
        _report_two_makers(document, ("agent",), "models.maker")
    _check_gates(document)
    for path, holder in goal_holders(document):
        _check_tools(document, path)
        if "agent" in holder or ("agent" in top and "model" not in holder):
            _check_judges(document, path)


def built_in() -> list[str]:
    return list(schema.named("spec").at(("tools", 0))["then"]["enum"])


def tool_names(document: Document) -> list[str] | None:
    """Every tool that the maker may have, or None where only an MCP server can say."""
    names = built_in()
    for _, entry in _declared(document):
        if "mcp" in entry and not isinstance(entry.get("allow"), list):
            return None
        names += map(str, entry["allow"] if "mcp" in entry else [entry.get("name")])
    return names


def parameter_names(document: Document, tool: KeyPath) -> list[str]:
    return [str(path[-1]) for path, _ in document.entries(_parameters(document, tool))]


def _parameters(document: Document, tool: KeyPath) -> KeyPath:
    path = (*tool, "parameters")
    given = document.get(path)
    whole = isinstance(given, dict) and user_schemas.is_whole_schema(given)
    return (*path, "properties") if whole else path


def _declared(document: Document) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    for path, _ in goal_holders(document):
        yield from document.entries((*path, "tools"))


def _report_two_makers(document: Document, agent: KeyPath, other: str) -> None:
    document.report(agent, f"`agent` and `{other}` both name the maker: keep one", at_key=True)


def _check_gates(document: Document) -> None:
    rules = list(document.entries(("handoff",)))
    if any("agent" in holder for _, holder in [*goal_holders(document), *rules]):
        for path in (path for path, rule in rules if rule.get("when") == "before_tool"):
            message = (
                "looprun cannot see an agent's tool calls, so `before_tool` would guard nothing: "
                "use a model as the maker, or gate the result with `before_commit`"
            )
            document.report((*path, "when"), message)


def _check_judges(document: Document, holder: KeyPath) -> None:
    roles = (("model",), ("models", "judge"), ("models", "maker"))
    if any(document.get(role) for role in roles):
        return
    for path, entry in document.entries((*holder, "checks")):
        if "judge" in entry and "model" not in entry:
            message = "the maker is an agent, so this judge needs a model: set `models.judge`"
            document.report((*path, "judge"), message, at_key=True)


def _check_tools(document: Document, holder: KeyPath) -> None:
    taken = set(built_in())
    for path, entry in document.entries((*holder, "tools")):
        if "shell" not in entry:
            continue
        if not isinstance(name := entry.get("name"), str):
            document.report(path, "a command tool needs a `name` for the maker to call it by")
        elif name in taken:
            document.report((*path, "name"), f"there is a tool `{name}` already: rename this one")
        taken.add(str(name))
        _check_parameters(document, path)


def _check_parameters(document: Document, tool: KeyPath) -> None:
    path = _parameters(document, tool)
    if path[-1] == "properties":
        user_schemas.lint(document, path[:-1])
    given = document.get(path)
    for name, shape in given.items() if isinstance(given, dict) else ():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            message = f"`{name}` cannot be passed as a variable: use letters, digits and `_`"
            document.report((*path, name), message, at_key=True)
        if not isinstance(shape, dict):
            document.report((*path, name), "give each parameter a schema, such as `{type: string}`")
        elif path[-1] == "parameters":
            user_schemas.lint(document, (*path, name))
