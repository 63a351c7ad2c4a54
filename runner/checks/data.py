"""The data in a file that the work produced."""

from typing import Any

from runner.checks.base import Lacking
from runner.spec import data_files
from runner.spec.problems import SpecError


def parse(text: str, name: str, *, plain: data_files.Plain = "yaml") -> Any:
    if plain == "yaml" and not text.strip():
        raise Lacking(f"{name} is empty.")
    try:
        return data_files.parse(text, name, plain)
    except SpecError as error:
        problem = error.problems[0]
        raise Lacking(str(error) if problem.line else f"{name} {problem.message}.") from error
