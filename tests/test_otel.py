"""Spans, as a receiver on loopback gets them."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

import runner
from runner.journal.store import Journal
from runner.telemetry import attach
from support.otlp import GrpcReceiver, HttpReceiver
from support.project import call, shell, wait_for, write
from support.provider import Error, Provider, Say

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
MODEL = {"name": "script/replies.yaml", "price": {"input": 1, "output": 4}}
SPEC = {
    "name": "harbour",
    "goal": "Name the harbour",
    "tools": ["read", "write", "shell", "delegate"],
    "checks": [{"name": "named", "shell": "grep Brest answer.txt"}],
}
FINISH = [write("answer.txt", "Brest"), "Done."]
YES = {"passed": True, "score": 0.9, "reason": "It is a port."}


def aim_at(receiver):
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.endpoint
    os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = receiver.protocol


@pytest.fixture
def receiver():
    with HttpReceiver() as receiver:
        aim_at(receiver)
        yield receiver
    attach._sender.cache_clear()  # A later receiver may get the same port.


def prepare(project, spec=None, **replies):
    project.write({"replies.yaml": json.dumps(replies or {"maker": FINISH})})
    project.spec({**SPEC, "model": MODEL, **(spec or {})})


def run(project, spec=None, **replies):
    prepare(project, spec, **replies)
    return project.cli("spec.yaml", "--json")


def outline(receiver):
    return [
        line.partition("chat ")[0] + "chat" if "chat " in line else line
        for line in receiver.outline()
    ]


def assert_whole(receiver, result):
    """One tree that holds each span once, and all of the run's spend."""
    spans = receiver.spans
    assert len({span.trace for span in spans}) == 1
    assert len({span.id for span in spans}) == len(spans) == len(receiver.outline())
    assert sum(not span.parent for span in spans) == 1
    by_id = {span.id: span for span in spans}
    for span in (span for span in spans if not span.name.startswith("invoke_workflow")):
        assert by_id[span.parent].start <= span.start <= span.end <= by_id[span.parent].end
    usage, last = result["usage"], receiver.named("invoke_workflow")[-1]
    assert sum("looprun.tokens" in span.attributes for span in spans) == usage["calls"]
    assert receiver.total("looprun.tokens") == usage["tokens"] == last["looprun.run.tokens"]
    assert receiver.total("looprun.usd") == pytest.approx(usage["usd"] or 0, abs=1e-6)
    assert (last["looprun.run.status"], last["gen_ai.conversation.id"]) == (
        result["status"],
        result["run"],
    )


def test_a_run_is_a_tree_of_steps_calls_tools_and_checks(project, receiver):
    checks = [*SPEC["checks"], {"name": "port", "judge": "It is a port.", "votes": 3}]
    delegation = [call("delegate", task="Find it"), call("read", path="log.txt"), "Brest."]
    provider_before = trace.get_tracer_provider()

    outcome = run(project, {"checks": checks}, maker=["No.", *delegation, *FINISH], judge=[YES] * 3)
    receiver.wait()

    assert outline(receiver) == [
        "invoke_workflow harbour",
        "  check named",
        "  invoke_agent main",
        "    chat",
        "    check named",
        "  invoke_agent main",
        "    chat",
        "    execute_tool delegate",
        "      invoke_agent sub-agent",
        "        chat",
        "        execute_tool read",
        "        chat",
        "    chat",
        "    execute_tool write",
        "    chat",
        "    check named",
        "    check port",
        *["      chat"] * 3,
    ]
    assert_whole(receiver, outcome)
    usages = [event["usage"] for event in project.events("call_finished")]
    assert [
        {"input": span["gen_ai.usage.input_tokens"], "output": span["gen_ai.usage.output_tokens"]}
        for span in receiver.named("chat")
    ] == usages
    assert [span.name for span in receiver.spans if span.failed] == ["execute_tool read"]
    assert [span["looprun.step.passed"] for span in receiver.named("invoke_agent main")] == [0, 1]
    assert receiver.named("check port")[0]["gen_ai.evaluation.score.value"] == pytest.approx(0.9)
    assert receiver.spans[0].resource["service.name"] == "looprun"
    assert set(receiver.paths) == {"/v1/traces"}
    assert trace.get_tracer_provider() is provider_before


def test_a_checks_span_covers_its_own_work(project, receiver):
    checks = [{"name": "slow", "shell": "sleep 0.2; date > log"}, {"name": "next", "shell": "true"}]
    run(project, {"checks": checks, "if_passing": "skip"})
    receiver.wait()

    slow, following = receiver.named("check")[:2]
    assert slow.end - slow.start >= 0.2e9 and following.start == slow.end


