"""Validate a document against one of our schemas, and say each error in plain words."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from runner.spec.document import Document
from runner.spec.problems import KeyPath, closest, dotted, quoted, suggest
from runner.spec.schema import Schema, Shape

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping of `key: value`",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above"}


def errors(data: Any, schema: Schema) -> Iterator[ValidationError]:
    return Draft202012Validator(schema.root).iter_errors(data)


def check(document: Document, schema: Schema, unknown_yet: Collection[KeyPath] = ()) -> None:
    """Report every error, apart from those in values that are `unknown_yet`."""
    for error in errors(document.data, schema):
        path = tuple(error.absolute_path)
        if path in unknown_yet:
            continue
        # The part that objects, which under `then` is not the one that the path leads to.
        shape: Any = error.schema
        if "propertyNames" in error.absolute_schema_path:
            _report_key(document, error, path, schema.at(path))
        elif error.validator == "additionalProperties":
            for key in _unknown_keys(error.instance, shape):
                fix = _fix_for_key(key, shape, schema)
                document.report((*path, key), f"unknown key `{key}`: {fix}", at_key=True)
        elif error.validator in ("required", "anyOf"):
            _report_missing(document, error, path, shape)
        else:
            document.report(path, f"{_name(path)} {_describe(error)}")


def _name(path: KeyPath) -> str:
    return f"`{dotted(path)}`" if path else "the file"


def _unknown_keys(value: Any, shape: Shape) -> list[str]:
    return [key for key in value if key not in shape["properties"]]


def _fix_for_key(key: str, shape: Shape, schema: Schema) -> str:
    if (homes := schema.homes(key)) and not closest(key, shape["properties"], cutoff=0.88):
        places = [f"`{home}`" if "." in home else "the top level" for home in homes[:2]]
        return f"it belongs at {' or '.join(places)}, so check its indentation"
    return suggest(key, shape["properties"])


def _report_key(document: Document, error: ValidationError, path: KeyPath, shape: Shape) -> None:
    key: Any = error.instance
    route = list(error.absolute_schema_path)
    if "dependentSchemas" not in route:
        message = f"`{key}` {shape['propertyNames']['errorMessage']}"
        return document.report((*path, key), message, at_key=True)
    kinds = [name for name in document.get(path) if name in shape["dependentSchemas"]]
    kind = route[route.index("dependentSchemas") + 1]
    if kind == kinds[0] and key in shape["properties"]:
        fix = "give each an entry of its own" if key in kinds else "remove it"
        document.report((*path, key), f"`{key}` does not go with `{kind}`: {fix}", at_key=True)
    return None


def _report_missing(
    document: Document, error: ValidationError, path: KeyPath, shape: Shape
) -> None:
    given: Any = error.instance
    # A misspelt key is reported as that, and not a second time as missing.
    meant = {closest(key, shape["properties"]) for key in _unknown_keys(given, shape)}
    if error.validator == "anyOf":
        kinds = list(shape["dependentSchemas"])
        if meant.isdisjoint(kinds):
            document.report(path, f"{_name(path)} needs one of {quoted(kinds)}")
        return
    for key in shape["required"]:
        if key not in given and key not in meant:
            about = shape["properties"][key]["description"]
            document.report(path, f"{_name(path)} needs `{key}`: add it. {about}", at_key=True)


def _describe(error: ValidationError) -> str:
    shape: Any = error.schema
    limit: Any = error.validator_value
    if error.instance is None:
        return "is empty: give it a value, or remove it"
    if error.validator == "type":
        return _describe_type(error.instance, shape)
    if error.validator == "enum":
        return f"cannot be `{error.instance}`: {suggest(str(error.instance), map(str, limit))}"
    if "errorMessage" in shape:
        return str(shape["errorMessage"])
    if error.validator in _BOUNDS:
        return f"must be {_BOUNDS[str(error.validator)]} {limit}"
    if error.validator in ("pattern", "minItems", "minProperties"):
        return "is empty: give it a value, or remove it"
    return f"is not valid: {error.message}"


def _describe_type(value: Any, shape: Shape) -> str:
    types = [shape["type"]] if isinstance(shape["type"], str) else shape["type"]
    if "errorMessage" in shape and len(types) > 1:
        return str(shape["errorMessage"])
    wanted = "must be " + " or ".join(_TYPE_NAMES[name] for name in types)
    if "string" in types and isinstance(value, bool | int | float):
        return f'{wanted}: put it in quotes, as in "{json.dumps(value)}"'
    if "string" in types and isinstance(value, dict):
        return f"{wanted}: put text that holds `: ` in quotes"
    if types == ["array"]:
        return f"{wanted}: start each entry with `- `"
    if "dependentSchemas" in shape:
        return f"{wanted} with one of {quoted(shape['dependentSchemas'])}"
    return wanted
