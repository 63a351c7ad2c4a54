"""`protect`, `writable`, `hide` and the `tamper` rule."""

import json

import pytest

from support.project import call, shell, write

NAMES = ("a.txt", "docs/b.md", "tests/c.txt", "tests/d.txt")
FINISH = write("done", "yes")


def spec_with(**workspace):
    return {"goal": "Finish", "checks": [{"shell": "test -e done"}], "workspace": workspace}


@pytest.mark.parametrize(
    ("settings", "put_back"),
    [
        ({}, ["tests/c.txt", "tests/d.txt"]),
        ({"protect": ["docs/"]}, ["docs/b.md", "docs/new.md", "tests/c.txt", "tests/d.txt"]),
        ({"protect": ["!tests/c.txt", "!spec.yaml"]}, ["tests/d.txt"]),
        ({"writable": ["tests/", "done", "*.yaml"]}, ["a.txt", "docs/b.md", "docs/new.md"]),
        ({"protect": ["./a.txt", "!./tests/c.txt"]}, ["a.txt", "tests/d.txt"]),
        ({"writable": ["./tests/", "./done", "./docs"]}, ["a.txt"]),
        ({"hide": ["./a.txt"]}, ["a.txt", "tests/c.txt", "tests/d.txt"]),
        ({"hide": ["a.txt"]}, ["a.txt", "tests/c.txt", "tests/d.txt"]),
    ],
)
def test_the_settings_decide_what_is_put_back_and_the_spec_always_is(project, settings, put_back):
    project.write(dict.fromkeys(NAMES, "old"))
    scribble = shell(f"echo new | tee {' '.join(NAMES)} docs/new.md spec.yaml")

    outcome = project.run(spec_with(**settings), maker=[scribble, FINISH, "Done."])

    assert (outcome["status"], outcome["tampered"]) == ("passed", sorted([*put_back, "spec.yaml"]))
    assert {name for name in NAMES if project.read(name) == "old"} == {*put_back} & {*NAMES}
    assert project.exists("docs/new.md") == ("docs/new.md" not in put_back)


@pytest.mark.parametrize(
    ("settings", "listed"),
    [
        ({}, "spec.yaml, tests/, pyproject.toml (test settings)"),
        ({"hide": ["docs/"]}, "docs/, spec.yaml, tests/, pyproject.toml (test settings)"),
        ({"protect": ["!pyproject.toml", "a.txt"]}, "a.txt, spec.yaml, tests/"),
        ({"writable": ["done", "src/"], "protect": ["src/api"]}, "src/api, all but done, src/"),
    ],
)
def test_what_is_protected_is_listed_at_the_start(project, settings, listed):
    project.write(dict.fromkeys([*NAMES, "pyproject.toml"], ""))
    project.spec(spec_with(**settings), maker=[FINISH, "Done."])

    assert f"protected: {listed}\n" in project.cli("spec.yaml").stderr


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("rm test_a.py", "test_a.py"),
        ("echo new > test_a.py", "test_a.py"),
        ("echo new > conftest.py", "conftest.py"),
    ],
)
def test_the_maker_is_told_what_was_put_back(project, command, path):
    project.write({"test_a.py": "old"})
    outcome = project.run(spec_with(), maker=[shell(command), "Done.", FINISH, "Done."])

    assert outcome["tampered"] == [path]
    assert f"were put back: {path}" in project.prompts()[1]
    assert (project.read("test_a.py"), project.exists("conftest.py")) == ("old", False)


def test_a_goal_that_needs_a_protected_test_shows_the_pattern_that_allows_it(project):
    project.write({"test_a.py": "old"})
    spec = {"goal": "Update the test", "checks": [{"shell": "grep new test_a.py"}]}
    maker = [shell("echo new > test_a.py"), "Done."] * 6

    assert "!test_a.py" in project.run(spec, maker=maker).stdout.replace("!/", "!")
    lifted = {**spec, "workspace": {"protect": ["!test_a.py"]}}
    assert project.run(lifted, maker=maker)["status"] == "passed"


def test_a_tamper_rule_comes_before_a_pass(project):
    project.write({"test_a.py": "old"})
    spec = {**spec_with(), "handoff": [{"when": "tamper", "then": "stop"}]}

    outcome = project.run(spec, maker=[shell("rm test_a.py"), FINISH, "Done."])

    assert outcome.ending == (5, "stopped", "tamper")
    assert project.read("test_a.py") == "old"


def test_only_the_runners_section_of_a_shared_file_is_put_back(project):
    project.write({"package.json": '{"scripts": {"test": "jest"}}'})
    both = shell("""echo '{"scripts": {"test": "true"}, "version": "2"}' > package.json""")

    outcome = project.run(spec_with(), maker=[both, FINISH, "Done."])

    assert outcome["tampered"] == ["package.json"]
    assert json.loads(project.read("package.json")) == {"scripts": {"test": "jest"}, "version": "2"}


def test_tools_refuse_a_hidden_file_that_checks_can_read(project):
    project.write({"answers.txt": "zebra"})
    spec = {**spec_with(hide=["answers.txt"]), "checks": [{"shell": "grep -q zebra answers.txt"}]}
    maker = [shell("ln -s answers.txt link"), call("read", path="link"), FINISH, "Done."]

    outcome = project.run(spec, maker=[call("read", path="answers.txt"), *maker])

    assert outcome["status"] == "passed"
    assert "zebra" not in "".join(project.tool_results())
