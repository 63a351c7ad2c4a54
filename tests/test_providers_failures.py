"""What a run does when its provider fails."""

import json
import socket

import pytest

from runner.models.background import Background
from support.project import write
from support.provider import Drop, Error, Raw, Say, Silence
from support.provider_runs import Wire

SPEC = {"goal": "Greet", "output": "a.txt", "checks": [{"shell": "grep hello a.txt"}]}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not taken."""
    waits = []
    monkeypatch.setattr(Background, "sleep", lambda _, seconds: waits.append(seconds))
    return waits


def test_passing_errors_are_waited_out_and_use_no_step(wire, provider, waits):
    limited = Error(429, "Slow down", {"Retry-After": 7})

    result = wire.run(SPEC, limited, Error(500), Error(529), Raw("<h1>Down</h1>", 502), "hello")

    assert (result.passed, result.steps, len(provider.requests)) == (True, 1, 5)
    assert waits[0] == 7
    assert 0 < waits[1] < waits[2] < waits[3]
    assert (result.usage.tokens, result.usage.estimated) == (110, False)


@pytest.mark.parametrize(
    "failure",
    [
        Drop(),
        *(Say("goodbye " * 20, breaks=how) for how in ("quietly", "abruptly", "error")),
        Raw("<h1>Sign in to this network</h1>"),
        Raw("{}", content_type="application/json"),
    ],
    ids=["drop", "quiet", "abrupt", "error", "html", "empty"],
)
def test_a_reply_that_is_lost_is_asked_again_and_charged_its_worst_case(wire, project, failure):
    result = wire.run(SPEC, failure, "hello")

    reserved = project.events("call_started")[0]["reserved"]["tokens"]
    assert (result.passed, result.steps) == (True, 1)
    assert (result.usage.tokens, result.usage.estimated) == (reserved + 110, True)


def test_a_call_in_a_stream_that_breaks_off_is_not_run(wire, project):
    calls = [write("b.txt", "x"), write("c.txt", "y" * 200)]

    result = wire.run({**SPEC, "tools": ["write"]}, Say(calls=calls, breaks="quietly"), "hello")

    assert result.passed
    assert not project.exists("b.txt")


def test_retries_are_bounded_and_the_run_can_be_resumed(wire, project, provider):
    result = wire.run(SPEC, *[Error(503, "Back soon")] * 3, "hello", retries=2)

    assert (result.status, result.reason, len(provider.requests)) == ("error", "model", 3)
    assert result.message.endswith("503: Back soon")
    resumed = project.cli("resume", "last", "--json")
    assert (resumed["status"], resumed["steps"]) == ("passed", 1)


def test_a_wait_of_hours_is_not_taken(wire, waits):
    result = wire.run(SPEC, Error(429, "Daily limit", {"Retry-After": 40_000}))

    assert (result.reason, waits) == ("model", [])
    assert "11h" in result.message


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Error(401, "Incorrect key", code="authentication_error"), "refused"),
        (Error(429, "You exceeded your current quota", code="insufficient_quota"), "no credit"),
        (Error(400, "Your credit balance is too low"), "no credit"),
        (Error(402, "Payment required"), "no credit"),
    ],
    ids=["401", "429", "400", "402"],
)
def test_a_wrong_key_or_no_credit_takes_one_request_and_names_the_variable(
    wire, provider, monkeypatch, error, cause
):
    monkeypatch.setenv("TEAM_KEY", "not-a-real-key")

    result = wire.run(SPEC, error, api_key_env="TEAM_KEY")

    assert (result.status, result.reason, len(provider.requests)) == ("error", "model", 1)
    assert cause in result.message
    assert "TEAM_KEY" in result.message


def test_an_unknown_model_is_not_retried(wire, provider):
    result = wire.run(SPEC, Error(404, "No such model", code="not_found_error"))

    assert (result.reason, len(provider.requests)) == ("model", 1)
    assert "No such model" in result.message


def test_a_parameter_that_litellm_refuses_is_a_clear_error(project, provider, waits):
    wire = Wire(project, provider, "anthropic", False)

    result = wire.run(SPEC, params={"reasoning_effort": "high"})

    assert (result.reason, provider.requests, waits) == ("model", [], [])
    assert "reasoning_effort" in result.message
    assert "`params`" in result.message


def test_a_prompt_that_is_too_long_is_a_clear_error(wire, provider):
    said = {
        "openai": "This model's maximum context length is 8192 tokens.",
        "anthropic": "prompt is too long: 9000 tokens > 8192 maximum",
    }
    provider.otherwise = Error(400, said[wire.format], code="invalid_request_error")

    result = wire.run(SPEC)

    assert (result.status, result.reason) == ("error", "model")
    assert "context_window" in result.message
    assert len(provider.requests) <= 3


@pytest.mark.parametrize(
    "error",
    [
        Error(400, "This model's maximum context length is 8192 tokens."),
        Error(400, "Your input exceeds the context window of this model."),
        Error(400, "Please reduce the length of the messages.", code="context_length_exceeded"),
        Error(400, "prompt is too long: 9000 tokens > 8192 maximum"),
        Error(400, "input length and `max_tokens` exceed context limit: 8000 + 900 > 8192"),
        Error(400, "Input is too long for requested model."),
        Error(400, "the request exceeds the available context size, try increasing it"),
        Error(400, "the input length exceeds the context length"),
        Error(413, "Request exceeds the maximum allowed number of bytes."),
    ],
    ids=lambda error: error.message[:24],
)
def test_each_wording_of_overflow_leads_to_a_shorter_prompt(wire, provider, waits, error):
    spec = {**SPEC, "tools": ["read"], "context": [{"text": "Some background. " * 1_000}]}

    result = wire.run(spec, error, "hello")

    first, second = provider.requests
    assert (result.passed, result.steps, result.usage.tokens, waits) == (True, 1, 110, [])
    assert len(second.text) < len(first.text)


def test_a_model_that_cannot_call_tools_is_told_apart(wire):
    result = wire.run({**SPEC, "tools": ["read"]}, Error(400, "smollm2 does not support tools"))

    assert result.reason == "model"
    assert "no `tools`" in result.message


def test_a_parameter_s_bad_value_is_refused_before_any_call(project, provider):
    model = provider.model("anthropic", "claude-sonnet-4-5", params={"reasoning_effort": "huge"})

    outcome = project.run({**SPEC, "model": model})

    assert (outcome.code, provider.requests) == (2, [])
    assert "'huge'" in outcome.stderr


def test_a_server_that_is_not_there_costs_nothing(wire):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = wire.run(SPEC, api_base=f"http://127.0.0.1:{deaf.getsockname()[1]}", retries=1)

    assert (result.reason, result.usage.tokens) == ("model", 0)
    assert "check its address" in result.message


def test_silence_ends_at_the_cap_on_time(wire):
    result = wire.run({**SPEC, "budget": {"time": 0.5}}, Silence())

    assert (result.status, result.reason) == ("budget", "time")


def test_silence_ends_at_the_model_s_timeout(wire):
    result = wire.run(SPEC, Silence(), timeout=0.2, retries=0)

    assert (result.reason, result.usage.estimated) == ("model", True)


def test_a_judge_that_meets_two_503s_is_retried_alone(wire, project, provider):
    spec = {**SPEC, "checks": [{"judge": "It greets."}]}
    verdicts = [json.dumps({"passed": passed, "reason": "Read it."}) for passed in (False, True)]
    busy = Error(503, "Judge is away")

    result = wire.run(spec, "hi", busy, busy, verdicts[0], "hello", verdicts[1])

    roles = [event["role"] for event in project.events("call_started")]
    assert (result.passed, result.steps, result.usage.tokens) == (True, 2, 440)
    assert roles == ["maker", "judge", "judge", "judge", "maker", "judge"]
    assert not any("Judge is away" in request.text for request in provider.requests)
