"""`--max-usd`: one cap on money for many runs that go on at once."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from runner.core import budget
from runner.core import events as ev
from runner.core.budget import Account, Cap, Demand, Ledger
from runner.core.ports import POLL_SECONDS, Recorder, RunError, Stopped
from runner.spec import units
from runner.spec.model import Budget

_SETTLING = (ev.CallFinished, ev.CallFailed, ev.AgentFinished, ev.AgentFailed, ev.CapReached)


@dataclass(frozen=True)
class _Hold:
    usd: float
    ledger: Ledger
    before: float  # What `ledger` stood at.


class Purse:
    """A run holds the worst case of one call at a time. Its ledger then says what that cost."""

    def __init__(self, cap: float, spent: float = 0.0) -> None:
        self.cap = cap
        self.spent = spent
        self.has_run_out = False
        self._holds: dict[str, _Hold] = {}
        self._changed = threading.Condition()

    def hold(
        self,
        run: str,
        ledger: Ledger,
        demand: Demand,
        poll: Callable[[], None],
        wanted: int = 0,
        shortest: int = 0,
    ) -> int:
        """How long the reply may be. It is shortened only when no other run could give room."""
        self.settle(run)
        while True:
            with self._changed:
                if (alone := self._room(0, demand, wanted, shortest)) is None:
                    self.has_run_out = True
                    raise Stopped(ev.RunEnded("budget", "usd", self._shortfall()))
                others = sum(hold.usd for hold in self._holds.values())
                if not self._holds or self._room(others, demand, wanted, wanted) is not None:
                    self._holds[run] = _Hold(demand.at(alone).usd or 0, ledger, ledger.known_usd)
                    return alone
                self._changed.wait(POLL_SECONDS)
            poll()

    def settle(self, run: str) -> None:
        """A call that was walked away from stays charged at its reservation, as in the ledger."""
        with self._changed:
            if hold := self._holds.pop(run, None):
                self.spent += hold.ledger.known_usd - hold.before
                self._changed.notify_all()

    def _room(self, held: float, demand: Demand, wanted: int, shortest: int) -> int | None:
        left = Budget(
            steps=math.inf,
            turns_per_step=math.inf,
            tokens=math.inf,
            usd=self.cap - self.spent - held,
            time=math.inf,
        )
        room = budget.longest_reply([Account(left, Ledger())], demand, wanted, shortest)
        return None if isinstance(room, Cap) else room

    def _shortfall(self) -> str:
        return (
            f"The batch has spent {units.show_usd(self.spent)} of its --max-usd "
            f"{units.show_usd(self.cap)}, and the worst case of this row's next call does not fit "
            "in the rest. Run the batch again with a higher --max-usd."
        )


class Payer:
    """A recorder through which no spending starts before the purse has room for it."""

    def __init__(self, recorder: Recorder, purse: Purse) -> None:
        self._recorder, self._purse = recorder, purse
        self.state, self.blobs, self.watcher = recorder.state, recorder.blobs, recorder.watcher

    def hold(self, demand: Demand, poll: Callable[[], None], wanted: int, shortest: int) -> int:
        """For a call whose reply can be shortened. Other spending is held as it is recorded."""
        if demand.fixed.usd is None:
            raise RunError(
                "model",
                "This row's spec has a model or an agent of unknown cost, so --max-usd cannot be "
                "kept. Correct the spec, and run the batch again with --restart.",
            )
        return self._purse.hold(self.state.run, self.state.ledger, demand, poll, wanted, shortest)

    def record(self, event: ev.Event) -> None:
        if isinstance(event, ev.AgentStarted) or (
            isinstance(event, ev.CallStarted) and not event.max_tokens
        ):
            self.hold(Demand(event.reserved), self.poll, 0, 0)
        self._recorder.record(event)
        if isinstance(event, _SETTLING):
            self._purse.settle(self.state.run)

    def records(self, after: int = 0) -> Iterator[ev.Record]:
        return self._recorder.records(after)

    def take_mail(self) -> None:
        self._recorder.take_mail()

    def poll(self) -> None:
        self._recorder.poll()

    def require_owner(self) -> None:
        self._recorder.require_owner()

    def unrecorded_seconds(self) -> float:
        return self._recorder.unrecorded_seconds()

    def redact(self, text: str) -> str:
        return self._recorder.redact(text)
