"""A run as one HTML file that needs nothing else, and runs nothing."""

import base64
import hashlib
from functools import cache, partial

from markupsafe import Markup

from runner.journal.store import Journal
from runner.text import size
from runner.web import graph, patches, plots, rendering
from runner.web.story import Story

TIMELINE_BYTES = 5_000_000
TEXT_BYTES = 20_000
LAST_CALLS = 200  # Of a step. Each earlier one keeps its line.
# How deep an entry goes, and how full the timeline may be with it: what is left over is for
# shallower entries, so that a few large steps do not crowd out all the rest.
_DEPTHS = ((2, 0.7), (1, 0.9), (0, 1.0))


def render(journal: Journal, run: str) -> str:
    story = Story(journal, run, shared=True)
    shared = {"base": None, "limit": TEXT_BYTES, "last_calls": LAST_CALLS, "run": story.result}
    patch_of = cache(partial(patches.of, journal, story))
    rows: list[Markup] = []
    used, is_whole = 0, True
    for entry in reversed(story.entries):
        for depth, share in _DEPTHS:
            row = rendering.render("entry", entry=entry, depth=depth, patch_of=patch_of, **shared)
            if used + size(row) <= TIMELINE_BYTES * share:
                break
            is_whole = False
        else:
            break
        used += size(row)
        rows.append(Markup(row))
    style = rendering.static("page.css")
    return rendering.render(
        "standalone",
        story=story,
        rows=rows[::-1],
        is_whole=is_whole,
        patch=patch_of(),
        graph=graph.of(story.state),
        plots=plots.of_steps([*story.steps.values()]),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        **shared,
    )
