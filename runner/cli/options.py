"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from runner.spec.inputs import Typed
from runner.spec.overrides import parse_assignment
from runner.spec.problems import Refusal

_Command = TypeVar("_Command", bound=Callable[..., Any])
_MAX_INPUT_BYTES = 10_000_000


def _settings(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    return dict(map(parse_assignment, given))


def _inputs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Typed]:
    return dict(map(_input, given))


def _input(assignment: str) -> tuple[str, Typed]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise Refusal(f"-i {assignment}: write it as NAME=VALUE or NAME=@FILE")
    if value.startswith("@") and not value.startswith("@@"):
        return name, Typed(_read(name, Path(os.path.expanduser(value[1:]))))
    return name, Typed(value.removeprefix("@"))


def _read(name: str, path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_INPUT_BYTES + 1)
    except OSError as error:
        fix = "check the path, or write @@ for a value that starts with @"
        raise Refusal(f"-i {name}: {path} cannot be read ({error.strerror}): {fix}") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"-i {name}: {path} is not UTF-8 text: save it as UTF-8") from error
    if len(text) > _MAX_INPUT_BYTES:
        raise Refusal(f"-i {name}: {path} is over 10 MB: give its path as the value instead")
    return text


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_settings,
    help="Change a value of the spec, as in budget.steps=5.",
)

policy_option = click.option(
    "--policy",
    metavar="FILE",
    help="A file that the spec extends and may not loosen. LOOPRUN_POLICY names one too.",
)


def spec_options(command: _Command) -> _Command:
    """SPEC, and the other fields of an `Invocation`."""
    for decorate in (
        click.option(
            "-C", "workspace", type=click.Path(path_type=Path), metavar="DIR", help="The workspace."
        ),
        click.option("--model", metavar="NAME", help="The maker's model, in place of the spec's."),
        click.option(
            "--agent",
            metavar="NAME",
            help="A program in place of the spec's maker: a preset, or a command.",
        ),
        policy_option,
        set_option,
        click.option(
            "-i",
            "--input",
            "inputs",
            multiple=True,
            metavar="NAME=VALUE",
            callback=_inputs,
            help="Give an input. NAME=@FILE gives a file's text.",
        ),
        click.argument("path", metavar="SPEC", type=click.Path(path_type=Path)),
    ):
        command = decorate(command)
    return command