def test_an_agent_program_is_a_call_in_its_step(project, receiver):
    outcome = run(project, {"agent": {"command": "echo Brest | tee answer.txt"}, "tools": []})
    receiver.wait()

    assert outline(receiver)[2:4] == ["  invoke_agent main", "    invoke_agent agent/echo"]
    assert "looprun.usd" not in receiver.named("invoke_agent agent/")[0].attributes
    assert_whole(receiver, outcome)


def test_a_summarizers_call_is_told_by_its_role(project, receiver):
    turns = [shell(f"seq {number} 90") for number in range(12)]
    memory = {"working": {"max_tokens": 300}}
    outcome = run(project, {"memory": memory}, maker=[*turns, *FINISH], summarizer=["Sums."] * 20)
    receiver.wait()

    assert {span["looprun.role"] for span in receiver.named("chat")} == {"maker", "summarizer"}
    assert_whole(receiver, outcome)


def test_a_hosted_models_calls_are_sent_once_with_its_counts(project, receiver):
    """litellm, which has an exporter of its own, must not start it."""
    with Provider() as provider:
        provider.script(
            Error(503, headers={"retry-after": "0"}),
            FINISH[0],
            Say("Done.", usage=(900, 7), cached=600, cache_write=100),
        )
        outcome = run(project, {"model": provider.model("anthropic")})
    receiver.wait()

    refused, _, last = receiver.named("chat stub")
    assert refused.failed and last["gen_ai.provider.name"] == "anthropic"
    kinds = ("input", "output", "cache_read.input", "cache_creation.input")
    assert [last[f"gen_ai.usage.{kind}_tokens"] for kind in kinds] == [900, 7, 600, 100]
    assert_whole(receiver, outcome)
    litellm = sys.modules["litellm"]
    assert litellm.callbacks == litellm.success_callback == litellm.service_callback == []
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def test_a_resumed_run_goes_on_in_the_same_trace(project, receiver):
    assert run(project, {"budget": {"steps": 1}}, maker=["No.", *FINISH]).code == 4
    outcome = project.cli("resume", "last", "--set", "budget.steps=2", "--json")
    receiver.wait(2)

    first, second = receiver.named("invoke_workflow")
    assert (first["looprun.run.status"], first["error.type"]) == ("budget", "steps")
    assert [step.parent for step in receiver.named("invoke_agent")] == [first.id, second.id]
    assert second.parent == first.id and not second.failed
    assert_whole(receiver, outcome)


def test_a_pause_inside_a_sub_agent_is_in_no_span(project, receiver):
    handoff = [{"when": "before_tool", "if": "tool == 'write'"}]
    maker = [call("delegate", task="Write it"), *FINISH, "Done."]
    assert run(project, {"handoff": handoff}, maker=maker).code == 3
    outcome = project.cli("approve", "last", "--json")
    receiver.wait(2)

    assert outline(receiver)[7:] == [
        "  invoke_workflow harbour",
        "    invoke_agent main",
        "      execute_tool delegate",
        "        invoke_agent sub-agent",
        "          execute_tool write",
        "          chat",
        "      chat",
        "      check named",
    ]
    first, second = receiver.named("invoke_workflow")
    assert first.end < second.start and second["looprun.answer"] == "approve"
    assert not any(span.failed for span in receiver.spans)
    assert_whole(receiver, outcome)


def test_a_rejection_is_sent(project, receiver):
    assert run(project, {"checks": [{"human": "Is it right?"}]}).code == 3
    project.cli("reject", "last")
    receiver.wait(2)

    assert receiver.named("invoke_workflow")[1]["looprun.run.reason"] == "rejected"
    assert_whole(receiver, project.cli("show", "last", "--json"))


def test_after_a_kill_the_next_process_ends_the_open_spans(project, receiver):
    prepare(project, maker=[shell("touch begun; sleep 60"), *FINISH])
    victim = project.start("spec.yaml", "--id", "victim")
    receipts = project.home / "runs/victim/spans-sent"
    wait_for(
        lambda: project.exists("begun") and receipts.exists() and receipts.stat().st_size == 16
    )
    victim.kill()
    assert victim.wait() == -signal.SIGKILL

    outcome = project.cli("resume", "victim", "--json")
    receiver.wait(2)

    assert [(span.name, span["error.type"]) for span in receiver.spans if span.failed] == [
        ("execute_tool shell", "interrupted"),
        ("invoke_workflow harbour", "crash"),
    ]
    assert_whole(receiver, outcome)


