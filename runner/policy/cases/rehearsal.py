"""The real loop, with a stand-in for all that costs money or reaches other people."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from runner.control.launch import Launcher
from runner.core.messages import Message, Reply, Usage
from runner.core.ports import Watcher
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from runner.loop import prepare, recording_trouble
from runner.models.protocol import Attempt, Model
from runner.models.registry import Models
from runner.models.scripted import ScriptedModel
from runner.policy.cases import withheld
from runner.policy.cases.suite import Case
from runner.runtime import Runtime
from runner.spec import model as specs
from runner.spec.build import DEFAULT_TOOLS, parts
from runner.spec.model import AgentSpec, Check, Maker, ModelSpec, Rule, Spec, SubGoal
from runner.workspace.ignore import IgnoreRules

_AGENT_TOOLS = (*DEFAULT_TOOLS, "give_up")


class _Player(ScriptedModel):
    """All of a case's models take their replies from one list for each role."""

    def __init__(self, spec: ModelSpec, case: Case, used: Counter[str]) -> None:
        if spec.name in case.prices:
            priced = parts.model({"name": spec.name, "price": case.prices[spec.name]}, Path())
            spec = replace(spec, price=priced.price)
        super().__init__(spec, case.replies)
        self._used = used

    def complete(self, attempt: Attempt) -> tuple[Reply, Usage | None]:
        if attempt.role == "summarizer" and "summarizer" not in self.replies:
            return Reply(Message("assistant", "(A summary of earlier work.)")), None
        made = super().complete(changed(attempt, position=self._used[attempt.role]))
        self._used[attempt.role] += 1
        return made


class Rehearsal(Launcher):
    def __init__(self, journal: Journal, watcher: Watcher, case: Case) -> None:
        used: Counter[str] = Counter()

        def play(spec: ModelSpec) -> Model:
            return _Player(spec, case, used)

        super().__init__(journal, watcher, models=Models(play))
        self._live = case.live
        self._stand_ins = withheld.stand_ins(case)

    @contextmanager
    def runtime(
        self, spec: Spec, recorder: JournalRecorder, ignore: IgnoreRules | None = None
    ) -> Iterator[Runtime]:
        with super().runtime(self._spec(spec), recorder, ignore) as runtime:
            if recorder.state.status == "running" and not recorder.state.files.ready:
                with recording_trouble(recorder):
                    prepare(runtime, to_deliver=False)
            yield changed(runtime, stand_ins=self._stand_ins)

    def _admit(self, spec: Spec, run: str, **options: Any) -> tuple[Spec, list[str]]:
        return super()._admit(self._spec(spec), run, **options)

    def _spec(self, spec: Spec) -> Spec:
        any_agent = any(isinstance(maker, AgentSpec) for maker in spec.retry_makers())
        return replace(
            spec,
            subgoals={name: self._subgoal(each, any_agent) for name, each in spec.subgoals.items()},
            handoff=tuple(map(_rule, spec.handoff)),
            memory=replace(spec.memory, embedder=None),
        )

    def _subgoal(self, subgoal: SubGoal, may_get_an_agent: bool) -> SubGoal:
        # An agent has tools of its own, whatever the spec offers to a model.
        is_agent = may_get_an_agent or isinstance(subgoal.maker, AgentSpec)
        return replace(
            subgoal,
            maker=_model(subgoal.maker),
            summarizer=subgoal.summarizer and _model(subgoal.summarizer),
            tools=tuple(dict.fromkeys([*subgoal.tools, *(_AGENT_TOOLS if is_agent else ())])),
            declared_tools=tuple(
                tool
                for tool in subgoal.declared_tools
                if "mcp" in self._live or not (isinstance(tool, specs.McpServer) and tool.url)
            ),
            checks=tuple(map(_check, subgoal.checks)),
        )


def _check(check: Check) -> Check:
    return (
        replace(check, model=_model(check.model)) if isinstance(check, specs.JudgeCheck) else check
    )


def _rule(rule: Rule) -> Rule:
    """A notification with no address is recorded, and goes nowhere."""
    return replace(
        rule, maker=rule.maker and _model(rule.maker), notify=rule.notify and specs.Notify()
    )


def _model(maker: Maker) -> ModelSpec:
    if isinstance(maker, AgentSpec):
        return parts.model(maker.name, Path())
    return replace(maker, rpm=None, fallbacks=())
