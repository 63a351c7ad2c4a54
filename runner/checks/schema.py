"""`schema`: a JSON or YAML file that must be valid under a JSON Schema."""

from runner.checks import data
from runner.checks.base import Trial, failed, passed
from runner.core.text import head_and_tail
from runner.core.verdict import Verdict
from runner.spec import user_schemas
from runner.spec.model import SchemaCheck

_MOST_ERRORS = 20


def run(check: SchemaCheck, trial: Trial) -> Verdict:
    try:
        errors = user_schemas.violations(check.schema, data.read(trial, check.file))
    except RecursionError:
        return failed(check, f"{check.file} is nested too deeply to check.")
    if not errors:
        return passed(check)
    lines = [f"{error.json_path}: {head_and_tail(error.message, 300)}" for error in errors]
    rest = [f"and {len(lines) - _MOST_ERRORS} more"] if lines[_MOST_ERRORS:] else []
    heading = f"{check.file} does not match its schema:"
    return failed(check, "\n".join([heading, *lines[:_MOST_ERRORS], *rest]))
