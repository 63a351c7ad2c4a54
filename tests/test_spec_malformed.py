"""However a spec is spoiled, the answer is a message with a position and never a traceback."""

import copy
import json
import random

import pytest
import yaml

from runner.spec import load
from runner.spec.invocation import Invocation
from runner.spec.problems import SpecError
from support.project import write

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$id": "urn:example:record",
    "type": "object",
    "required": ["n"],
    "properties": {"n": {"$ref": "#/$defs/n"}, "s": {"pattern": "^2", "format": "date"}},
    "$defs": {"n": {"anyOf": [{"multipleOf": 0.5}]}},
}
SPEC = {
    "version": 1,
    "name": "review-{{ inputs.who }}",
    "inputs": {
        "who": {"type": "string", "default": "clerk"},
        "record": {**SCHEMA, "default": {"n": 1, "s": "2026-01-05"}},
    },
    "model": {"name": "openai/m", "price": {"input": 0, "output": 0}, "params": {"top_p": 1}},
    "models": {"judge": {"name": "openai/j", "context_window": "8k", "retries": 1}},
    "goal": "Serve {{ inputs.who }}",
    "constraints": ["Be brief"],
    "context": [{"file": "a.txt"}, {"shell": ["echo", "{{ run.id }}"]}, {"text": "Hello"}],
    "subgoals": {
        "a": {"output": "a.json", "checks": [{"schema": SCHEMA}], "budget": {"steps": 2}},
        "b": {"needs": ["a"], "tools": ["read"], "checks": [{"judge": "Good", "files": ["b"]}]},
    },
    "checks": [{"shell": "true", "timeout": "1m", "name": "last"}],
    "budget": {"tokens": "400k", "usd": 2.5, "time": "1h30m"},
    "brakes": {"no_progress": 2},
    "handoff": [{"when": "stuck", "if": "step > 1", "then": "retry", "times": 2}],
    "workspace": {"path": "."},
}
ODD = [
    *(None, True, 0, -1, 1.5, 1e300, 10**30, "", " ", "x", "1k", "unlimited", "../x", "\0", "é\n"),
    *([], [[]], [None], ["x", 1], [{}], {}, {"x": 1}, {"name": 1}, {"name": []}, {"": {}}),
    *("{{", "{{ 1/0 }}", "{{ inputs }}", "{{ inputs.who.x.y }}", "{{ [] }}", "{% if %}", "{#"),
    *("#", "#/required", "#/$defs/n/anyOf/x", "http://[", "(", "script/", "embedded/", "x" * 300),
    *({"$ref": "#"}, {"$ref": "#/type"}, {"$schema": 1}, {"shell": None}, {"schema": {"$id": 1}}),
]
KEYS = ["", "name", "model", "checks", "subgoals", "schema", "shell", "needs", "$ref", "items"]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def with_spoiled_values(chance, spec=SPEC):
    spec = json.loads(json.dumps(spec))
    for _ in range(chance.randint(1, 3)):
        holder, key = chance.choice(list(places(spec)))
        move = chance.random()
        if move < 0.15:
            del holder[key]
        elif move < 0.35 and isinstance(holder, dict):
            holder[chance.choice(KEYS)] = holder.pop(key)
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD))
    return json.dumps(spec, indent=1).encode()


def with_spoiled_bytes(chance):
    text = yaml.safe_dump(SPEC).encode()
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(text))
        slip = chance.choice(
            [*(bytes([byte]) for byte in b" \t\n:-'\"[{&*!|#?%\xff"), b"", b"<<: "]
        )
        text = text[:at] + slip + text[at + chance.randint(0, 3) :]
    return text


def test_the_spec_that_is_spoiled_here_starts_out_valid(project):
    project.spec(SPEC)

    assert project.cli("validate", "spec.yaml").code == 0


@pytest.mark.parametrize("spoil", [with_spoiled_values, with_spoiled_bytes])
def test_a_spoiled_spec_loads_or_is_refused_at_a_position(project, spoil):
    refused = 0
    for seed in range(100):
        project.write({"spec.yaml": spoil(random.Random(seed))})
        try:
            load.load(Invocation(project.root / "spec.yaml"), "run")
        except SpecError as error:
            refused += 1
            assert error.problems, seed
            assert all(problem.line and problem.column for problem in error.problems), seed

    assert refused > 50


@pytest.mark.thorough
def test_a_spoiled_spec_that_is_still_accepted_runs_to_an_ending(project):
    model = project.script(maker=['{"n": 1}', write("b", "b"), "Done."], judge=[{"passed": True}])
    spec = {key: value for key, value in SPEC.items() if key not in ("model", "models")}
    codes = set()
    for seed in range(60):
        project.write({"b": "b"})
        project.write({"a.txt": "a", "spec.yaml": with_spoiled_values(random.Random(seed), spec)})
        if '"model"' in project.read("spec.yaml"):  # Only the script may be asked.
            continue
        outcome = project.cli("spec.yaml", "--json", "--model", model)
        assert ("error" if outcome.code == 2 else "status") in outcome.json, seed
        codes.add(outcome.code)

    assert codes >= {0, 2}


@pytest.mark.parametrize(
    "changes",
    [
        {"goal": "{{ 1 | dictsort }}"},
        {"goal": "{{ 'abc' | truncate(-1) }}"},
        {"goal": "{{ 9 ** (9 ** 9) }}"},
        {"goal": "{{ 'a' * 10 ** 14 }}"},
        {"goal": "{{ dict(a=1, a=2) }}"},
        {"goal": "{{" + "(" * 500 + "1" + ")" * 500 + "}}"},
        {"goal": "{% macro a() %}{{ a() }}{% endmacro %}{{ a() }}"},
        {"checks": [{"shell": ["echo", "{{ '\\x00' }}"]}]},
        {"inputs": {"a": {"$ref": "#", "default": 1}}},
        {"inputs": {"a": {"$schema": "http://["}}},
        {"inputs": {"a": {"$ref": "#/allOf/x", "allOf": [{}], "default": 1}}},
        {"inputs": {"a": {"$ref": "#/required", "required": ["a"], "default": 1}}},
        {"inputs": {"a": {"pattern": "a{99999999999999999999}", "default": ""}}},
        {"workspace": {"path": "~no-such-account"}},
        {"workspace": {"path": "x" * 300}},
        {"model": {"name": "a/b", "params": {"max_tokens": "abc"}}},
    ],
)
def test_a_value_that_upsets_a_library_is_a_spec_error(project, changes):
    outcome = project.run({"goal": "Work", "checks": [{"shell": "true"}], **changes}, maker=[])

    assert outcome.code == 2
    assert [problem["line"] > 1 for problem in outcome["problems"]] == [True]
