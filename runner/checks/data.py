"""The data in a JSON or YAML file that the work produced."""

import json
from typing import Any, NoReturn

from runner.checks.base import Lacking, Trial
from runner.spec import yaml12
from runner.spec.problems import SpecError


def read(trial: Trial, name: str) -> Any:
    text = trial.read(name)
    if not text.strip():
        raise Lacking(f"{name} is empty.")
    try:
        if name.lower().endswith(".json"):
            return json.loads(text, parse_constant=_refuse)
        return yaml12.load(text, name)
    except SpecError as error:
        raise Lacking(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise Lacking(f"{name} is not valid JSON: {error}.") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")
