"""The maker's turns. Each function is one move, so a run can pause between any two."""

from contextlib import suppress

from runner.checks import judge
from runner.core.events import StepStarted
from runner.core.messages import Request
from runner.core.ports import RunError
from runner.core.window import Window
from runner.makers import agents, toolbox
from runner.memory import briefing, episodes, header, working
from runner.models.meter import Call, TooLong
from runner.runtime import Runtime
from runner.spec.model import AgentSpec, ModelSpec, SchemaCheck, SubGoal

_SQUEEZES = 2


def begin_step(runtime: Runtime, subgoal: SubGoal) -> None:
    """A step whose first call does not fit the budget is not begun."""
    episodes.fold_if_full(runtime, subgoal)
    window = Window(header.render(runtime, subgoal), briefing.render(runtime, subgoal))
    if isinstance(maker := runtime.state.maker(runtime.spec, subgoal.name), AgentSpec):
        agents.require_room(runtime, subgoal, maker)
    else:
        with suppress(TooLong):  # `ask` shrinks it.
            runtime.meter.longest_reply(_call(runtime, subgoal, window))
    step = runtime.state.ledger.steps + 1
    runtime.recorder.record(StepStarted(step, window.system, window.opening))


def ask(runtime: Runtime, subgoal: SubGoal) -> None:
    assert runtime.state.step
    window = runtime.state.step.window
    working.compact_if_full(runtime, subgoal)
    for squeezes in range(_SQUEEZES + 1):
        try:
            runtime.meter.ask(_call(runtime, subgoal, window))
            return
        except TooLong as error:
            if squeezes == _SQUEEZES:
                raise RunError(
                    "model",
                    f"The maker's prompt does not fit its model's window, and cannot be shrunk "
                    f"further ({error}). Give less `context`, or correct the model's "
                    "`context_window`.",
                ) from error
        working.squeeze(runtime, subgoal, squeezes + 1)


def _call(runtime: Runtime, subgoal: SubGoal, window: Window) -> Call:
    on_output = (
        check.schema
        for check in subgoal.checks
        if isinstance(check, SchemaCheck) and check.file == subgoal.output and not check.hidden
    )
    request = Request(
        messages=window.messages,
        tools=tuple(tool.offer for tool in toolbox.offered(runtime, subgoal).values()),
        response_schema=None if subgoal.tools else next(on_output, None),
        counted=window.counted,
    )
    model = runtime.state.maker(runtime.spec, subgoal.name)
    assert isinstance(model, ModelSpec)
    return Call(model, "maker", request, keep_back=judge.one_round(runtime, subgoal))
