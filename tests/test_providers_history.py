"""What goes back to a provider with the history: cache markers, and the model's own thinking."""

import json
import re

import pytest

from support.project import call, write
from support.provider import Error, Provider, Say
from support.provider_replies import signature
from support.provider_runs import WAYS, Wire

SPEC = {"goal": "Greet", "checks": [{"shell": "grep hello a.txt"}], "budget": {"steps": 1}}
GREET = write("a.txt", "hello")
MARKER = {"type": "ephemeral"}
STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
        assert not provider.refusals


@pytest.fixture
def claude(project, provider):
    return Wire(project, provider, "anthropic", False)


def blocks(request):
    messages = request.body["messages"]
    return [*request.body["system"], *(block for each in messages for block in each["content"])]


def markers(request):
    return [at for at, block in enumerate(blocks(request)) if block.get("cache_control") == MARKER]


def unmarked(request):
    return [{**block, "cache_control": None} for block in blocks(request)]


def test_the_header_and_the_ends_of_this_request_and_the_last_are_marked(claude, provider):
    many = [write(f"{n}.txt", "x") for n in range(15)]

    assert claude.run(SPEC, many, Say("Now this.", [GREET], "Hm."), "Done.").passed

    first, second, third = provider.requests
    assert [markers(each) for each in provider.requests] == [[0, 1], [0, 1, 31], [0, 31, 35]]
    assert [len(blocks(each)) for each in provider.requests] == [2, 32, 36]
    assert unmarked(third)[:32] == unmarked(second)
    assert unmarked(second)[:2] == unmarked(first)


def test_what_will_not_be_sent_again_is_not_written_to_the_cache(claude, provider):
    spec = {**SPEC, "output": "a.txt", "checks": [{"judge": "It greets."}]}

    assert claude.run(spec, "hello", json.dumps({"passed": True})).passed
    assert [markers(request) for request in provider.requests] == [[0], []]


@pytest.mark.parametrize(
    ("points", "marked"), [([], []), ([{"location": "message", "index": -1}], [1])]
)
def test_markers_of_the_user_s_own_replace_them(claude, provider, points, marked):
    assert claude.run(
        SPEC, GREET, "Done.", params={"cache_control_injection_points": points}
    ).passed
    assert markers(provider.requests[0]) == marked


@pytest.mark.parametrize(
    ("host", "name", "marker", "count"),
    [
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "cachePoint", 2),
        ("bedrock", "anthropic.claude-v2:1", "cachePoint|cache_control", 0),
        ("openrouter", "anthropic/claude-sonnet-4.5", "cache_control", 2),
        ("openai", "claude-sonnet-4-5", "cache_control", 0),
    ],
)
def test_only_hosts_that_need_markers_get_them(
    project, provider, monkeypatch, host, name, marker, count
):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("TEAM_KEY", "made-up-key")
    key = None if host == "bedrock" else "TEAM_KEY"

    project.run({**SPEC, "model": provider.model(host, name, retries=0, api_key_env=key)})

    (body,) = [*provider.strays.values(), *(request.body for request in provider.requests)]
    assert len(re.findall(marker, json.dumps(body))) == count


def thoughts(request):
    if request.format == "openai":
        said = (message.get("reasoning_content") for message in request.body["messages"])
        return [thought for thought in said if thought]
    found = [block for block in blocks(request) if block["type"] == "thinking"]
    assert all(block["signature"] == signature(block["thinking"]) for block in found)
    return [block["thinking"] for block in found]


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_thinking_goes_back_unchanged_after_masking_and_after_a_resume(project, provider, way):
    project.write({f"{n}.txt": f"{n} is a number.\n" * 280 for n in range(5)})
    musings = [f" Müsing {n}:\n\t“read on” \\ " for n in range(5)]
    reads = [Say("", [call("read", path=f"{n}.txt")], musings[n]) for n in range(5)]
    spec = {**SPEC, "memory": {"working": {"max_tokens": 4_000, "offload_over": 2_000}}}

    result = Wire(project, provider, *way).run(spec, *reads, Error(401), GREET, "Done.")
    resumed = project.cli("resume", "last", "--json")

    before, after = provider.requests[5:7]
    assert (result.reason, resumed.code) == ("model", 0)
    assert "[masked: " in before.text
    assert thoughts(before) == musings
    assert after.body["messages"] == before.body["messages"]


@pytest.mark.parametrize("streams", [False, True])
def test_thinking_that_is_refused_is_left_out_and_later_thinking_kept(project, provider, streams):
    replies = [
        Say("", [GREET], "Old"),
        Error(400, STALE),
        Say("", [write("b", "")], "New"),
        "Done.",
    ]

    result = Wire(project, provider, "anthropic", streams).run(SPEC, *replies, retries=0)

    assert result.passed
    assert [thoughts(request) for request in provider.requests] == [[], ["Old"], [], ["New"]]


def test_a_refusal_of_thinking_that_outlasts_the_thinking_is_an_error(claude, provider):
    provider.otherwise = Error(400, STALE)

    result = claude.run(SPEC, Say("", [GREET], "Old"))

    assert (result.reason, len(provider.requests)) == ("model", 3)
