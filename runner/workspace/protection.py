"""Which files the maker may not change, and which it may not see."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from msgspec.structs import replace
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from runner.core.ports import Blobs
from runner.spec import plans
from runner.spec.model import Check, Command, JudgeCheck, ModelSpec, ShellCheck, Spec
from runner.spec.paths import rooted
from runner.workspace import check_scripts, shared_files
from runner.workspace.ignore import patterns
from runner.workspace.tree import Entry, has_content

# Protected where they exist at the start. A maker may add tests.
TESTS = (
    *("tests/", "test/", "__tests__/", "__snapshots__/", "testdata/", "test_*.*", "*_test.*"),
    *("test.py", "tests.py", "*.test.*", "*.spec.*", "*_spec.rb", "*Test.java", "*Tests.cs"),
)
# Protected whether they exist or not.
RUNNER_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("sitecustomize.py", "usercustomize.py", "/pytest.py", "/pytest/", "/_pytest/"),
    *("/unittest.py", "/unittest/", "/*.dist-info/entry_points.txt"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*"),
    *(
        ".mocharc.*",
        ".npmrc",
        ".rspec",
        "phpunit.xml*",
        "**/.cargo/config*",
        "**/.config/nextest.toml",
    ),
)
# Protected when a check names the linter.
LINTER_CONFIGURATION = {
    "eslint": ("eslint.config.*", ".eslintrc*", ".eslintignore"),
    "lint": ("eslint.config.*", ".eslintrc*", ".eslintignore"),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "flake8": (".flake8",),
    "coverage": (".coveragerc",),
}
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def exactly(path: str) -> str:
    """The pattern that matches this one path."""
    return "/" + GitIgnoreSpecPattern.escape(os.path.normpath(path))


def _aims(spec: Spec) -> list[tuple[Check, str]]:
    """Each check once, with its variables filled in, and the goal that may name its script.

    A model may have written an item's goal, so that frees only a script which the item led to.
    """
    found: dict[str, tuple[Check, str]] = {}
    for subgoal in (*spec.declared.values(), *spec.subgoals.values()):
        values = {f"INPUT_{name.upper()}": value for name, value in spec.source.inputs.items()}
        values |= {"ITEM": subgoal.item.value} if subgoal.item else {}
        plain = {name: v for name, v in values.items() if re.fullmatch(r"[\w./-]{1,255}", str(v))}
        for check in subgoal.checks:
            if isinstance(check, ShellCheck) and isinstance(check.command, str):
                check = replace(check, command=_expanded(check.command, plain))
            found.setdefault(repr(check), (check, subgoal.goal))
    return list(found.values())


def _expanded(command: str, values: dict[str, object]) -> str:
    return _VARIABLE.sub(lambda use: str(values.get(use[1] or use[2], use[0])), command)


class Protection:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._root = spec, spec.workspace.path
        aims = _aims(spec)
        checks = [check for check, _ in aims]
        settings = spec.workspace
        commands = [check.command for check in checks if isinstance(check, ShellCheck)]
        parts = (part for each in commands for _, part in check_scripts.reached(each, self._root))
        self._words = {PurePath(word).name for part in parts for word in part}
        written = [Path(spec.source.path), *map(Path, spec.source.extended)]
        self._spec_files = self._inside(written)
        self._outputs = {os.path.normpath(g.output) for g in spec.declared.values() if g.output}

        models = (each for each in (*spec.makers(), *spec.judges()) if isinstance(each, ModelSpec))
        replies = [Path(model.place) for model in models if model.engine == "script"]
        used = [path for check, goal in aims for path in self._files_of(check, goal)]
        existing = [*map(exactly, self._inside(replies) + used)]
        linters = (LINTER_CONFIGURATION.get(word, ()) for word in self._words)
        configuration = [*RUNNER_CONFIGURATION, *(name for names in linters for name in names)]
        configuration += map(exactly, self._lookalikes(commands, used))

        hidden = [check for check in checks if check.hidden]
        secrets = [path for check in hidden for path in self._files_of(check)]
        hide = rooted(settings.hide)
        hide += map(exactly, secrets + (self._spec_files if hidden else []))
        outside = [*written, *filter(None, (check.loaded_from for check in hidden))]

        self._existing = patterns([*TESTS, *existing])
        self._configuration = patterns(configuration)
        self._shared = patterns(list(shared_files.NAMES))
        self._own_rules = patterns(protect := rooted(settings.protect))
        self._writable = None if settings.writable is None else patterns(rooted(settings.writable))
        self._hidden = patterns(hide)
        self._is_free = cache(self._no_rule_names)  # Asked of every changed file, at every check.
        self.hides_anything = bool(hide)
        self.hidden_on_disk = [path.resolve() for path in outside] if hidden else []
        # Tracked even where they are ignored.
        self.named = [
            *(line for line in protect if not line.startswith("!")),
            *(*configuration, *existing, *hide, *(settings.include or ())),
            *map(exactly, [*self._outputs, *self._spec_files]),
            *(exactly(each.output) for each in spec.subgoals.values() if each.output),
            *map(exactly, plans.list_files(spec.document, spec.bindings)),
        ]

    def hides(self, path: str) -> bool:
        return self._hidden.match_file(path)

    def is_configuration(self, path: str) -> bool:
        return self._configuration.match_file(path) or self._shared.match_file(path)

    def covers(self, path: str, *, existed: bool) -> bool:
        """Whether the whole file is protected."""
        if (ruling := self._ruling(path)) is not None:
            return ruling
        if self._configuration.match_file(path):
            return True
        return self._existing.match_file(path) if existed else self._outranks_a_module(path)

    def allowed(
        self, path: str, base: Entry | None, now: Entry | None, blobs: Blobs
    ) -> Entry | None:
        """What may stand at `path`: `now`, `base`, or a shared file with its section put back."""
        if self._is_free(path):
            return now
        if self.covers(path, existed=has_content(base)):
            return base
        if not self._guards_a_section(path):
            return now
        if now and not now.is_file:
            return base  # A link could lead to any configuration.
        old, new = (_text(entry, blobs) for entry in (base, now))
        mended = shared_files.with_section_restored(PurePath(path).name, old, new, self._words)
        if mended == new:
            return now
        if not now or mended.strip() == old.strip():
            return base
        return Entry(now.mode, blobs.put(mended.encode(errors="surrogateescape")))

    def describe(self, paths: Iterable[str]) -> list[str]:
        """What is protected among `paths`, with a wholly protected folder as one entry."""
        if (writable := self._spec.workspace.writable) is not None:
            rest = f"all but {', '.join(writable)}" if writable else "every file"
            return [*(line for line in self._spec.workspace.protect if line[:1] != "!"), rest]
        covered = {path: self.covers(path, existed=True) for path in paths}
        mixed = {path.partition("/")[0] for path, is_covered in covered.items() if not is_covered}
        shown = (
            path if (top := path.partition("/")[0]) in mixed or top == path else f"{top}/"
            for path, is_covered in covered.items()
            if is_covered
        )
        sections = (
            f"{path} (test settings)"
            for path, is_covered in covered.items()
            if not is_covered and self._guards_a_section(path)
        )
        return [*sorted(set(shown)), *sorted(sections)]

    def _no_rule_names(self, path: str) -> bool:
        is_named = self.covers(path, existed=True) or self._guards_a_section(path)
        return not is_named and "__init__." not in path

    def _guards_a_section(self, path: str) -> bool:
        return self._shared.match_file(path) and self._ruling(path) is None

    def _ruling(self, path: str) -> bool | None:
        """What the spec says of `path` in so many words, which outranks the defaults."""
        if path in self._spec_files:
            return True
        if path in self._outputs:
            return False
        if (said := self._own_rules.check_file(path).include) is not None:
            return said
        if self.hides(path):
            return True
        return None if self._writable is None else not self._writable.match_file(path)

    def _files_of(self, check: Check, own_goal: str = "") -> list[str]:
        if isinstance(check, ShellCheck):
            found = check_scripts.scripts(check.command, self._root)
            return [script for script in found if not self._is_named_by_a_goal(script, own_goal)]
        if isinstance(check, JudgeCheck) and check.reference and "\n" not in check.reference:
            return self._inside([self._root / check.reference])
        return self._inside([check.loaded_from] if check.loaded_from else [])

    def _lookalikes(self, commands: list[Command], used: list[str]) -> list[str]:
        """Files that would be run or imported in place of what a check means."""
        found = [name for each in commands for name in check_scripts.shadows(each, self._root)]
        if (self._root / "Makefile").exists() and "Makefile" in used:
            found += ["GNUmakefile", "makefile"]
        return found

    def _outranks_a_module(self, path: str) -> bool:
        """Python takes a package before a module of the same name."""
        folder, _, name = path.rpartition("/")
        module = f"{folder}.py"
        return (
            name in ("__init__.py", "__init__.pyc")
            and os.path.isfile(self._root / module)
            and self.covers(module, existed=True)
        )

    def _is_named_by_a_goal(self, script: str, own_goal: str) -> bool:
        name = re.compile(rf"(?<![\w.-]){re.escape(PurePath(script).name)}(?![\w-])")
        goals = (self._spec.goal, *(subgoal.goal for subgoal in self._spec.declared.values()))
        return any(name.search(goal) for goal in (*goals, own_goal))

    def _inside(self, paths: Iterable[Path]) -> list[str]:
        # Both a link and what it leads to.
        real = (os.path.realpath(path.parent) + f"/{path.name}" for path in paths)
        both = {place for path in real for place in (path, os.path.realpath(path))}
        root = os.path.join(self._root, "")
        inside = (path.removeprefix(root) for path in both if path.startswith(root))
        return sorted({str(PurePath(path.lstrip("/"))) for path in inside} - {"."})


def _text(entry: Entry | None, blobs: Blobs) -> str:
    return (
        blobs.get(entry.digest).decode(errors="surrogateescape") if entry and entry.is_file else ""
    )
