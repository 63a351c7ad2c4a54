"""Statistics as text."""

from datetime import datetime

from runner.report.stats import Figures, Rate, SpecStats, Version
from runner.report.tables import short_commit, table
from runner.spec import units
from runner.text import listing, one_line, percent, plural

_HEADING = (
    *("VERSION", "COMMIT", "SINCE", "RUNS", "PASSED", "95% RANGE"),
    *("COST/PASS", "STEPS/PASS", "TAMPERED", "FALSE PASSES", "NOT PASSED"),
)
_TRENDS = {
    "better": "passes more often than {}, by more than chance would explain",
    "worse": "passes less often than {}, by more than chance would explain",
    "unclear": "cannot yet be told from {} by its pass rate",
}
_MOST_CHECKS = 5


def of_spec(spec: SpecStats) -> str:
    total = spec.figures
    counts = [
        plural(total.runs, "run"),
        f"{total.open} still open" if total.open else "",
        f"{plural(total.audits_due, 'audit')} due" if total.audits_due else "",
    ]
    rows = [
        (version.spec_hash or "", short_commit(version.spec_commit), *_cells(version.figures))
        for version in spec.versions
    ]
    if len(rows) > 1:
        rows.append(("all", "", *_cells(total)))
    sections = [
        f"{one_line(spec.name)}: {', '.join(filter(None, counts))}",
        table(_HEADING, rows),
        _latest_change(spec.versions),
        _failing_checks(total),
    ]
    return "\n\n".join(filter(None, sections))


def _cells(figures: Figures) -> tuple[str, ...]:
    passed, each = figures.passed, figures.per_pass
    return (
        f"{datetime.fromisoformat(figures.first).astimezone():%Y-%m-%d}",
        str(figures.runs),
        _share(passed),
        f"{percent(passed.low)} to {percent(passed.high)}" if passed else "-",
        units.show_usd(each.usd) if each else "-",
        f"{each.steps:.1f}" if each else "-",
        _share(figures.tampered),
        _share(figures.false_passes),
        listing([f"{reason} {count}" for reason, count in figures.not_passed.items()], 4) or "-",
    )


def _share(rate: Rate | None) -> str:
    return f"{percent(rate.share)} ({rate.count}/{rate.of})" if rate else "-"


def _latest_change(versions: list[Version]) -> str:
    if not (trend := versions[-1].trend):
        return ""
    return f"{versions[-1].spec_hash} {_TRENDS[trend].format(versions[-2].spec_hash)}."


def _failing_checks(figures: Figures) -> str:
    rows = [
        (one_line(each.check, 60), str(each.runs), str(each.steps))
        for each in figures.failing_checks[:_MOST_CHECKS]
    ]
    return table(("CHECK THAT FAILS MOST", "RUNS", "STEPS"), rows) if rows else ""
