"""The JSON Schema that `looprun schema` gives to editors."""

import pytest
from jsonschema import Draft202012Validator


def mappings(shape):
    """Each part of the schema that defines keys."""
    if "properties" in shape:
        yield shape
    named = [*shape.get("properties", {}).values(), *shape.get("$defs", {}).values()]
    for part in [*named, shape.get("items"), shape.get("additionalProperties")]:
        if isinstance(part, dict):
            yield from mappings(part)


@pytest.mark.parametrize("kind", ["spec", "script"])
def test_the_schema_is_itself_valid(project, kind):
    schema = project.cli("schema", kind).json

    Draft202012Validator.check_schema(schema)
    assert schema["title"] == f"looprun {kind}"


def test_each_key_has_a_description_and_a_default_unless_it_must_be_given(project):
    shapes = list(mappings(project.cli("schema").json))

    assert len(shapes) > 8
    for shape in shapes:
        kinds = [key for choice in shape.get("anyOf", []) for key in choice["required"]]
        for key, about in shape["properties"].items():
            assert about.get("description"), key
            assert about.keys() & {"default", "x-default"} or key in [
                *shape.get("required", []),
                *kinds,
            ], key


def test_each_default_is_a_value_that_its_key_allows(project):
    schema = project.cli("schema").json
    validator = Draft202012Validator(schema)

    for shape in mappings(schema):
        for key, about in shape["properties"].items():
            if "default" in about:
                assert validator.evolve(schema=about).is_valid(about["default"]), key
