"""A run in a terminal: the same lines as the plain view, above a panel that shows the present."""

import math
import time
from collections.abc import Callable

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from runner.core import events as ev
from runner.core.state import State
from runner.report.plain import PlainView
from runner.report.safe import printable
from runner.spec import units
from runner.spec.model import Spec

_STREAMED_LINES = 6


class LiveView(PlainView):
    """The panel is drawn by another thread, so it reads copies and never the state itself."""

    streams = True

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("dots")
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
        self._console.print(Text(printable(text), style), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()

    def on_spec(self, spec: Spec, run: str) -> None:
        super().on_spec(spec, run)
        self._live.start()

    def on_limits(self, spec: Spec, state: State) -> None:
        super().on_limits(spec, state)
        self._spec = spec
        self._take_stock(spec, state)

    def on_record(self, record: ev.Record, state: State) -> None:
        match record.event:
            case ev.CallStarted(role=role):
                self.on_activity(f"the {role} is working")
            case ev.ToolStarted(tool=tool):
                self.on_activity(f"running {tool}")
            case ev.CallFinished() | ev.CallFailed():
                self._streamed = ""
        if self._spec:
            self._take_stock(self._spec, state)
        super().on_record(record, state)

    def on_activity(self, text: str) -> None:
        self._activity, self._download = text, None
        self._live.refresh()

    def on_text(self, text: str) -> None:
        self._streamed = (self._streamed + text)[-2_000:]

    def on_download(self, name: str, done: int, total: int) -> None:
        self._activity = f"downloading {name}: {done / 1e9:.2f} of {total / 1e9:.2f} GB"
        self._download = (done, total)

    def _take_stock(self, spec: Spec, state: State) -> None:
        spent, goal = state.ledger.settled, state.active
        account = min(state.accounts(spec), key=lambda each: each.budget.steps - each.ledger.steps)
        steps = _against(account.ledger.steps, account.budget.steps, units.show_count)
        self._place = f"{goal.name} · step {steps}" if goal else ""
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
        self._spinner.update(text=Text(printable(self._activity), no_wrap=True))
        rows: list[RenderableType] = [*self._streamed_rows(), Text(), self._spinner]
        if download := self._download:
            rows.append(ProgressBar(total=download[1], completed=download[0], width=50))
        if self._spec and self._place:
            elapsed = int(time.monotonic() - self._clock_zero)
            clock = _against(elapsed, self._spec.budget.time, units.show_seconds)
            status = Table.grid(padding=(0, 1))
            status.add_row(
                Text(printable(self._place), "bold"),
                ProgressBar(total=1, completed=self._progress, width=12),
                Text(f"{self._progress:.0%} · {self._spend} · {clock}", "dim"),
            )
            rows.append(status)
        return Group(*rows)

    def _streamed_rows(self) -> list[Text]:
        if not (streamed := printable(self._streamed).strip()):
            return []
        lines = Text(streamed, "italic dim").wrap(self._console, max(self._console.width - 4, 10))
        return [Text("    ") + line for line in list(lines)[-_STREAMED_LINES:]]


def _against(spent: float, cap: float, show: Callable[[float], str]) -> str:
    return show(spent) if cap == math.inf else f"{show(spent)} of {show(cap)}"
