"""The files that a check's command runs, as far as its words show them."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import chain, dropwhile, groupby, pairwise
from pathlib import Path, PurePath

import msgspec

from runner.spec.model import Command
from runner.workspace import files

_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|(ba|da|z)?sh|node|tsx|ts-node|deno|bun|ruby|perl|php|Rscript|source|\."
)
# Words that come before the real program, as in `uv run` or `timeout 60`.
_WRAPPER = re.compile(
    r"env|exec|time|timeout|nice|npx|uv|poetry|pipenv|run|if|then|else|do|[!{]|-.*|\d+\w?|\w+=.*"
)
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TASK_FILES = {"make": MAKEFILES, "just": ("justfile", "Justfile")}
_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+([\w, ]+))", re.MULTILINE)
_SHELL = re.compile(r"(ba|da|z)?sh")
_RULE = re.compile(r"^(\w[\w./-]*) *:(?!=)(.*)((?:\n\t.*)*)", re.MULTILINE)
_TOOLS = {"black", "coverage", "flake8", "mypy", "pylint", "pyright", "ruff", "tox"}


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def simple_commands(command: Command) -> Iterator[list[str]]:
    """The words of each part of a command, from its program on."""
    if not isinstance(command, str):
        yield _from_program(list(command))
        return
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = command.split()  # An open quote, as in a here-document.
    for is_operator, words in groupby(tokens, lambda token: not token.strip(";&|()\n")):
        if not is_operator:
            yield _from_program(list(words))


def _from_program(words: list[str]) -> list[str]:
    return list(dropwhile(_WRAPPER.fullmatch, words)) or [""]


def reached(command: Command, root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each simple command with its folder, and those of the tasks and shell scripts it calls."""
    pending, seen = [(root, command)], set()
    while pending:
        folder, text = pending.pop()
        for words in simple_commands(text):
            if words[0] == "cd" and words[1:]:
                folder = Path(os.path.normpath(folder / words[1]))
            if folder.is_relative_to(root) and (folder, *words) not in seen:
                seen.add((folder, *words))
                yield folder, words
                pending += [(folder, inner) for inner in _called_by(words[0], words[1:], folder)]


def scripts(command: Command, root: Path) -> Iterator[str]:
    """Paths relative to the workspace. They need not exist."""
    for folder, (program, *arguments) in reached(command, root):
        for name in _run_by(program, arguments):
            path = Path(os.path.normpath(folder / name))
            if path.is_relative_to(root) and path != root:
                yield path.relative_to(root).as_posix()


def _called_by(program: str, arguments: list[str], folder: Path) -> list[str]:
    if program in ("npm", "pnpm", "yarn"):
        return _npm_scripts(npm_tasks(folder), arguments)
    if program == "make":
        return _recipes(files.text_if_any(folder / "Makefile"), arguments)
    if _SHELL.fullmatch(PurePath(program).name) and "-c" in arguments[:-1]:
        return [arguments[arguments.index("-c") + 1]]
    return [
        files.text_if_any(folder / name)
        for name in _run_by(program, arguments)
        if name.endswith(".sh")
    ]


def npm_tasks(folder: Path) -> dict[str, str]:
    try:
        package = files.text_if_any(folder / "package.json")
        return msgspec.json.decode(package, type=_Package).scripts
    except msgspec.DecodeError:
        return {}  # Absent, or broken, and mending it may be the goal.


def _npm_scripts(tasks: dict[str, str], arguments: list[str]) -> list[str]:
    return [tasks.get(f"{when}{name}", "") for name in arguments for when in ("", "pre", "post")]


def _recipes(makefile: str, arguments: list[str]) -> list[str]:
    rules = {name: (needs, recipe) for name, needs, recipe in _RULE.findall(makefile)}
    targets = [word for word in arguments if word in rules] or list(rules)[:1]
    lines = [line for target in targets for line in rules[target][1].splitlines()]
    needed = [name for target in targets for name in rules[target][0].split() if name in rules]
    return [*(line.lstrip("\t@-+") for line in lines), *(f"make {name}" for name in needed)]


def _run_by(program: str, arguments: list[str]) -> Iterator[str]:
    if "/" in program:
        yield program
    yield from _TASK_FILES.get(program, ())
    if not _INTERPRETER.fullmatch(PurePath(program).name or program):
        return
    for flag, word in pairwise(["", *arguments]):
        if flag == "-m":
            yield from (f"{word.replace('.', '/')}{end}" for end in (".py", "/__main__.py"))
        elif word.startswith("-") or word == "run" or flag in ("-W", "-X"):
            continue
        elif flag not in ("-c", "-e"):
            yield word
        return


def shadows(command: Command, root: Path) -> Iterator[str]:
    """Files that Python would import in place of a module that the command means."""
    modules = []
    for folder, words in reached(command, root):
        for dotted in (word for flag, word in pairwise(words) if flag == "-m"):
            if (top := dotted.partition(".")[0]) in _TOOLS | sys.stdlib_module_names:
                modules.append(folder / top)
    for script in (root / name for name in scripts(command, root) if name.endswith(".py")):
        imports = " ".join(chain.from_iterable(_IMPORT.findall(files.text_if_any(script))))
        named = set(re.split(r"[, ]+", imports)) & sys.stdlib_module_names
        modules += [script.parent / name for name in sorted(named)]
    for module in modules:
        for end in (".py", ".pyc", "/__init__.py", "/__init__.pyc"):
            yield module.relative_to(root).as_posix() + end
