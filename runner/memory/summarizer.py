"""The call that condenses what is about to leave a tier. A run never depends on its success."""

import hashlib
from collections.abc import Sequence

from runner import prompts
from runner.checks import judge
from runner.core.events import Noticed
from runner.core.messages import Message, Request
from runner.core.ports import OverBudget, RunError
from runner.models.meter import Call, TooLong
from runner.runtime import Runtime
from runner.spec.model import ModelSpec, SubGoal
from runner.text import BYTES_PER_TOKEN, head_and_tail, one_line, size

_BYTES_PER_WORD = 8
_FEWEST_WORDS = 3
_CUT_NOTE_BYTES = 60


def summarise(
    runtime: Runtime, subgoal: SubGoal, kind: str, earlier: str, lines: Sequence[str], limit: int
) -> str:
    """At most `limit` bytes that stand for the `earlier` summary and for `lines`."""
    said = ""
    if model := subgoal.summarizer:
        try:
            said = runtime.meter.ask(
                _call(runtime, subgoal, model, kind, earlier, lines, limit)
            ).message.text.strip()
            trouble = "" if len(said.split()) >= _FEWEST_WORDS else f"it replied {said!r}"
        except (RunError, TooLong) as error:
            trouble = str(error)
        except OverBudget as over:
            trouble = f"its call does not fit the cap on {over.cap.name}"
        if trouble:
            said = ""
            notice = f"Old {kind} were cut short instead of summarised: {trouble}"
            runtime.recorder.record(Noticed(notice))
    said = said or "\n".join([*filter(None, [earlier]), *(one_line(line, 160) for line in lines)])
    return said if size(said) <= limit else head_and_tail(said, max(limit - _CUT_NOTE_BYTES, 0))


def _call(
    runtime: Runtime,
    subgoal: SubGoal,
    model: ModelSpec,
    kind: str,
    earlier: str,
    lines: Sequence[str],
    limit: int,
) -> Call:
    room = runtime.meter.models[model].profile.context_window * BYTES_PER_TOKEN // 2
    sections = {
        "The goal": head_and_tail(subgoal.goal, room // 8),
        "The summary so far": head_and_tail(earlier, room // 4),
        "The record": head_and_tail("\n".join(lines), room * 5 // 8),
    }
    task = "\n\n".join(f"# {title}\n{text}" for title, text in sections.items() if text)
    system = prompts.render("memory/summarizer", kind=kind, words=limit // _BYTES_PER_WORD)
    return Call(
        model,
        "summarizer",
        Request((Message("system", system), Message("user", task))),
        question=f"{kind}:{hashlib.sha256(task.encode()).hexdigest()[:16]}",
        keep_back=judge.one_round(runtime, subgoal),
    )
