"""The command line, and the only place where errors become messages and exit codes."""

import atexit
import gc
import glob
import importlib
import os
import re
import sys
from functools import cache
from typing import Any, NoReturn

import click
from click.shell_completion import CompletionItem

from runner.cli.output import complain, print_json
from runner.report.safe import printable
from runner.spec.problems import Failure, Refusal, SpecError, closest

# Each command's module is imported only when it is used, so that the quick ones stay quick.
_COMMANDS = {
    "running": ("run", "resume", "check"),
    "batching": ("batch",),
    "specs": ("validate", "schema"),
    "starting": ("init",),
    "doctoring": ("doctor",),
    "comparing": ("diff",),
    "testing": ("test",),
    "replaying": ("replay",),
    "history": ("show", "trace", "restore", "prune"),
    "review": ("inbox", "approve", "revise", "reject", "steer", "cancel"),
    "dispatching": ("submit", "worker", "schedule", "schedules", "unschedule"),
    "consuming": ("consume",),
    "serving": ("ui",),
    "overview": ("runs", "stats", "audit"),
}
_MODULES = {command: module for module, commands in _COMMANDS.items() for command in commands}


@cache
def _spare_the_collector() -> None:
    """Left alone, it takes a third of a large import's time, and seconds more at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _misused(ctx: click.Context, error: click.UsageError) -> NoReturn:
    if ctx.meta["json"]:
        print_json({"error": error.format_message(), "problems": []})
    raise error


class _Looprun(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"runner.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _spare_the_collector()
        ctx.meta["json"] = "--json" in args
        for arg in args:
            # Python hands over bytes that are not text as lone surrogates, which cannot be stored.
            if not ctx.resilient_parsing and re.search("[\ud800-\udfff]", arg):
                message = f"`{printable(arg)}` is not UTF-8 text: convert it, or rename the file"
                _misused(ctx, click.UsageError(message, ctx))
        if args[:1] == ["--json"] and args[1:] and args[1] in _MODULES:
            args = [args[1], "--json", *args[2:]]
        if args and args[0] not in (*_MODULES, "--help", "-h", "--version"):
            # While the shell completes a line, a slip in it is no error.
            is_unknown = not ctx.resilient_parsing and not os.path.exists(args[0])
            if is_unknown and (meant := closest(args[0], _MODULES)):
                message = f"`{args[0]}` is no command and no file: did you mean `{meant}`?"
                _misused(ctx, click.UsageError(message, ctx))
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """A spec may stand where a command does. Shells cannot mix words with their own paths."""
        if not (commands := super().shell_complete(ctx, incomplete)):
            return [CompletionItem(incomplete, type="file")]
        names = (
            n for end in ("yaml", "yml") for n in glob.glob(f"{glob.escape(incomplete)}*.{end}")
        )
        # bash puts a word on the line as it is, so only names that need no quoting are offered.
        specs = (n for n in names if re.fullmatch(r"[\w.-]+", n) and ".test." not in n)
        return [*commands, *map(CompletionItem, sorted(specs))]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (Refusal, Failure) as error:
            problems = error.problems if isinstance(error, SpecError) else []
            complain(str(error) if problems else f"looprun: {error}")
            if ctx.meta["json"]:
                print_json({"error": str(error), "problems": problems})
            sys.exit(2 if isinstance(error, Refusal) else 1)
        except click.UsageError as error:
            _misused(ctx, error)
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(cls=_Looprun, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="looprun")
def main() -> None:
    """Run an AI agent in a loop declared in YAML, until independent checks pass.

    `looprun SPEC` is short for `looprun run SPEC`. RUN is a run's id, a unique prefix of it, or
    `last`.

    \b
    Exit codes: 0 passed, 1 error, 2 wrong spec or command line,
    3 waiting for a person, 4 out of budget, 5 stopped, 130 interrupted.
    """
