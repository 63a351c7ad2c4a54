"""Runs as text."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from runner.core.result import Result
from runner.core.state import State
from runner.spec import units
from runner.text import listing, one_line, percent

_SAVED_BECAUSE = {
    "tamper": "as a step left protected files",
    "check": "as a check left protected files",
    "user": "as you changed them in a pause",
    "undo": "before work was undone",
    "commit": "before a delivery",
    "restore": "before a restore",
}


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def short_commit(commit: str | None) -> str:
    digest, dash, dirty = (commit or "").partition("-")
    return digest[:7] + dash + dirty


def runs(results: Iterable[Result]) -> str:
    rows = (
        (
            result.run,
            one_line(result.name, 30),
            result.spec_hash or "",
            short_commit(result.spec_commit),
            f"{datetime.fromisoformat(result.started).astimezone():%Y-%m-%d %H:%M}",
            result.status,
            result.reason or "",
            str(result.steps),
            units.show_count(result.usage.tokens),
            units.show_usd(result.usage.usd),
        )
        for result in results
    )
    return table(
        ("RUN", "SPEC", "HASH", "COMMIT", "STARTED", "STATUS", "REASON", "STEPS", "TOKENS", "COST"),
        rows,
    )


def inbox(results: Iterable[Result]) -> str:
    rows = (
        (result.run, one_line(result.name, 30), result.reason or "", one_line(said, 70))
        for result in results
        if result.handoff and (said := result.handoff.message or result.handoff.blocker)
    )
    return table(("RUN", "SPEC", "REASON", "ABOUT"), rows)


def steps(state: State) -> str:
    episodes = [(episode, goal.name) for goal in state.goals.values() for episode in goal.episodes]
    rows = [
        (
            str(episode.step),
            name,
            percent(episode.round.progress),
            one_line(", ".join(verdict.check for verdict in episode.round.failures), 70),
        )
        for episode, name in sorted(episodes, key=lambda pair: pair[0].step)
    ]
    return table(("STEP", "SUB-GOAL", "PROGRESS", "FAILING"), rows) if rows else ""


def saved(state: State) -> str:
    rows = [
        (str(number), _SAVED_BECAUSE[kept.why], listing(list(kept.paths), 4))
        for number, kept in enumerate(state.files.saved, start=1)
    ]
    hint = f"Get a set back with `looprun restore {state.run} --saved N`."
    return f"{table(('SAVED', 'WHAT', 'FILES'), rows[-20:])}\n{hint}" if rows else ""
