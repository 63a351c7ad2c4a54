"""Writes the pages beside this file from the spec's schema and the commands: `make docs`."""

import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from runner.cli import main
from runner.spec import schema

Shape = dict[str, Any]

SPEC = schema.named("spec").root
NOTICE = "<!-- Written by `make docs` from {}. Edit that, not this. -->"
TYPES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "`true` or `false`",
    "array": "list",
    "object": "mapping",
    "null": "`null`",
}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |"
        for line in lines
    )


def code(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-').replace('.', '')})"


def value_of(shape: Shape, path: str) -> str:
    """What may be written for a key. A definition with a title is described once, and linked."""
    if "$ref" in shape:
        target = SPEC["$defs"][shape["$ref"].rpartition("/")[2]]
        if "title" in target and "properties" not in target:
            return f"[{target['title']}](#values)"
        return value_of(target, path)
    if "enum" in shape:
        return code(shape["enum"])
    if "properties" in shape:
        return link(shape.get("title", path))
    kinds = shape["type"] if isinstance(shape["type"], list) else [shape["type"]]
    words = {kind: TYPES[kind] for kind in kinds}
    if kinds == ["array"] and "items" in shape:
        words["array"] = f"list of {value_of(shape['items'], path)}"
    if kinds == ["object"] and "$ref" in shape.get("additionalProperties", {}):
        words["object"] = f"names, each with a {value_of(shape['additionalProperties'], path)}"
    bounds = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
    limits = "".join(f" {word} {shape[key]}" for key, word in bounds.items() if key in shape)
    return " or ".join(
        word + (limits if kind in ("integer", "number") else "") for kind, word in words.items()
    )


def default_of(key: str, holder: Shape) -> str:
    shape = holder["properties"][key]
    if "default" not in shape:
        return str(shape.get("x-default", "required" if key in holder.get("required", []) else ""))
    default = shape["default"]
    if default in ("", [], {}):
        return "" if "properties" in shape else "none"
    return code([default if isinstance(default, str) else json.dumps(default)])


def key_tables(shape: Shape, path: str, depth: int) -> Iterator[str]:
    """A mapping's keys, and then those of each mapping inside it."""
    title = shape.get("title", path) if path else "Top level"
    yield f"{'#' * depth} {title[0].upper() + title[1:] if 'title' in shape else code([title])}"
    if path and "title" in shape and "description" in shape:
        yield shape["description"]
    if "enum" in shape.get("then", {}):
        yield f"The names are {code(shape['then']['enum'])}."
    if kinds := [key for choice in shape.get("anyOf", []) for key in choice["required"]]:
        allowed = {kind: shape["dependentSchemas"][kind]["propertyNames"]["enum"] for kind in kinds}
        others = {kind: [key for key in allowed[kind] if key != kind] for kind in kinds}
        if len({tuple(keys) for keys in others.values()}) == 1:
            yield f"A mapping has exactly one of {code(kinds)}."
        else:
            rows = ((code([kind]), code(keys)) for kind, keys in others.items())
            yield table(["Exactly one of", "Goes with"], rows)
    keys = shape["properties"]
    paths = {key: f"{title}.{key}" if path else key for key in keys}
    yield table(
        ["Key", "Value", "Default", "Meaning"],
        (
            (code([key]), value_of(part, paths[key]), default_of(key, shape), part["description"])
            for key, part in keys.items()
        ),
    )
    for key, part in keys.items():
        if "properties" in part:
            yield from key_tables(part, paths[key], 3)


def spec_page() -> Iterator[str]:
    yield NOTICE.format("schemas/spec.schema.json")
    yield "# Spec reference"
    yield (
        "Every key of a spec. [Writing a spec](../specs.md) has the rules for inputs, templates "
        "and paths, and `looprun schema` prints the same keys as a JSON Schema for your editor."
    )
    parts = (part if "title" in part else part.get("items", {}) for part in SPEC["$defs"].values())
    titled = sorted((part for part in parts if "title" in part), key=lambda part: part["title"])
    mappings = [part for part in titled if "properties" in part]
    yield " · ".join(map(link, ["Top level", *(part["title"] for part in mappings), "Values"]))
    yield from key_tables(SPEC, "", 2)
    for part in mappings:
        yield from key_tables(part, part["title"], 2)
    yield "## Values"
    yield table(
        ["Value", "Written as"],
        ((part["title"], part["description"]) for part in titled if "properties" not in part),
    )


def help_of(command: click.Command) -> str:
    return inspect.cleandoc(command.help or "").replace("\b\n", "")


def commands_page() -> Iterator[str]:
    yield NOTICE.format("the commands in runner/cli/")
    yield "# Command reference"
    yield help_of(main)
    yield "`looprun COMMAND --help` prints a command's part of this page."
    top = click.Context(main, info_name="looprun")
    commands = {name: main.resolve_command(top, [name])[1] for name in main.list_commands(top)}
    yield " · ".join(map(link, commands))
    for name, command in commands.items():
        assert command is not None
        context = click.Context(command, parent=top, info_name=name)
        yield f"## {name}"
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"```text\n{usage}\n```"
        yield help_of(command)
        options = (each for each in command.params if isinstance(each, click.Option))
        records = (option.get_help_record(context) for option in options)
        if rows := [(code([record[0]]), record[1]) for record in records if record]:
            yield table(["Option", "Effect"], rows)


def pages() -> dict[Path, str]:
    parts = {"spec.md": spec_page(), "commands.md": commands_page()}
    return {Path(__file__).with_name(name): "\n\n".join(parts[name]) + "\n" for name in parts}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
