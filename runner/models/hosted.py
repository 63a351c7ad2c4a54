"""Every model that litellm reaches. This is the one module that imports it."""

import logging
import os
import warnings
from dataclasses import replace
from functools import cache
from typing import Any

# Without these, importing litellm downloads a price list and tokenizers, and reads a `.env`.
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm
import openai

from runner.core.messages import Reply, Usage
from runner.core.ports import Watcher
from runner.models import caching, failures, prices, wire
from runner.models.protocol import Attempt, ModelError, profile_for
from runner.spec import keys
from runner.spec.model import ModelSpec
from runner.spec.problems import Refusal

litellm.suppress_debug_info = True
# What litellm logs is not redacted, and its remarks on its own types would tear the live view.
logging.getLogger("LiteLLM").disabled = "LITELLM_LOG" not in os.environ
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydantic\b")

_UNKNOWN_WINDOW = 32_000
_OLLAMA = ("ollama", "ollama_chat")


class HostedModel:
    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        # Calls download things too, and the environment may have been replaced since the import.
        os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
        try:
            bare_name, self.provider, *_ = litellm.get_llm_provider(spec.name)
        except openai.OpenAIError as error:
            raise Refusal(
                f"the model `{spec.name}` names no provider that litellm knows: write it as "
                "PROVIDER/MODEL, such as anthropic/claude-sonnet-4-5, or as openai/MODEL with "
                "`api_base` for a server of your own"
            ) from error
        self.listing = prices.listing(litellm.model_cost, self.provider, bare_name)
        self.profile = profile_for(
            spec,
            window=self.listing.get("max_input_tokens") or _UNKNOWN_WINDOW,
            tariff=prices.tariff(self.listing),
            limit=self.listing.get("max_output_tokens"),
        )
        # Anthropic refuses a reply limit that is not above the room given to thinking.
        thinking = self._thinking(bare_name)
        if isinstance(thinking, dict) and isinstance(room := thinking.get("budget_tokens"), int):
            shortest = room + self.profile.shortest_reply
            longest = spec.max_output_tokens or room + self.profile.longest_reply
            self.profile = replace(self.profile, shortest_reply=shortest, longest_reply=longest)
        self.marks_cache = caching.needs_markers(
            self.provider, bare_name, self.listing, spec.params
        )
        self.key_variable = spec.api_key_env or keys.variables_for(f"{self.provider}/")[0]

    def _thinking(self, bare_name: str) -> Any:
        effort = self.spec.params.get("reasoning_effort")
        if not effort or "claude" not in bare_name:
            return self.spec.params.get("thinking")
        try:
            sent = litellm.get_optional_params(
                bare_name, custom_llm_provider=self.provider, reasoning_effort=effort
            )
        except openai.OpenAIError as error:
            raise Refusal(
                f"correct `params` of {self.spec.name}: {failures.said(error)}"
            ) from error
        return sent.get("thinking")

    def prepare(self, watcher: Watcher) -> None:
        pass

    def complete(self, attempt: Attempt) -> tuple[Reply, Usage | None]:
        arguments = self._arguments(attempt)
        try:
            if attempt.stream:
                return self._stream(arguments, attempt)
            response = litellm.completion(**arguments)
        except litellm.UnsupportedParamsError as error:
            raise failures.unsupported(error, sent_schema="response_format" in arguments) from error
        except openai.OpenAIError as error:
            raise failures.classify(
                error,
                overflow=isinstance(error, litellm.ContextWindowExceededError),
                sent_schema="response_format" in arguments,
                key_variable=self.key_variable,
            ) from error
        return wire.reply(response), wire.usage(getattr(response, "usage", None))

    def _stream(self, arguments: dict[str, Any], attempt: Attempt) -> tuple[Reply, Usage | None]:
        stream = litellm.completion(
            **arguments, stream=True, stream_options={"include_usage": True}
        )
        chunks = []
        for chunk in stream:
            chunks.append(wire.with_call_ids(chunk))
            if not attempt.on_text((chunk.choices and chunk.choices[0].delta.content) or ""):
                break
        # litellm makes up an ending and a usage when the provider sent none.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise ModelError("passing", "the reply broke off before its end", maybe_billed=True)
        response = litellm.stream_chunk_builder(chunks)
        return wire.reply(response), wire.streamed_usage(response, stream.chunks)

    def _arguments(self, attempt: Attempt) -> dict[str, Any]:
        request, params = attempt.request, dict(self.spec.params)
        messages = wire.messages(request.messages, self.spec.name)
        if self.marks_cache and attempt.role == "maker":
            messages = caching.marked(messages, goes_on=bool(request.tools))
        arguments: dict[str, Any] = {
            "model": self.spec.name,
            "messages": messages,
            "max_tokens": attempt.max_tokens,
            "timeout": attempt.timeout,
            "max_retries": 0,
        }
        if request.tools:
            arguments["tools"] = wire.tools(request.tools)
        elif request.response_schema and self._takes(request.response_schema):
            arguments["response_format"] = wire.response_format(request.response_schema)
        if self.provider in _OLLAMA:
            # Otherwise Ollama drops the start of a long prompt, and says nothing. `num_ctx` is not
            # enough, for it is lowered to what the model was trained on.
            arguments["num_ctx"] = self.profile.context_window
            params["extra_body"] = {"truncate": False, **params.get("extra_body", {})}
        return {**arguments, **self.credentials(), **params}

    def _takes(self, schema: dict[str, Any]) -> bool:
        # Of a server that litellm does not know, the only way to find out is to try.
        able = self.listing.get("supports_response_schema") or not self.listing
        return schema.get("type") == "object" and bool(able or self.provider in _OLLAMA)

    def credentials(self) -> dict[str, Any]:
        spec, key = self.spec, os.environ.get(self.key_variable, "").strip()
        found: dict[str, Any] = {"api_base": spec.api_base} if spec.api_base else {}
        if key and self.key_variable in (spec.api_key_env, f"{self.provider.upper()}_API_KEY"):
            return {**found, "api_key": key}
        if spec.api_base and self.provider == "openai":
            # The client insists on a key, but can be told not to send it.
            return {**found, "api_key": "none", "extra_headers": {"Authorization": openai.Omit()}}
        if spec.api_base and self.provider == "anthropic":
            return {**found, "api_key": "none", "client": _keyless_client()}
        if spec.api_base and spec.api_key_env:
            # Given nothing, litellm would send the provider's usual key.
            return {**found, "api_key": "none"}
        if spec.api_key_env or (self.provider in ("openai", "anthropic") and not self._has_token()):
            raise ModelError("lasting", f"it needs a key: set {self.key_variable}")
        return found

    def _has_token(self) -> bool:
        return bool(litellm.validate_environment(self.spec.name)["keys_in_environment"])


@cache
def _keyless_client() -> Any:
    """litellm insists on a key for Anthropic's format, so it is taken out on the way."""
    handler: Any = type(litellm.module_level_client)()
    handler.client.event_hooks["request"].append(lambda sent: sent.headers.pop("x-api-key", None))
    return handler
