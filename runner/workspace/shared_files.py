"""Files of which one section configures a test runner, and the rest is the maker's to change."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

NAMES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "vite.config.*")
_VITE_TESTS = re.compile(r"\btest\s*:")


def with_section_restored(name: str, old: str, new: str, named: set[str]) -> str:
    """`new`, with the runner's section as it is in `old`. `named` has the checks' own words."""
    linters = sorted(named & {"ruff", "mypy", "flake8", "pylint", "pyright", "coverage"})
    if name == "pyproject.toml":
        keys = [("tool", tool) for tool in ("pytest", *linters)]
        return _restore_keys(old, new, keys, tomllib.loads, _edit_toml)
    if name == "package.json":
        scripts = [f"{when}{script}" for script in ("test", *named) for when in ("", "pre", "post")]
        runners = [(key,) for key in ("jest", "mocha", "ava", "eslintConfig", "eslintIgnore")]
        paths = [*runners, *(("scripts", script) for script in scripts)]
        return _restore_keys(old, new, paths, lambda text: json.loads(text or "{}"), _edit_json)
    if name.startswith("vite.config."):
        # It is a program, so its section cannot be told from the rest.
        return old if _VITE_TESTS.search(old + new) else new
    return _restore_ini(old, new, ("tool:pytest", "pytest", *linters))


_Keys = tuple[str, ...]
_Values = dict[_Keys, Any]


def _restore_keys(
    old: str,
    new: str,
    paths: Iterable[_Keys],
    parse: Callable[[str], Any],
    edit: Callable[[str, _Values], str],
) -> str:
    try:
        before = parse(old.removeprefix("\ufeff"))
    except ValueError:
        return new  # It was broken to begin with, and mending it may be the goal.
    wanted = {path: _at(before, path) for path in paths}
    try:
        after = parse(new.removeprefix("\ufeff"))
        wrong = {path: value for path, value in wanted.items() if _at(after, path) != value}
        if wrong and not new:
            return old
        return edit(new.removeprefix("\ufeff"), wrong) if wrong else new
    except (ValueError, TypeError, AttributeError):
        # The maker left it in no shape to hold the section.
        return old if any(value is not None for value in wanted.values()) else new


def _at(data: Any, path: _Keys) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _put(data: MutableMapping[str, Any], values: _Values) -> None:
    for (*above, last), value in values.items():
        holder = data
        for key in above:
            holder = holder.setdefault(key, {})
        if value is None:
            del holder[last]
        else:
            holder[last] = value


def _edit_toml(text: str, values: _Values) -> str:
    import tomlkit  # It keeps comments and layout, and is slow to import.

    _put(document := tomlkit.parse(text), values)
    return tomlkit.dumps(document)


def _edit_json(text: str, values: _Values) -> str:
    _put(document := json.loads(text), values)
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _restore_ini(old: str, new: str, sections: tuple[str, ...]) -> str:
    section = re.compile(rf"^\[({'|'.join(sections)})\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
    before, after = ([found[0].strip() for found in section.finditer(text)] for text in (old, new))
    if _settings(before) == _settings(after):
        return new
    return "\n\n".join(filter(None, [section.sub("", new).strip(), *before])) + "\n"


def _settings(sections: list[str]) -> list[str]:
    lines = (line.rstrip() for section in sections for line in section.splitlines())
    return [line for line in lines if line and not line.startswith(("#", ";"))]
