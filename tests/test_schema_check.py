"""The `schema` check, and the JSON Schemas that users write for it."""

import json
import socket

import pytest

from support.checks import verdict_of

RECORD = {"type": "object", "required": ["due"], "properties": {"due": {"format": "date"}}}
NOT_DEFINED = (
    "is not defined in this schema, and nothing is downloaded: "
    "put the definition under `$defs` and refer to `#/$defs/NAME`"
)


def verdict(project, schema, content, file="a.json"):
    project.write({} if content is None else {file: content})
    project.spec({"goal": "Work", "checks": [{"schema": schema, "file": file}]}, maker=[])
    (found,) = project.cli("check", "spec.yaml", "--json")["subgoals"]["main"]["verdicts"]
    return found["status"], found["reason"]


def errors(project, schema):
    project.write({"rules.yaml": schema})
    project.spec("goal: Work\noutput: a.json\nchecks: [{schema: rules.yaml}]")
    return project.cli("validate", "spec.yaml").stderr.removeprefix("rules.yaml:").rstrip()


def test_a_wrong_format_is_a_fail_that_names_the_path(project):
    assert verdict(project, RECORD, '{"due": "soon"}') == (
        "fail",
        "a.json does not match its schema:\n$.due: 'soon' is not a 'date'",
    )


@pytest.mark.parametrize(
    ("file", "content"),
    [("a.json", '\ufeff{"due": "2026-01-05"}\r\n'), ("a.yml", "due: 2026-01-05")],
)
def test_valid_json_or_yaml_passes(project, file, content):
    assert verdict(project, RECORD, content, file) == ("pass", "")


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("a.json", None, "a.json does not exist."),
        ("a.json", " \n", "a.json is empty."),
        ("a.json", "due: today", "a.json is not valid JSON: Expecting value: line 1 column 1"),
        ("a.json", "[NaN]", "a.json is not valid JSON: NaN is not a JSON number."),
        ("a.json", "[" * 400 + "]" * 400, "a.json is nested too deeply to check."),
        ("a.yaml", "a: 1\na: 2", "a.yaml:2:1: `a` is given twice"),
    ],
    ids=["missing", "empty", "prose", "nan", "deep", "twice"],
)
def test_a_file_that_holds_no_usable_data_is_a_fail(project, file, content, reason):
    status, said = verdict(project, {"items": {"$ref": "#"}}, content, file)

    assert (status, said[: len(reason)]) == ("fail", reason)


def test_many_errors_are_cut_to_twenty(project):
    _, reason = verdict(project, {"items": {"type": "string"}}, json.dumps(list(range(50))))

    assert reason.endswith("$[19]: 19 is not of type 'string'\nand 30 more")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (
            "items:\n  requried: [a]",
            "2:3: `requried` is not a JSON Schema keyword, so it would check nothing: "
            "did you mean `required`?",
        ),
        ("format: datetime", "1:9: `datetime` is not a format: did you mean `date-time`?"),
        ("required: due", "1:11: not a valid JSON Schema: 'due' is not of type 'array'"),
        ("$ref: '#/$defs/gone'", f"1:7: `#/$defs/gone` {NOT_DEFINED}"),
        ("$ref: '#/x-a'\nx-a: {requried: [a]}", f"1:7: `#/x-a` {NOT_DEFINED}"),
        (
            "allOf: [{$ref: '#'}]",
            "1:16: this reference leads back to itself without end: break the cycle",
        ),
        (
            "$schema: draft7",
            "1:10: `draft7` is not a known draft: "
            "use `https://json-schema.org/draft/2020-12/schema`, or leave it out",
        ),
        ("- a", "1:1: a JSON Schema must be a mapping, such as `type: object`"),
    ],
)
def test_a_schema_that_would_not_check_what_it_says_is_a_spec_error(project, schema, message):
    assert errors(project, schema) == message


def test_a_reference_to_a_url_is_a_spec_error_and_nothing_is_fetched(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.json"

        assert errors(project, f"$ref: {url}") == f"1:7: `{url}` {NOT_DEFINED}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "schema",
    [
        {"x-owner": "risk", "properties": {"requried": {}}, "items": {"type": "string"}},
        {"items": {"$ref": "urn:a"}, "$defs": {"a": {"$id": "urn:a", "type": "string"}}},
        {"items": {"$ref": "#a"}, "$defs": {"a": {"$anchor": "a", "type": "string"}}},
        {"$schema": "https://json-schema.org/draft-07/schema", "items": [{"type": "string"}]},
        {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "dependencies": {"a": {}, "b": ["a"]},
            "items": {"$ref": "#/definitions/a"},
            "definitions": {"a": {"type": "string"}},
        },
    ],
)
def test_own_keywords_local_references_and_older_drafts_are_enforced(project, schema):
    assert verdict(project, schema, '["a"]')[0] == "pass"
    assert verdict(project, schema, "[1]")[0] == "fail"


def test_a_schema_file_is_relative_to_the_spec_and_the_data_to_the_workspace(project):
    spec = "goal: Work\nchecks: [{schema: rules.json, file: a.json}]"
    project.write({"specs/a.yaml": spec, "specs/rules.json": '{"const": 1}', "a.json": "1"})

    assert project.cli("check", "specs/a.yaml", "--model", project.script(maker=[])).code == 0


def test_a_pattern_that_backtracks_without_end_fails_at_the_timeout(project):
    check = {"schema": {"pattern": "^(a+)+$"}, "file": "a.json", "timeout": 0.1}

    found = verdict_of(project, check, {"a.json": f'"{"a" * 60}b"'})

    assert (found["status"], found["reason"]) == ("fail", "The check timed out after 0.1s.")


def test_a_module_in_the_workspace_does_not_stand_in_for_the_validator(project, monkeypatch):
    monkeypatch.syspath_prepend(project.root)
    project.write({"jsonschema.py": "raise SystemExit(9)"})

    status, reason = verdict(project, {"pattern": "^a$"}, '"b"')

    assert (status, reason.splitlines()[-1]) == ("fail", "$: 'b' does not match '^a$'")
