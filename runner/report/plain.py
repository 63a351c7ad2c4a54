"""A run as plain lines on standard error, for logs and pipes."""

import os
import sys

from runner.core.events import Record
from runner.core.ports import Watcher
from runner.core.state import State
from runner.report import narration
from runner.report.safe import printable
from runner.spec.model import Spec


class PlainView(Watcher):
    def __init__(self) -> None:
        self._tenths_downloaded = -1

    def line(self, text: str, style: str = "") -> None:
        try:
            print(printable(text), file=sys.stderr, flush=True)
        except BrokenPipeError:
            # A run does not end because its reader has, as `| head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    def close(self) -> None:
        pass

    def on_spec(self, spec: Spec, run: str) -> None:
        self.line(f"looprun {spec.name}, run {run}, in {spec.workspace}", "bold")
        self.line(narration.models(spec), "dim")

    def on_limits(self, spec: Spec, state: State) -> None:
        self.line(narration.limits(spec), "dim")

    def on_record(self, record: Record, state: State) -> None:
        for text, style in narration.tell(record.event, state):
            self.line(text, style)

    def on_download(self, name: str, done: int, total: int) -> None:
        # The total grows as files are found, and the small ones come first.
        if total > 10**7 and (tenths := done * 10 // total) > self._tenths_downloaded:
            self._tenths_downloaded = tenths
            self.line(f"    downloading {name}: {tenths * 10}% of {total / 1e9:.1f} GB")
