"""The in-process engine. The tests marked `real_model` download and run a 135M model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runner.core.messages import Message, Request, ToolOffer
from runner.core.ports import Watcher
from runner.models import json_tools
from runner.models.embedded import EmbeddedModel
from runner.models.protocol import Attempt
from runner.spec import load
from runner.spec.invocation import Invocation
from runner.tools.table import BUILT_IN

TINY = "embedded/HuggingFaceTB/SmolLM2-135M-Instruct"
ANY = {"goal": "Say hello", "output": "hello.txt", "checks": [{"shell": "test -s hello.txt"}]}
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo", "Lima"]}, "days": {"enum": [1, 2, 3]}},
    "required": ["city", "days"],
    "additionalProperties": False,
}


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """The engine's threads wait for each other, and other tests are using the cores."""
    monkeypatch.setitem(os.environ, "RAYON_NUM_THREADS", "1")


def tiny(**options):
    return {"name": TINY, "params": {"temperature": 0}, **options}


@pytest.mark.real_model
def test_an_output_keeps_to_its_schema_and_the_engine_stays_off_standard_output(project):
    os.environ["RUST_LOG"] = "debug"
    checks = [{"schema": CITY}, {"shell": 'test "$RUST_LOG" = debug'}]
    project.spec({"goal": "Plan a trip", "model": tiny(), "output": "trip.json", "checks": checks})

    outcome = project.finish(project.start("spec.yaml", "--json"))

    assert outcome.ending == (0, "passed", "checks")  # Which parses the whole of the output.
    assert "mistralrs" not in outcome.stderr
    assert json.loads(project.read("trip.json")).keys() == {"city", "days"}
    assert outcome["steps"] == 1
    assert outcome["usage"]["tokens"] > 100
    assert (outcome["usage"]["usd"], outcome["usage"]["estimated"]) == (0, False)


@pytest.mark.real_model
def test_a_model_with_no_tool_calls_of_its_own_makes_one_and_streams_it(project):
    # So small a model is swayed by any change of wording, so the prompt is the test's own.
    task = 'Read notes.txt. Answer {"tool": "read", "args": {"path": "notes.txt"}}'
    messages = (Message("system", "Use a tool."), Message("user", task))
    request = Request(messages, tools=(BUILT_IN["read"].offer, BUILT_IN["write"].offer))
    project.spec(ANY | {"model": tiny()})
    [maker] = load.load(Invocation(Path("spec.yaml")), "test").makers()
    model, pieces = EmbeddedModel(maker), []
    model.prepare(Watcher())

    reply, usage = model.complete(
        Attempt(request, "maker", 60, 600, 0, True, lambda piece: not pieces.append(piece))
    )

    [call] = reply.message.calls
    assert (call.name, call.parsed()["path"]) == ("read", "notes.txt")
    assert json.loads("".join(pieces)) == {"tool": "read", "args": call.parsed()}
    assert 1 < len(pieces) <= usage.output < 60


@pytest.mark.real_model
@pytest.mark.thorough
def test_a_reply_that_meets_the_limit_is_not_written(project):
    spec = ANY | {"goal": "Write a long essay", "model": tiny(max_output_tokens=3)}

    outcome = project.run(spec, "--set", "budget.steps=1")

    assert outcome.ending == (4, "budget", "steps")
    assert "cut off" in outcome.stderr
    assert not project.exists("hello.txt")


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("options", "goal", "said"),
    [
        ({"params": {"warmth": 1}}, "Say hello", "warmth"),
        ({"context_window": 100_000}, "1 2 3 " * 1_600, "does not fit its model's window"),
    ],
    ids=["an unknown parameter", "a window that is overstated"],
)
def test_a_request_that_the_engine_refuses_is_an_error_with_its_cause(project, options, goal, said):
    outcome = project.run(ANY | {"goal": goal, "model": tiny(**options)})

    assert outcome.ending == (1, "error", "model")
    assert said in outcome.stderr


@pytest.mark.parametrize("place", ["./absent", "/absent", "."])
def test_a_folder_with_no_model_is_refused_before_the_run(project, place):
    outcome = project.run(ANY, "--model", f"embedded/{place}")

    assert outcome.code == 2
    assert "there is no model in" in outcome.stderr


def test_a_folder_with_a_broken_model_is_an_error_with_no_backtrace(project):
    project.write({"model/config.json": "{}"})
    project.spec(ANY | {"model": "embedded/model"})

    process = project.start("spec.yaml", "--json", env={**os.environ, "RUST_BACKTRACE": "1"})

    outcome = project.finish(process)
    assert outcome.ending == (1, "error", "model")
    assert "tokenizer.json" in outcome.stderr
    assert "::" not in outcome.stderr


def test_a_name_that_no_repository_can_have_is_an_error_with_a_fix(project):
    outcome = project.run(ANY, "--model", "embedded/one/two/three")

    assert outcome.ending == (1, "error", "model")
    assert "check its name" in outcome.stderr


def test_with_no_model_and_no_extra_both_ways_forward_are_given(project):
    project.spec(ANY)
    program = "import sys; sys.modules['mistralrs'] = None; import runner.__main__"

    done = subprocess.run(
        [sys.executable, "-c", program, "spec.yaml"], capture_output=True, text=True
    )

    assert done.returncode == 2
    assert "[embedded]" in done.stderr
    assert "--model" in done.stderr


def test_a_call_that_was_cut_off_is_still_a_call():
    [call] = json_tools.read('{"tool": "write", "args": {"path": "a", "content": "ab').calls

    assert (call.name, call.parsed()) == ("write", None)


def test_earlier_calls_are_shown_to_the_model_as_it_wrote_them():
    written = '{"tool": "read", "args": {"path": "café.txt"}}'
    history = (Message("system", ""), json_tools.read(written), Message("tool", "Closed."))
    offer = ToolOffer("read", "Read a file.", {"type": "object"})

    chat = json_tools.as_plain_chat(Request(history, tools=(offer,)))

    assert [(message.role, message.text) for message in chat.messages[1:]] == [
        ("assistant", written),
        ("user", "Result:\nClosed."),
    ]
