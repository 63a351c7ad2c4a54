"""The values of a spec's inputs: given by a caller, typed on a command line, or defaulted."""

from collections.abc import Mapping
from typing import Any

from runner.spec import user_schemas, yaml12
from runner.spec.document import Document
from runner.spec.problems import Problem, SpecError, suggest


class Typed(str):
    """Text from a command line, which takes the type of its input."""


def resolve(document: Document, given: Mapping[str, Any], *, require: bool) -> dict[str, Any]:
    declared = {str(path[-1]): schema for path, schema in document.entries(("inputs",))}
    values = {}
    for name in given.keys() - declared.keys():
        fix = suggest(name, declared) if declared else "declare it under `inputs`"
        document.problems.append(Problem(f"-i {name}", 0, 0, f"the spec has no such input: {fix}"))
    variables: dict[str, str] = {}
    for name, schema in declared.items():
        path = ("inputs", name)
        if (first := variables.setdefault(name.upper(), name)) != name:
            message = f"`{name}` and `{first}` would both be $INPUT_{name.upper()}: rename one"
            document.report(path, message, at_key=True)
        if not user_schemas.lint(document, path):
            continue
        if name in given:
            values[name] = _typed(given[name], schema)
            if reason := _objection(schema, values[name]):
                document.problems.append(Problem(f"-i {name}", 0, 0, reason))
        elif "default" in schema:
            values[name] = schema["default"]
            if reason := _objection(schema, values[name]):
                document.report((*path, "default"), f"the default does not fit: {reason}")
        elif require:
            message = f"the input `{name}` has no default: give it with `-i {name}=VALUE`"
            document.report(path, message, at_key=True)
    return values


def _objection(schema: dict[str, Any], value: Any) -> str:
    return "; ".join(error.message[-300:] for error in user_schemas.violations(schema, value)[:3])


def _typed(value: Any, schema: dict[str, Any]) -> Any:
    if not isinstance(value, Typed):
        return value
    text = str(value)
    if schema.get("type") == "string" or not _objection(schema, text):
        return text
    try:
        return yaml12.load(text, "input")
    except SpecError:
        return text  # The caller reports that it is not of the input's type.
