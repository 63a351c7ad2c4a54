"""Whole runs through litellm, against a strict server."""

import json

import pytest

from support.project import call, shell, write
from support.provider import FORMATS, Error, Say
from support.provider_replies import signature
from support.provider_runs import Wire

SPEC = {"goal": "Greet", "checks": [{"shell": "grep hello a.txt"}], "budget": {"steps": 1}}
LETTER = {**SPEC, "output": "a.txt"}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
RECORD = {"goal": "Count", "output": "n.json", "checks": [{"schema": SCHEMA}]}
GREET = write("a.txt", "hello")
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2000}}


def test_a_run_with_parallel_calls_passes_and_is_charged_what_was_reported(wire, project, capfd):
    calls = [write("a.txt", "hello, wörld ✓"), shell("true"), call("read", path="a.txt")]

    result = wire.run(SPEC, Say("I will write it.", calls), Say("Done.", usage=(300, 7)))

    assert result.passed
    assert project.read("a.txt") == "hello, wörld ✓"
    assert (result.usage.calls, result.usage.tokens, result.usage.estimated) == (2, 417, False)
    assert result.usage.usd == pytest.approx((400 * 1 + 17 * 4) / 1e6)
    assert wire.viewer.text == ("I will write it.Done." if wire.viewer.streams else "")
    assert capfd.readouterr() == ("", "")


def test_cached_tokens_are_priced_once_at_the_cached_price(wire):
    price = {"input": 10, "output": 20, "cached_input": 1}

    result = wire.run(LETTER, Say("hello", usage=(1000, 5), cached=900), price=price)

    assert result.usage.tokens == 1005
    assert result.usage.usd == pytest.approx((100 * 10 + 900 * 1 + 5 * 20) / 1e6)


@pytest.mark.parametrize("streams", [False, True])
def test_a_listed_model_is_charged_its_listed_prices(project, provider, streams):
    reply = Say("hello", usage=(1000, 10), cached=500, cache_write=400)
    wire = Wire(project, provider, "anthropic", streams)

    result = wire.run(LETTER, reply, name="claude-sonnet-4-5", price=None)

    assert result.usage.usd == pytest.approx((100 * 3 + 500 * 0.3 + 400 * 3.75 + 10 * 15) / 1e6)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("completion", [500, 100], ids=["within the reply", "in the total alone"])
def test_reasoning_and_cache_writes_are_priced_once(project, provider, streams, completion):
    counts = {
        "completion_tokens": completion,
        "completion_tokens_details": {"reasoning_tokens": 400},
        "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
    }
    price = {"input": 10, "output": 20, "cached_input": 1, "cache_write": 13}
    reply = Say("hello", usage=(1000, 500), counts=counts)

    result = Wire(project, provider, "openai", streams).run(LETTER, reply, price=price)

    assert result.usage.tokens == 1500
    assert result.usage.usd == pytest.approx((100 * 10 + 600 * 1 + 300 * 13 + 500 * 20) / 1e6)


def test_a_reply_without_usage_is_charged_an_estimate_that_is_marked(wire):
    result = wire.run(LETTER, Say("hello " * 50, usage=None))

    assert result.passed
    assert result.usage.estimated
    assert result.usage.tokens > 100
    assert result.usage.usd > 0


@pytest.mark.parametrize(
    "broken",
    [
        Say(calls=[{"tool": "write", "args": '{"path": "b.txt", "content": "x'}], cut_off=True),
        Say(calls=[write("b.txt", "it parses, but more was to come")], cut_off=True),
        [
            {"tool": "write", "args": "path=b.txt"},
            {"tool": "write", "args": '["b.txt", "x"]'},
            {"tool": "write", "args": ""},
            call("write", path="b.txt"),
            call("files.write<|end|>", path="b.txt", content="x"),
        ],
    ],
    ids=["cut off", "cut off at a seam", "malformed"],
)
def test_a_broken_call_is_not_run_and_the_next_request_is_valid(wire, project, provider, broken):
    result = wire.run(SPEC, broken, GREET, "Done.")

    *refused, _ = project.tool_results()
    assert result.passed
    assert not project.exists("b.txt")
    assert len(refused) == (1 if isinstance(broken, Say) else len(broken))
    assert all(text.startswith("Error") for text in refused)
    assert all(json.dumps(text)[1:-1] in provider.requests[1].text for text in refused)


def test_ids_that_repeat_or_are_malformed_never_spoil_the_history(wire, project):
    ids = ["same", "same", "", "has space"]
    calls = [{**write(f"{n}.txt", "x"), "id": id} for n, id in enumerate(ids)]

    result = wire.run(SPEC, Say(" \n", calls), {**GREET, "id": "same"}, "Done.")

    assert result.passed
    assert all(project.exists(f"{n}.txt") for n in range(len(ids)))


def test_a_model_that_takes_over_gets_valid_ids_and_none_of_the_other_s_thinking(project, provider):
    calls = [{**GREET, "id": "a.b"}, {**shell("true"), "id": "a:b"}]
    provider.script(Say("", calls, thinking="Private musing"), Error(401), "Done.")
    project.run({**SPEC, "model": provider.model("openai")})

    other = json.dumps(provider.model("anthropic"))
    outcome = project.cli("resume", "last", "--json", "--set", f"model={other}")

    assert (outcome.code, provider.refusals) == (0, [])
    assert ["Private musing" in each.text for each in provider.requests] == [False, True, False]


