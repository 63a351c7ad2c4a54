"""`--max-usd` can be kept only if the cost of all that a row calls is known."""

from runner.makers.agents.spend import usd_cap_set_by_the_user
from runner.makers.agents.table import program_of
from runner.models.registry import Models
from runner.spec.model import Spec
from runner.spec.problems import Refusal


def require_prices(spec: Spec, models: Models) -> None:
    for model in spec.chat_models():
        if not models[model].profile.tariff.tiers:
            raise Refusal(
                f"the price of {model.name} is unknown, so --max-usd cannot be kept: give the "
                "model a `price: {input: 1.00, output: 4.00}`, in US dollars for a million "
                "tokens (0 for a server of your own)"
            )
    for agent in spec.agents():
        if not program_of(agent).reports_cost:
            raise Refusal(
                f"{agent.name} reports no cost, so --max-usd cannot be kept: leave it out, "
                "and bound each row with `budget.steps` and `budget.time`"
            )
        if not all(usd_cap_set_by_the_user(spec, name) for name in spec.subgoals):
            raise Refusal(
                f"{agent.name}'s spend is known only after its step, so --max-usd needs a "
                "limit for each row to reserve: set one, as in `--set budget.usd=1`"
            )
