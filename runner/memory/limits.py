"""How much of a model's window each part of the prompt may take."""

from dataclasses import dataclass

from runner.core.text import BYTES_PER_TOKEN
from runner.runtime import Runtime
from runner.spec.model import SubGoal


@dataclass(frozen=True)
class Limits:
    """In bytes."""

    episodes: int
    verdicts: int
    context: int
    tool_result: int


def limits_for(runtime: Runtime, subgoal: SubGoal) -> Limits:
    maker = runtime.state.maker(runtime.spec, subgoal.name)
    window = runtime.meter.models[maker].profile.context_window

    def share(fraction: float, most_tokens: int) -> int:
        return min(int(window * fraction), most_tokens) * BYTES_PER_TOKEN

    return Limits(
        episodes=share(1 / 16, 2_000),
        verdicts=share(1 / 8, 3_000),
        context=share(1 / 4 if subgoal.tools else 1 / 2, window),
        tool_result=share(1 / 16, 6_000),
    )