def test_an_empty_reply_ends_the_step(wire):
    assert wire.run(SPEC, GREET, Say()).passed


@pytest.mark.parametrize("streams", [False, True])
def test_thinking_goes_back_unchanged_with_its_signature(project, provider, streams):
    thought = "The file needs a greeting, so I should write one."
    wire = Wire(project, provider, "anthropic", streams)

    result = wire.run(
        SPEC, Say("", [GREET], thought), "Done.", name="claude-sonnet-4-5", params=THINKING
    )

    assert result.passed
    assert provider.requests[1].body["messages"][1]["content"][0] == {
        "type": "thinking",
        "thinking": thought,
        "signature": signature(thought),
    }


@pytest.mark.parametrize("params", [THINKING, {"reasoning_effort": "high"}], ids=str)
@pytest.mark.parametrize("tokens", [2_000, 8_000])
def test_a_reply_is_never_shortened_to_less_than_its_thinking(project, provider, params, tokens):
    wire = Wire(project, provider, "anthropic", False)
    spec = {**LETTER, "budget": {"tokens": tokens}}

    result = wire.run(spec, "hello", name="claude-sonnet-4-5", params=params)

    assert result.reason in ("checks", "tokens")
    assert result.passed or tokens < 8_000
    allowed = [event["max_tokens"] for event in project.events("call_started")]
    assert [request.max_tokens for request in provider.requests] == allowed


def test_a_schema_on_the_output_is_sent_as_the_response_format(wire, project, provider):
    name = "stub" if wire.format == "openai" else "claude-sonnet-4-5"

    result = wire.run(RECORD, '{"n": 3}', name=name)

    body = provider.requests[0].body
    assert result.passed
    assert json.loads(project.read("n.json")) == {"n": 3}
    assert '"integer"' in json.dumps({**body, "messages": None, "system": None})


def test_a_model_that_litellm_does_not_list_can_be_held_to_a_schema_too(wire, project):
    assert wire.run(RECORD, '{"n": 3}').passed
    assert json.loads(project.read("n.json")) == {"n": 3}


@pytest.mark.parametrize(
    "change", [{"tools": ["read"]}, {"checks": [{"schema": {"type": ["object", "array"]}}]}]
)
def test_no_response_format_goes_with_tools_or_a_schema_of_no_object(project, provider, change):
    assert Wire(project, provider, "openai", False).run(RECORD | change, '{"n": 3}').passed
    assert "response_format" not in provider.requests[0].body


@pytest.mark.parametrize("streams", [False, True])
def test_a_response_format_that_is_refused_is_dropped_for_good(project, provider, streams):
    refusal = Error(400, "response_format is not supported")
    wire = Wire(project, provider, "openai", streams)

    result = wire.run(RECORD, refusal, "{}", '{"n": 3}', retries=0)

    assert (result.passed, result.steps) == (True, 2)
    assert ["response_format" in each.body for each in provider.requests] == [True, False, False]


@pytest.mark.parametrize("format", FORMATS)
def test_an_unknown_price_is_null_and_turns_the_default_cap_off(project, provider, format):
    provider.script("hello")

    outcome = project.run({**LETTER, "model": provider.model(format, "claude-zeta-9", price=None)})

    assert outcome.ending == (0, "passed", "checks")
    assert outcome["usage"]["usd"] is None
    assert "price of" in outcome.stderr


def test_a_cap_on_money_with_an_unknown_price_is_refused_before_any_call(project, provider):
    model = provider.model(price=None)

    outcome = project.run({**LETTER, "model": model, "budget": {"usd": 1}})

    assert (outcome.code, provider.requests) == (2, [])
    assert "price: {input:" in outcome.stderr


def test_a_name_without_a_provider_is_refused(project):
    outcome = project.run({**LETTER, "model": "zeta-9"})

    assert outcome.code == 2
    assert "PROVIDER/MODEL" in outcome.stderr


def test_params_are_passed_on_and_one_connection_serves_the_run(wire, provider):
    wire.run(SPEC, GREET, "Done.", params={"temperature": 0.25}, max_output_tokens=777)

    first, second = provider.requests
    assert (first.body["temperature"], first.max_tokens) == (0.25, 777)
    assert wire.viewer.streams or first.port == second.port


@pytest.mark.thorough
def test_a_fresh_process_prints_the_result_alone_whatever_litellm_meets(project, provider):
    provider.script(Error(500, headers={"Retry-After": 0}), GREET, Error(401))
    project.spec({**SPEC, "model": provider.model("anthropic")})

    outcome = project.finish(project.start("spec.yaml", "--json"))

    assert outcome.ending == (1, "error", "model")
    assert "litellm" not in outcome.stderr.lower()
    assert "Warning" not in outcome.stderr


@pytest.mark.parametrize(
    ("name", "path"), [("ollama_chat", "/api/chat"), ("ollama", "/api/generate")]
)
def test_ollama_is_told_the_window(project, provider, monkeypatch, name, path):
    monkeypatch.setenv("OLLAMA_API_BASE", provider.url)
    model = provider.model(name, context_window=12_345, retries=0)

    outcome = project.run({**SPEC, "model": model})

    assert provider.strays[path]["options"]["num_ctx"] == 12_345
    assert provider.strays[path]["truncate"] is False
    assert ("use ollama_chat/stub" in outcome.stderr) == (name == "ollama")
