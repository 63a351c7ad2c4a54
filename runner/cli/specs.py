"""Commands about specs themselves."""

import sys
from pathlib import Path

import click

from runner.cli.options import policy_option
from runner.cli.output import complain, json_option, print_json, say
from runner.spec import load
from runner.spec import schema as schemas


@click.command()
@click.argument("specs", nargs=-1, required=True, type=click.Path(path_type=Path))
@policy_option
@json_option
def validate(specs: tuple[Path, ...], policy: str | None, as_json: bool) -> None:
    """Report every error in each of SPECS, as file:line:column: message."""
    errors = []
    for path in specs:
        problems, warnings = load.validate(path, policy)
        errors += problems
        for remark in warnings if as_json else (*problems, *warnings):
            complain(str(remark))
        if not problems and not as_json:
            say(f"{path}: valid")
    if as_json:
        print_json(errors)
    sys.exit(2 if errors else 0)


@click.command()
@click.argument("kind", default="spec", type=click.Choice(["spec", "script", "test", "trace"]))
@click.option("--json", is_flag=True, expose_value=False, help="The output is JSON in any case.")
def schema(kind: str) -> None:
    """Print the JSON Schema of a spec, of another of looprun's files, or of a row of `trace`."""
    click.echo(schemas.text(kind), nl=False)
