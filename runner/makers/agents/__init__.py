"""An agent program as the maker. It runs once a step, in the workspace."""

from runner.core.budget import Cap, Charge
from runner.core.events import AgentFailed, AgentFinished, AgentStarted
from runner.core.ports import OverBudget, RunError
from runner.runtime import Runtime
from runner.spec.model import AgentSpec, Spec, SubGoal

_UNKNOWN = Charge(0, None, estimated=True)


def admit(spec: Spec) -> list[str]:
    """What the user should know before a run with agents."""
    if spec.agents() and spec.workspace.sandbox != "none":
        return ["An agent program runs outside the sandbox, which confines only the checks."]
    return []


def require_room(runtime: Runtime, subgoal: SubGoal, agent: AgentSpec) -> None:
    """An agent's spend is known only after its step, so it starts while any budget is left."""
    for account in runtime.state.accounts(runtime.spec):
        if account.ledger.total.tokens >= account.budget.tokens:
            raise OverBudget(Cap("tokens", account.subgoal))
        if account.ledger.known_usd >= account.budget.usd:
            raise OverBudget(Cap("usd", account.subgoal))


def run(runtime: Runtime, subgoal: SubGoal, agent: AgentSpec) -> None:
    recorder, step = runtime.recorder, runtime.state.step
    assert step and agent.command
    call = runtime.state.ledger.calls + 1
    recorder.record(AgentStarted(call, agent.name, _UNKNOWN))
    with runtime.workspace.processes.run(
        agent.command,
        timeout=agent.timeout,
        poll=runtime.deadline.poll,
        stdin="\n\n".join(
            said.text for said in step.own.messages if said.role in ("system", "user")
        ),
    ) as finished:
        if finished.code and not finished.stopped:
            recorder.record(AgentFailed(call, _UNKNOWN))
            raise RunError("agent", f"{agent.name} {finished.ending}: {finished.text(2_000)}")
        ending = "timeout" if finished.stopped else "replied"
        recorder.record(AgentFinished(call, finished.stdout.text(), _UNKNOWN, ending))  # type: ignore[arg-type]
