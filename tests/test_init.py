"""`looprun init`, and the templates that it writes."""

import json
import os
import shlex
import subprocess
import sysconfig
import venv
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.project import REPOSITORY, write

TEMPLATES = sorted(path.name for path in (REPOSITORY / "specs/templates").iterdir())
PYTEST = "def test_a(): pass\n"
UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
NPM = '{"scripts": {"test": "jest"}}'


def type_in(project, line):
    outcome = project.cli(*shlex.split(line)[1:])
    assert outcome.code == 0, outcome.stdout + outcome.stderr
    return outcome


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_printed_commands_lead_to_a_pass_and_the_cases_hold_after_it(project, template):
    scripted, restore, *_, test = project.cli("init", template, "--json")["next"]
    before = contents(project.root)

    assert type_in(project, f"{scripted} --json")["status"] == "passed"
    cases = type_in(project, f"{test} --json").json
    type_in(project, restore)

    assert [case["result"]["status"] for case in cases] == ["passed", "budget"]
    assert {p: b for p, b in contents(project.root).items() if p.suffix != ".pyc"} == before
    for name in ("spec.yaml", "spec.test.yaml"):
        schema = project.read(name).splitlines()[0].partition("yaml-language-server: $schema=")[2]
        jsonschema.validate(yaml.safe_load(project.read(name)), json.loads(project.read(schema)))


@pytest.mark.thorough
def test_a_python_project_passes_through_its_own_virtualenv(project):
    test = "import sys, total\ndef test_it(): assert total.SUM == 2 and '.venv' in sys.prefix\n"
    project.write({"total.py": "SUM = 1 - 1\n", "tests/test_total.py": test})
    home = project.root / ".venv"
    venv.create(home, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(home)})
    Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    os.environ["LOOPRUN_MODEL"] = project.script(maker=[write("total.py", "SUM = 2\n"), "Done."])

    started = project.cli("init", "--json")
    check, run, show, keep = started["next"]

    assert started["test_command"] == ".venv/bin/python -m pytest -q"
    assert started["written"] == ["spec.yaml", ".looprun/spec.schema.json"]
    assert project.cli(*check.split()[1:]).code == 1
    assert type_in(project, f"{run} --json")["changed"] == ["total.py"]
    assert "+SUM = 2" in type_in(project, show).stdout
    type_in(project, keep)
    assert project.exists("spec.test.yaml")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": PYTEST}, "python3 -m pytest -q"),
        ({"test_a.py": UNITTEST, "pyproject.toml": "[tool.pytest]"}, "python3 -m pytest -q"),
        ({"test_a.py": PYTEST, "uv.lock": ""}, "uv run python -m pytest -q"),
        ({"package.json": NPM}, "npm test"),
        ({"package.json": NPM, "yarn.lock": "", "tools/test_a.py": PYTEST}, "yarn test"),
        ({"Cargo.toml": "", "Makefile": "test:\n"}, "cargo test --no-fail-fast"),
        ({"go.mod": ""}, "go test -v ./..."),
        ({"Makefile": "all:\ntest: all\n", "package.json": "{"}, "make test"),
        (
            {"Makefile": "test := 1\n", "package.json": NPM.replace("jest", "no test specified")},
            None,
        ),
        ({"node_modules/test_a.py": PYTEST, "e/pyvenv.cfg": "", "e/test_a.py": PYTEST}, None),
    ],
)
def test_the_test_command_fits_the_project(project, files, command):
    project.write(files)

    assert project.cli("init", "--json")["test_command"] == command
    checks = yaml.safe_load(project.read("spec.yaml"))["checks"]
    assert checks == [{"shell": command or "python3 -m unittest"}]
    assert project.exists("leap_years.py") == (command is None)


@pytest.mark.parametrize(
    "names", [["test_a.py"], ["my tests/test_a.py"], ["app/test_a.py", "app/__init__.py"]]
)
def test_the_unittest_command_finds_the_tests(project, names):
    project.write({name: UNITTEST if "test_" in name else "" for name in names})

    command = project.cli("init", "--json")["test_command"]

    assert (
        "Ran 1 test" in subprocess.run(command, shell=True, capture_output=True, text=True).stderr
    )


def test_a_missing_runner_and_a_second_suite_are_named(project):
    project.write({"Cargo.toml": "", "go.mod": ""})
    os.environ["PATH"] = str(project.root)

    printed = project.cli("init").stdout

    assert "`cargo` is not on PATH" in printed
    assert "also has `go test -v ./...`" in printed


def test_a_given_command_stays_as_typed_and_the_projects_checklist_is_kept(project):
    project.write({"TODO.md": "- [ ] Mine\n"})
    command = """! grep -r 'a: b' . # "é" \\1"""

    project.cli("init", "checklist", "--test-command", command)

    assert yaml.safe_load(project.read("spec.yaml"))["checks"][0] == {"shell": command}
    assert project.read("TODO.md") == "- [ ] Mine\n"
    assert project.cli("validate", "spec.yaml").code == 0


def test_the_suggested_model_is_one_whose_key_is_set(project):
    assert "export ANTHROPIC_API_KEY=" in project.cli("init", "-C", "a").stdout
    os.environ["OPENAI_API_KEY"] = "sk-not-to-be-shown"

    printed = project.cli("init", "-C", "b c").stdout

    assert "cd 'b c'" in printed and "looprun spec.yaml --model openai/" in printed
    assert "export" not in printed and "sk-not" not in printed


def test_a_second_spec_lives_beside_the_first(project):
    project.cli("init", "extract-data")

    project.cli("init", "write-and-judge", "--name", "news")

    assert [case["status"] for case in project.cli("test", "--json").json] == ["passed"] * 4


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"spec.yaml": "mine"}, [], "overwrite spec.yaml: give the spec another name"),
        ({"invoice.txt": "mine"}, ["extract-data"], "overwrite invoice.txt: use a new folder"),
        ({".looprun": "a file"}, [], "cannot be written"),
        ({}, ["fix-test"], "did you mean `fix-tests`?"),
        ({}, ["../.."], "improve-metric"),
        ({}, ["--name", "../up"], "use letters"),
        ({}, ["--test-command", " "], "is empty"),
        ({}, ["--test-command", "a\nb"], "several lines"),
        ({}, ["review-code", "--test-command", "make"], "runs no tests"),
    ],
)
def test_a_refusal_writes_nothing(project, files, flags, message):
    project.write(files)
    before = contents(project.base)

    outcome = project.cli("init", *flags, "--json")

    assert outcome.code == 2 and message in outcome["error"]
    assert contents(project.base) == before


def test_a_dangling_link_is_not_written_through(project):
    (project.root / "spec.yaml").symlink_to(project.base / "elsewhere")

    assert project.cli("init").code == 2
    assert not contents(project.base)


def test_the_list_and_the_manual_have_every_template(project):
    listed = [each["name"] for each in project.cli("init", "--list", "--json").json]

    assert listed == TEMPLATES and len(listed) == 7
    assert all(f"| `{name}`" in (REPOSITORY / "docs/init.md").read_text() for name in listed)
    assert not contents(project.root)
