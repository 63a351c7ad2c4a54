"""A run outlasts its model's outage on the fallbacks, and goes back when it is over."""

import json
from types import SimpleNamespace

import pytest

from runner.models import fallbacks
from runner.models.background import Background
from support.project import shell, write
from support.provider import Drop, Error, Provider, Say, Silence

SPEC = {"goal": "Greet", "checks": [{"shell": "grep hello a.txt"}], "budget": {"steps": 1}}
LETTER = {**SPEC, "output": "a.txt"}
GREET = write("a.txt", "hello")
DOWN = Error(503, "Back soon")


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
        assert not provider.refusals


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The time by which a model rests. Pauses between attempts are not taken."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(fallbacks, "monotonic", lambda: clock.now)
    monkeypatch.setattr(Background, "sleep", lambda *_: None)
    return clock


def chain(provider, *others, **first):
    """Models named a, b, c and so on, of which b speaks the other wire format."""
    spares = [
        provider.model("anthropic" if name == "b" else "openai", name, **{"retries": 0, **options})
        for name, options in zip("bcd", others or [{}], strict=False)
    ]
    return provider.model("openai", "a", **{"retries": 0, "fallbacks": spares, **first})


def asked(provider):
    return "".join(request.body["model"] for request in provider.requests)


def after(clock, seconds, reply):
    def answer(_):
        clock.now += seconds
        return reply

    return answer


@pytest.mark.parametrize(
    "failure", [Error(429, "Slow down", {"Retry-After": 3}), Error(500), Drop()], ids=str
)
def test_fallbacks_are_tried_in_order_once_the_retries_are_spent(project, provider, failure):
    provider.script(*[failure] * 5, "hello")

    outcome = project.run({**LETTER, "model": chain(provider, {"retries": 1}, {}, retries=2)})

    assert (outcome.code, outcome["steps"], asked(provider)) == (0, 1, "aaabbc")
    assert "Turning to anthropic/b. openai/a is left alone for 2m" in outcome.stderr
    assert "Turning to openai/c" in outcome.stderr


@pytest.mark.parametrize(
    "failure", [Error(402, "Payment required"), Error(429, "Later", {"Retry-After": 61})]
)
def test_what_no_short_wait_mends_leads_to_the_fallback_at_once(project, provider, failure):
    provider.script(failure, "hello")

    outcome = project.run({**LETTER, "model": chain(provider, retries=5)})

    assert (outcome.code, asked(provider)) == (0, "ab")


def test_a_wait_that_would_outlast_the_cap_on_time_leads_to_the_fallback(project, provider):
    provider.script(Error(429, "Later", {"Retry-After": 59}), "hello")

    outcome = project.run({**LETTER, "budget": {"time": 58}, "model": chain(provider, retries=5)})

    assert (outcome.code, asked(provider)) == (0, "ab")


def test_silence_leads_to_the_fallback_which_has_its_own_timeout(project, provider):
    provider.script(lambda request: Silence() if request.body["model"] == "a" else "hello", "hello")

    outcome = project.run({**LETTER, "model": chain(provider, timeout=0.3)})

    assert outcome.code == 0
    assert [call["model"] for call in project.events("call_started")] == ["openai/a", "anthropic/b"]


@pytest.mark.parametrize("status", [401, 404])
def test_a_mistake_in_the_spec_or_the_key_is_not_hidden_by_a_fallback(project, provider, status):
    provider.script(Error(status))

    outcome = project.run({**LETTER, "model": chain(provider)})

    assert (outcome.ending, asked(provider)) == ((1, "error", "model"), "a")


def test_when_all_fail_each_cause_is_given_and_a_resume_starts_at_the_top(project, provider):
    provider.script(DOWN, Error(500, "On fire"), "hello")

    outcome = project.run({**LETTER, "model": chain(provider)})
    resumed = project.cli("resume", "last", "--json")

    assert outcome.ending == (1, "error", "model")
    assert "openai/a: 503: Back soon" in outcome["message"]
    assert "anthropic/b: 500: On fire" in outcome["message"]
    assert (resumed.code, resumed["steps"], asked(provider)) == (0, 1, "aba")


def test_a_failed_model_rests_ever_longer_and_is_then_tried_once(project, provider, clock):
    provider.script(
        *(DOWN, DOWN, after(clock, 119, shell("echo 1")), after(clock, 2, shell("echo 2"))),
        *(DOWN, after(clock, 239, shell("echo 3")), after(clock, 2, shell("echo 4"))),
        *(GREET, DOWN, "Done."),
    )

    outcome = project.run({**SPEC, "model": chain(provider, retries=1)})

    assert (outcome.code, asked(provider)) == (0, "aabb" + "abb" + "aaa")
    assert outcome.stderr.count("openai/a answers again") == 1


