"""Sub-goals that the run makes as it goes, and the checklists that they come from."""

from runner.core import events as ev
from runner.core.fold.table import transition
from runner.core.state import Goal, State
from runner.spec.model import item_name


@transition
def _bound(state: State, event: ev.SubgoalBound) -> None:
    name, binding = event.subgoal, event.binding
    state.bindings[name] = binding
    if binding.file and state.files.snapshot:
        state.files.lists[binding.file] = state.files.snapshot
    if not binding.needed:
        state.goals[name].status = "not_needed"
    elif binding.items == ():
        state.goals[name].status, state.goals[name].closed = "passed", True
    elif binding.items:
        items = [
            Goal(
                item_name(name, number),
                place=(number, len(binding.items)),
                checklist="" if item.box is None else binding.file,
            )
            for number, item in enumerate(binding.items, start=1)
        ]
        groups = (items if goal.name == name else [goal] for goal in state.goals.values())
        state.goals = {goal.name: goal for group in groups for goal in group}


@transition
def _ticked(state: State, event: ev.ItemTicked) -> None:
    item, lists = state.goals[event.subgoal], state.files.lists
    item.ticked = event.done
    for goal in state.with_status("passed"):
        goal.lists_seen.setdefault(item.checklist, lists[item.checklist])
    lists[item.checklist] = state.files.snapshot
