"""The maker's conversation in one step."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.core.messages import Counted, Message, ToolCall, Usage


@dataclass
class Window:
    messages: list[Message]
    turns: int = 0
    pending: list[ToolCall] = field(default_factory=list)
    in_flight: set[str] = field(default_factory=set)
    counted: Counted | None = None
    _held_back: list[str] = field(default_factory=list)

    def add_reply(self, message: Message, usage: Usage) -> None:
        self.turns += 1
        self.counted = None if usage.estimated else Counted(message.author, usage.input)
        self.pending = list(message.calls)
        self._append(message)

    def add_result(self, call_id: str, text: str) -> ToolCall:
        call = next(call for call in self.pending if call.id == call_id)
        self.pending.remove(call)
        self.in_flight.discard(call_id)
        self._append(Message("tool", text, answers=call_id))
        self._release()
        return call

    def tell(self, text: str) -> None:
        """Add a message for the maker. Providers allow none between a call and its result."""
        self._held_back.append(text)
        self._release()

    def _release(self) -> None:
        while self._held_back and not self.pending:
            self._append(Message("user", self._held_back.pop(0)))

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        if self.counted:
            self.counted = replace(self.counted, added=self.counted.added + message.size())
