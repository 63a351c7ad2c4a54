"""An agent's spend is known only after its step, so it starts while any budget is left."""

from runner.checks import judge
from runner.core import budget
from runner.core.budget import Cap, Charge
from runner.core.ports import OverBudget
from runner.makers.agents.base import Report
from runner.models.admission import usd_caps_set_by_the_user
from runner.runtime import Runtime
from runner.spec.model import AgentSpec, Spec, SubGoal
from runner.spec.problems import KeyPath

UNKNOWN = Charge(0, None, estimated=True)
# The judges' round grows with the reply, whose length nobody can limit here.
_LIKELY_REPLY_TOKENS = 2_000


def usd_cap_set_by_the_user(spec: Spec, subgoal: str) -> KeyPath | None:
    over_it = (("budget", "usd"), ("subgoals", subgoal, "budget", "usd"))
    return next((cap for cap in usd_caps_set_by_the_user(spec) if cap in over_it), None)


def require_room(runtime: Runtime, subgoal: SubGoal, agent: AgentSpec) -> float:
    """The dollars that the agent may spend and still leave the judges enough for one round."""
    kept = judge.one_round(runtime, subgoal).at(_LIKELY_REPLY_TOKENS)
    if isinstance(allowance := budget.allowance(runtime.state.accounts(runtime.spec), kept), Cap):
        raise OverBudget(allowance)
    return allowance


def reservation(spec: Spec, subgoal: SubGoal, allowance: float) -> Charge:
    """Under a cap that the user set, steps that never report must not each get all that is left."""
    if usd_cap_set_by_the_user(spec, subgoal.name):
        return Charge(0, allowance, estimated=True)
    return UNKNOWN


def charge(report: Report, otherwise: Charge) -> Charge:
    if report.usd is None:
        estimated = report.tokens is None or otherwise.usd is not None
        return Charge(report.tokens or 0, otherwise.usd, estimated)
    return Charge(report.tokens or 0, report.usd, estimated=report.tokens is None)
