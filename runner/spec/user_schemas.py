"""JSON Schemas that users write, for inputs and for checks.

A standard validator ignores what it does not know, so `requried` would check nothing. Here it is an
error.
"""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from runner.spec.document import Document
from runner.spec.problems import KeyPath, closest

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
_FORMATS = FormatChecker()


def violations(schema: dict[str, Any], value: Any) -> list[ValidationError]:
    # An empty registry, because the default one downloads references.
    validator = _dialect(schema)(schema, registry=Registry(), format_checker=_FORMATS)
    return [best_match([error]) for error in validator.iter_errors(value)]


def lint(document: Document, path: KeyPath) -> bool:
    """Report what is wrong with the schema at `path`, and say whether it can be used."""
    before = len(document.problems)
    schema = document.get(path)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        document.report(path, "a JSON Schema must be a mapping, such as `type: object`")
        return False
    dialect = _dialect(schema)
    for error in violations(dialect.META_SCHEMA, schema):
        document.report((*path, *error.absolute_path), f"not a valid JSON Schema: {error.message}")
    well_formed = len(document.problems) == before
    for where, part in _subschemas(schema, path):
        _lint_keywords(document, where, part, {*dialect.VALIDATORS, *_PASSIVE})
    if well_formed:
        _lint_references(document, schema, path)
    return len(document.problems) == before


def _dialect(schema: dict[str, Any]) -> Any:
    return validators.validator_for(schema, default=Draft202012Validator)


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


def _lint_references(document: Document, schema: dict[str, Any], path: KeyPath) -> None:
    places = {id(part): where for where, part in _subschemas(schema, path)}
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    pending = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in pending:
        pending += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
        for key in ("$ref", "$dynamicRef"):
            if isinstance(resource.contents, dict) and (target := resource.contents.get(key)):
                try:
                    resolver.lookup(target)
                except Unresolvable:
                    document.report(
                        (*places.get(id(resource.contents), path), key),
                        f"`{target}` is not defined in this schema, and nothing is downloaded: "
                        "put the definition under `$defs` and refer to `#/$defs/NAME`",
                    )
