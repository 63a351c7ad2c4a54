"""Reading what a sub-goal waits for: the outputs that it uses, its `if`, and its list."""

import os
from pathlib import PurePath
from typing import Any

from runner.core.events import Noticed, SubgoalBound
from runner.core.ports import RunError
from runner.memory.limits import goal_misfit
from runner.plans import checklist
from runner.runtime import Runtime
from runner.spec import build, data_files, plans, templates
from runner.spec.model import Binding, Item, SubGoal, declared_name
from runner.spec.problems import SpecError
from runner.text import listing
from runner.workspace import environment, files
from runner.workspace.protection import Protection
from runner.workspace.workspace import OutOfBounds

_DATA = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")


def bind(runtime: Runtime, subgoal: SubGoal) -> None:
    """It is recorded only if all is well, so a resumed run reads what the user has mended."""
    binding = read(runtime, subgoal.name)
    if binding.items == ():
        source = binding.file or "its list"
        runtime.recorder.record(
            Noticed(f"{subgoal.name} has nothing to do: {source} has no open item.")
        )
    runtime.recorder.record(SubgoalBound(subgoal.name, binding))


def read(runtime: Runtime, name: str) -> Binding:
    try:
        binding = _read(runtime, name)
        _try(runtime, name, binding)
    except (plans.Unfillable, SpecError, OutOfBounds) as error:
        raise RunError("workspace", f"`{name}` cannot start: {error}") from error
    return binding


def _read(runtime: Runtime, name: str) -> Binding:
    written = plans.declared(runtime.spec.document)[name]
    wanted = plans.outputs_read(written)
    outputs = {
        need: _output(runtime, need)
        for need in runtime.spec.declared[name].needs
        if runtime.spec.declared[need].output and (wanted is None or need in wanted)
    }
    if "if" in written and not _holds(written["if"], runtime.spec.source.inputs, outputs):
        return Binding(needed=False)
    if "for_each" not in written:
        return Binding(outputs=outputs)
    listed = plans.filled(written["for_each"], {"outputs": outputs}, "for_each")
    if isinstance(listed, dict):
        file = runtime.workspace.relative(runtime.workspace.resolve(listed["file"]))
        return Binding(outputs=outputs, items=_items_in(runtime, file), file=file)
    data = data_files.parse(listed, "for_each", "yaml") if isinstance(listed, str) else listed
    return Binding(outputs=outputs, items=_items(data, "`for_each`"))


def _holds(condition: str, inputs: dict[str, Any], outputs: dict[str, Any]) -> bool:
    try:
        return templates.holds(condition, {"inputs": inputs, "outputs": outputs})
    except templates.EVALUATION_ERRORS as error:
        raise plans.Unfillable(f"`if: {condition}` cannot be evaluated: {error}") from error


def _output(runtime: Runtime, need: str) -> Any:
    """None where the sub-goal was not needed. With `for_each`, a list of each item's."""
    binding = runtime.spec.bindings.get(need, Binding())
    if not binding.needed or binding.items == ():
        return [] if binding.needed else None
    made = (each for each in runtime.spec.subgoals.values() if declared_name(each.name) == need)
    values = [_value(runtime, str(each.output)) for each in made]
    return values if binding.items else values[0]


def _value(runtime: Runtime, name: str) -> Any:
    text = files.decoded(_content(runtime, name))
    if PurePath(name).suffix.lower() in _DATA:
        return data_files.parse(text, name)
    return text.removesuffix("\n")


def _content(runtime: Runtime, name: str) -> bytes:
    try:
        return files.read_bytes(runtime.workspace.resolve(name))
    except OSError as error:
        fix = "The path is relative to the workspace."
        raise plans.Unfillable(f"{name} cannot be read: {error.strerror}. {fix}") from error


def _items_in(runtime: Runtime, name: str) -> tuple[Item, ...]:
    if PurePath(name).suffix.lower() in _DATA:
        return _items(_value(runtime, name), name)
    content = _content(runtime, name)
    boxes = list(checklist.boxes(content))
    if all(box.place for box in boxes):
        fix = "save it as UTF-8" if b"\0" in content else "write each item as `- [ ] what to do`"
        raise plans.Unfillable(f"{name} holds no checklist outside code blocks: {fix}.")
    wanted = [box for box in boxes if not box.done and not box.place]
    for box in wanted:
        if box.mark != " ":
            raise plans.Unfillable(
                f"{name}:{box.line}: write the box as `[ ]`, with one plain space."
            )
        if "\ufffd" in box.item.value + box.item.detail:
            raise plans.Unfillable(f"{name}:{box.line} is not UTF-8 text: save it as UTF-8.")
    if left_out := [
        f"line {box.line} is {box.place}" for box in boxes if box.place and not box.done
    ]:
        notice = f"{name} has open boxes that are no items: {listing(left_out, most=5)}."
        runtime.recorder.record(Noticed(notice))
    return _counted([box.item for box in wanted], name)


def _items(data: Any, source: str) -> tuple[Item, ...]:
    if not isinstance(data, list):
        raise plans.Unfillable(f"{source} holds no list: it must be one at its top level.")
    return _counted([Item(value=value) for value in data], source)


def _counted(items: list[Item], source: str) -> tuple[Item, ...]:
    if len(items) > plans.MOST_ITEMS:
        raise plans.Unfillable(f"{source} {plans.TOO_MANY}.")
    return tuple(items)


def _try(runtime: Runtime, name: str, binding: Binding) -> None:
    spec = build.bound(runtime.spec, {name: binding})
    made = [each for each in spec.subgoals.values() if declared_name(each.name) == name]
    if binding.needed and binding.items != ():
        _check_outputs(runtime, Protection(spec), made)
    for subgoal in made:
        if problem := goal_misfit(spec, subgoal, subgoal.maker, runtime.meter.models):
            raise plans.Unfillable(f"in {subgoal.name}, {problem}.")
        if subgoal.item and not environment.variables("", {"": subgoal.item.value}):
            raise plans.Unfillable(f"{subgoal.name} is over 100 KB, or is not text: shorten it.")


def _check_outputs(runtime: Runtime, protection: Protection, made: list[SubGoal]) -> None:
    taken: set[str] = set()
    for subgoal in (each for each in made if each.output):
        path = os.path.normpath(str(subgoal.output))
        exists = os.path.lexists(runtime.workspace.root / path)
        if path in runtime.state.files.lists or protection.covers(path, existed=exists):
            raise plans.Unfillable(
                f"the output of {subgoal.name} would be {path}, which is protected."
            )
        builds_on_it = any(entry.file == subgoal.output for entry in subgoal.context)
        if path in taken and not subgoal.commit and not builds_on_it:
            raise plans.Unfillable(
                f"several items would write {path}, each over the last: use `item` in `output`, "
                "or add a `commit` that keeps each."
            )
        taken.add(path)
