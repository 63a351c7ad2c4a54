"""The maker's tool calls: each is journaled before and after, and a long result is offloaded."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from multiprocessing.pool import ThreadPool

from runner.core.compaction import offloaded
from runner.core.events import ToolFinished, ToolStarted
from runner.core.messages import ToolCall
from runner.core.ports import POLL_SECONDS
from runner.makers import toolbox
from runner.memory.limits import limits_for
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.tools import table
from runner.tools.base import Tool, ToolError

_MOST_AT_ONCE = 8


def carry_out(runtime: Runtime, subgoal: SubGoal, calls: Sequence[ToolCall]) -> None:
    runtime.deadline.poll()
    tools = toolbox.offered(runtime, subgoal)
    reading = list(
        takewhile(lambda call: call.name in tools and tools[call.name].reads_only, calls)
    )
    due = reading[:_MOST_AT_ONCE] or calls[:1]
    for call in due:
        runtime.recorder.record(ToolStarted(call.id, call.name))
    results = _together(runtime, tools, due) if due[1:] else [_attempt(runtime, tools, due[0])]
    for call, result in zip(due, results, strict=True):
        if isinstance(result, ToolError) or call.name != "delegate":
            _finish(runtime, subgoal, call, result)


def report(runtime: Runtime, subgoal: SubGoal) -> None:
    step = runtime.state.step
    assert step and step.delegate
    said = step.delegate.report or "(the sub-agent ended without a report)"
    _finish(runtime, subgoal, step.own.pending[0], said)


def _attempt(runtime: Runtime, tools: Mapping[str, Tool], call: ToolCall) -> str | ToolError:
    try:
        return table.carry_out(runtime, tools, call)
    except ToolError as error:
        return error


def _together(
    runtime: Runtime, tools: Mapping[str, Tool], calls: Sequence[ToolCall]
) -> Iterator[str | ToolError]:
    """The results in the order of the calls, each as soon as it and those before it are there."""
    with ThreadPool(len(calls)) as pool:
        for outcome in [pool.apply_async(_attempt, (runtime, tools, call)) for call in calls]:
            while not outcome.ready():
                runtime.deadline.poll()
                outcome.wait(POLL_SECONDS)
            yield outcome.get()


def _finish(runtime: Runtime, subgoal: SubGoal, call: ToolCall, result: str | ToolError) -> None:
    recorder = runtime.recorder
    failed = isinstance(result, ToolError)
    whole = recorder.redact(f"Error: {result}" if failed else str(result))
    shown = offloaded(whole, limits_for(runtime, subgoal).tool_result, runtime.state.next_result_id)
    blob = recorder.blobs.put(whole.encode()) if shown != whole else ""
    gave_up = call.name == "give_up"
    recorder.record(
        ToolFinished(call.id, shown, "error" if failed else "gave_up" if gave_up else "ok", blob)
    )
