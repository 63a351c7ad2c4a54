"""The files that a check's command runs, as far as its words show them."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import dropwhile, groupby, pairwise
from pathlib import Path, PurePath

from runner.spec.model import Command
from runner.workspace import files

_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|(ba|da|z)?sh|node|tsx|ts-node|deno|bun|ruby|perl|php|Rscript|source|\."
)
# Words that come before the real program, as in `uv run` or `timeout 60`.
_WRAPPER = re.compile(
    r"env|exec|time|timeout|nice|npx|uv|poetry|pipenv|run|if|then|else|do|[!{]|-.*|\d+\w?|\w+=.*"
)
_TASK_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+([\w, ]+))", re.MULTILINE)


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


def scripts(command: Command, root: Path) -> Iterator[str]:
    """Paths relative to the workspace. They need not exist."""
    folder = root
    for program, *arguments in simple_commands(command):
        if program == "cd" and arguments:
            folder = folder / arguments[0]
        for name in _run_by(program, arguments, folder):
            path = Path(os.path.normpath(folder / name))
            if path.is_relative_to(root) and path != root:
                yield path.relative_to(root).as_posix()


def _run_by(program: str, arguments: list[str], folder: Path) -> Iterator[str]:
    if "/" in program:
        yield program
    yield from _TASK_FILES.get(program, ())
    if not _INTERPRETER.fullmatch(PurePath(program).name or program):
        return
    for flag, word in pairwise(["", *arguments]):
        if flag == "-m":
            yield from (f"{word.replace('.', '/')}{end}" for end in (".py", "/__main__.py"))
        elif flag == "-c" and program.endswith("sh"):
            yield from scripts(word, folder)
        elif word.startswith("-") or word == "run" or flag in ("-W", "-X"):
            continue
        elif flag not in ("-c", "-e"):
            yield word
        return


def shadows(script: str, root: Path) -> Iterator[str]:
    """New files beside a Python script that it would import in place of the standard library."""
    if not script.endswith(".py") or not (root / script).is_file():
        return
    source = files.read_text(root / script)
    named = {
        word for found in _IMPORT.findall(source) for word in re.split(r"[, ]+", " ".join(found))
    }
    for module in sorted(named & sys.stdlib_module_names):
        for name in (f"{module}.py", f"{module}/__init__.py"):
            yield (PurePath(script).parent / name).as_posix()
