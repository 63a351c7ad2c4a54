"""How a step's turns are made to fit: old results are masked, and then old turns are dropped.

Each rewrite costs the provider's cache, so it frees most of the room at once and comes seldom.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from msgspec.structs import replace

from runner.core.messages import Message, Value
from runner.text import head_and_tail, one_line, size

# Shares of the limit: the latest turns, which stay whole; what masked turns may still take up;
# and the summary of those that were dropped.
_RECENT, _RESIDUE, SUMMARY = 1 / 6, 1 / 3, 1 / 8
_SHORTEST_RESULT = 120
_CUT_NOTE_BYTES = 100
_MASKED = "[masked: "


class Cuts(Value, frozen=True):
    """Counts are of messages from the start, and always end where a turn begins."""

    masked: int = 0
    dropped: int = 0
    longest_result: int = 0  # For the results that are left. 0 leaves them whole.


def bytes_of(messages: Sequence[Message]) -> int:
    return sum(message.size() for message in messages)


def plan(turns: Sequence[Message], ids: Mapping[str, str], limit: int) -> Cuts:
    """The cuts that leave `turns`, with a summary of what they drop, within `limit` bytes."""
    starts = [at for at, message in enumerate(turns) if message.role == "assistant"] or [0]
    # The maker has not yet seen the last turn's results, so those are never masked.
    before = [0, *accumulate(message.size() for message in turns)]
    recent = next((at for at in starts if before[-1] - before[at] <= limit * _RECENT), starts[-1])
    room = int(limit * (1 - SUMMARY))
    masking = Cuts(masked=recent)
    residue, latest = bytes_of(apply(turns[:recent], ids, masking)), bytes_of(turns[recent:])
    if residue <= limit * _RESIDUE and residue + latest <= room:
        return masking
    if latest <= room:
        return Cuts(dropped=recent)
    results = [message for message in turns[recent:] if ids.get(message.answers)]
    spare = room - latest + sum(size(message.text) for message in results)
    share = spare // len(results) - _CUT_NOTE_BYTES if results else 0
    if share >= _SHORTEST_RESULT:
        return Cuts(dropped=recent, longest_result=share)
    return Cuts(dropped=len(turns))


def apply(turns: Sequence[Message], ids: Mapping[str, str], cuts: Cuts) -> list[Message]:
    """Only results change. A reply goes back as it came, with its thinking and its signatures."""

    def cut(at: int, message: Message) -> Message:
        # A person's refusal of a call has no id, and stays in sight.
        text, result = message.text, ids.get(message.answers)
        if not result or (text.startswith(_MASKED) and at < cuts.masked):
            return message
        if at < cuts.masked:
            text = f'{_MASKED}recall id "{result}"] {one_line(text, 60)}'
        elif cuts.longest_result:
            text = offloaded(text, cuts.longest_result, result)
        return replace(message, text=min(message.text, text, key=size))

    return [cut(at, message) for at, message in enumerate(turns) if at >= cuts.dropped]


def offloaded(text: str, limit: int, result: str) -> str:
    return head_and_tail(text, limit, f': recall id "{result}" has all of it')