def test_a_span_that_has_lost_its_receipt_is_sent_again_unchanged(project, receiver):
    os.environ[CONTENT] = "true"
    checks = [{"judge": "It is a port."}, {"human": "Is it right?"}]
    halted = run(project, {"checks": checks}, maker=FINISH, judge=[YES])
    receiver.wait()
    before, receipts = list(receiver.spans), project.home / "runs" / halted["run"] / "spans-sent"
    wait_for(lambda: receipts.exists() and receipts.stat().st_size == 8 * len(before))
    receipts.unlink()

    assert project.cli("approve", "last").code == 0
    receiver.wait(3)

    assert receiver.spans[len(before) : 2 * len(before)] == before


def test_what_a_collector_refused_is_sent_when_the_run_goes_on(project, receiver, caplog):
    receiver.status = 401
    assert run(project, {"budget": {"steps": 1}}, maker=["No.", *FINISH]).code == 4
    sender = attach._sender_for(Journal(project.home))
    wait_for(lambda: not sender.unsettled())
    receiver.status = 200

    outcome = project.cli("resume", "last", "--set", "budget.steps=2", "--json")
    receiver.wait(2)

    assert_whole(receiver, outcome)
    [warning] = caplog.messages
    assert "not reaching the OpenTelemetry collector" in warning and "401" in warning


def test_a_header_that_cannot_be_sent_is_not_quoted(project, receiver, caplog):
    os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "authorization=Bearer%0ACREDENTIAL"

    assert run(project).code == 0

    [warning] = wait_for(lambda: caplog.messages)
    assert "OTEL_EXPORTER_OTLP_HEADERS" in warning and "CREDENTIAL" not in warning


def test_the_collectors_credential_does_not_reach_the_makers_shell(project, receiver):
    os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "authorization=CREDENTIAL"

    run(project, maker=[shell("env | grep ^OTEL_"), *FINISH])
    receiver.wait()

    seen = project.tool_results()[0]
    assert "OTLP_ENDPOINT" in seen and "HEADERS" not in seen
    assert receiver.headers[0]["authorization"] == "CREDENTIAL"


def test_runs_on_threads_have_a_trace_each(project, receiver):
    prepare(project, {"workspace": {"isolate": True}})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: runner.run("spec.yaml"), range(4)))
    receiver.wait(4)

    pairs = {(span.trace, span["gen_ai.conversation.id"]) for span in receiver.spans}
    assert sorted(run for _, run in pairs) == sorted(result.run for result in results)
    assert len(dict(pairs)) == 4 and outline(receiver) == outline(receiver)[:7] * 4


def run_with_secrets(project, receiver):
    os.environ["OPENAI_API_KEY"] = "sk-MODELKEY-12345"
    checks = [
        {"name": "named", "shell": "echo REASON; grep Brest answer.txt"},
        {"name": "HIDDEN-name", "shell": "echo HIDDEN-output", "hidden": True},
        {"name": "port", "judge": "RUBRIC"},
        {"judge": "HIDDEN-rubric", "hidden": True},
    ]
    maker = [shell("echo RES''ULT # ARGUMENT"), write("answer.txt", "Brest"), "REPLY"]
    project.write({"key.txt": "sk-MODELKEY-12345"})
    checks[2]["files"] = ["key.txt"]
    judge = [YES, {**YES, "reason": "HIDDEN-reason"}]
    spec = {"goal": "GOAL", "checks": checks}
    assert run(project, spec, maker=[call("read", path="key.txt"), *maker], judge=judge).code == 0
    receiver.wait()
    words = ["GOAL", "REPLY", "ARGUMENT", "RESULT", "RUBRIC", "REASON", "HIDDEN", "MODELKEY"]
    return [word for word in words if word.encode() in receiver.raw]


def test_no_text_is_sent_unless_asked_for(project, receiver):
    assert run_with_secrets(project, receiver) == []


def test_text_is_sent_when_asked_for_but_no_hidden_checks_and_no_key(project, receiver):
    os.environ[CONTENT] = "SPAN_ONLY"

    found = run_with_secrets(project, receiver)

    assert found == ["GOAL", "REPLY", "ARGUMENT", "RESULT", "RUBRIC", "REASON"]
    second = receiver.named("chat")[1]
    messages = json.loads(second["gen_ai.input.messages"])
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool"]
    assert messages[2]["parts"][0]["arguments"] == {"path": "key.txt"}
    assert json.loads(second["gen_ai.output.messages"])[0]["finish_reason"] == "tool_call"
    used = {name for span in receiver.spans for name in span.attributes if "gen_ai" in name}
    assert used <= {name for name in vars(gen_ai_attributes).values() if isinstance(name, str)}


