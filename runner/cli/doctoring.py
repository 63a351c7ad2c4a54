"""The command that says what is missing."""

import sys
from pathlib import Path
from typing import Any

import click

from runner.cli.options import spec_options
from runner.cli.output import json_option, print_json, say
from runner.control.doctor import machine, needs
from runner.control.doctor.finding import Finding
from runner.control.sketch import sketch
from runner.spec.invocation import Invocation
from runner.text import plural


@click.command()
@spec_options
@json_option
def doctor(path: Path | None, as_json: bool, **options: Any) -> None:
    """Say what SPEC needs and lacks here, or without one, what this machine has.

    It calls no model and runs none of the spec's commands. It exits 1 if SPEC lacks something.
    """
    if not path and any(options.values()):
        raise click.UsageError("those options change a spec: name a SPEC, or leave them out")
    findings = needs.findings(sketch(Invocation(path, **options))) if path else machine.findings()
    missing = sum(finding.status == "missing" for finding in findings)
    if as_json:
        print_json(findings)
    else:
        say("\n".join([*map(_line, findings), "", _closing(path, findings, missing)]))
    sys.exit(1 if path and missing else 0)


# SPEC is as for `run`, except that it may be left out.
_spec = next(parameter for parameter in doctor.params if parameter.name == "path")
_spec.required, _spec.metavar = False, "[SPEC]"


def _line(finding: Finding) -> str:
    head = f"{finding.status:<8} {finding.kind:<10} {finding.name}"
    return "\n".join([head, *(f"{'':<20}{line}" for line in finding.detail.splitlines())])


def _closing(path: Path | None, findings: list[Finding], missing: int) -> str:
    if not path:
        return "A spec needs only some of these: `looprun doctor SPEC` says which."
    said = f"{path} lacks {plural(missing, 'thing')}." if missing else "Nothing was found missing."
    unknown = sum(finding.status == "unknown" for finding in findings)
    return f"{said} Only a run can tell about {plural(unknown, 'thing')}." if unknown else said
