"""The message that opens each step: the context, what was tried, and the last verdicts."""

from runner import prompts
from runner.core.state import Goal, Stint
from runner.memory import context, episodes
from runner.memory.limits import can_act, limits_for
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.text import head_and_tail

# In characters. The header has the goal too, and a long one is not worth paying for twice.
_LONGEST_RESTATED_GOAL = 200


def render(runtime: Runtime, subgoal: SubGoal, shrink: int = 1) -> str:
    """`shrink` divides the room for all that can be cut."""
    goal, limits = runtime.state.goals[subgoal.name], limits_for(runtime, subgoal)
    acts = can_act(runtime, subgoal)
    afresh = _starts_afresh(goal, runtime.state.stint, acts)
    attempt = runtime.recorder.blobs.get(goal.attempts[-1]).decode() if goal.attempts else ""
    verdicts = goal.round.shown() if goal.round else []
    output = subgoal.output
    if output and not goal.episodes and not (runtime.workspace.root / output).exists():
        # That the output is missing is no news, and small models copy such lines into it.
        verdicts = [each for each in verdicts if output not in each.reason]
    share = limits.verdicts // shrink // max(sum(not each.passed for each in verdicts), 1)
    return prompts.render(
        "memory/briefing",
        subgoal=subgoal,
        restated=len(subgoal.goal) <= _LONGEST_RESTATED_GOAL,
        afresh=afresh,
        can_act=acts,
        context=context.gather(runtime, subgoal, limits.context, shrink),
        episodes=[] if afresh else episodes.told(goal, limits.episodic // shrink),
        attempt="" if afresh else head_and_tail(attempt, limits.context // 2 // shrink),
        verdicts=[(verdict, head_and_tail(verdict.explanation(), share)) for verdict in verdicts],
        last=goal.episodes[-1] if goal.episodes else None,
        reopened=bool(goal.passes and goal.round and not goal.round.passed),
    )


def _starts_afresh(goal: Goal, stint: Stint | None, acts: bool) -> bool:
    """A model that is shown its own mistake often copies it, and one that has will do so again."""
    if goal.revised or not goal.attempts:
        return False
    # A maker that acts can give the same reply about different work.
    copies = bool(stint and stint.copies) and not acts
    return copies or goal.attempts[-1] in goal.attempts[:-1]
