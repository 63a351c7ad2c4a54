"""The one way to call an embedding model. A hosted one is reserved and charged like any other."""

import importlib.util
import math
from functools import partial
from typing import Protocol

from runner import extras, text
from runner.core import budget
from runner.core.budget import Cap, Charge, Demand, Tariff
from runner.core.events import CallFailed, CallFinished, CallStarted
from runner.core.messages import Message, Reply, Usage
from runner.core.ports import OverBudget, RunError
from runner.models import retries
from runner.models.admission import usd_caps_set_by_the_user
from runner.models.meter import Meter
from runner.models.pacing import Pacer
from runner.models.protocol import ModelError
from runner.spec import load
from runner.spec.model import ModelSpec, Spec

Vector = list[float]
_WHERE = ("memory", "recall", "model")
# Tokenizers put markers around each text.
_MARKER_TOKENS = 4


class Engine(Protocol):
    batch: int  # How many texts it is given at once.
    tariff: Tariff | None  # None for one that runs in process, which costs only time.

    def load(self) -> None:
        """Do what is slow and is no part of a call, such as a download."""

    def embed(self, texts: list[str]) -> tuple[list[Vector], int | None]:
        """A vector for each text and the tokens reported, or a `ModelError`."""


def admit(spec: Spec, model: ModelSpec) -> list[str]:
    in_process = model.engine == "embedded"
    if not all(map(importlib.util.find_spec, ["usearch", *["fastembed"] * in_process])):
        fix = extras.how_to_install("recall")
        raise load.blame(spec.source, _WHERE, f"this needs an extra that is not installed: {fix}")
    if model.fallbacks:
        message = (
            "two models' vectors cannot be compared, so an embedder has no fallbacks: remove them"
        )
        raise load.blame(spec.source, (*_WHERE, "fallbacks"), message)
    try:
        tariff = _engine(model).tariff
    except ModelError as error:
        raise load.blame(spec.source, _WHERE, f"{model.name} cannot be used: {error}") from error
    if tariff is None or tariff.tiers:
        return []
    unknown = f"the price of {model.name} is unknown"
    fix = (
        "To price it, give `memory.recall.model` a `price: {input: 0.02, output: 0}`, in US "
        "dollars for a million tokens."
    )
    if caps := usd_caps_set_by_the_user(spec):
        raise load.blame(spec.source, caps[0], f"{unknown}, so this cap cannot be kept. {fix}")
    if spec.budget.usd == math.inf:
        return []
    return [f"The default cap on usd leaves out embeddings, because {unknown}. {fix}"]


class Embedder:
    def __init__(self, meter: Meter, model: ModelSpec) -> None:
        self._meter, self._recorder, self._model = meter, meter.recorder, model
        self._engine = _engine(model)
        self._pacer = Pacer([model])
        self._is_loaded = False
        self.batch = self._engine.batch

    def embed(self, texts: list[str], activity: str, keep_back: Demand) -> list[Vector]:
        try:
            if not self._is_loaded:
                self._recorder.watcher.on_activity(f"loading {self._model.name}")
                self._meter.background.call(self._engine.load, math.inf)
                self._is_loaded = True
            if self._engine.tariff is None:
                self._meter.deadline.poll()
                return self._call(texts, activity)[0]
            retrying = retries.retrying(
                self._model.retries, partial(self._meter.wait, "trying again")
            )
            return retrying(self._attempt, self._engine.tariff, texts, activity, keep_back)
        except ModelError as error:
            raise self.error(self._meter.shown(error)) from error

    def error(self, why: str) -> RunError:
        return RunError("model", f"The embedder's model, {self._model.name}: {why}")

    def _attempt(
        self, tariff: Tariff, texts: list[str], activity: str, keep_back: Demand
    ) -> list[Vector]:
        self._meter.deadline.poll()
        self._pacer.wait_turn(self._model, partial(self._meter.wait, "keeping to rpm, next call"))
        recorder, state = self._recorder, self._recorder.state
        size = sum(text.size(each) + _MARKER_TOKENS for each in texts)
        reserved = budget.worst_case(tariff, size).fixed
        demand = Demand(reserved) + keep_back
        room = budget.longest_reply(state.accounts(self._meter.spec), demand, budget.SHORTEST_REPLY)
        if isinstance(room, Cap):
            raise OverBudget(room)
        call = state.ledger.calls + 1
        recorder.record(
            CallStarted(
                call, "embedder", self._model.name, reserved, max_tokens=0, kept_back=keep_back
            )
        )
        try:
            vectors, tokens = self._call(texts, activity)
        except ModelError as error:
            charge = reserved if error.maybe_billed else Charge()
            recorder.record(CallFailed(call, self._meter.shown(error), charge))
            raise
        usage = Usage(tokens or text.estimate_tokens(size), 0, estimated=not tokens)
        recorder.record(
            CallFinished(call, Reply(Message("assistant")), usage, tariff.charge(usage))
        )
        return vectors

    def _call(self, texts: list[str], activity: str) -> tuple[list[Vector], int | None]:
        self._recorder.watcher.on_activity(activity)
        return self._meter.in_time(self._model, lambda: self._engine.embed(texts))


def _engine(model: ModelSpec) -> Engine:
    # Imported on demand: litellm alone takes seconds.
    if model.engine == "script":
        raise ModelError("lasting", "a script gives no vectors, so name an embedding model")
    if model.engine == "embedded":
        from runner.models.embedding_onnx import OnnxEngine

        return OnnxEngine(model)
    from runner.models.embedding_hosted import HostedEngine

    return HostedEngine(model)
