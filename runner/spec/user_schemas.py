"""JSON Schemas that users write, for inputs and for checks.

A standard validator ignores what it does not know, so `requried` would check nothing. Here it is an
error.
"""

import graphlib
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import jsonschema
from jsonschema import FormatChecker, ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from runner.spec.document import Document
from runner.spec.problems import KeyPath, closest, suggest

_HOLD_SCHEMAS = {
    *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema"),
    *("else", "if", "items", "not", "oneOf", "prefixItems", "propertyNames", "then"),
    *("unevaluatedItems", "unevaluatedProperties"),
}
_HOLD_NAMED_SCHEMAS = {
    *("$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties"),
    "properties",
}
# Keywords that the validator does not list, because they annotate or serve another keyword.
_PASSIVE = {
    *("$anchor", "$comment", "$defs", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema"),
    *("$vocabulary", "contentEncoding", "contentMediaType", "contentSchema", "default"),
    *("definitions", "deprecated", "description", "else", "examples", "exclusiveMaximum"),
    *("exclusiveMinimum", "id", "maxContains", "minContains", "readOnly", "then", "title"),
    "writeOnly",
}
_IN_PLACE = {
    *("allOf", "anyOf", "dependencies", "dependentSchemas", "else", "if", "not", "oneOf", "then")
}
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_REFERENCES = {"$ref", "$dynamicRef"}
_LATEST = "https://json-schema.org/draft/2020-12/schema"
_DIALECTS = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft/2019-09": jsonschema.Draft201909Validator,
    "draft/2020-12": jsonschema.Draft202012Validator,
}
_FORMATS = FormatChecker()
# Digests of the schemas that were found sound. Every run of a batch brings the same ones.
_SOUND: set[bytes] = set()


@_FORMATS.checks("regex", raises=(re.error, OverflowError, RecursionError))
def _compiles(pattern: object) -> bool:
    return not isinstance(pattern, str) or bool(re.compile(pattern))


def violations(schema: dict[str, Any], value: Any) -> list[ValidationError]:
    # An empty registry, because the default one downloads references.
    validator = _dialect(schema)(schema, registry=Registry(), format_checker=_FORMATS)
    return [best_match([error]) for error in validator.iter_errors(value)]


def lint(document: Document, path: KeyPath) -> bool:
    """Report what is wrong with the schema at `path`, and say whether it can be used."""
    digest = hashlib.sha256(repr(document.get(path)).encode()).digest()
    if digest not in _SOUND and _lint(document, path):
        _SOUND.add(digest)
    return digest in _SOUND


def _lint(document: Document, path: KeyPath) -> bool:
    before = len(document.problems)
    schema = document.get(path)
    if not isinstance(schema, dict):
        document.report(path, "a JSON Schema must be a mapping, such as `type: object`")
        return False
    if not (dialect := _dialect(schema)):
        message = f"`{schema['$schema']}` is not a known draft: use `{_LATEST}`, or leave it out"
        document.report((*path, "$schema"), message)
        return False
    for error in violations(dialect.META_SCHEMA, schema):
        document.report((*path, *error.absolute_path), _describe(error))
    well_formed = len(document.problems) == before
    for where, part in _subschemas(schema, path):
        _lint_keywords(document, where, part, {*dialect.VALIDATORS, *_PASSIVE})
        if well_formed:
            _lint_patterns(document, where, part)
    if well_formed:
        _lint_references(document, schema, path)
    return len(document.problems) == before


def _describe(error: ValidationError) -> str:
    value = error.instance
    if (
        list(error.absolute_path)[-1:] == ["type"]
        and isinstance(value, str)
        and value not in _TYPES
    ):
        return f"`{value}` is not a JSON Schema type: {suggest(value, _TYPES)}"
    return f"not a valid JSON Schema: {error.message}"


