"""One conversation: the maker's in a step, or a sub-agent's."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.core import compaction
from runner.core.events import WindowCompacted
from runner.core.messages import Counted, Message, ToolCall, Usage
from runner.text import size

_SUMMARY_HEADING = "\n\n# Your earlier turns in this step, summarised\n"


@dataclass
class Window:
    system: str
    opening: str
    summary: str = ""
    turns: list[Message] = field(default_factory=list)
    bytes: int = 0  # Of `summary` and `turns`: the working tier.
    ceiling: int | None = None
    pending: list[ToolCall] = field(default_factory=list)
    in_flight: set[str] = field(default_factory=set)
    result_ids: dict[str, str] = field(default_factory=dict)  # By the id of the call.
    counted: Counted | None = None
    report: str | None = None  # A sub-agent's last word, once it has finished.
    _held_back: list[str] = field(default_factory=list)

    @property
    def messages(self) -> tuple[Message, ...]:
        opening = self.opening + (_SUMMARY_HEADING + self.summary if self.summary else "")
        return (Message("system", self.system), Message("user", opening), *self.turns)

    def as_one_prompt(self) -> str:
        """For an agent program, which takes no conversation."""
        return "\n\n".join(said.text for said in self.messages if said.role in ("system", "user"))

    def add_reply(self, message: Message, usage: Usage) -> None:
        self.counted = None if usage.estimated else Counted(message.author, usage.input)
        self.pending = list(message.calls)
        self._append(message)

    def add_result(self, call_id: str, text: str, result_id: str) -> ToolCall:
        call = next(call for call in self.pending if call.id == call_id)
        self.pending.remove(call)
        self.in_flight.discard(call_id)
        self.result_ids[call_id] = result_id
        self._append(Message("tool", text, answers=call_id))
        self._release()
        return call

    def tell(self, text: str) -> None:
        """Add a message for the maker. Providers allow none between a call and its result."""
        self._held_back.append(text)
        self._release()

    def compact(self, event: WindowCompacted) -> None:
        self.turns = compaction.apply(self.turns, self.result_ids, event.cuts)
        self.system, self.opening = event.system or self.system, event.opening or self.opening
        self.summary, self.ceiling = event.summary or self.summary, event.ceiling or self.ceiling
        self.bytes = size(self.summary) + compaction.bytes_of(self.turns)
        self.result_ids = {m.answers: self.result_ids[m.answers] for m in self.turns if m.answers}
        self.counted = None  # The provider's count was of another prompt.

    def _release(self) -> None:
        while self._held_back and not self.pending:
            self._append(Message("user", self._held_back.pop(0)))

    def _append(self, message: Message) -> None:
        self.turns.append(message)
        self.bytes += message.size()
        if self.counted:
            self.counted = replace(self.counted, added=self.counted.added + message.size())
