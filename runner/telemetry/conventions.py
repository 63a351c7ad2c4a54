"""What each span is called and holds, after OpenTelemetry's semantic conventions for GenAI.

`gen_ai.usage.*`, `looprun.tokens` and `looprun.usd` are on calls alone, so that they can be summed.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from runner.core import events as ev
from runner.core.budget import Charge
from runner.core.messages import Message, ToolCall
from runner.core.state import State
from runner.core.verdict import Verdict
from runner.spec.model import declared_name
from runner.telemetry.span import Attributes, Span

# By litellm's prefix, where the conventions have another name.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_FAMILIES = {"claude": "anthropic", "gpt": "openai"}  # For a model that is named with no prefix.
_SUB_AGENT = "sub-agent"


def run(state: State, first: ev.Event) -> Span:
    attributes: Attributes = {
        "gen_ai.workflow.name": state.name,
        "gen_ai.agent.name": state.name,
        "looprun.spec.hash": state.spec_hash,
        "looprun.spec.commit": state.spec_commit,
        "looprun.answer": first.answer if isinstance(first, ev.Answered) else None,
    }
    return _operation("invoke_workflow", state.name, attributes)


def run_halted(span: Span, state: State, *, crashed: bool) -> None:
    status, reason = ("interrupted", "crash") if crashed else (state.status, state.reason or "")
    span.attributes |= {
        "looprun.run.status": status,
        "looprun.run.reason": reason,
        "looprun.run.steps": state.ledger.steps,
        "looprun.run.tokens": round(state.ledger.total.tokens),
        "looprun.run.usd": state.ledger.total.usd,
    }
    if crashed or status in ("error", "budget", "stopped"):
        span.error = reason


def step(subgoal: str) -> Span:
    name = declared_name(subgoal)
    return _operation("invoke_agent", name, {"gen_ai.agent.name": name})


def step_verified(span: Span, state: State, subgoal: str) -> None:
    episode = state.goals[subgoal].episodes[-1]
    span.attributes |= {
        "looprun.step.ending": episode.ending,
        "looprun.step.passed": episode.round.passed,
        "looprun.step.progress": episode.round.progress,
        "looprun.step.tampered": bool(episode.tampered),
    }


def sub_agent() -> Span:
    return _operation("invoke_agent", _SUB_AGENT, {"gen_ai.agent.name": _SUB_AGENT})


def call(started: ev.CallStarted, prompt: Sequence[Message]) -> Span:
    prefix, slash, model = started.model.partition("/")
    if not slash:
        prefix, model = _FAMILIES.get(prefix.partition("-")[0], "unknown"), prefix
    attributes: Attributes = {
        "gen_ai.provider.name": _PROVIDERS.get(prefix, prefix),
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": started.max_tokens or None,
        "looprun.role": started.role,
        **_reserved(started.reserved),
    }
    span = _operation("embeddings" if started.role == "embedder" else "chat", model, attributes)
    span.is_client = prefix not in ("embedded", "script")
    if prompt:
        span.content["gen_ai.input.messages"] = prompt
    return span


def call_finished(span: Span, finished: ev.CallFinished) -> None:
    usage, reply = finished.usage, finished.reply
    span.attributes |= {"gen_ai.usage.input_tokens": usage.input, **_charged(finished.charge)}
    if span.attributes["looprun.role"] == "embedder":
        return
    reason = "length" if reply.cut_off else "tool_call" if reply.message.calls else "stop"
    span.attributes |= {
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cached,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
        "gen_ai.response.finish_reasons": (reason,),
    }
    span.content["gen_ai.output.messages"] = [_message(reply.message) | {"finish_reason": reason}]


def call_failed(span: Span, failed: ev.CallFailed) -> None:
    span.attributes |= _charged(failed.charge)
    span.error = "model"
    span.content["looprun.error"] = failed.error  # A provider may quote the prompt in it.


def agent(started: ev.AgentStarted, prompt: Sequence[Message]) -> Span:
    attributes: Attributes = {
        "gen_ai.agent.name": started.agent,
        "looprun.role": "maker",
        **_reserved(started.reserved),
    }
    span = _operation("invoke_agent", started.agent, attributes)
    span.content["gen_ai.input.messages"] = prompt
    return span


def agent_ended(span: Span, ended: ev.AgentFinished | ev.AgentFailed) -> None:
    span.attributes |= _charged(ended.charge)
    if isinstance(ended, ev.AgentFailed):
        span.error = "agent"
        return
    span.error = "timeout" if ended.ending == "timeout" else ""
    reason = "stop" if ended.ending == "replied" else ended.ending
    reply = _message(Message("assistant", ended.reply))
    span.content["gen_ai.output.messages"] = [reply | {"finish_reason": reason}]


def tool(asked: ToolCall) -> Span:
    attributes: Attributes = {
        "gen_ai.tool.name": asked.name,
        "gen_ai.tool.call.id": asked.id,
        "gen_ai.tool.type": "function",
    }
    span = _operation("execute_tool", asked.name, attributes)
    span.content["gen_ai.tool.call.arguments"] = asked.arguments
    return span


def tool_finished(span: Span, finished: ev.ToolFinished) -> None:
    span.error = "tool" if finished.outcome == "error" else ""
    span.content["gen_ai.tool.call.result"] = finished.text


def check() -> Span:
    return Span("check", {})


def checked(span: Span, verdict: Verdict) -> None:
    # Even a check's name is made from its text, unless the spec gives one.
    name = "hidden" if verdict.hidden else verdict.check
    span.name = f"check {name}"
    span.error = "check" if verdict.status == "error" else ""
    span.attributes |= {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.label": verdict.status,
    }
    if not verdict.hidden:
        span.attributes["gen_ai.evaluation.score.value"] = float(verdict.score)
        span.content["gen_ai.evaluation.explanation"] = verdict.explanation()


def encoded(content: Any) -> str:
    if isinstance(content, str):
        return content
    messages = [_message(each) if isinstance(each, Message) else each for each in content]
    return msgspec.json.encode(messages).decode()


def _operation(operation: str, subject: str, attributes: Attributes) -> Span:
    return Span(f"{operation} {subject}", {"gen_ai.operation.name": operation, **attributes})


def _charged(charge: Charge) -> Attributes:
    return {
        "looprun.tokens": round(charge.tokens),
        "looprun.usd": None if charge.usd is None else float(charge.usd),
        "looprun.estimated": charge.estimated,
    }


def _reserved(charge: Charge) -> Attributes:
    """What a call stays charged with if it never ends."""
    return _charged(charge) | {"looprun.estimated": True}


def _message(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if message.role == "tool":
        parts += [{"type": "tool_call_response", "id": message.answers, "response": message.text}]
    elif message.text:
        parts += [{"type": "text", "content": message.text}]
    parts += [
        {"type": "tool_call", "id": each.id, "name": each.name, "arguments": _arguments(each)}
        for each in message.calls
    ]
    return {"role": message.role, "parts": parts}


def _arguments(call: ToolCall) -> msgspec.Raw | str:
    """As JSON where the model wrote that, and else as the text that it wrote."""
    try:
        msgspec.json.decode(call.arguments)
    except (msgspec.DecodeError, RecursionError):
        return call.arguments
    return msgspec.Raw(call.arguments)
