"""A run in a terminal: the same lines as the plain view, above a panel that shows the present."""

import math
import time
from collections.abc import Callable
from typing import IO, cast

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from runner.core import events as ev
from runner.core.state import State
from runner.report import narration
from runner.report.plain import PlainView
from runner.report.safe import printable
from runner.spec import units
from runner.spec.model import Spec
from runner.text import one_line, percent

_STREAMED_LINES = 6
_NARROWEST = 20


class LiveView(PlainView):
    """The panel is drawn by another thread, so it reads copies and never the state itself."""

    streams = True

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(file=cast(IO[str], self._out), highlight=False)
        self._spinner = Spinner(
            "line" if self._console.options.ascii_only else "dots", style="cyan"
        )
        self._spec: Spec | None = None
        self._place = self._spend = self._streamed = ""
        self._activity = "starting"
        self._progress = 0.0
        self._clock_zero = time.monotonic()
        self._download: tuple[int, int] | None = None
        self._live = Live(
            console=self._console, get_renderable=self._panel, transient=True, refresh_per_second=8
        )

    def line(self, text: str, style: str = "") -> None:
        text = printable(text)
        indent = len(text) - len(text.lstrip(" "))
        # A line at the margin is left to the terminal to wrap, so that its paths can be copied.
        rows = self._indented(text[indent:], indent, style) if indent else [Text(text, style)]
        self._console.print(Text("\n").join(rows), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()

    def on_spec(self, spec: Spec, run: str) -> None:
        super().on_spec(spec, run)
        self._live.start()
        # A process that is killed or suspended could not bring a hidden cursor back.
        self._console.show_cursor(True)

    def on_limits(self, spec: Spec, state: State) -> None:
        super().on_limits(spec, state)
        self._spec = spec
        self._take_stock(spec, state)

    def on_plan(self, spec: Spec) -> None:
        self._spec = spec

    def on_record(self, record: ev.Record, state: State) -> None:
        if self._spec:
            self._take_stock(self._spec, state)
        match record.event:
            case ev.StepStarted():
                self.on_activity("starting the step")
            case ev.CallStarted(role=role):
                self.on_activity(f"the {role} is working")
            case ev.ToolStarted(tool=tool):
                self.on_activity(f"running {tool}")
            case ev.CallFinished() | ev.CallFailed():
                self._streamed = ""
                self._live.refresh()
        super().on_record(record, state)

    def on_activity(self, text: str) -> None:
        self._activity, self._download = text, None
        self._live.refresh()

    def on_text(self, text: str) -> None:
        self._streamed = (self._streamed + text)[-2_000:]

    def on_download(self, name: str, done: int, total: int) -> None:
        self._activity = f"downloading {name}"
        self._download = (done, total)

    def _take_stock(self, spec: Spec, state: State) -> None:
        spent, goal = state.ledger.settled, state.active
        account = min(state.accounts(spec), key=lambda each: each.budget.steps - each.ledger.steps)
        steps = _against(account.ledger.steps, account.budget.steps, units.show_count)
        self._place = f"{narration.title(goal)} · steps {steps}" if goal else ""
        self._progress = goal.round.progress if goal and goal.round else 0.0
        tokens = _against(spent.tokens, spec.budget.tokens, units.show_count)
        usd = (
            "cost unknown"
            if spent.usd is None
            else _against(spent.usd, spec.budget.usd, units.show_usd)
        )
        self._spend = f"tokens {tokens} · {usd}"
        self._clock_zero = time.monotonic() - state.ledger.seconds

    def _panel(self) -> RenderableType:
        self._spinner.update(text=Text(printable(one_line(self._activity, self._room(3)))))
        rows: list[RenderableType] = [*self._streamed_rows(), Text(), self._spinner]
        if download := self._download:
            done, total = download
            rows.append(_gauge(done / total, f"of {total / 1e9:.2f} GB"))
        if self._spec and self._place:
            elapsed = int(time.monotonic() - self._clock_zero)
            clock = _against(elapsed, self._spec.budget.time, units.show_seconds)
            rows.append(_gauge(self._progress, f"· {printable(self._place)}"))
            rows += self._indented(f"{self._spend} · {clock}", 2, "dim")
        return Group(*rows)

    def _streamed_rows(self) -> list[Text]:
        streamed = printable(self._streamed).strip()
        return self._indented(streamed, 4, "italic dim")[-_STREAMED_LINES:] if streamed else []

    def _indented(self, text: str, indent: int, style: str) -> list[Text]:
        lines = Text(text, style).wrap(self._console, self._room(indent))
        return [Text(" " * indent) + line for line in lines]

    def _room(self, indent: int) -> int:
        return max(self._console.width - indent, _NARROWEST)


def _gauge(share: float, label: str) -> Table:
    row = Table.grid(Column(width=1), Column(width=_NARROWEST), padding=(0, 1))
    bar = ProgressBar(1, share, complete_style="cyan", finished_style="green")
    row.add_row("", bar, Text(f"{percent(share)} {label}", no_wrap=True, overflow="ellipsis"))
    return row


def _against(spent: float, cap: float, show: Callable[[float], str]) -> str:
    return show(spent) if cap == math.inf else f"{show(spent)} of {show(cap)}"