def test_a_judge_that_gives_no_verdict_shows_no_prompt(project, receiver):
    os.environ[CONTENT] = "true"
    outcome = run(project, {"checks": [{"judge": "HIDDEN", "hidden": True}]}, maker=FINISH)
    receiver.wait()

    assert outcome.ending == (1, "error", "model") and b"HIDDEN" not in receiver.raw
    assert outline(receiver)[-2:] == ["    check", "      chat"]
    assert_whole(receiver, outcome)


def test_the_standard_variables_are_followed(project, receiver):
    os.environ |= {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.endpoint}/own",
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20abc",
        "OTEL_SERVICE_NAME": "nightly",
        "OTEL_RESOURCE_ATTRIBUTES": "team=ports",
    }
    run(project)
    receiver.wait()

    assert set(receiver.paths) == {"/own"} and receiver.headers[0]["authorization"] == "Bearer abc"
    assert {"service.name": "nightly", "team": "ports"}.items() <= receiver.spans[
        0
    ].resource.items()


@pytest.mark.thorough
def test_spans_arrive_over_grpc_before_the_process_ends(project):
    prepare(project)
    with GrpcReceiver() as receiver:
        aim_at(receiver)
        os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "team=ports"
        outcome = project.finish(project.start("spec.yaml", "--json"))

    assert_whole(receiver, outcome)
    assert receiver.headers[0]["team"] == "ports"


def assert_only_a_later_run_is_sent(project, receiver):
    last = run(project)
    wait_for(
        lambda: any(s["gen_ai.conversation.id"] == last["run"] for s in receiver.named("invoke_w"))
    )
    assert_whole(receiver, last)


@pytest.mark.parametrize(
    ("name", "value", "notice"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", None),
        ("OTEL_TRACES_EXPORTER", "none", None),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off", None),
        ("OTEL_TRACES_EXPORTER", "console", "only the `otlp` exporter"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json", "`http/protobuf` or `grpc`"),
        ("OTEL_ATTRIBUTE_COUNT_LIMIT", "many", "OTEL_ATTRIBUTE_COUNT_LIMIT"),
    ],
)
def test_a_run_passes_and_sends_nothing_with(project, receiver, name, value, notice):
    os.environ[name] = value
    assert run(project).code == 0
    notices = [event["text"] for event in project.events("noticed")]
    del os.environ[name]

    assert [notice in text for text in notices] == ([True] if notice else [])
    assert_only_a_later_run_is_sent(project, receiver)


def test_trying_a_spec_out_sends_nothing(project, receiver):
    case = {"name": "passes", "replies": {"maker": FINISH}, "expect": {"status": "passed"}}
    project.write({"a.test.yaml": json.dumps({"spec": "spec.yaml", "cases": [case]})})
    os.environ["OTEL_SDK_DISABLED"] = "true"
    run(project)
    del os.environ["OTEL_SDK_DISABLED"]

    for command in ("check", "run --dry-run", "doctor", "replay"):
        assert project.cli(*command.split(), "spec.yaml").code == 0, command
    (project.root / "answer.txt").unlink()
    assert project.cli("test", "a.test.yaml").code == 0

    assert_only_a_later_run_is_sent(project, receiver)


def test_without_the_extra_there_is_one_notice(project, receiver, monkeypatch):
    monkeypatch.delitem(sys.modules, "runner.telemetry.otlp", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)

    outcome = run(project)

    assert outcome.code == 0 and outcome.stderr.count('pip install ".[otel]"') == 1


def test_with_no_variable_set_the_sdk_is_not_imported(project):
    prepare(project)
    program = "import runner, sys; print(runner.run('spec.yaml').status, *sys.modules)"

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.stdout.startswith("passed ") and "opentelemetry" not in done.stdout


def assert_unharmed(project):
    """With the exporter's own patience at an hour, a process that waited for it would not end."""
    os.environ["OTEL_EXPORTER_OTLP_TIMEOUT"] = "3600"
    os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "Bearer CREDENTIAL"
    prepare(project)
    outcome = project.finish(project.start("spec.yaml", "--json"))
    assert outcome.ending == (0, "passed", "checks")
    assert outcome.stderr.count("not reaching the OpenTelemetry collector") == 1
    assert "Traceback" not in outcome.stderr and "credential" not in outcome.stderr.lower()


@pytest.mark.parametrize(
    "protocol", ["http/protobuf", pytest.param("grpc", marks=pytest.mark.thorough)]
)
def test_a_collector_that_is_down_harms_no_run(project, protocol):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{held.getsockname()[1]}"
        os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = protocol
        assert_unharmed(project)


def test_a_collector_that_never_answers_harms_no_run(project, receiver):
    receiver.status = None
    assert_unharmed(project)
    assert receiver.paths
