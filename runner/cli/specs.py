"""Commands about specs themselves."""

import sys
from pathlib import Path

import click

from runner.cli.output import complain, json_option, print_json, say
from runner.spec import load
from runner.spec import schema as schemas


@click.command()
@click.argument("specs", nargs=-1, required=True, type=click.Path(path_type=Path))
@json_option
def validate(specs: tuple[Path, ...], as_json: bool) -> None:
    """Report every error in each of SPECS, as file:line:column: message."""
    found = {path: load.validate(path) for path in specs}
    if as_json:
        print_json([problem for problems in found.values() for problem in problems])
    else:
        for path, problems in found.items():
            if problems:
                complain("\n".join(map(str, problems)))
            else:
                say(f"{path}: valid")
    sys.exit(2 if any(found.values()) else 0)


@click.command()
@click.argument("kind", default="spec", type=click.Choice(["spec", "script"]))
@click.option("--json", is_flag=True, expose_value=False, help="The output is JSON in any case.")
def schema(kind: str) -> None:
    """Print the JSON Schema of a spec, or of another of looprun's files."""
    click.echo(schemas.text(kind), nl=False)
