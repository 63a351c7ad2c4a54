"""The one way to call a model: reserve the worst case, call, settle, and retry what will pass."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import TypeVar

import msgspec

from runner import text
from runner.core import budget
from runner.core.budget import Cap, Charge, Demand
from runner.core.deadline import Deadline
from runner.core.events import CallFailed, CallFinished, CallStarted, Noticed
from runner.core.messages import Reply, Request, Role, Usage
from runner.core.ports import POLL_SECONDS, OverBudget, Recorder, RunError
from runner.models import replies, retries
from runner.models.background import Background
from runner.models.concessions import Concessions
from runner.models.fallbacks import Outages
from runner.models.feed import Feed
from runner.models.pacing import Pacer
from runner.models.protocol import Attempt, ModelError
from runner.models.purse import Payer
from runner.models.registry import Models
from runner.spec import units
from runner.spec.model import ModelSpec, Spec

_T = TypeVar("_T")
# The in-process engine is loaded once, and serves one call at a time, however many runs ask.
_EMBEDDED = threading.Lock()


class TooLong(Exception):
    """The prompt does not fit the model's window."""


@dataclass(frozen=True)
class Call:
    model: ModelSpec
    role: Role
    request: Request
    # Names a call outside the maker's conversation, so that a resumed run does not repeat it.
    question: str = ""
    # What must be left in the budget afterwards, for calls that the reply will lead to.
    keep_back: Demand = Demand()  # noqa: RUF009 - frozen
    subgoal: str | None = None  # Whose budget pays, if not the active sub-goal's.


