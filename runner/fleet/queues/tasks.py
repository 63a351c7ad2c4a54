"""What a task says, which run it stands for, and whether a spec can be made of it."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from runner.fleet.blueprint import Blueprint
from runner.fleet.queues.protocol import Delivery, Unrunnable
from runner.memory.limits import goal_bytes, goal_misfit
from runner.models.registry import Models
from runner.spec.model import Spec
from runner.spec.problems import SpecError
from runner.text import size

# No input's name can start with @.
SENDERS_ID = "@id"
MAX_BYTES = 10_000_000
_DEEPEST = 50


@dataclass(frozen=True)
class Task:
    run: str
    inputs: dict[str, Any]


def read(queue: str, delivery: Delivery) -> Task:
    inputs = delivery.fields()
    chosen = inputs.pop(SENDERS_ID, None)
    if chosen is not None and (chosen == "" or not isinstance(chosen, str)):
        if type(chosen) is not int:
            raise Unrunnable(f"`{SENDERS_ID}` must be text or a whole number")
        chosen = str(chosen)
    # The inputs count too, so that an id which is used again cannot swallow another task.
    sameness = json.dumps([queue, chosen, None if chosen else delivery.id, inputs], sort_keys=True)
    digest = hashlib.sha256(sameness.encode()).hexdigest()[:24]
    label = "-".join(re.findall("[A-Za-z0-9]+", (chosen or "")[:60]))
    return Task(f"{label}-{digest}" if label else digest, inputs)


def json_object(text: str, what: str) -> dict[str, Any]:
    too_deep = Unrunnable(f"{what} is nested more than {_DEEPEST} deep")
    try:
        value = msgspec.json.decode(text.removeprefix("\ufeff"))
    except msgspec.DecodeError as error:
        raise Unrunnable(f"{what} is not JSON ({error}): send an object of inputs") from error
    except RecursionError:
        raise too_deep from None
    if not isinstance(value, dict):
        raise Unrunnable(f'{what} is not a JSON object: send one like {{"NAME": "VALUE"}}')
    level: list[Any] = [value]
    for _ in range(_DEEPEST):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return value


def spec_for(task: Task, blueprint: Blueprint, models: Models) -> Spec:
    """Raises `Unrunnable` where the task is at fault, and `Refusal` where this consumer is."""
    try:
        spec = blueprint.spec_for(task.run, task.inputs)
    except SpecError as error:
        blueprint.require_usable()
        if any(problem.message.startswith("`env.") for problem in error.problems):
            raise
        raise Unrunnable(f"its inputs do not suit the spec: {error}") from error
    as_written = size(json.dumps(spec.source.document, ensure_ascii=False))
    for subgoal in spec.subgoals.values():
        has_grown = goal_bytes(subgoal) > as_written
        if has_grown and (misfit := goal_misfit(spec, subgoal, subgoal.maker, models)):
            raise Unrunnable(f"its inputs are too large: {misfit}")
    return spec
