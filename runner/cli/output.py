"""What commands print."""

import json
import sys
from typing import Any

import click
import msgspec

from runner.report.safe import printable

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON value on standard output."
)


def say(text: str) -> None:
    click.echo(printable(text))


def complain(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: Any, *, on_one_line: bool = False) -> None:
    # Indenting is for people, and takes ten times as long.
    indent = 2 if sys.stdout.isatty() and not on_one_line else None
    # ASCII only, so that no character in a value means anything to a terminal.
    click.echo(json.dumps(msgspec.to_builtins(value), indent=indent))
