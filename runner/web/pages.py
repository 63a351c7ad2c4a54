"""What each page shows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlencode

from runner.core.events import FINAL
from runner.core.result import Result
from runner.journal.store import Journal
from runner.report import stats as statistics
from runner.spec.problems import Refusal
from runner.web import graph, patches, plots, rendering
from runner.web.paging import page_of
from runner.web.shelf import Shelf
from runner.web.story import Story

_RUNS, _CARDS, _ENTRIES, _VERSIONS = 50, 10, 150, 12


class NotFound(Refusal):
    pass


@dataclass
class Visit:
    """One request's view of the journal."""

    journal: Journal
    shelf: Shelf
    acted_on: set[str]  # The runs for which a button was pressed since the server started.
    base: str  # What every path starts with.
    query: Mapping[str, str]
    theme: str

    @cached_property
    def results(self) -> list[Result]:
        return self.journal.results()

    def existing(self, run: str) -> str:
        if not self.journal.exists(run):
            raise NotFound(f"there is no run `{run}`: it may have been pruned")
        return run

    def story(self, run: str) -> Story:
        return self.shelf.story(self.journal, self.existing(run))

    def number(self, name: str, default: int) -> int:
        given = self.query.get(name, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 10):
            raise Refusal(f"`{name}` in the address must be a whole number")
        return int(given)

    def link(self, **changes: object) -> str:
        """To this page with another query, which starts again from its first part."""
        query = {**self.query, "page": None, "step": None, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value})

    def part(self, template: str, **values: Any) -> str:
        return rendering.render(template, base=self.base, limit=None, **values)

    def page(self, template: str, **values: Any) -> str:
        counts = {
            "inbox": sum(result.status == "waiting" for result in self.results),
            "audits": sum(result.audit == "due" for result in self.results),
        }
        return self.part(
            template, visit=self, theme=self.theme, section=template, counts=counts, **values
        )


def runs(visit: Visit) -> str:
    status, spec, words = (visit.query.get(key, "") for key in ("status", "spec", "q"))
    found = [result for result in visit.results if spec in ("", result.name)]
    for word in words.casefold().split():
        found = [result for result in found if word in _searched(result)]
    statuses: Counter[str] = Counter(result.status for result in found)
    if status:
        statuses.setdefault(status, 0)
    return visit.page(
        "runs",
        page=page_of(
            [r for r in found if status in ("", r.status)], _RUNS, visit.number("page", 1)
        ),
        statuses=dict(sorted(statuses.items())),
        specs=sorted({result.name for result in visit.results}),
    )


def _searched(result: Result) -> str:
    facts = (result.run, result.name, result.reason, result.spec_hash, result.spec_commit)
    return " ".join(map(str, filter(None, (*facts, *result.inputs.values())))).casefold()


def run(visit: Visit, run: str) -> str:
    story = visit.story(run)
    opened = story.steps.get(visit.number("step", 0))
    newest_first = story.entries[::-1]
    at = next((index for index, entry in enumerate(newest_first) if entry is opened), 0)
    return visit.page(
        "run",
        run=story.result,
        story=story,
        page=page_of(newest_first, _ENTRIES, visit.number("page", at // _ENTRIES + 1)),
        opened=opened,
        graph=graph.of(story.state),
        plots=plots.of_steps([*story.steps.values()]),
        is_unfinished=story.result.status not in FINAL,
    )


def step(visit: Visit, run: str, number: int) -> str:
    story = visit.story(run)
    if number not in story.steps:
        raise NotFound(f"run {run} has no step {number}")
    patch_of = partial(patches.of, visit.journal, story)
    return visit.part("step", run=story.result, step=story.steps[number], patch_of=patch_of)


def call(visit: Visit, run: str, number: int) -> str:
    story = Story(visit.journal, visit.existing(run), prompt_of=number)
    if number not in story.calls:
        raise NotFound(f"run {run} has made no call {number}")
    return visit.part("call", run=story.result, call=story.calls[number], prompt=story.prompt)


def diff(visit: Visit, run: str) -> str:
    story = visit.story(run)
    return visit.part("diff", patch=patches.of(visit.journal, story))


def work(visit: Visit, run: str) -> str:
    """For an audit: what was asked, what the checks said at the end, and what was done."""
    story = visit.story(run)
    rounds = (goal.round for goal in story.state.goals.values() if goal.round)
    # Items share their checks, and a judge says something else of each.
    verdicts = {(it.check, it.reason): it for found in rounds for it in found.verdicts}
    patch = patches.of(visit.journal, story)
    return visit.part("work", goal=story.goal, verdicts=[*verdicts.values()], patch=patch)


def inbox(visit: Visit) -> str:
    # The oldest first, so that a run that starts to wait moves nothing that is being read.
    waiting = [result for result in reversed(visit.results) if result.handoff]
    # A missing key shows only at the next call, which may be long after the answer was taken.
    failed = [it for it in visit.results if it.status == "error" and it.run in visit.acted_on]
    page = page_of(waiting, _CARDS, visit.number("page", 1))
    return visit.page("inbox", page=page, failed=failed)


def audits(visit: Visit) -> str:
    due = [result for result in reversed(visit.results) if result.audit == "due"]
    found = [result for result in visit.results if result.audit in ("good", "bad")]
    return visit.page(
        "audits",
        page=page_of(due, _CARDS, visit.number("page", 1)),
        findings=page_of(found, _RUNS, 1),
        false_passes=statistics.rate(sum(result.audit == "bad" for result in found), len(found)),
    )


def stats(visit: Visit) -> str:
    """Every spec in a table, and one of them in full: at first, that of the newest run."""
    specs = statistics.by_spec(visit.results)
    name = visit.query.get("spec") or next((result.name for result in visit.results), None)
    chosen = next((spec for spec in specs if spec.name == name), None)
    if name and not chosen:
        raise NotFound(f"no run is of a spec named `{name}`")
    versions = [*enumerate(chosen.versions, start=1)][-_VERSIONS:] if chosen else []
    return visit.page(
        "stats",
        page=page_of(specs, _RUNS, visit.number("page", 1)),
        spec=chosen,
        versions=versions,
        failing=[(it.check, it.runs) for it in chosen.figures.failing_checks] if chosen else [],
        plots=plots.of_versions(versions),
    )
