"""The one way to call a model: reserve the worst case, call, settle, and retry what will pass."""

import math
import re
from dataclasses import dataclass

import msgspec
import tenacity
from msgspec.structs import replace

from runner.core import budget, text
from runner.core.budget import Cap, Charge, Demand
from runner.core.deadline import Deadline
from runner.core.events import CallFailed, CallFinished, CallStarted, Noticed
from runner.core.messages import Reply, Request, Role, Usage
from runner.core.ports import OverBudget, Recorder, RunError
from runner.models.background import Background
from runner.models.feed import Feed
from runner.models.protocol import Attempt, ModelError
from runner.models.registry import Models
from runner.spec import units
from runner.spec.model import ModelSpec, Spec

_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.25)
_LONGEST_RETRY_AFTER = 900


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
        self._refuse_schemas: set[str] = set()

    def ask(self, call: Call) -> Reply:
        if reply := self.recorder.state.answers.get(call.question):
            return reply
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_will_pass),
            stop=tenacity.stop_after_attempt(call.model.retries + 1),
            wait=_pause,
            sleep=self._wait_to_retry,
            reraise=True,
        )
        try:
            self.longest_reply(call)  # No download for a call that cannot be made.
            model = self.models[call.model]
            self.background.call(lambda: model.prepare(self.recorder.watcher), math.inf)
            return retrying(self._attempt, call)
        except ModelError as error:
            said = self._shown(error)
            if error.kind == "overflow":
                raise TooLong(said) from error
            if error.retry_after and error.retry_after > _LONGEST_RETRY_AFTER:
                said += f" (it asks for a wait of {units.show_seconds(error.retry_after)})"
            raise RunError(
                "model", f"The {call.role}'s model, {call.model.name}: {said}"
            ) from error

    def worst_case(self, model: ModelSpec, prompt_tokens: int) -> Demand:
        return budget.worst_case(self.models[model].profile.tariff, prompt_tokens)

    def longest_reply(self, call: Call) -> int:
        """What the window and the budget leave room for. Raises if that is nothing."""
        profile = self.models[call.model].profile
        estimate = _likely_tokens(call.request, call.model.name)
        if (room := profile.context_window - estimate) < profile.shortest_reply:
            raise TooLong(f"about {estimate:,} tokens, for a window of {profile.context_window:,}")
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

    def _attempt(self, call: Call) -> Reply:
        self.deadline.poll()
        name, request = call.model.name, call.request
        if name in self._refuse_schemas:
            request = replace(request, response_schema=None)
        started = self._reserve(call, request)
        try:
            reply, reported = self._complete(call, request, started.max_tokens)
        except ModelError as error:
            charge = started.reserved if error.maybe_billed else Charge()
            self.recorder.record(CallFailed(started.call, self._shown(error), charge))
            if error.kind != "schema":
                raise
            self._refuse_schemas.add(name)
            self.recorder.record(Noticed(f"Asking {name} again, without a response format."))
            return self._attempt(call)
        usage = reported or _estimate(request, reply, name, started.max_tokens)
        charge = self.models[call.model].profile.tariff.charge(usage)
        reply = _tidied(reply, name, started.call, request)
        self.recorder.record(CallFinished(started.call, reply, usage, charge))
        return self.recorder.state.answers.get(call.question, reply)

    def _reserve(self, call: Call, request: Request) -> CallStarted:
        max_tokens = self.longest_reply(call)
        worst = self.worst_case(call.model, budget.prompt_bound(request, call.model.name))
        started = CallStarted(
            call=self.recorder.state.ledger.calls + 1,
            role=call.role,
            model=call.model.name,
            reserved=worst.at(max_tokens),
            max_tokens=max_tokens,
            prompt=self.recorder.blobs.put(msgspec.json.encode(request)) if call.question else "",
            question=call.question,
            subgoal=call.subgoal,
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
            made = self.background.call(lambda: self.models[call.model].complete(attempt), timeout)
        except TimeoutError:
            waited = f"there was no whole reply within {units.show_seconds(timeout)}"
            raise ModelError("passing", waited, maybe_billed=True) from None
        finally:
            feed.close()
        feed.flush()
        return made

    def _wait_to_retry(self, seconds: float) -> None:
        self.recorder.watcher.on_activity(f"trying again in {units.show_seconds(seconds)}")
        self.background.sleep(seconds)

    def _shown(self, error: ModelError) -> str:
        return text.one_line(self.recorder.redact(str(error)), 600)


def _will_pass(error: BaseException) -> bool:
    if not isinstance(error, ModelError):
        return False
    return error.kind == "passing" and (error.retry_after or 0) <= _LONGEST_RETRY_AFTER


def _pause(retry: tenacity.RetryCallState) -> float:
    error = retry.outcome.exception() if retry.outcome else None
    asked = error.retry_after if isinstance(error, ModelError) else None
    return _BACKOFF(retry) if asked is None else asked


def _likely_tokens(request: Request, model: str) -> int:
    if request.counted and request.counted.model == model:
        return request.counted.tokens + text.estimate_tokens(request.counted.added)
    return text.estimate_tokens(request.size())


def _estimate(request: Request, reply: Reply, model: str, max_tokens: int) -> Usage:
    written = max_tokens if reply.cut_off else text.estimate_tokens(reply.message.size())
    return Usage(_likely_tokens(request, model), min(written, max_tokens), estimated=True)


def _tidied(reply: Reply, model: str, call_number: int, request: Request) -> Reply:
    """Sign the reply, give each tool call an id of its own, and mark one that was cut off."""
    taken = {call.id for message in request.messages for call in message.calls}
    calls = []
    for index, call in enumerate(reply.message.calls, start=1):
        usable = call.id not in taken and re.fullmatch(r"\S+", call.id)
        call_id = call.id if usable else f"c{call_number:05}n{index:02}"
        taken.add(call_id)
        cut_off = reply.cut_off and index == len(reply.message.calls)
        calls.append(replace(call, id=call_id, cut_off=cut_off))
    return replace(reply, message=replace(reply.message, author=model, calls=tuple(calls)))
