"""The journal's tool results and steps, read into the index when `recall` is called."""

import msgspec

from runner.core import events as ev
from runner.core.verdict import Round, Verdict
from runner.memory.recall.index import Index
from runner.runtime import Runtime
from runner.text import listing

_OWN_TOOL = "recall"


class _Reader(msgspec.Struct):
    """What has to be remembered between one record and a later one."""

    results: int = 0
    role: str = ""  # Of the call to a model that is under way.
    calls: list[tuple[str, str, str]] = []  # Those with no result yet: id, tool and description.
    account: str = ""
    observed: ev.Observed = ev.Observed()
    verdicts: dict[str, Verdict] = {}

    def read(self, runtime: Runtime, index: Index, record: ev.Record) -> None:
        match event := record.event:
            case ev.StepStarted():
                self.calls, self.account = [], ""
            case ev.CallStarted():
                self.role = event.role
            # A judge's reply may be about a hidden check.
            case ev.CallFinished(reply=reply) if self.role == "maker":
                self.calls += [
                    (call.id, call.name, call.describe()) for call in reply.message.calls
                ]
                self.account = reply.message.text.strip() or self.account
            case ev.AgentFinished():
                self.account = event.reply
            case ev.ToolFinished():
                self._add_result(runtime, index, event, record.step)
            case ev.Observed():
                self.observed, self.verdicts = event, {}
            case ev.Checked(verdict=verdict):
                masked = msgspec.structs.replace(verdict.masked(), hidden=verdict.hidden)
                self.verdicts[verdict.check] = masked
            case ev.Verified():
                if event.purpose == "step" and record.step:
                    story = self._story(index, record.step, event.checks)
                    index.add(f"step{record.step}", story, title=f"a step of {event.subgoal}")
                self.verdicts = {}

    def _add_result(
        self, runtime: Runtime, index: Index, event: ev.ToolFinished, step: int | None
    ) -> None:
        # The latest, because a sub-agent's call may have the id of the call that began it.
        call = next(call for call in reversed(self.calls) if call[0] == event.call)
        self.calls.remove(call)
        _, tool, described = call
        self.results += 1
        self.account = event.text if event.outcome == "gave_up" else self.account
        whole = runtime.recorder.blobs.get(event.blob).decode() if event.blob else event.text
        # Its own results would only be found in place of what they quote.
        is_new = tool != _OWN_TOOL
        index.add(
            f"r{self.results}",
            whole,
            title=described,
            step=step if is_new else None,
            searchable=is_new,
        )

    def _story(self, index: Index, step: int, checks: int) -> str:
        lines = [f"The maker said: {self.account}"] if self.account else []
        lines += [f"Called {title}: {name}" for name, title in index.titles_in(step)]
        if self.observed.changed:
            lines.append(f"Changed: {listing(list(self.observed.changed), 100)}")
        for verdict in Round(tuple(self.verdicts.values()), checks).shown():
            lines.append(f"Verdict of `{verdict.check}`: {verdict.status}. {verdict.explanation()}")
        return "\n".join(line.rstrip() for line in lines)


def catch_up(runtime: Runtime, index: Index) -> None:
    """All or nothing, so that after a crash no result is missed or counted twice."""
    seq, carried = index.progress()
    reader = msgspec.json.decode(carried, type=_Reader)
    with index.database:
        for record in runtime.recorder.records(seq):
            runtime.deadline.poll()
            reader.read(runtime, index, record)
            seq = record.seq
        index.advance(seq, msgspec.json.encode(reader))
