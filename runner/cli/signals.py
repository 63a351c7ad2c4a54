"""What Ctrl-C, SIGTERM and a hang-up do to the runs of this process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stopping_cleanly(
    interrupt: threading.Event, gently: Callable[[], None] | None = None
) -> Iterator[None]:
    """A signal stops the runs at a safe point. The same again ends the process at once.

    With `gently`, the very first signal only calls that.
    """
    first = [gently] if gently else []

    def on_signal(number: int, _: object) -> None:
        if first:
            first.pop()()
            return
        interrupt.set()
        signal.signal(number, signal.SIG_DFL)

    # `nohup` ignores a hang-up on purpose.
    wanted = [
        number
        for number in _SIGNALS
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN)
    ]
    before = {number: signal.signal(number, on_signal) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
