"""`diff`: what a change to a spec does."""

import math
import re
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from runner.cli.output import json_option, print_json, say

if TYPE_CHECKING:
    from runner.spec.diff.changes import Change

_FAILING = {"loosen": {"loosens"}, "change": {"loosens", "tightens", "changes"}}
_NOTHING = "The two specs do the same."


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@click.option(
    "--fail-on",
    type=click.Choice(list(_FAILING)),
    help="Exit 1 if a limit loosens, or on any change.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown"]),
    default="text",
    help="Markdown suits a pull request's comment.",
)
@json_option
def diff(old: str, new: str, fail_on: str | None, style: str, as_json: bool) -> None:
    """Say what loosens, tightens or changes from OLD to NEW. Each is a path, or REV:path."""
    from runner.policy import revisions
    from runner.spec.diff.changes import between

    found = between(revisions.read(old), revisions.read(new))
    if as_json:
        fields = ("path", "old", "new", "effect", "text")
        print_json([{name: _finite(getattr(each, name)) for name in fields} for each in found])
    elif found:
        say((_markdown if style == "markdown" else _text)(found))
    else:
        say(_NOTHING)
    sys.exit(int(any(each.effect in _FAILING.get(fail_on or "", ()) for each in found)))


def _text(found: list["Change"]) -> str:
    return "\n".join(f"{each.effect:<9} {each.text}" for each in found)


def _markdown(found: list["Change"]) -> str:
    counts = Counter(each.effect for each in found)
    lines = [", ".join(f"{count} {effect}" for effect, count in counts.items()), ""]
    lines += ["| Effect | Change |", "|---|---|"]
    for each in found:
        effect = f"**{each.effect}**" if each.effect == "loosens" else each.effect
        lines.append(f"| {effect} | {_cell(each.text)} |")
    return "\n".join(lines)


def _cell(text: str) -> str:
    """Code stays code, and nothing that a spec holds becomes markup, a link or a mention."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = (re.sub(r"[\\`*_<>\[\]@&~!]", lambda c: f"&#{ord(c[0])};", p) for p in parts[::2])
    return "".join(parts).replace("|", "\\|")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return "unlimited" if value == math.inf else value
