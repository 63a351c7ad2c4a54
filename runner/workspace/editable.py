"""An editable install makes an isolated copy's tests import the original: the wrong code."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from runner.core.ports import RunError
from runner.spec.model import ShellCheck, Spec
from runner.workspace.check_scripts import simple_commands
from runner.workspace.workspace import Workspace

# The Python that belongs to a program is the one beside it.
_ASK = 'at=$(command -v -- "$1") && shift && exec "${at%/*}/python3" -c "$@"'
_WHERE = """
import importlib.util, sys
sys.path[0:1] = filter(None, sys.argv[1:2])
for name in sys.argv[2:]:
    found = importlib.util.find_spec(name)
    if found:
        print(found.origin or next(iter(found.submodule_search_locations or ()), ""))
"""


def require_own_imports(spec: Spec, workspace: Workspace, poll: Callable[[], None]) -> None:
    modules = sorted(set(_modules(workspace.root)) | set(_modules(workspace.root / "src")))
    for program, first_place in set(_pythons(spec, workspace.root)) if modules else ():
        question = ("/bin/sh", "-c", _ASK, "sh", program, _WHERE, first_place, *modules)
        with workspace.processes.run(question, timeout=60, poll=poll) as finished:
            origins = map(Path, finished.stdout.text().splitlines())
        for origin in origins:
            if not origin.is_relative_to(workspace.original) or origin.is_relative_to(
                workspace.root
            ):
                continue
            if (workspace.root / origin.relative_to(workspace.original)).exists():
                raise RunError(
                    "workspace",
                    f"In the isolated copy, `{program}` would import {origin} from the original, "
                    "so the checks would not see the maker's work. Give the copy an install of its "
                    "own with `workspace.setup`, such as `python3 -m venv .venv && .venv/bin/pip "
                    "install -e .`, and run the checks from it.",
                )


def _modules(folder: Path) -> Iterator[str]:
    found = [*folder.glob("*.py"), *(path.parent for path in folder.glob("*/__init__.py"))]
    return (path.stem for path in found if path.stem.isidentifier() and path.stem != "__main__")


def _pythons(spec: Spec, root: Path) -> Iterator[tuple[str, str]]:
    """Each Python program that a check runs, and the folder that it searches first."""
    for check in spec.checks():
        for program, *arguments in (
            simple_commands(check.command) if isinstance(check, ShellCheck) else ()
        ):
            name = PurePath(program).name
            if name.startswith("python"):
                script = next((word for word in arguments if word.endswith(".py")), "")
                yield program, "." if "-m" in arguments else str(PurePath(script).parent)
            elif name == "pytest":
                rooted = any(
                    (root / file).exists() for file in ("conftest.py", "tests/__init__.py")
                )
                yield program, "." if rooted or any(root.glob("test_*.py")) else ""