class Meter:
    def __init__(self, spec: Spec, recorder: Recorder, models: Models) -> None:
        self.spec = spec
        self.recorder = recorder
        self.models = models
        self.deadline = Deadline(spec, recorder)
        self.background = Background(self.deadline.poll)
        self.pacer = Pacer(spec.chat_models())
        self._outages = Outages()
        self._concessions = Concessions()

    def ask(self, call: Call) -> Reply:
        if reply := self.recorder.state.answers.get(call.question):
            return reply
        order = self._outages.order(call.model)
        failures: list[str] = []
        misfit: TooLong | OverBudget | None = None
        for model, following in zip_longest(order, order[1:]):
            if misfit and self._outages.is_resting(model):
                break
            try:
                with self._turn_at(model):
                    reply = self._ask_one(replace(call, model=model), following)
            except (TooLong, OverBudget) as error:
                # Another fallback may have a larger window or a lower price.
                self.deadline.poll()
                if model is call.model:
                    raise
                misfit = misfit or error
                lacking = "window" if isinstance(error, TooLong) else "budget"
                self.recorder.record(Noticed(f"A call to {model.name} does not fit the {lacking}."))
            except ModelError as error:
                failures.append(f"{model.name}: {self._explained(error)}")
                if error.kind not in ("passing", "credit"):
                    raise _gave_out(call, failures) from error
                self._leave(model, following, error)
            else:
                if model in self._outages:
                    self._outages.end(model)
                    self.recorder.record(Noticed(f"{model.name} answers again."))
                return reply
        raise misfit or _gave_out(call, failures)

    def worst_case(self, model: ModelSpec, prompt_tokens: int) -> Demand:
        return budget.worst_case(self.models[model].profile.tariff, prompt_tokens)

    def longest_reply(self, call: Call) -> int:
        """What the window and the budget leave room for. Raises if that is nothing."""
        profile = self.models[call.model].profile
        estimate = replies.likely_tokens(call.request, call.model.name)
        if (room := profile.context_window - estimate) < profile.shortest_reply:
            window = f"a window of {profile.context_window:,} in {call.model.name}"
            raise TooLong(f"about {estimate:,} tokens, for {window}")
        demand = self.worst_case(call.model, budget.prompt_bound(call.request, call.model.name))
        longest = budget.longest_reply(
            self.recorder.state.accounts(self.spec, call.subgoal),
            demand + call.keep_back,
            wanted=min(profile.longest_reply, room),
            shortest=profile.shortest_reply,
        )
        if isinstance(longest, Cap):
            raise OverBudget(longest)
        return longest

    @contextmanager
    def _turn_at(self, model: ModelSpec) -> Iterator[None]:
        if model.engine != "embedded":
            yield
            return
        while not _EMBEDDED.acquire(timeout=POLL_SECONDS):
            self.deadline.poll()
        try:
            yield
        finally:
            _EMBEDDED.release()

    def _ask_one(self, call: Call, following: ModelSpec | None) -> Reply:
        self.longest_reply(call)  # No download for a call that cannot be made.
        model = self.models[call.model]
        self.background.call(lambda: model.prepare(self.recorder.watcher), math.inf)
        times, patience = call.model.retries, float(retries.LONGEST_RETRY_AFTER)
        if following and following not in self._outages:
            patience = min(retries.LONGEST_WITH_A_FALLBACK, self.deadline.seconds_left())
            if call.model in self._outages:
                times = 0  # One attempt shows whether it is back.
        wait = partial(self.wait, "trying again")
        return retries.retrying(times, wait, patience)(self._attempt, call)

    def _leave(self, model: ModelSpec, following: ModelSpec | None, error: ModelError) -> None:
        if following:
            rest = units.show_seconds(self._outages.begin(model, error.retry_after))
            failed = f"{model.name} is left alone for {rest} ({self.shown(error)})"
            self.recorder.record(Noticed(f"Turning to {following.name}. {failed}."))

    def _attempt(self, call: Call) -> Reply:
        self.deadline.poll()
        self.pacer.wait_turn(call.model, partial(self.wait, "keeping to rpm, next call"))
        name, request = call.model.name, self._concessions.applied(call.model, call.request)
        started = self._reserve(call, request)
        try:
            reply, reported = self._complete(call, request, started.max_tokens)
        except ModelError as error:
            charge = started.reserved if error.maybe_billed else Charge()
            self.recorder.record(CallFailed(started.call, self.shown(error), charge))
            if error.kind == "overflow":
                raise TooLong(self.shown(error)) from error
            if not (given_up := self._concessions.make(call.model, call.request, error)):
                raise
            self.recorder.record(Noticed(f"Asking {name} again, without {given_up}."))
            return self._attempt(call)
        usage = reported or replies.estimate(request, reply, name, started.max_tokens)
        charge = self.models[call.model].profile.tariff.charge(usage)
        reply = replies.tidied(reply, name, started.call, request)
        self.recorder.record(CallFinished(started.call, reply, usage, charge))
        return self.recorder.state.answers.get(call.question, reply)

    def _reserve(self, call: Call, request: Request) -> CallStarted:
        max_tokens = self.longest_reply(call)
        worst = self.worst_case(call.model, budget.prompt_bound(request, call.model.name))
        if isinstance(self.recorder, Payer):
            shortest = self.models[call.model].profile.shortest_reply
            demand = worst + call.keep_back
            max_tokens = self.recorder.hold(demand, self.deadline.poll, max_tokens, shortest)
        started = CallStarted(
            call=self.recorder.state.ledger.calls + 1,
            role=call.role,
            model=call.model.name,
            reserved=worst.at(max_tokens),
            max_tokens=max_tokens,
            prompt=self.recorder.blobs.put(msgspec.json.encode(request)) if call.question else "",
            question=call.question,
            subgoal=call.subgoal,
            kept_back=call.keep_back,
        )
        self.recorder.record(started)
        return started

    def _complete(
        self, call: Call, request: Request, max_tokens: int
    ) -> tuple[Reply, Usage | None]:
        watcher = self.recorder.watcher
        feed = Feed(watcher.on_text, self.recorder.redact)
        position = self.recorder.state.replies[call.role, call.model.name]
        timeout = call.model.timeout
        attempt = Attempt(
            request, call.role, max_tokens, timeout, position, watcher.streams, feed.add
        )
        try:
            made = self.in_time(call.model, lambda: self.models[call.model].complete(attempt))
        finally:
            feed.close()
        feed.flush()
        return made

    def in_time(self, model: ModelSpec, work: Callable[[], _T]) -> _T:
        try:
            return self.background.call(work, model.timeout)
        except TimeoutError:
            waited = f"there was no whole reply within {units.show_seconds(model.timeout)}"
            raise ModelError("passing", waited, maybe_billed=True) from None

    def wait(self, what: str, seconds: float) -> None:
        self.recorder.watcher.on_activity(f"{what} in {units.show_seconds(seconds)}")
        self.background.sleep(seconds)

    def shown(self, error: ModelError) -> str:
        return text.one_line(self.recorder.redact(str(error)), 600)

    def _explained(self, error: ModelError) -> str:
        if error.retry_after and error.retry_after > retries.LONGEST_RETRY_AFTER:
            wait = units.show_seconds(error.retry_after)
            return f"{self.shown(error)} (it asks for a wait of {wait})"
        return self.shown(error)


def _gave_out(call: Call, failures: list[str]) -> RunError:
    return RunError("model", f"The {call.role}'s model, " + "\nIn its place, ".join(failures))
