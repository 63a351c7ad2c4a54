"""The JSON Schemas in `schemas/`, which define each file's keys, types and defaults."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any

from runner.spec.problems import KeyPath

Shape = dict[str, Any]


def text(name: str) -> str:
    return (resources.files("runner") / "schemas" / f"{name}.schema.json").read_text("utf-8")


class Schema:
    def __init__(self, name: str) -> None:
        self.root: Shape = json.loads(text(name))

    def child(self, shape: Shape, key: str | int) -> Shape:
        """The shape of one entry of a value, with its `$ref` followed. Empty when it is unknown."""
        if isinstance(key, int):
            found = shape.get("items")
        else:
            found = shape.get("properties", {}).get(key, shape.get("additionalProperties"))
        found = found or {}
        if "$ref" in found:
            return {**self.root["$defs"][definition(found)], **found}
        return found

    def at(self, path: KeyPath) -> Shape:
        shape = self.root
        for key in path:
            shape = self.child(shape, key)
        return shape

    def walk(
        self, value: Any, path: KeyPath = (), shape: Shape | None = None
    ) -> Iterator[tuple[KeyPath, Any, Shape]]:
        """Each value with its shape. A JSON Schema that the user wrote is one value."""
        shape = self.at(path) if shape is None else shape
        yield path, value, shape
        if isinstance(value, dict | list) and shape.get("x-text") != "schema":
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                yield from self.walk(value[key], (*path, key), self.child(shape, key))

    def with_defaults(self, value: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        keys = self.at(path)["properties"]
        return {key: keys[key]["default"] for key in keys if "default" in keys[key]} | value

    def homes(self, key: str) -> list[str]:
        """Where `key` is allowed, as dotted paths, the shallowest first."""
        found = []
        queue: list[tuple[str, Shape]] = [("", self.root)]
        for prefix, shape in queue:
            if prefix.count(".") > 3:
                break
            if key in shape.get("properties", {}):
                found.append(prefix + key)
            queue += [(f"{prefix}{k}.", self.child(shape, k)) for k in shape.get("properties", {})]
            if "items" in shape:
                queue.append((f"{prefix[:-1]}[].", self.child(shape, 0)))
            if isinstance(shape.get("additionalProperties"), dict):
                queue.append((f"{prefix}NAME.", self.child(shape, "")))
        return found


@cache
def named(name: str) -> Schema:
    return Schema(name)


def definition(shape: Shape) -> str:
    """The name in `$defs` that `shape` refers to, if any."""
    return str(shape.get("$ref", "")).rpartition("/")[2]


def kinds(shape: Shape) -> dict[str, list[str]]:
    """For an entry that is one of several kinds: the key of each, with all that it may have."""
    dependent = shape.get("dependentSchemas", {})
    return {kind: own["propertyNames"]["enum"] for kind, own in dependent.items()}


def check_kinds() -> dict[str, list[str]]:
    return kinds(named("spec").at(("checks", 0)))
