"""The caps on tokens and money, which the meter keeps by reservation and `decide` does not see."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from runner.core import budget
from runner.core import events as ev
from runner.core.budget import Cap, Charge, Demand
from runner.models.registry import Models
from runner.policy.replay.outcome import CannotKnow
from runner.policy.replay.side import Side
from runner.spec.model import JudgeCheck, Maker, ModelSpec, with_fallbacks

_SPEND = ("tokens", "usd")
# How the meter and the summarizer remark that a cap has changed a run's course without ending it.
_DETOURS = ("does not fit the budget", "does not fit the cap on")


@dataclass(frozen=True)
class Caps:
    old: Side
    new: Side
    models: Models

    def tighter(self, *names: str, subgoal: str | None = None) -> list[Cap]:
        """In the order in which the meter looks at them."""
        return list(self._where(lambda was, now: now < was, names or _SPEND, subgoal))

    def looser(self, *names: str, subgoal: str | None = None) -> list[Cap]:
        return list(self._where(lambda was, now: now > was, names or _SPEND, subgoal))

    def _where(
        self, holds: Callable[[float, float], bool], names: tuple[str, ...], subgoal: str | None
    ) -> Iterator[Cap]:
        for old, new in zip(self.old.accounts(subgoal), self.new.accounts(subgoal), strict=True):
            for cap in (Cap(name, new.subgoal) for name in ("tokens", "usd", "time")):
                if cap.name in names and holds(*(getattr(a.budget, cap.name) for a in (old, new))):
                    yield cap

    def before_call(self, call: ev.CallStarted, end: ev.Event | None) -> Cap | None:
        """The cap that leaves no room for `call`. `end` is what settled it, if anything did."""
        finished = end if isinstance(end, ev.CallFinished) else None
        if finished and finished.reply.cut_off and self.looser(subgoal=call.subgoal):
            own_limit = self.models[self._model(call)[0]].profile.longest_reply
            if call.max_tokens < own_limit:
                raise CannotKnow("a reply that was cut off might have been longer")
        if not self.tighter(subgoal=call.subgoal):
            return None
        room = self._room(call)
        if isinstance(room, Cap):
            return room
        if room < call.max_tokens:
            is_whole = finished and finished.usage.output < room
            is_free = isinstance(end, ev.CallFailed) and not end.charge.tokens
            if not (is_whole or is_free):
                raise CannotKnow(f"a cap would have cut a {call.role}'s reply to {room:,} tokens")
        return None

    def _room(self, call: ev.CallStarted) -> int | Cap:
        accounts = self.new.accounts(call.subgoal)
        if call.role == "embedder":
            room = budget.longest_reply(
                accounts, Demand(call.reserved) + call.kept_back, budget.SHORTEST_REPLY
            )
            is_first_choice = False
        else:
            model, is_first_choice = self._model(call)
            profile = self.models[model].profile
            prompt = round(call.reserved.tokens) - call.max_tokens
            demand = budget.worst_case(profile.tariff, prompt)
            if not math.isclose(demand.at(call.max_tokens).usd or 0, call.reserved.usd or 0):
                raise CannotKnow(f"the price of {call.model} is not what it was")
            room = budget.longest_reply(
                accounts, demand + call.kept_back, call.max_tokens, profile.shortest_reply
            )
        # The run goes on without a summary, or turns to another fallback.
        if isinstance(room, Cap) and (call.role == "summarizer" or not is_first_choice):
            raise CannotKnow(f"the cap on {room.name} has no room for a call to {call.model}")
        return room

    def _model(self, call: ev.CallStarted) -> tuple[ModelSpec, bool]:
        """The model that was called, and whether it was no fallback."""
        spec, state = self.new.spec, self.new.state
        name = call.subgoal or (state.active and state.active.name)
        assert name
        subgoal = spec.subgoals[name]
        judges = (check for check in subgoal.checks if isinstance(check, JudgeCheck))
        named: dict[str, Sequence[Maker | None]] = {
            "maker": [state.maker(spec, name)],
            "summarizer": [subgoal.summarizer],
            "judge": [check.model for check in judges if call.question.startswith(check.name)],
        }
        first = [model for model in named[call.role] if isinstance(model, ModelSpec)]
        model = next(model for model in with_fallbacks(first) if model.name == call.model)
        return model, model in first

    def _require_no_judge(self) -> None:
        goal = self.new.state.active
        checks = self.new.spec.subgoals[goal.name].checks if goal else ()
        if any(isinstance(check, JudgeCheck) for check in checks):
            raise CannotKnow(
                f"the cap on {self.tighter()[0].name} is lower, and the record does not hold how "
                "much of it was kept back for the judges"
            )

    def before_agent(self, end: ev.Event | None) -> Cap | None:
        """An agent starts while anything is left, and some are told how much that is."""
        if self.tighter():
            self._require_no_judge()
        if isinstance(allowance := budget.allowance(self.new.accounts(), Charge()), Cap):
            return allowance
        if self.tighter("usd") or self.looser("usd"):
            is_done = isinstance(end, ev.AgentFinished) and end.ending != "budget"
            usd = end.charge.usd if isinstance(end, ev.AgentFinished) else None
            if not is_done or usd is None or usd >= allowance:
                raise CannotKnow("the agent would have been allowed to spend another sum")
        return None

    def require_same_detour(self, notice: ev.Noticed) -> None:
        if any(words in notice.text for words in _DETOURS) and self.looser():
            raise CannotKnow("a call that the old cap had no room for might have been made")

    def is_reached_too(self, cap: Cap) -> bool:
        """Of a cap that the meter found reached. The call that did not fit is not on record."""
        if cap in self.looser(cap.name, subgoal=cap.subgoal):
            return False
        others = [each for each in self.tighter(subgoal=cap.subgoal) if each != cap]
        if others and cap != Cap("tokens"):
            raise CannotKnow(f"the cap on {others[0].name} may have come before that on {cap.name}")
        return True
