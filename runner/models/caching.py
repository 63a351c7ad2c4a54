"""Cache markers, for the providers that cache a prompt only as far as they are told to."""

from collections.abc import Mapping
from typing import Any

_CLOUDS = ("bedrock", "vertex_ai", "azure_ai")
# With these in `params` the user places the markers, and a request may have only four.
_OWN_MARKERS = {"cache_control", "cache_control_injection_points"}


def needs_markers(
    provider: str, name: str, listing: Mapping[str, Any], params: Mapping[str, Any]
) -> bool:
    if params.keys() & _OWN_MARKERS:
        return False
    is_claude = "claude" in name.lower()
    if provider == "anthropic" or (provider == "openrouter" and is_claude):
        return True
    # A cloud may refuse a marker for a model that it does not cache.
    return provider in _CLOUDS and is_claude and bool(listing.get("supports_prompt_caching"))


def marked(messages: list[dict[str, Any]], *, goes_on: bool) -> list[dict[str, Any]]:
    """To write to the cache costs extra, so the turns are marked only if more will follow."""
    places = {0}  # The tools and the header, which the next step starts with too.
    if goes_on:
        # A marker looks only 20 blocks back for a hit, and one turn of parallel calls can be more.
        # So the end of the last request keeps its marker.
        replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        places |= {len(messages) - 1, *(at - 1 for at in replies[-1:])}
    return [
        message | {"cache_control": {"type": "ephemeral"}} if at in places else message
        for at, message in enumerate(messages)
    ]
