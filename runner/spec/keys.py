"""Which environment variables hold model keys. They are kept from templates, commands and logs."""

import re
from collections.abc import Iterable, Mapping

# Other services' keys stay: a user's tests may need them.
_PROVIDERS = (
    "AI21|ANTHROPIC|ANYSCALE|AZURE|AZURE_AI|AZURE_OPENAI|BASETEN|CEREBRAS|CO|CODESTRAL|CODEX|COHERE"
    "|DASHSCOPE|DEEPINFRA|DEEPSEEK|FIREWORKS|FIREWORKS_AI|GEMINI|GOOGLE|GROQ|HOSTED_VLLM"
    "|HUGGINGFACE|HYPERBOLIC|LITELLM_PROXY|LLAMA|LM_STUDIO|MINIMAX|MISTRAL|MOONSHOT|NEBIUS|NOVITA"
    "|NVIDIA_NIM|OLLAMA|OPENAI|OPENAI_LIKE|OPENROUTER|OR|PALM|PERPLEXITY|PERPLEXITYAI|REPLICATE"
    "|SAMBANOVA|TOGETHER|TOGETHERAI|TOGETHER_AI|VERCEL_AI_GATEWAY|VOYAGE|WATSONX|XAI|ZAI"
)
_ALWAYS = re.compile(
    f"({_PROVIDERS})_API_KEY|ANTHROPIC_AUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK|AZURE_AD_TOKEN"
    "|AIDER_(\\w+_)?API_KEY|CLAUDE_CODE_OAUTH_TOKEN|HF_TOKEN|REPLICATE_API_TOKEN"
)
# With these a command could rewrite the journal, or speak for looprun to its servers.
_LOOPRUNS_OWN = re.compile(
    "LOOPRUN_(DATABASE|QUEUE)_URL|OTEL_EXPORTER_OTLP_(TRACES_)?HEADERS"
    "|TEMPORAL_(API_KEY|TLS_CLIENT_KEY_DATA|GRPC_META_\\w+)"
)
# Cloud credentials are model keys only in a run that uses that cloud's models.
_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_CLOUDS = {
    "bedrock": _AWS,
    "sagemaker": _AWS,
    "vertex_ai": ("GOOGLE_APPLICATION_CREDENTIALS", "VERTEXAI_CREDENTIALS"),
}


def variables_for(model_name: str) -> tuple[str, ...]:
    provider = model_name.partition("/")[0]
    return _CLOUDS.get(provider, (f"{provider.upper()}_API_KEY",))


def is_model_key(name: str) -> bool:
    return bool(_ALWAYS.fullmatch(name))


def without_keys(environment: Mapping[str, str], named: Iterable[str]) -> dict[str, str]:
    """`environment` less the variables that `among` picks out."""
    kept = dict(environment.items())
    for name in among(kept, named):
        del kept[name]
    return kept


def among(names: Iterable[str], named: Iterable[str] = ()) -> list[str]:
    """Those of `names` that are well-known model keys, looprun's own secrets, or in `named`."""
    also = set(named)
    return [
        name
        for name in names
        if name in also or is_model_key(name) or _LOOPRUNS_OWN.fullmatch(name)
    ]
