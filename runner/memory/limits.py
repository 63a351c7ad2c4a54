"""How much of a model's window each part of the prompt may take."""

from dataclasses import dataclass

from runner.models.registry import Models
from runner.runtime import Runtime
from runner.spec import load
from runner.spec.model import AgentSpec, Maker, Spec, SubGoal
from runner.spec.units import TIER_BYTES_PER_TOKEN
from runner.text import BYTES_PER_TOKEN, size

# An agent program manages a window of its own, and is taken to have at least this much.
_AGENT_WINDOW = 128_000


@dataclass(frozen=True)
class Limits:
    """In bytes."""

    persistent: int
    episodic: int
    working: int
    tool_result: int
    verdicts: int
    context: int
    prompt: int  # All of it, which leaves a quarter of the window for the tools and the reply.


def limits_for(runtime: Runtime, subgoal: SubGoal) -> Limits:
    maker = runtime.state.maker(runtime.spec, subgoal.name)
    return _limits(runtime.spec, subgoal, maker, runtime.meter.models)


def can_act(runtime: Runtime, subgoal: SubGoal) -> bool:
    """Whether the maker can look at files by itself."""
    maker = runtime.state.maker(runtime.spec, subgoal.name)
    return bool(subgoal.tools) or isinstance(maker, AgentSpec)


def goal_bytes(subgoal: SubGoal) -> int:
    return sum(map(size, {subgoal.run_goal, subgoal.goal})) + sum(map(size, subgoal.constraints))


def require_goals_to_fit(spec: Spec, models: Models) -> None:
    for subgoal in spec.subgoals.values():
        for maker in (subgoal.maker, *spec.retry_makers()):
            if problem := goal_misfit(spec, subgoal, maker, models):
                own = subgoal.goal != spec.goal and size(subgoal.goal) > size(spec.goal)
                where = ("subgoals", subgoal.name, "goal") if own else ("goal",)
                raise load.blame(spec.source, where, problem)


def goal_misfit(spec: Spec, subgoal: SubGoal, maker: Maker, models: Models) -> str | None:
    need, room = goal_bytes(subgoal), _limits(spec, subgoal, maker, models).persistent
    if need <= room:
        return None
    fix = "raise `memory.persistent.max_tokens`" if spec.memory.persistent else "use a larger model"
    return (
        f"the goal and the constraints are about {need // TIER_BYTES_PER_TOKEN:,} tokens, and the "
        f"header of each call to {maker.name} has room for {room // TIER_BYTES_PER_TOKEN:,}: move "
        f"the detail to `context`, or {fix}"
    )


def _limits(spec: Spec, subgoal: SubGoal, maker: Maker, models: Models) -> Limits:
    is_agent = isinstance(maker, AgentSpec)
    window = _AGENT_WINDOW if isinstance(maker, AgentSpec) else models[maker].profile.context_window
    memory, whole = spec.memory, window * BYTES_PER_TOKEN

    def tier(given: int | None, share: float, most: int) -> int:
        return (given or min(int(window * share), most)) * TIER_BYTES_PER_TOKEN

    working = tier(memory.working, 0.3, 48_000)
    persistent = tier(memory.persistent, 1 / 16, 4_000)
    if not memory.persistent:
        persistent += goal_bytes(subgoal)
    usual_result = max(working // 8, 600 * TIER_BYTES_PER_TOKEN)
    return Limits(
        persistent=min(persistent, whole // 2),
        episodic=tier(memory.episodic, 1 / 20, 2_000),
        working=working,
        tool_result=(memory.offload_over or 0) * TIER_BYTES_PER_TOKEN or usual_result,
        verdicts=min(whole // 8, 9_000),
        context=whole // (4 if subgoal.tools or is_agent else 2),
        prompt=whole * 3 // 4,
    )
