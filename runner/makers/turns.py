"""A model as the maker. Each function is one move, so a run can pause between any two."""

from collections.abc import Iterator
from contextlib import contextmanager

from runner.checks import judge
from runner.core.events import StepStarted, ToolFinished, ToolStarted
from runner.core.messages import Message, Request, ToolCall
from runner.core.ports import RunError
from runner.core.text import head_and_tail
from runner.core.window import Window
from runner.memory import opening
from runner.memory.limits import limits_for
from runner.models.meter import Call, TooLong
from runner.runtime import Runtime
from runner.spec.model import SchemaCheck, SubGoal
from runner.tools import table
from runner.tools.base import Tool, ToolError


def begin_step(runtime: Runtime, subgoal: SubGoal) -> None:
    system, briefing = opening.header(runtime, subgoal), opening.briefing(runtime, subgoal)
    window = Window([Message("system", system), Message("user", briefing)])
    with _fitting():
        # A step whose first call cannot be made is not begun.
        runtime.meter.longest_reply(_call(runtime, subgoal, window))
    runtime.recorder.record(StepStarted(runtime.state.ledger.steps + 1, system, briefing))


def ask(runtime: Runtime, subgoal: SubGoal) -> None:
    assert runtime.state.step
    with _fitting():
        runtime.meter.ask(_call(runtime, subgoal, runtime.state.step.window))


def use_tool(runtime: Runtime, subgoal: SubGoal, call: ToolCall) -> None:
    recorder = runtime.recorder
    runtime.deadline.poll()
    recorder.record(ToolStarted(call.id, call.name))
    try:
        result = recorder.redact(table.carry_out(runtime, _tools(subgoal), call))
    except ToolError as error:
        recorder.record(ToolFinished(call.id, f"Error: {error}", "error"))
        return
    shown = head_and_tail(result, limits_for(runtime, subgoal).tool_result)
    blob = recorder.blobs.put(result.encode()) if shown != result else ""
    recorder.record(
        ToolFinished(call.id, shown, "gave_up" if call.name == "give_up" else "ok", blob)
    )


def _tools(subgoal: SubGoal) -> dict[str, Tool]:
    return {name: table.BUILT_IN[name] for name in subgoal.tools}


def _call(runtime: Runtime, subgoal: SubGoal, window: Window) -> Call:
    on_output = (
        check.schema
        for check in subgoal.checks
        if isinstance(check, SchemaCheck) and check.file == subgoal.output and not check.hidden
    )
    request = Request(
        messages=tuple(window.messages),
        tools=tuple(tool.offer for tool in _tools(subgoal).values()),
        response_schema=None if subgoal.tools else next(on_output, None),
        counted=window.counted,
    )
    model = runtime.state.maker(runtime.spec, subgoal.name)
    return Call(model, "maker", request, keep_back=judge.one_round(runtime, subgoal))


@contextmanager
def _fitting() -> Iterator[None]:
    try:
        yield
    except TooLong as error:
        raise RunError(
            "model",
            f"The maker's prompt does not fit its model's window ({error}). Give less `context`, "
            "lower `budget.turns_per_step`, or correct the model's `context_window`.",
        ) from error