def test_a_rest_lasts_as_long_as_the_provider_asks(project, provider, clock):
    limited = Error(429, "Later", {"Retry-After": 3_600})
    provider.script(limited, after(clock, 3_599, GREET), after(clock, 2, shell("true")), "Done.")

    assert project.run({**SPEC, "model": chain(provider)}).code == 0
    assert asked(provider) == "abba"


def test_a_resting_model_is_the_last_resort(project, provider):
    provider.script(DOWN, GREET, DOWN, "Done.")

    assert project.run({**SPEC, "model": chain(provider)}).code == 0
    assert asked(provider) == "abba"


def test_the_same_model_at_another_address_or_a_fallback_s_fallback_will_do(project, provider):
    with Provider(otherwise=DOWN) as region:
        provider.script(GREET, "Done.")
        model = chain(region, {"fallbacks": [provider.model("openai", "a")]})

        outcome = project.run({**SPEC, "model": model})

    assert (outcome.code, asked(region), asked(provider)) == (0, "ab", "aa")


def test_each_attempt_reserves_and_pays_by_its_own_model(project, provider):
    provider.script(DOWN, "hello")
    spare = {"price": {"input": 30, "output": 30}, "context_window": 4_000}

    outcome = project.run({**LETTER, "model": chain(provider, spare)})

    first, second = (call["reserved"] for call in project.events("call_started"))
    assert [request.max_tokens for request in provider.requests] == [8_000, 1_000]
    assert first["usd"] < first["tokens"] * 4 / 1e6
    assert second["usd"] == pytest.approx(second["tokens"] * 30 / 1e6)
    assert outcome["usage"]["usd"] == pytest.approx(110 * 30 / 1e6)


@pytest.mark.parametrize("misfit", [{"price": {"input": 1e6, "output": 1}}, {"context_window": 64}])
def test_a_fallback_that_does_not_fit_is_passed_over(project, provider, misfit):
    provider.script(DOWN, "hello")

    outcome = project.run({**LETTER, "model": chain(provider, misfit, {})})

    assert (outcome.code, asked(provider)) == (0, "ac")
    assert "A call to anthropic/b does not fit" in outcome.stderr


def test_a_last_fallback_that_is_too_dear_ends_the_run_at_its_cap(project, provider):
    provider.script(DOWN)

    outcome = project.run(
        {**LETTER, "model": chain(provider, {"price": {"input": 1e6, "output": 1}})}
    )

    assert (outcome.ending, asked(provider)) == ((4, "budget", "usd"), "a")


def test_the_prompt_is_shrunk_for_a_fallback_with_a_smaller_window(project, provider):
    provider.script(DOWN, "hello")
    spec = {**LETTER, "tools": ["read"], "context": [{"text": "Some background. " * 1_300}]}

    outcome = project.run({**spec, "model": chain(provider, {"context_window": 6_000})})

    assert (outcome.code, asked(provider)) == (0, "ab")
    assert len(provider.requests[1].text) < 6_000 * 3 < len(provider.requests[0].text)


def test_a_fallback_of_unknown_price_is_admitted_like_any_model(project, provider):
    model = chain(provider, {"price": None})

    outcome = project.run({**LETTER, "model": model, "budget": {"usd": 1}})

    assert (outcome.code, provider.requests) == (2, [])
    assert "the price of anthropic/b is unknown" in outcome.stderr


def test_a_judge_falls_back_too_and_the_maker_never_hears_of_it(project, provider):
    provider.script(DOWN, *(json.dumps({"passed": passed}) for passed in (False, True)))
    spec = {**LETTER, "checks": [{"judge": "It greets."}], "budget": {"steps": 2}}

    outcome = project.run({**spec, "models": {"judge": chain(provider)}}, maker=["hi", "hello"])

    assert (outcome.code, asked(provider)) == (0, "abb")
    assert "Back soon" not in "".join(project.prompts())


def test_each_model_gets_its_own_thinking_back_and_never_the_other_s(project, provider, clock):
    provider.script(
        Say("", [shell("echo 1")], "Musing of a"),
        DOWN,
        Say("", [shell("echo 2")], "Musing of b"),
        after(clock, 121, GREET),
        "Done.",
    )

    assert project.run({**SPEC, "model": chain(provider)}).code == 0
    seen = [[n for n in "ab" if f"Musing of {n}" in each.text] for each in provider.requests]
    assert (asked(provider), seen) == ("aabba", [[], ["a"], [], ["b"], ["a"]])