def _dialect(schema: dict[str, Any]) -> Any:
    # People write the address with either scheme, with and without its `#`.
    address = str(schema.get("$schema", _LATEST))
    found = re.fullmatch(r"https?://json-schema\.org/(?:(.+)/)?schema#?", address)
    return _DIALECTS.get(found[1] or "draft/2020-12") if found else None


def _subschemas(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _subschemas(item, (*path, index))
    elif isinstance(schema, dict):
        yield path, schema
        for key, value in schema.items():
            if key in _HOLD_SCHEMAS:
                yield from _subschemas(value, (*path, key))
            elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                for name, item in value.items():
                    yield from _subschemas(item, (*path, key, name))


def _lint_keywords(
    document: Document, path: KeyPath, part: dict[str, Any], known: set[str]
) -> None:
    for key in part:
        if key not in known and not key.startswith("x-"):
            match = closest(key, known)
            fix = f"did you mean `{match}`?" if match else f"remove it, or call it `x-{key}`"
            message = f"`{key}` is not a JSON Schema keyword, so it would check nothing: {fix}"
            document.report((*path, key), message, at_key=True)
    name = str(part.get("format", ""))
    if name not in _FORMATS.checkers and (match := closest(name, _FORMATS.checkers, cutoff=0.85)):
        document.report((*path, "format"), f"`{name}` is not a format: did you mean `{match}`?")


def _lint_patterns(document: Document, path: KeyPath, part: dict[str, Any]) -> None:
    """Draft 4's own schema does not look at these."""
    for pattern in part.get("patternProperties", ()):
        if not _FORMATS.conforms(pattern, "regex"):
            message = f"`{pattern}` is not a regular expression: escape its special characters"
            document.report((*path, "patternProperties", pattern), message, at_key=True)


def _lint_references(document: Document, schema: dict[str, Any], path: KeyPath) -> None:
    dialect = _dialect(schema)
    specification = specification_with(dialect.ID_OF(dialect.META_SCHEMA))
    parts = dict(_subschemas(schema, path))
    places = {id(part): where for where, part in parts.items()}
    resolvers = {path: Registry().resolver_with_root(specification.create_resource(schema))}
    # For each part, the parts that it applies to the very same value.
    applies: dict[KeyPath, list[KeyPath]] = {where: [] for where in parts}
    for where, part in parts.items():
        if where != path:
            parent = where[:-1] if where[:-1] in parts else where[:-2]
            resolvers[where] = resolvers[parent].in_subresource(specification.create_resource(part))
            if where[len(parent)] in _IN_PLACE:
                applies[parent].append(where)
        for key in part.keys() & _REFERENCES:
            target = _lookup(resolvers[where].lookup, part[key])
            if id(target) in places:
                applies[where].append(places[id(target)])
            elif not isinstance(target, bool):
                document.report(
                    (*where, key),
                    f"`{part[key]}` is not defined in this schema, and nothing is downloaded: "
                    "put the definition under `$defs` and refer to `#/$defs/NAME`",
                )
    try:
        graphlib.TopologicalSorter(applies).prepare()
    except graphlib.CycleError as error:
        where = next(place for place in error.args[1] if parts[place].keys() & _REFERENCES)
        message = "this reference leads back to itself without end: break the cycle"
        document.report((*where, "$ref"), message)


def _lookup(lookup: Callable[[str], Any], reference: Any) -> Any:
    try:
        return lookup(reference).contents
    except (Unresolvable, ValueError, TypeError, AttributeError):
        # The library raises the last three for a pointer that passes through a list or a scalar.
        return None


def is_whole_schema(parameters: dict[str, Any]) -> bool:
    """A tool's `parameters` are one schema of an object, or like `inputs` one for each name."""
    return parameters.get("type") == "object"


def of_arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    if is_whole_schema(parameters):
        return {"properties": {}, **parameters}
    required = [name for name, shape in parameters.items() if "default" not in shape]
    return {
        "type": "object",
        "properties": parameters,
        "required": required,
        "additionalProperties": False,
    }
