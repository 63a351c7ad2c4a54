"""`--max-usd`: one cap over all rows."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.core.budget import Charge, Demand, Ledger
from runner.core.ports import Stopped
from runner.models.purse import Purse
from support.provider import Provider

SPEC = {
    "inputs": {"n": {"type": "integer"}},
    "goal": "Greet",
    "output": "out/{{ inputs.n }}.txt",
    "checks": [{"match": "Hello"}],
}


def batch(project, count, *flags):
    project.write({"rows.csv": "n\n" + "".join(f"{n}\n" for n in range(count))})
    return project.cli("batch", "spec.yaml", "--inputs", "rows.csv", "--json", *flags)


def priced(project):
    """Each call costs $0.10, and may cost $0.20."""
    name = project.script(maker=[{"text": "Hello", "usage": {"input": 0, "output": 100}}])
    return {"name": name, "price": {"input": 0, "output": 1000}, "max_output_tokens": 200}


def spent(outcome):
    return sum(result["usage"]["usd"] for result in outcome.json)


@pytest.mark.parametrize("jobs", [1, 8])
def test_the_cap_holds_over_all_rows_and_all_invocations(project, jobs):
    project.spec({**SPEC, "model": priced(project), "handoff": [{"when": "budget"}]})
    first = batch(project, 16, "--max-usd", "0.51", "-j", jobs)
    assert (first.code, spent(first)) == (4, pytest.approx(0.5))
    assert {result["status"] for result in first.json} == {"passed", "budget", "queued"}
    halted = next(result for result in first.json if result["status"] == "budget")
    assert halted["reason"] == "usd"
    shown = project.cli("show", halted["run"]).stdout
    assert "a higher --max-usd" in shown and "looprun resume" not in shown
    again = batch(project, 16, "--max-usd", "0.51", "-j", jobs)
    assert (again.code, spent(again)) == (4, pytest.approx(0.5))
    # Reservations alone stop no row: this is less than the worst case of those that are left.
    done = batch(project, 16, "--max-usd", "1.61", "-j", jobs)
    assert (done.code, spent(done)) == (0, pytest.approx(1.6))


def test_a_restart_does_not_give_the_money_back(project):
    spec = {**SPEC, "model": priced(project), "checks": [{"match": "no"}], "budget": {"steps": 1}}
    project.spec(spec)
    assert [result["reason"] for result in batch(project, 2).json] == ["steps", "steps"]
    again = batch(project, 2, "--restart", "--max-usd", "0.21")
    assert spent(again) == 0
    assert "--max-usd $0.21 stopped the batch" in again.stderr


def test_a_model_of_unknown_price_is_refused(project):
    with Provider("Hello") as provider:
        project.spec({**SPEC, "model": provider.model(price=None)})
        refused = batch(project, 2, "--max-usd", 1)
        assert (refused.code, provider.requests) == (2, [])
        assert "--max-usd cannot be kept" in refused["error"]
        assert batch(project, 2).code == 0


@pytest.mark.parametrize(
    ("agent", "words"), [({"command": "echo Hello"}, "reports no cost"), ("claude", "budget.usd")]
)
def test_an_agent_whose_spend_cannot_be_reserved_is_refused(project, agent, words):
    project.spec({**SPEC, "agent": agent})
    refused = batch(project, 2, "--max-usd", 1)
    assert refused.code == 2
    assert words in refused["error"]


RESULT = {"type": "result", "subtype": "success", "is_error": False, "result": "Hello"}


@pytest.mark.parametrize(
    ("ending", "usd"),
    [(f"echo '{json.dumps({**RESULT, 'total_cost_usd': 0.4})}'", 0.8), ("false", 1)],
)
def test_an_agents_step_reserves_what_is_left_of_its_rows_budget(project, monkeypatch, ending, usd):
    program = project.base / "claude"
    program.write_text(f"#!/bin/sh\ncat > /dev/null\n{ending}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(project.base), prepend=":")
    project.spec({**SPEC, "agent": "claude", "budget": {"usd": 0.5}})
    done = batch(project, 4, "--max-usd", 1.1)
    assert (done.code, spent(done)) == (4, pytest.approx(usd))


@pytest.mark.parametrize("given", ["0", "-1", "nan", "inf", "two"])
def test_the_cap_must_be_a_sum(project, given):
    project.spec(SPEC)
    assert "no sum above 0" in batch(project, 1, "--max-usd", given)["error"]


@settings(max_examples=40)
@given(st.floats(0.01, 6), st.integers(1, 8), st.integers(0, 2**32))
def test_what_is_at_risk_never_passes_the_cap_and_no_run_halts_while_it_could_pay(cap, runs, seed):
    purse, books = Purse(cap), threading.Lock()
    ledgers = [Ledger() for _ in range(runs)]

    def run(number):
        chance, ledger = random.Random(seed + number), ledgers[number]
        for call in range(6):
            demand = Demand(Charge(0, chance.uniform(0, 0.1)), Charge(0, 0.001))
            try:
                tokens = purse.hold(str(number), ledger, demand, lambda: None, 200, 32)
            except Stopped:
                assert purse.spent + demand.at(33).usd > cap
                return
            with books:
                ledger.reserve(call, demand.at(tokens))
                assert sum(each.known_usd for each in ledgers) <= cap
            time.sleep(chance.uniform(0, 0.001))
            if chance.random() < 0.8:  # Otherwise the call is walked away from.
                with books:
                    ledger.settle(call, demand.at(chance.randint(0, tokens)))
            purse.settle(str(number))

    with ThreadPoolExecutor(runs) as pool:
        list(pool.map(run, range(runs)))
    assert purse.spent == pytest.approx(sum(each.known_usd for each in ledgers))
