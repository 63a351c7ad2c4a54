"""The JSON Schema of `looprun trace`, and the manual's recipe for loading traces."""

import json
import subprocess

import duckdb
import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt

from runner.report import trace_schema
from support import stored_journal
from support.project import REPOSITORY, shell, write

SCHEMA = json.loads(trace_schema.text())
TYPES = SCHEMA["$defs"]
ENVELOPE = dict.fromkeys(TYPES["EventRow"]["properties"], True)
SPEC = {"goal": "Name the harbour", "checks": [{"name": "named", "shell": "grep Brest a.txt"}]}
FINISH = [write("a.txt", "Brest"), "Done."]


def closed(shape):
    """The published schema allows fields of later versions. Today's must all be described."""
    envelope = ENVELOPE if "type" in shape["properties"] else {}
    return {**shape, "properties": envelope | shape["properties"], "additionalProperties": False}


STRICT = Draft202012Validator(
    {**SCHEMA, "$defs": {n: it if n == "EventRow" else closed(it) for n, it in TYPES.items()}}
)


def rows(project, *flags):
    return list(map(json.loads, project.cli("trace", "last", *flags).stdout.splitlines()))


def validated_types(project):
    events, steps = rows(project), rows(project, "--steps")
    assert steps
    for row in (*events, *steps):
        STRICT.validate(row)
    return {event["type"] for event in events}


def test_the_committed_schema_is_current(project):
    printed = project.cli("schema", "trace").stdout

    assert printed == trace_schema.text(), "run `python -m runner.report.trace_schema`"
    Draft202012Validator.check_schema(SCHEMA)


def test_every_type_is_described():
    bare = [name for name, shape in TYPES.items() if not shape["description"]]

    assert not bare, "give each a docstring, then run `python -m runner.report.trace_schema`"


def test_the_trace_of_a_run_with_most_features_is_valid(project):
    stored_journal.freeze(project)
    assert project.cli("approve", "last").code == 0
    assert project.cli("audit", "last", "--good").code == 0

    assert validated_types(project) >= {
        *("delegated", "planned", "noted", "window_compacted", "files_saved"),
        *("commit_finished", "handed_off", "answered", "audited"),
    }


def test_the_trace_of_a_run_that_halts_in_a_step_is_valid(project):
    project.run({**SPEC, "budget": {"steps": 1}}, maker=["No.", shell("true")])
    project.cli("steer", "last", "Try Brest")
    assert project.cli("resume", "last", "--set", "budget.steps=2").code == 1

    assert validated_types(project) >= {"cap_reached", "spec_amended", "steered", "call_failed"}
    assert rows(project, "--steps")[-1]["progress"] is None


def test_the_trace_of_an_agent_with_a_checklist_is_valid(project):
    project.write({"TODO.md": "- [ ] Name it\n"})
    agent = {"command": "echo Brest > a.txt"}
    assert project.run({**SPEC, "agent": agent, "for_each": {"file": "TODO.md"}}).code == 0

    assert validated_types(project) >= {"agent_finished", "subgoal_bound", "item_ticked"}


@pytest.mark.parametrize(
    "damage", [{"type": "unheard_of"}, {"seq": "1"}, {"tool": 3}, {"type": "checked"}]
)
def test_a_damaged_row_is_invalid(damage):
    row = {"run": "a", "seq": 1, "at": 1.5, "elapsed": 0, "subgoal": None, "step": None}
    row |= {"type": "tool_started", "call": "c1", "tool": "read"}
    validator = Draft202012Validator(SCHEMA)

    assert validator.is_valid(row) and not validator.is_valid(row | damage)


@pytest.mark.parametrize("by_shell", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_the_manuals_recipe_loads_traces_into_duckdb(project, by_shell):
    spent = project.run(SPEC, maker=["No.", "No.", *FINISH])["usage"]["tokens"]
    tokens = MarkdownIt().parse((REPOSITORY / "docs/traces.md").read_text())
    blocks = [(token.info, token.content) for token in tokens if token.type == "fence"]
    [export] = [text for kind, text in blocks if kind == "sh" and "events.jsonl" in text]

    if by_shell:
        subprocess.run(["sh", "-ec", export], check=True)
    else:
        events, steps = project.cli("trace", "last"), project.cli("trace", "last", "--steps")
        project.write({"events.jsonl": events.stdout, "steps.jsonl": steps.stdout})
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        spend, failures = (database.sql(text).fetchall() for kind, text in blocks if kind == "sql")

    assert spend == [("maker", f"script/{project.script_path}", 4, spent)]
    assert failures == [("named", 2)]
