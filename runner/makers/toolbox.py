"""Every tool that the conversation under way is offered."""

from runner.core.events import Delegated
from runner.memory import header
from runner.memory.notes import note, plan
from runner.memory.recall import recall
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.tools import table
from runner.tools.base import Tool, text, tool


@tool(
    "Hand a self-contained task to a sub-agent with a fresh window and your other tools. Only its "
    "final report comes back, so use it for work that takes much reading.",
    required=("task",),
    task=text("All that it needs to know, and what to report"),
)
def delegate(runtime: Runtime, task: str) -> str:
    step, goal = runtime.state.step, runtime.state.active
    assert step and goal
    system = header.render(runtime, runtime.spec.subgoals[goal.name], delegated=True)
    runtime.recorder.record(Delegated(step.own.pending[0].id, system, task))
    return ""  # The result is the sub-agent's report, when that comes.


_OWN = {each.offer.name: each for each in (recall, note, plan, delegate)}
_NOT_FOR_SUB_AGENTS = ("plan", "delegate")


def offered(runtime: Runtime, subgoal: SubGoal) -> dict[str, Tool]:
    step = runtime.state.step
    withheld = _NOT_FOR_SUB_AGENTS if step and step.delegate else ()
    own = {name: _OWN[name] for name in subgoal.tools if name in _OWN and name not in withheld}
    return table.offered(runtime, subgoal) | own
