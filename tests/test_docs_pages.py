"""The manual's links resolve, its references are fresh, and its tutorial runs as written."""

import re
import runpy
import subprocess
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from support.project import REPOSITORY

DOCS = REPOSITORY / "docs"
FOLDERS = ("deploy", "docs", "examples", "specs", "tests")
PAGES = [
    *REPOSITORY.glob("*.md"),
    *(
        page
        for folder in FOLDERS
        for page in (REPOSITORY / folder).rglob("*.md")
        if {"node_modules", ".venv"}.isdisjoint(page.relative_to(REPOSITORY).parts)
    ),
]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    seen = Counter()
    for opening, inline in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in inline.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    """The file and the anchor of each relative link or image."""
    for child in (child for token in tokens(page) for child in token.children or ()):
        if address := child.attrs.get("href") or child.attrs.get("src"):
            url = urlsplit(address)
            if not url.scheme:
                target = page.parent / unquote(url.path) if url.path else page
                yield target.resolve(), unquote(url.fragment)


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(REPOSITORY)} links to {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"

    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(index)} == {index}


@pytest.mark.parametrize("name", ["spec.md", "commands.md"])
def test_a_reference_is_fresh(name):
    page = DOCS / "reference" / name
    fresh = runpy.run_path(str(DOCS / "reference/generate.py"))["pages"]()[page]

    assert page.read_text() == fresh, f"docs/reference/{name} is stale: run `make docs`"


def test_the_tutorial_runs_as_written(project):
    """In one shell. A `console` block has commands after `$ `, each with what it prints."""
    steps = []
    for token in tokens(DOCS / "tutorial.md"):
        if token.info == "sh":
            steps.append((token.content, ""))
        elif token.info == "console":
            steps += re.findall(r"(?ms)^\$ (.*?\n)(.*?)(?=^\$ |\Z)", token.content)
    # A NUL parts the outputs, and the next command still sees this one's exit status.
    script = "".join(f"{command}s=$?; printf '\\0'; (exit $s)\n" for command, _ in steps)

    shell = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )

    for (command, shown), printed in zip(steps, shell.stdout.split("\0")[:-1], strict=True):
        pattern = ".*".join(map(re.escape, re.split("…\n?", shown)))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}{printed}"
    assert project.cli("show", "first", "--json").ending == (0, "passed", "checks")
