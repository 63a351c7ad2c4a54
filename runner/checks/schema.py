"""`schema`: a JSON or YAML file that must be valid under a JSON Schema."""

import re

from runner.checks import data, timed
from runner.checks.base import Trial, failed, itemised, passed
from runner.core.verdict import Verdict
from runner.spec import user_schemas
from runner.spec.model import SchemaCheck
from runner.text import head_and_tail

_SHORT_TEXT = 20_000


def run(check: SchemaCheck, trial: Trial) -> Verdict:
    text = trial.read(check.file)
    if len(text) > _SHORT_TEXT or _may_be_slow(repr(check.schema)):
        return timed.run(_validate, check, text, trial)
    return _validate(check, text)


def _may_be_slow(schema: str) -> bool:
    """Patterns backtrack, items are compared in pairs, and references multiply branches."""
    used = set(re.findall(r"'([$\w]+)':", schema))
    refers = used & {"$ref", "$dynamicRef", "$recursiveRef"}
    branches = used & {"allOf", "anyOf", "oneOf", "if", "not", "contains", "dependentSchemas"}
    return bool(used & {"pattern", "patternProperties", "uniqueItems"} or (refers and branches))


def _validate(check: SchemaCheck, text: str) -> Verdict:
    try:
        errors = user_schemas.violations(check.schema, data.parse(text, check.file))
    except RecursionError:
        return failed(check, f"{check.file} is nested too deeply to check.")
    if not errors:
        return passed(check)
    lines = [f"{error.json_path}: {head_and_tail(error.message, 300)}" for error in errors]
    return failed(check, itemised(f"{check.file} does not match its schema:", lines))
