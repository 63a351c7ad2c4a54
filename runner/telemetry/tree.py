"""From a run's records to its spans. The same records always give the same spans.

A span cannot be amended once it is sent, and a halted run may never go on. So a halt ends every
open span, and going on opens a new run span under the first, with new spans for the step and the
sub-agent that were under way.
"""

from collections.abc import Sequence

import msgspec

from runner.core import events as ev
from runner.core.messages import Message, Request
from runner.core.ports import Blobs
from runner.core.state import State
from runner.telemetry import conventions
from runner.telemetry.span import Span, span_id, trace_id

# Written in the midst of a check, and by a process that takes up a run before it says so.
_ASIDES = (ev.Noticed, ev.FilesChanged, ev.FilesSaved, ev.SpecAmended, ev.ItemTicked)
_OF_A_CALL = (ev.CallStarted, ev.CallFinished, ev.CallFailed)
_CUT_SHORT = "interrupted"


class Tree:
    _record: ev.Record
    _state: State

    def __init__(self, state: State, blobs: Blobs, *, with_content: bool) -> None:
        self._trace, self._blobs, self._with_content = trace_id(state), blobs, with_content
        self._root: int | None = None
        self._run: Span | None = None
        self._step: Span | None = None
        self._delegation: tuple[Span, Span] | None = None  # The tool call, and the sub-agent in it.
        self._check: Span | None = None
        self._calls: dict[int, Span] = {}
        self._tools: dict[str, Span] = {}
        self._votes: list[Span] = []  # Held until the verdict tells whether their check is hidden.
        self._ended: list[Span] = []
        self._opened = 0
        self._status = ""
        self._alive_at = self._idle_since = state.started

    def read(self, record: ev.Record, state: State) -> list[Span]:
        """The spans that `record` ends. `state` already includes it."""
        self._record, self._state, self._ended, self._opened = record, state, [], 0
        event = record.event
        if self._run and isinstance(event, ev.RunResumed):
            self._halt(self._alive_at, crashed=True)
        if not self._run and (state.status == "running" or state.status != self._status):
            self._go_on()
        if self._run:
            self._follow(event)
            if state.status != "running":
                self._halt(record.at, crashed=False)
        self._status = state.status
        if not isinstance(event, _ASIDES):
            self._alive_at = record.at
        if not isinstance(event, (*_ASIDES, *_OF_A_CALL, ev.Ticked)):
            self._idle_since = record.at
        return self._ended

    def _go_on(self) -> None:
        state = self._state
        self._run = self._open(conventions.run(state, self._record.event), None)
        self._run.parent, self._root = self._root, self._root or self._run.id
        if state.status == "running" and (step := state.step):
            self._begin_step()
            if step.delegate and not step.ending:
                self._delegate(self._open(conventions.tool(step.own.pending[0]), self._step))

    def _halt(self, at: float, *, crashed: bool) -> None:
        assert self._run
        self._end_step(at)
        conventions.run_halted(self._run, self._state, crashed=crashed)
        self._end(self._run, at)
        self._run = None

    def _follow(self, event: ev.Event) -> None:
        state, at = self._state, self._record.at
        match event:
            case ev.StepStarted():
                self._begin_step()
            case ev.CallStarted():
                span = conventions.call(event, self._prompt(event))
                self._calls[event.call] = self._open(span, self._parent_of(event))
            case ev.AgentStarted():
                assert state.step
                span = conventions.agent(event, state.step.own.messages)
                self._calls[event.call] = self._open(span, self._step)
            case ev.CallFinished() | ev.CallFailed() | ev.AgentFinished() | ev.AgentFailed():
                self._end_call(event)
            case ev.ToolStarted():
                assert state.step
                asked = next(each for each in state.step.window.pending if each.id == event.call)
                self._tools[event.call] = self._open(conventions.tool(asked), self._worker)
            case ev.Delegated():
                self._delegate(self._tools.pop(event.call))
            case ev.ToolFinished():
                self._end_tool(event)
            case ev.Checked(verdict):
                conventions.checked(self._checking(), verdict)
                self._end_check(at, may_show=not verdict.hidden)
            case ev.CapReached():
                self._cut_short(at)
            case ev.Observed():
                self._cut_short(at)
                self._end_delegation(at)
            case ev.Verified(subgoal, "step"):
                assert self._step
                conventions.step_verified(self._step, state, subgoal)
                self._end_step(at)

    @property
    def _worker(self) -> Span | None:
        return self._delegation[1] if self._delegation else self._step or self._run

    def _parent_of(self, call: ev.CallStarted) -> Span | None:
        if call.role == "judge":
            return self._checking()
        if call.role == "embedder" and self._tools:
            return next(iter(self._tools.values()))
        return self._worker

    def _prompt(self, call: ev.CallStarted) -> Sequence[Message]:
        if not self._with_content or call.role == "embedder":
            return ()
        if call.prompt:
            return msgspec.json.decode(self._blobs.get(call.prompt), type=Request).messages
        return self._state.step.window.messages if self._state.step else ()

    def _begin_step(self) -> None:
        assert self._state.active
        self._step = self._open(conventions.step(self._state.active.name), self._run)

    def _delegate(self, tool: Span) -> None:
        self._delegation = tool, self._open(conventions.sub_agent(), tool)

    def _checking(self) -> Span:
        """No record marks a check's start, so it begins when what came before it was over."""
        if not self._check:
            self._check = self._open(conventions.check(), self._step or self._run)
            self._check.start = self._idle_since
        return self._check

    def _end_call(
        self, event: ev.CallFinished | ev.CallFailed | ev.AgentFinished | ev.AgentFailed
    ) -> None:
        if not (span := self._calls.pop(event.call, None)):
            return  # A halt has ended it.
        if isinstance(event, ev.CallFinished):
            conventions.call_finished(span, event)
        elif isinstance(event, ev.CallFailed):
            conventions.call_failed(span, event)
        else:
            conventions.agent_ended(span, event)
        if self._check:
            span.end = self._record.at
            self._votes.append(span)
        else:
            self._end(span, self._record.at)

    def _end_tool(self, event: ev.ToolFinished) -> None:
        assert self._state.step
        if self._delegation and not self._state.step.delegate:
            conventions.tool_finished(self._delegation[0], event)
            self._end_delegation(self._record.at)
        elif span := self._tools.pop(event.call, None):
            conventions.tool_finished(span, event)
            self._end(span, self._record.at)

    def _end_delegation(self, at: float) -> None:
        for span in reversed(self._delegation or ()):
            self._end(span, at)
        self._delegation = None

    def _end_check(self, at: float, *, may_show: bool) -> None:
        assert self._check
        for vote in self._votes:
            vote.content = vote.content if may_show else {}
            self._end(vote, vote.end)
        self._end(self._check, at)
        self._check, self._votes = None, []

    def _end_step(self, at: float) -> None:
        self._cut_short(at)
        self._end_delegation(at)
        if self._step:
            self._end(self._step, at)
        self._step = None

    def _cut_short(self, at: float) -> None:
        for span in (*self._calls.values(), *self._tools.values()):
            span.error, span.end = _CUT_SHORT, at
            if self._check:
                self._votes.append(span)
            else:
                self._end(span, at)
        self._calls, self._tools = {}, {}
        if self._check:
            self._check.error = _CUT_SHORT
            self._end_check(at, may_show=False)  # With no verdict, it may be a hidden one.

    def _open(self, span: Span, parent: Span | None) -> Span:
        record, state = self._record, self._state
        self._opened += 1
        span.trace, span.id = self._trace, span_id(self._trace, record.seq, self._opened)
        span.parent, span.start = parent.id if parent else None, record.at
        span.attributes |= {"gen_ai.conversation.id": state.run, "looprun.seq": record.seq}
        if parent:
            span.attributes |= {"looprun.subgoal": record.subgoal, "looprun.step": record.step}
        return span

    def _end(self, span: Span, at: float) -> None:
        span.end = max(at, span.start)  # The clock may have been set back.
        span.content = span.content if self._with_content else {}
        self._ended.append(span)
