"""The arithmetic of spend: what a call costs, and how long a reply the caps leave room for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from runner.core.messages import Request, Usage, Value
from runner.spec.model import Budget, Price, Source, declared_name

# A reply with less room than this would only be cut off.
SHORTEST_REPLY = 32
# Providers add text of their own to a prompt: a default system line, and a guide to tool use.
_TEMPLATE_TOKENS = 48
_TOOL_GUIDE_TOKENS = 600


class Cap(Value, frozen=True):
    name: Literal["steps", "tokens", "usd", "time"]
    subgoal: str | None = None  # None for a cap of the whole run.

    def key(self, source: Source) -> str:
        """What to raise. A `main` that the spec does not declare has no budget of its own."""
        name = declared_name(self.subgoal or "")
        own = name in source.document.get("subgoals", {})
        return f"{f'subgoals.{name}.' if own else ''}budget.{self.name}"


class Charge(Value, frozen=True):
    tokens: float = 0
    usd: float | None = 0.0  # None when the price is unknown.
    estimated: bool = False

    def __add__(self, other: "Charge") -> "Charge":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Charge(self.tokens + other.tokens, usd, self.estimated or other.estimated)

    def __mul__(self, times: float) -> "Charge":
        usd = None if self.usd is None else self.usd * times
        return Charge(self.tokens * times, usd, self.estimated)


@dataclass
class Ledger:
    """A call counts at its reservation until it is settled, and so for good if it never is."""

    steps: int = 0
    calls: int = 0
    seconds: float = 0.0
    settled: Charge = field(default_factory=Charge)
    reserved: dict[int, Charge] = field(default_factory=dict)
    _priced: float = 0.0

    @property
    def total(self) -> Charge:
        return sum(self.reserved.values(), self.settled)

    @property
    def known_usd(self) -> float:
        """One call of unknown cost makes the total unknown. The rest still count towards a cap."""
        return self._priced + sum(charge.usd or 0 for charge in self.reserved.values())

    def reserve(self, call: int, charge: Charge) -> None:
        self.calls += 1
        self.reserved[call] = charge

    def settle(self, call: int, charge: Charge) -> None:
        del self.reserved[call]
        self.settled += charge
        self._priced += charge.usd or 0


@dataclass(frozen=True)
class Account:
    """A budget and what has been spent of it."""

    budget: Budget
    ledger: Ledger
    subgoal: str | None = None


class Tariff(Value, frozen=True):
    """A model's prices, each with the prompt size above which it applies. Empty when unknown."""

    tiers: tuple[tuple[int, Price], ...] = ()

    def charge(self, usage: Usage) -> Charge:
        usd = None
        if prices := self._up_to(usage.input):
            price = prices[-1]
            fresh = max(usage.input - usage.cached - usage.cache_write, 0)
            usd = (
                fresh * price.input
                + usage.cached * price.cached_input
                + usage.cache_write * price.cache_write
                + usage.output * price.output
            ) / 1e6
        return Charge(usage.input + usage.output, usd, usage.estimated)

    def worst_rates(self, prompt_tokens: int) -> tuple[Charge, Charge]:
        """The most that one token of such a prompt can cost, and one token of its reply."""
        if not (prices := self._up_to(prompt_tokens)):
            return Charge(1, None, True), Charge(1, None, True)
        reading = max(max(price.input, price.cached_input, price.cache_write) for price in prices)
        writing = max(price.output for price in prices)
        return Charge(1, reading / 1e6, True), Charge(1, writing / 1e6, True)

    def _up_to(self, prompt_tokens: int) -> list[Price]:
        return [price for above, price in self.tiers if prompt_tokens > above or not above]


class Demand(Value, frozen=True):
    """A cost that grows with the length of a reply."""

    fixed: Charge = Charge()
    per_token: Charge = Charge()

    def __add__(self, other: "Demand") -> "Demand":
        return Demand(self.fixed + other.fixed, self.per_token + other.per_token)

    def at(self, reply_tokens: int) -> Charge:
        return self.fixed + self.per_token * reply_tokens


def prompt_bound(request: Request, model: str) -> int:
    """A true upper bound on a prompt's tokens: no tokenizer makes more than one of a byte."""
    if request.counted and request.counted.model == model:
        return request.counted.tokens + request.counted.added + _TEMPLATE_TOKENS
    # Some providers are held to a response format by being offered it as a tool.
    guided = request.tools or request.response_schema
    return request.size() + _TEMPLATE_TOKENS + (_TOOL_GUIDE_TOKENS if guided else 0)


def worst_case(tariff: Tariff, prompt_tokens: int) -> Demand:
    reading, writing = tariff.worst_rates(prompt_tokens)
    return Demand(reading * prompt_tokens, writing)


def longest_reply(
    accounts: Iterable[Account], demand: Demand, wanted: int, shortest: int = SHORTEST_REPLY
) -> int | Cap:
    """How many tokens a reply may have, or the cap that leaves no room for a useful one."""
    longest = wanted
    for account in accounts:
        tokens = account.ledger.total.tokens + demand.fixed.tokens
        usd = account.ledger.known_usd + (demand.fixed.usd or 0)
        for cap, left, rate in (
            (Cap("tokens"), account.budget.tokens - tokens, demand.per_token.tokens),
            (Cap("usd"), account.budget.usd - usd, demand.per_token.usd),
        ):
            if rate and left != math.inf:
                # The margin keeps rounding in sums of floats from carrying a total past its cap.
                longest = min(longest, math.floor(left / rate - (1e-6 if cap.name == "usd" else 0)))
            if left < 0 or longest < min(shortest, wanted):
                return Cap(cap.name, account.subgoal)
    return longest


def allowance(accounts: Iterable[Account], kept_back: Charge) -> float | Cap:
    """The dollars left for work whose cost is known only afterwards, or the cap that is met."""
    usd = math.inf
    for account in accounts:
        budget, ledger = account.budget, account.ledger
        if ledger.total.tokens + kept_back.tokens >= budget.tokens:
            return Cap("tokens", account.subgoal)
        usd = min(usd, round(budget.usd - ledger.known_usd - (kept_back.usd or 0), 6))
        if usd <= 0:
            return Cap("usd", account.subgoal)
    return usd


def time_left(accounts: Iterable[Account]) -> tuple[float, Cap]:
    """The seconds until the nearest cap on time, and that cap."""
    nearest = min(accounts, key=lambda account: account.budget.time - account.ledger.seconds)
    return nearest.budget.time - nearest.ledger.seconds, Cap("time", nearest.subgoal)


def no_room_for_step(accounts: list[Account]) -> Cap | None:
    for account in accounts:
        if account.ledger.steps >= account.budget.steps:
            return Cap("steps", account.subgoal)
    seconds, cap = time_left(accounts)
    return cap if seconds <= 0 else None
