"""The working tier: this step's turns, rewritten in a batch whenever they outgrow their room."""

from collections.abc import Iterator

from runner.core import compaction
from runner.core.compaction import Cuts
from runner.core.events import WindowCompacted
from runner.core.messages import Message
from runner.core.window import Window
from runner.memory import briefing, header
from runner.memory.limits import limits_for
from runner.memory.summarizer import summarise
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.text import head_and_tail, size

_LEAST_ROOM = 2_000
_ARGUMENTS_BYTES = 600


def compact_if_full(runtime: Runtime, subgoal: SubGoal) -> None:
    assert runtime.state.step
    window, limits = runtime.state.step.window, limits_for(runtime, subgoal)
    left_in_window = max(limits.prompt - size(window.system) - size(window.opening), _LEAST_ROOM)
    room = min(limits.working, left_in_window, window.ceiling or limits.working)
    if window.bytes > room:
        _compact(runtime, subgoal, room)


def squeeze(runtime: Runtime, subgoal: SubGoal, times: int) -> None:
    """Halve a prompt that has proved too long for its model."""
    step = runtime.state.step
    assert step
    window = step.window
    if not step.turns:
        shorter = briefing.render(runtime, subgoal, shrink=2**times)
        runtime.recorder.record(WindowCompacted(Cuts(), opening=shorter))
        return
    # A briefing is not made again in mid-step, for its commands would run among the maker's.
    half = size(window.opening) // 2
    opening = head_and_tail(window.opening, half) if half > max(window.bytes, _LEAST_ROOM) else ""
    ceiling = max(window.bytes // 2, _LEAST_ROOM)
    _compact(runtime, subgoal, ceiling, opening=opening, ceiling=ceiling)


def _compact(
    runtime: Runtime, subgoal: SubGoal, room: int, *, opening: str = "", ceiling: int = 0
) -> None:
    step = runtime.state.step
    assert step
    window, share = step.window, int(room * compaction.SUMMARY)
    cuts = compaction.plan(window.turns, window.result_ids, room)
    summary = ""
    if cuts.dropped or size(window.summary) > share:
        lines = [line for said in window.turns[: cuts.dropped] for line in _lines(window, said)]
        summary = summarise(runtime, subgoal, "turns", window.summary, lines, share)
    # The cache is lost anyway, so this is when new notes and the plan reach the header.
    system = header.render(runtime, subgoal, delegated=window is step.delegate)
    changed = system if system != window.system else ""
    runtime.recorder.record(WindowCompacted(cuts, changed, opening, summary, ceiling))


def _lines(window: Window, message: Message) -> Iterator[str]:
    if message.role == "tool":
        yield f"Result {window.result_ids[message.answers]}: {message.text}"
    elif message.text.strip():
        yield f"{'It said' if message.role == 'assistant' else 'It was told'}: {message.text}"
    for call in message.calls:
        yield f"It called {call.name} {head_and_tail(call.arguments, _ARGUMENTS_BYTES)}"
