"""What is sent to a model and what comes back, in no provider's format."""

import json
import re
from typing import Any, Literal

from msgspec import Struct

from runner import text

Role = Literal["maker", "judge", "summarizer", "embedder"]

# For a message's role, ids and delimiters, which every chat template adds in some form.
_FRAMING_BYTES = 16


class Value(Struct, frozen=True, omit_defaults=True):
    pass


class ToolCall(Value, frozen=True):
    id: str
    name: str
    arguments: str  # As the model wrote them, which need not be JSON.
    cut_off: bool = False

    def parsed(self) -> dict[str, Any] | None:
        try:
            arguments = json.loads(self.arguments or "{}")
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    def describe(self) -> str:
        """The tool and its main argument, on one line."""
        arguments = self.parsed() or {}
        main = next((key for key in ("pattern", "path", "command") if key in arguments), None)
        shown = arguments[main] if main else " ".join(map(str, arguments.values()))
        return text.one_line(f"{self.name} {shown}").encode(errors="replace").decode()


def portable_name(tool: str) -> str:
    """A tool's name as every provider accepts it."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64]


class Message(Value, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""  # The id of the call that a tool message is the result of.
    author: str = ""
    native: dict[str, Any] = {}  # Thinking blocks and signatures, for the `author` model alone.

    def size(self) -> int:
        parts = [self.text, self.answers, json.dumps(self.native) if self.native else ""]
        parts += [f"{call.id}{call.name}{call.arguments}" for call in self.calls]
        return sum(map(text.size, parts)) + _FRAMING_BYTES * (1 + 4 * len(self.calls))


class Reply(Value, frozen=True):
    message: Message
    cut_off: bool = False


class Usage(Value, frozen=True):
    """`input` includes `cached` and `cache_write`, and `output` includes reasoning."""

    input: int
    output: int
    cached: int = 0
    cache_write: int = 0
    estimated: bool = False


class ToolOffer(Value, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]

    def size(self) -> int:
        return text.size(self.name + self.description + json.dumps(self.parameters))


class Counted(Value, frozen=True):
    """A provider's last count of a conversation's prompt, and the bytes added to it since."""

    model: str
    tokens: int
    added: int = 0


class Request(Value, frozen=True):
    messages: tuple[Message, ...]
    tools: tuple[ToolOffer, ...] = ()
    response_schema: dict[str, Any] | None = None
    counted: Counted | None = None

    def size(self) -> int:
        schema = len(json.dumps(self.response_schema)) if self.response_schema else 0
        messages = sum(message.size() for message in self.messages)
        return messages + sum(tool.size() for tool in self.tools) + schema
