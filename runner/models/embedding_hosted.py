"""Every embedding model that litellm reaches."""

import math
from typing import Any

import msgspec
import openai

from runner.core.budget import Tariff
from runner.models import failures, hosted, prices
from runner.models.protocol import ModelError
from runner.spec.model import ModelSpec

# From there, because its settings have to be made before it is imported.
_litellm: Any = hosted.litellm  # type: ignore[attr-defined]
# For embeddings it takes `max_retries=0` to mean this, and its own attempts would go unreserved.
_litellm.DEFAULT_MAX_RETRIES = 0


class HostedEngine(hosted.HostedModel):
    """It is found, priced and given its key as a chat model is."""

    batch = 32

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        if (mode := self.listing.get("mode", "embedding")) != "embedding":
            raise ModelError("lasting", f"it is a {mode} model, so name an embedding model")
        listed = prices.tariff({"output_cost_per_token": 0, **self.listing})
        self.tariff: Tariff | None = self.profile.tariff if spec.price else listed
        self.credentials()  # A missing key is found now, and not at the first search.

    def load(self) -> None:
        pass

    def embed(self, texts: list[str]) -> tuple[list[list[float]], int | None]:
        arguments = {"timeout": self.spec.timeout, "max_retries": 0, **self.credentials()}
        try:
            response = _litellm.embedding(self.spec.name, texts, **arguments | self.spec.params)
        except _litellm.UnsupportedParamsError as error:
            raise failures.unsupported(error, sent_schema=False) from error
        except openai.OpenAIError as error:
            raise failures.classify(
                error, overflow=False, sent_schema=False, key_variable=self.key_variable
            ) from error
        vectors = _in_order(response.data or ())
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
            raise ModelError(
                "lasting",
                "its reply is not a vector for each text: check that it is an embedding model",
                maybe_billed=True,
            )
        return vectors, getattr(response.usage, "prompt_tokens", None)


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int | None = None


def _in_order(data: Any) -> list[list[float]]:
    """Empty unless every item is a vector of finite numbers."""
    try:
        items = msgspec.convert(data, list[_Item], from_attributes=True)
    except msgspec.ValidationError:
        return []
    vectors = [item.embedding for item in sorted(items, key=lambda item: item.index or 0)]
    return vectors if all(math.isfinite(sum(vector)) for vector in vectors) else []
