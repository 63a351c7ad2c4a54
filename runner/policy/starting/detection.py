"""A project's test commands, as far as its files show them. Nothing of the project is run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from runner.workspace.check_scripts import MAKEFILES, npm_tasks
from runner.workspace.files import text_if_any

_NOT_SOURCE = {"node_modules", "target", "build", "dist", "vendor", "site-packages"}
_MOST_FOLDERS = 2000
_PYTHON_TEST = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")


@dataclass(frozen=True)
class Tests:
    command: str
    lack: str = ""  # What must be installed first, as a sentence.


def found_in(root: Path) -> list[Tests]:
    """The likeliest first."""
    python, others = list(_python(root)), [*_node(root), *_compiled(root)]
    # A stray Python test in a project of another language is not its suite.
    is_python = any(root.glob("setup.py")) or any(any(root.glob(n)) for n in _PYTHON_SETTINGS)
    return [*(python + others if is_python else others + python), *_make(root)]


def _through(command: str) -> Tests:
    program = command.split()[0]
    return Tests(
        command, "" if shutil.which(program) else f"`{program}` is not on PATH: install it."
    )


def _python(root: Path) -> Iterator[Tests]:
    if not (tests := _python_tests(root)):
        return
    python, has_pytest = _interpreter(root)
    if not _wants_pytest(root, tests):
        yield _through_python(python, f"unittest{_discovery(root, tests)}")
    elif has_pytest:
        yield _through_python(python, "pytest -q")
    elif python == "python3" and shutil.which("pytest"):
        yield Tests("pytest -q")
    else:
        lack = f"pytest seems not to be installed: run `{python} -m pip install pytest`."
        yield Tests(f"{python} -m pytest -q", lack)


def _through_python(python: str, module: str) -> Tests:
    command = f"{python} -m {module}"
    return Tests(command) if "/" in python else _through(command)


def _interpreter(root: Path) -> tuple[str, bool]:
    """How the project's Python is called, and whether it has pytest."""
    homes = sorted(Path(found).parent for found in root.glob("*/pyvenv.cfg"))
    for home in sorted(homes, key=lambda home: home.name != ".venv"):
        if os.path.exists(home / "bin/python"):
            return shlex.quote(f"{home.name}/bin/python"), os.path.exists(home / "bin/pytest")
    for lock, tool in (("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv")):
        if os.path.exists(root / lock):
            return f"{tool} run python", True
    python = shutil.which("python3")
    return "python3", python is not None and Path(python).with_name("pytest").exists()


def _python_tests(root: Path) -> list[Path]:
    tests: list[Path] = []
    for folder, inner, names in islice(os.walk(root), _MOST_FOLDERS):
        inner[:] = sorted(
            (
                name
                for name in inner
                if not name.startswith(".")
                and name not in _NOT_SOURCE
                and not os.path.exists(Path(folder, name, "pyvenv.cfg"))
            ),
            key=lambda name: (not name.startswith("test"), name),
        )
        tests += (Path(folder, name) for name in sorted(names) if _PYTHON_TEST.fullmatch(name))
    return tests


def _wants_pytest(root: Path, tests: list[Path]) -> bool:
    settings = (path for pattern in _PYTHON_SETTINGS for path in root.glob(pattern))
    return (
        any(os.path.exists(root / n) for n in ("pytest.ini", "conftest.py", "tests/conftest.py"))
        or any("pytest" in text_if_any(path) for path in settings)
        or any(not path.name.startswith("test") for path in tests)
        or any(
            re.search(r"(?m)^(def test|import pytest|class Test\w*:)", text_if_any(p))
            for p in tests
        )
    )


def _discovery(root: Path, tests: list[Path]) -> str:
    """unittest looks only into packages, unless it is told where to start."""
    folder = Path(os.path.commonpath([path.parent for path in tests])).relative_to(root)
    way = [folder, *folder.parents][:-1]
    if all(os.path.exists(root / each / "__init__.py") for each in way):
        return ""
    return f" discover -s {shlex.quote(folder.as_posix())}"


def _node(root: Path) -> Iterator[Tests]:
    script = npm_tasks(root).get("test")
    if script and "no test specified" not in script:
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
        tool = next((tool for lock, tool in locks.items() if os.path.exists(root / lock)), "npm")
        yield _through(f"{tool} test")


def _compiled(root: Path) -> Iterator[Tests]:
    # Without these flags neither counts all its tests, and the count is what grades progress.
    if os.path.exists(root / "Cargo.toml"):
        yield _through("cargo test --no-fail-fast")
    if os.path.exists(root / "go.mod"):
        yield _through("go test -v ./...")


def _make(root: Path) -> Iterator[Tests]:
    rules = "\n".join(text_if_any(root / name) for name in MAKEFILES)
    for target in ("test", "check"):
        if re.search(rf"(?m)^{target} *:(?!=)", rules):
            yield _through(f"make {target}")
            return
