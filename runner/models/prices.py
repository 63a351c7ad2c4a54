"""Prices from litellm's list. Only an exact entry counts: its guesses can price a model at 0."""

import re
from collections.abc import Mapping
from typing import Any

from runner.core.budget import Tariff
from runner.spec.model import Price

_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def listing(known: Mapping[str, Any], provider: str, bare_name: str) -> dict[str, Any]:
    if entry := known.get(f"{provider}/{bare_name}"):
        return dict(entry)
    entry = known.get(bare_name, {})
    return dict(entry) if entry.get("litellm_provider", "").startswith(provider) else {}


def tariff(entry: Mapping[str, Any]) -> Tariff:
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return Tariff()
    dearer = (found for key in entry if (found := _LONG_PROMPT.fullmatch(key)))
    suffixes = sorted([(0, ""), *((int(found[2]) * 1_000, found[1]) for found in dearer)])
    return Tariff(tuple((above, _price(entry, suffix)) for above, suffix in suffixes))


def _price(entry: Mapping[str, Any], suffix: str) -> Price:
    def per_million(key: str, otherwise: float = 0.0) -> float:
        rate = entry.get(key + suffix, entry.get(key))
        return otherwise if rate is None else float(rate) * 1e6

    reading = per_million("input_cost_per_token")
    return Price(
        input=reading,
        output=max(
            per_million("output_cost_per_token"), per_million("output_cost_per_reasoning_token")
        ),
        cached_input=per_million("cache_read_input_token_cost", reading),
        cache_write=per_million("cache_creation_input_token_cost") or reading,
    )
