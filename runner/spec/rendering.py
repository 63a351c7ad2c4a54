"""Check a spec's templates, commands and expressions, and fill the templates in."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import jinja2

from runner.spec import makers, plans, schema, structure, templates, yaml12
from runner.spec.document import Document
from runner.spec.model import FromEnv, declared_name
from runner.spec.paths import is_address
from runner.spec.problems import KeyPath, suggest

# The variables that may be used, each with its keys, or None where any key may be read.
Names = Mapping[str, Collection[str] | None]

_LITERAL_BRACES = "to keep braces as they are, put them between {% raw %} and {% endraw %}"
_TEMPLATE_IN_COMMAND = re.compile(r"\{\{-?\s*(inputs|run|env|args|item|outputs)\b(?:\.(\w+))?")
_LATE_PLACES = (
    "goal, constraints, context, output, and the text and paths of its checks and commits"
)
_WHERE_DEFINED = {
    "item": f"a sub-goal with `for_each` has it in its {_LATE_PLACES}",
    "outputs": f"a sub-goal with `needs` has it in its `if`, `for_each`, {_LATE_PLACES}",
}
_RULE_NAMES: Names = {
    "subgoal": None,
    "step": None,
    "progress": None,
    "usage": ("calls", "tokens", "usd", "seconds"),
    "tool": None,
    "args": None,
}


def find_templates(document: Document, *, whole: bool = True) -> dict[KeyPath, str]:
    """Report what is wrong in any text, and return the text values that are templates."""
    declared = document.get(("inputs",))
    inputs = list(declared) if isinstance(declared, dict) else []
    # A file that is only extended may use inputs that the extending spec declares.
    known = inputs if whole else None
    found = {}
    for path, value, shape in schema.named("spec").walk(document.data):
        if not isinstance(value, str):
            continue
        if "\0" in value:
            document.report(path, "text cannot hold a NUL character: remove it")
        elif _is_command(value, shape):
            _check_command(document, path, value)
        elif shape.get("x-text") == "expression":
            facts = _RULE_NAMES if path[0] == "handoff" else _late_names(document, path)
            _check_expression(document, path, value, {"inputs": known, **facts})
        elif templates.is_template(value):
            found[path] = value
    names: Names = {"inputs": known, "run": ("id", "name"), "env": None}
    return {
        path: text
        for path, text in found.items()
        if _is_sound(document, path, text, {**names, **_late_names(document, path)})
    }


def _is_command(value: str, shape: schema.Shape) -> bool:
    kind = shape.get("x-text")
    return kind == "command" or (kind == "server" and not is_address(value))


def _late_names(document: Document, path: KeyPath) -> Names:
    """What a template in this place may use that is known only as the run goes."""
    if path[-4:-3] == ("tools",) and path[-2] == "shell":
        return {"args": makers.parameter_names(document, path[:-2])}
    return plans.late_names(document, path)


def defer(
    document: Document, found: Mapping[KeyPath, str], values: Mapping[str, Any]
) -> dict[KeyPath, str]:
    """Mark the templates that have to wait for the run, and return the others."""
    now = {}
    for path, text in found.items():
        if any(name in _late_names(document, path) for name, _ in templates.references(text)):
            late = templates.Late(text)
            late.known = values
            document.put(path, late)
        else:
            now[path] = text
    return now


def fill(document: Document, found: Mapping[KeyPath, str], values: Mapping[str, Any]) -> None:
    for path, template in found.items():
        try:
            document.put(path, _filled(path, template, values))
        except templates.EVALUATION_ERRORS as error:
            document.report(path, _explain_failure(template, values, error))
    # A template gives text. Where the schema wants a number or a truth value, it is read as one.
    scalars = ((path, yaml12.scalar(document.get(path))) for path in found)
    if read := {path: value for path, value in scalars if not isinstance(value, str)}:
        for invalid in list(structure.errors(document.data, schema.named("spec"))):
            if (path := tuple(invalid.absolute_path)) in read:
                document.put(path, read[path])


def _filled(path: KeyPath, template: str, values: Mapping[str, Any]) -> str:
    text = templates.render(template, values)
    if isinstance(path[-1], int) and ("env", None) in templates.references(template):
        text = FromEnv(text)
        text.template = template
    return text


def can_fill(template: str, values: Mapping[str, Any]) -> bool:
    """Whether every value that the template names is at hand."""
    return all(
        name in values and (key is None or key in values[name])
        for name, key in templates.references(template)
    )


def _explain_failure(template: str, values: Mapping[str, Any], error: Exception) -> str:
    for name, key in templates.references(template):
        if name == "env" and key and key not in values["env"]:
            return (
                f"`env.{key}` is not set, or is a model key, which `env` never gives: "
                f'set it, or write `env.{key} | default("")`'
            )
    return f"the template cannot be filled in: {error}"


def _check_command(document: Document, path: KeyPath, command: str) -> None:
    if found := _TEMPLATE_IN_COMMAND.search(command):
        key = (found[2] or "name").upper()
        prefix = {"inputs": "INPUT_", "run": "LOOPRUN_RUN_", "env": "", "args": "ARG_"}.get(
            found[1]
        )
        other = {"item": 'use "$ITEM"', "outputs": "read that sub-goal's file"}
        fix = other.get(found[1], f'use "${prefix}{key}"')
        document.report(
            path,
            "a command given as a string runs in the shell and is never a template: "
            f"{fix}, or give the command as a list",
        )


def _check_expression(document: Document, path: KeyPath, expression: str, names: Names) -> None:
    try:
        templates.compile_expression(expression)
    except jinja2.TemplateSyntaxError as error:
        fix = "write it without `{{ }}`" if "{{" in expression else "write one like `step > 3`"
        document.report(path, f"this is not a Jinja expression ({error.message}): {fix}")
    else:
        _is_sound(document, path, "{{ " + expression + " }}", names)
        _check_compared_names(document, path, "{{ " + expression + " }}")


def _check_compared_names(document: Document, path: KeyPath, template: str) -> None:
    """A misspelt name would never match, and leave a gate open without a word."""
    subgoals = [str(at[-1]) for at, _ in document.entries(("subgoals",))]
    known = {"tool": makers.tool_names(document), "subgoal": [*subgoals, "main"]}
    for name, text in templates.comparisons(template):
        if (names := known.get(name)) and declared_name(text) not in names:
            document.report(path, f"there is no {name} `{text}`: {suggest(text, names)}")


def _is_sound(document: Document, path: KeyPath, template: str, names: Names) -> bool:
    before = len(document.problems)
    try:
        used = list(templates.references(template))
    except jinja2.TemplateSyntaxError as error:
        document.report(path, f"this is not a valid template ({error.message}): {_LITERAL_BRACES}")
        return False
    for name, key in used:
        if name not in names:
            fix = _WHERE_DEFINED.get(name) or suggest(name, names)
            if name in (names["inputs"] or ()):
                fix = f"did you mean `inputs.{name}`?"
            elif template == document.get(path) and name not in _WHERE_DEFINED:
                fix += f" (or, {_LITERAL_BRACES})"
            document.report(path, f"`{name}` is not defined: {fix}")
        elif key and (keys := names[name]) is not None and key not in keys:
            fix = suggest(key, keys) if keys else f"declare it under `{name}`"
            if name == "outputs":
                fix = f"`{key}` must have an `output`, and be among this sub-goal's `needs`"
            document.report(path, f"`{name}.{key}` is not defined: {fix}")
    return len(document.problems) == before
