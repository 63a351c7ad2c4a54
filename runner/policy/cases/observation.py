"""What a case sees of its run: the result, more that `expect` can name, and the story."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from runner.core import events as ev
from runner.core.ports import Watcher
from runner.core.result import Result
from runner.core.state import State
from runner.report import narration
from runner.workspace import files


class Observer(Watcher):
    def __init__(self) -> None:
        self.story: list[str] = []
        self._handoffs: list[ev.HandedOff] = []
        self._models: list[str] = []
        self._prompts: dict[str, str] = {}
        self._checks: dict[str, Any] = {}

    def on_record(self, record: ev.Record, state: State) -> None:
        match event := record.event:
            case ev.HandedOff():
                self._handoffs.append(event)
                self.story.append(f"  handoff: {event.reason}, then {event.then}")
            case ev.Answered(answer=answer, text=text):
                self.story.append(f"  answer: {answer} {text}".rstrip())
            case ev.CallStarted(role="maker", model=name) if self._models[-1:] != [name]:
                self._models.append(name)
            case ev.StepStarted(step, system, opening):
                self._prompts[str(step)] = f"{system}\n\n{opening}"
            case ev.Checked(verdict):
                self._checks[verdict.check] = {
                    "status": verdict.status,
                    "score": verdict.score,
                    "reason": verdict.explanation(),
                }
            case ev.Notified():
                return
        self.story += (text.lstrip("\n") for text, _ in narration.tell(event, state))

    def facts(self, result: Result, named_files: Iterable[str]) -> dict[str, Any]:
        return {
            **msgspec.json.decode(msgspec.json.encode(result)),
            "handoffs": [each.reason for each in self._handoffs],
            "notified": [each.reason for each in self._handoffs if each.notify],
            "models": self._models,
            "prompts": self._prompts,
            "checks": self._checks,
            "files": {name: _text(Path(result.workspace, name)) for name in named_files},
        }


def _text(path: Path) -> str | None:
    return files.read_text(path) if path.is_file() else None
