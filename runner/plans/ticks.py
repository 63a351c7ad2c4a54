"""Only looprun ticks an item, and only when its checks have passed."""

from runner.core.events import ItemTicked, Noticed
from runner.plans import checklist
from runner.runtime import Runtime
from runner.spec.model import SubGoal
from runner.workspace import files


def tick(runtime: Runtime, subgoal: SubGoal, *, done: bool) -> None:
    assert subgoal.item
    name = runtime.state.goals[subgoal.name].checklist
    path = runtime.workspace.root / name
    content = files.read_bytes(path) if path.is_file() else b""
    if changed := checklist.ticked(content, subgoal.item, done=done):
        files.write(path, changed)
    else:
        notice = f"{name} no longer has the item of {subgoal.name}, so its box was not changed."
        runtime.recorder.record(Noticed(notice))
    runtime.guard.note("looprun")
    runtime.recorder.record(ItemTicked(subgoal.name, done))
