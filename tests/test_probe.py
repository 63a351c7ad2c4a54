"""`check --probe` shows the checks that would pass whatever the work is."""

import pytest

FILES = {"out.json": '{"total": 12}', "want.json": '{"total": 12}'}


def probe(project, checks, *flags, **settings):
    project.spec({"goal": "Add it up", "checks": checks, **settings})
    return project.cli("check", "spec.yaml", "--probe", *flags)


def test_each_check_is_tried_on_the_work_as_it_is_emptied_and_spoiled(project):
    project.write(FILES)
    checks = [
        {"shell": "test -e out.json"},
        {"schema": {"required": ["total"]}},
        {"equals": "want.json"},
    ]

    outcome = probe(project, checks, "--json", output="out.json")

    rows = [(row["as_it_is"], row["emptied"], row["spoiled"]) for row in outcome.json]
    assert rows == [(True, True, True), (True, False, True), (True, False, False)]
    assert outcome.code == 1
    assert {name: project.read(name) for name in FILES} == FILES


def test_the_code_is_spoiled_and_the_tests_are_not(project):
    project.write({"calc.py": "SIX = 6", "test_calc.py": "import calc; assert calc.SIX == 6"})
    sound, hollow = {"shell": "python test_calc.py"}, {"shell": "python test_calc.py || true"}

    assert probe(project, [sound]).code == 0
    outcome = probe(project, [sound, hollow])
    assert outcome.code == 1
    assert outcome.stdout.rstrip().endswith("show nothing: python test_calc.py || true")


def test_work_that_does_not_exist_yet_can_be_probed(project):
    checks = [{"match": "TODO", "absent": True}]

    outcome = probe(project, checks, output="notes/out.md")

    assert outcome.code == 1
    assert "probe again on good work" in outcome.stdout
    assert not project.exists("notes")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.yaml", "- total: 12\n"),
        ("out.csv", "total\n12\n"),
        ("out.jsonl", '{"total": 12}\n{"total": 3}\n'),
        ("ignored/out.json", '[{"total": 12}]'),
    ],
)
def test_spoiled_data_keeps_its_shape_and_loses_its_values(project, name, content):
    project.write({name: content, ".gitignore": "ignored/"})
    rows = {"type": "array", "minItems": 1}
    shape, value = {"required": ["total"]}, {"properties": {"total": {"const": 12}}}
    checks = [{"schema": {**rows, "prefixItems": [row]}, "file": name} for row in (shape, value)]

    outcome = probe(project, checks, "--json")

    found = [(row["as_it_is"], row["emptied"], row["spoiled"]) for row in outcome.json]
    assert found == [(True, False, True), (True, False, False)]


def test_a_check_that_cannot_run_is_not_shown_as_one_that_notices(project):
    outcome = probe(project, [{"shell": "pytets -q"}])

    assert outcome.code == 1
    assert "`pytets` was not found" in outcome.stderr
