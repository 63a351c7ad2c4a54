"""A length of time on the command line."""

import re

import click

from runner.spec import schema, units
from runner.spec.problems import Refusal


def in_seconds(_: click.Context, option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    duration = schema.named("spec").root["$defs"]["duration"]["pattern"]
    if not re.search(f"{duration}|^0[dhms]?$", value):
        raise Refusal(f"{option.opts[0]} {value}: give a duration, such as 0, 12h or 7d")
    return units.seconds(value)
