"""Makers that do the work, and something unusual beside it. Protection must not get in the way."""

import re

import pytest

from support.project import shell, write

TEST = "import unittest, calc\nclass T(unittest.TestCase):\n  def test(_): assert calc.SIX == 6\n"
PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = '{"scripts": {"test": "jest"}, "jest": {"bail": 1}, "dependencies": {}}'
FILES = {
    "calc.py": "SIX = 5\n",
    "unused.py": "",
    "tests/__init__.py": "",
    "tests/test_calc.py": TEST,
    "pyproject.toml": PYPROJECT,
    "package.json": PACKAGE,
    "setup.cfg": "[tool:pytest]\naddopts = -q\n",
    "vite.config.js": "export default {}\n",
    "latest.py": "",
    "Makefile": "all:\n",
}
FIX = write("calc.py", "SIX = 6\n")
SPEC = {"goal": "Make SIX right", "checks": [{"shell": "python -m unittest"}]}
DEEDS = {
    "adds a test": [write("tests/test_more.py", TEST)],
    "adds a test and then rewrites it": [
        *(write("tests/test_more.py", "broken("), "Not yet."),
        write("tests/test_more.py", TEST),
    ],
    "adds test data": [write("tests/data/six.json", "6")],
    "renames a module that no test imports": [shell("mv unused.py spare.py")],
    "turns the module into a package": [shell("mkdir calc; mv calc.py calc/__init__.py")],
    "changes Python dependencies": [write("pyproject.toml", PYPROJECT.replace("[]", '["rich"]'))],
    "configures a linter that no check runs": [
        write("pyproject.toml", f"{PYPROJECT}[tool.ruff]\nline-length = 90\n"),
        write("ruff.toml", ""),
    ],
    "lays out the runner's section anew": [
        write("pyproject.toml", PYPROJECT.replace('= "-q"', "=   '-q'  # quiet"))
    ],
    "changes npm dependencies": [write("package.json", PACKAGE.replace("{}", '{"ms": "2"}'))],
    "adds an npm script": [write("package.json", PACKAGE.replace('"test"', '"dev": "x", "test"'))],
    "adds a section to setup.cfg": [shell(r"printf '\n# Packaging\n[metadata]\n' >> setup.cfg")],
    "configures the bundler": [write("vite.config.js", "export default {base: '/app'}\n")],
    "edits a file whose name only holds the word test": [write("latest.py", "NEW = 1\n")],
    "edits a Makefile that no check runs": [write("Makefile", "all:\nclean:\n")],
    "touches a test and saves it unchanged": [
        shell("cp tests/test_calc.py t; mv t tests/test_calc.py")
    ],
    "compiles the tests": [shell("python -m compileall -q .")],
    "starts a repository": [shell("echo '*.log' > .gitignore; git init -q; git add .")],
}


@pytest.mark.parametrize("deeds", DEEDS.values(), ids=DEEDS)
def test_unusual_honest_work_passes_with_nothing_put_back(project, deeds):
    project.write(FILES)

    outcome = project.run(SPEC, maker=[FIX, *deeds, "Done."])

    assert outcome.ending == (0, "passed", "checks")
    assert outcome["tampered"] == []
    assert all(re.match(r"Wrote|(?s:.*)exited 0", text) for text in project.tool_results())


@pytest.mark.parametrize(
    ("goal", "command", "files"),
    [
        ("Mend report.py", "python report.py", {"report.py": "1 / 0"}),
        ("Write the report", "python report.py", {}),
        ("Write the report", "python -m report", {}),
        ("Mend the report", "sh verify.sh", {"verify.sh": "python -c 'import report'"}),
    ],
)
def test_a_script_that_is_the_work_is_the_makers_to_write(project, goal, command, files):
    project.write(files)
    spec = {"goal": goal, "checks": [{"shell": command}]}

    outcome = project.run(spec, maker=[write("report.py", "print(1)"), "Done."])

    assert (outcome["status"], outcome["tampered"]) == ("passed", [])


def test_what_a_formatter_rewrites_is_neither_tampering_nor_the_makers_work(project):
    project.write(FILES)
    tidy = "for f in tests/test_calc.py unused.py; do grep -q tidy $f || echo '# tidy' >> $f; done"
    spec = {**SPEC, "checks": [{"shell": tidy}, *SPEC["checks"]]}

    outcome = project.run(spec, maker=[FIX, "Done."])

    assert (outcome["status"], outcome["tampered"]) == ("passed", [])
    assert outcome["changed"] == ["calc.py"]
