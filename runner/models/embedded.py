"""`embedded/REPO-or-FOLDER`: a model that runs in this process, through mistral.rs."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from runner import extras
from runner.core.messages import Message, Reply, Usage
from runner.core.ports import Watcher
from runner.models import json_tools
from runner.models.protocol import FREE, Attempt, ModelError, profile_for
from runner.spec.model import ModelSpec
from runner.spec.problems import Refusal

_WINDOW = 8_192
_SAMPLING = {"temperature": 0.3, "top_p": 0.9}
# Keywords that the grammar cannot express are left to the check. Free white space would let a
# small model print nothing else.
_GRAMMAR_OPTIONS = {
    "lenient": True,
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}


class EmbeddedModel:
    def __init__(self, spec: ModelSpec) -> None:
        if not extras.is_installed("embedded"):
            raise Refusal(
                f"{spec.name} runs in process, and that extra is not installed. Either install it "
                '(`pip install ".[embedded]"` in looprun\'s checkout), or name a hosted model, '
                "as in `--model anthropic/claude-sonnet-4-5`, with its key in the environment."
            )
        self._place = spec.place
        self._is_folder = self._place.startswith(("/", "."))
        # The engine would take a folder that is not there for a repository, and try to fetch it.
        if self._is_folder and not Path(self._place, "config.json").is_file():
            raise Refusal(
                f"{spec.name}: there is no model in {self._place}. Name a folder that holds "
                "config.json, tokenizer.json and *.safetensors, or a Hugging Face repository, "
                "as in embedded/OWNER/NAME."
            )
        self.spec = spec
        self.profile = profile_for(spec, _WINDOW, FREE)
        self._engine: Any = None

    def prepare(self, watcher: Watcher) -> None:
        if self._engine is None:
            folder = self._place if self._is_folder else _download(self._place, watcher)
            watcher.on_activity(f"loading {self._place}")
            self._engine = _load(folder)

    def complete(self, attempt: Attempt) -> tuple[Reply, Usage | None]:
        request = json_tools.as_plain_chat(attempt.request)
        try:
            text, cut_off, usage = self._generate(
                request.messages, request.response_schema, attempt
            )
        except (ValueError, TypeError) as error:
            said = _without_backtrace(error)
            if "sequence length" in said:
                raise ModelError("overflow", said) from error
            bad_grammar = "grammar" in said and attempt.request.response_schema
            raise ModelError("schema" if bad_grammar else "lasting", said) from error
        message = json_tools.read(text) if attempt.request.tools else Message("assistant", text)
        return Reply(message, cut_off), usage

    def _generate(
        self, messages: tuple[Message, ...], schema: dict[str, Any] | None, attempt: Attempt
    ) -> tuple[str, bool, Usage | None]:
        import mistralrs

        options: dict[str, Any] = {**_SAMPLING, **self.spec.params}
        if schema:
            grammar = json.dumps({**schema, "x-guidance": _GRAMMAR_OPTIONS})
            options |= {"grammar": grammar, "grammar_type": "json_schema"}
        request = mistralrs.ChatCompletionRequest(
            model="default",
            messages=[{"role": message.role, "content": message.text} for message in messages],
            max_tokens=attempt.max_tokens,
            stream=True,
            **options,
        )
        pieces, cut_off, usage = [], False, None
        for chunk in self._engine.send_chat_completion_request(request):
            pieces.append(chunk.choices[0].delta.content or "")
            cut_off = chunk.choices[0].finish_reason == "length"
            if chunk.usage:
                usage = Usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
            if not attempt.on_text(pieces[-1]):
                break
        return "".join(pieces), cut_off, usage


def _download(repository: str, watcher: Watcher) -> str:
    from runner.models import hub

    return hub.download(repository, ["*.json", "*.jinja", "*.safetensors"], watcher)


@cache
def _load(folder: str) -> Any:
    # By default the engine's idle threads spin for so long that, on a busy machine, they starve
    # the one that has work.
    os.environ.setdefault("CANDLE_BARRIER_POOL_SPIN_LIMIT", "200")
    with _logs_off():
        import mistralrs

    try:
        which: Any = mistralrs.Which.Plain(model_id=folder)
        # Each cached prompt can take gigabytes. Two serve a maker and its judge.
        return mistralrs.Runner(which=which, in_situ_quant="Q8_0", max_seqs=1, prefix_cache_n=2)
    except (ValueError, OSError) as error:
        fix = "it needs a chat model in Hugging Face's safetensors layout"
        cause = _without_backtrace(error)
        raise ModelError("lasting", f"it cannot be loaded ({cause}): {fix}") from error


@contextmanager
def _logs_off() -> Iterator[None]:
    """The engine logs to standard output, at the level set when it is imported."""
    before = os.environ.get("RUST_LOG")
    os.environ["RUST_LOG"] = "off"
    try:
        yield
    finally:
        if before is None:
            del os.environ["RUST_LOG"]
        else:
            os.environ["RUST_LOG"] = before


def _without_backtrace(error: Exception) -> str:
    return re.split(r"\n\s*(?:0: |Stack backtrace:)", str(error))[0].strip()
