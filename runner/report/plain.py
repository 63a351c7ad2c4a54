"""A run as plain lines on standard error, for logs and pipes."""

import errno
import io
import os
import sys

from runner.core.events import Record
from runner.core.ports import Watcher
from runner.core.state import State
from runner.report import narration
from runner.report.safe import printable
from runner.spec.model import Spec


class StandardError(io.TextIOBase):
    """A run does not fail because its reader has gone, as `| head` and a closed terminal do."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)


class PlainView(Watcher):
    def __init__(self) -> None:
        self._out = StandardError()
        self._tenths_downloaded: dict[str, int] = {}

    def line(self, text: str, style: str = "") -> None:
        self._out.write(f"{printable(text)}\n")

    def close(self) -> None:
        pass

    def on_spec(self, spec: Spec, run: str) -> None:
        self.line(f"looprun {spec.name}, run {run}, in {spec.workspace.path}", "bold")
        self.line(narration.models(spec), "dim")

    def on_limits(self, spec: Spec, state: State) -> None:
        self.line(narration.limits(spec), "dim")

    def on_record(self, record: Record, state: State) -> None:
        for text, style in narration.tell(record.event, state):
            self.line(text, style)

    def on_download(self, name: str, done: int, total: int) -> None:
        # The total grows as files are found, and the small ones come first.
        tenths = done * 10 // total
        if total > 10**8 and tenths > self._tenths_downloaded.get(name, -1):
            self._tenths_downloaded[name] = tenths
            self.line(f"    downloading {name}: {tenths * 10}% of {total / 1e9:.1f} GB")
