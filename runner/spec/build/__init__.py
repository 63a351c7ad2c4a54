"""Turn a valid, filled-in document into a `Spec`."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from runner.spec import plans, units
from runner.spec.build import parts
from runner.spec.build.checks import CheckBuilder
from runner.spec.build.parts import Data, defaults
from runner.spec.model import (
    ApplyCommit,
    Binding,
    Brakes,
    Context,
    Item,
    Source,
    Spec,
    SubGoal,
    item_name,
)
from runner.text import as_text

STEPS_FOR_EACH_SUBGOAL = 10
DEFAULT_TOOLS = ("read", "write", "edit", "search", "shell", "recall", "note", "plan")


def build(data: Data, source: Source, name: str, key_variables: frozenset[str]) -> Spec:
    top, folder = defaults(data), Path(source.path).parent
    subgoals = {
        name: _subgoal(name, own, top, source, unbound=plans.is_late(own))
        for name, own in plans.declared(top).items()
    }
    workspace = parts.workspace(top["workspace"], Path(source.workspace))
    own_commits = [] if "for_each" in top else top["commit"]  # Then they are each item's.
    commit = tuple(parts.commit(entry, top["goal"]) for entry in own_commits)
    if workspace.isolate and not commit and not any(each.commit for each in subgoals.values()):
        commit = (ApplyCommit(),)
    brakes = defaults(top["brakes"], "brakes")
    return Spec(
        source=source,
        document=top,
        bindings={},
        name=name,
        description=top["description"],
        goal=top["goal"],
        declared=subgoals,
        subgoals=subgoals,
        budget=parts.budget(defaults(top["budget"], "budget")),
        brakes=Brakes(**{key: units.amount(value) for key, value in brakes.items()}),
        memory=parts.memory(top["memory"], folder),
        handoff=tuple(parts.rule(entry, folder) for entry in top["handoff"]),
        workspace=workspace,
        commit=commit,
        key_variables=key_variables,
        agents_md=top["agents_md"],
        audit_sample=defaults(top["audit"], "audit")["sample"],
    )


def bound(spec: Spec, bindings: Mapping[str, Binding]) -> Spec:
    """`spec` with what the run has read filled in, and items in the place of their sub-goal."""
    made = {
        name: list(_bind(spec, name, bindings[name])) if name in bindings else [subgoal]
        for name, subgoal in spec.declared.items()
    }
    subgoals = {
        each.name: replace(each, needs=tuple(it.name for need in each.needs for it in made[need]))
        for group in made.values()
        for each in group
    }
    return replace(spec, subgoals=subgoals, bindings=dict(bindings))


def _bind(spec: Spec, name: str, binding: Binding) -> Iterator[SubGoal]:
    if not binding.needed or binding.items == ():
        yield replace(spec.declared[name], unbound=False, commit=())
        return
    written = plans.declared(spec.document)[name]
    shared = {key: spec.document[key] for key in plans.SHARED}
    for number, item in enumerate(binding.items or [None], start=1):
        values = {"outputs": binding.outputs, **({"item": item.value} if item else {})}
        top, own = (plans.filled(part, values) for part in (shared, written))
        if item:
            template = written.get("goal") or shared["goal"]
            own["goal"] = plans.with_item(own.get("goal") or top["goal"], template, item)
        own_name = item_name(name, number) if item else name
        yield _subgoal(own_name, own, spec.document | top, spec.source, item=item)


def _subgoal(
    name: str,
    own: Data,
    top: Data,
    source: Source,
    *,
    unbound: bool = False,
    item: Item | None = None,
) -> SubGoal:
    own = defaults(own, "subgoals", name)
    goal = own.get("goal") or top["goal"]
    folder, roles = Path(source.path).parent, _roles(own, top)
    maker = parts.maker(roles, folder)
    assert maker
    tools = ({"tools": () if "output" in own else DEFAULT_TOOLS} | top | own)["tools"]
    built_in = [entry for entry in tools if isinstance(entry, str)]
    run_caps = defaults(top["budget"], "budget")
    steps = math.inf if "steps" in run_caps else STEPS_FOR_EACH_SUBGOAL
    caps = {"steps": steps, "turns_per_step": run_caps["turns_per_step"], **own["budget"]}
    return SubGoal(
        name=name,
        unbound=unbound,
        item=item,
        run_goal=goal if "for_each" in top else top["goal"],
        goal=goal,
        needs=tuple(own["needs"]),
        checks=CheckBuilder(source, own.get("output"), roles["judge"]).build(own["checks"]),
        output=own.get("output"),
        context=tuple(Context(**parts.with_command(c)) for c in top["context"] + own["context"]),
        constraints=(*top["constraints"], *own["constraints"]),
        tools=tuple(dict.fromkeys([*built_in, "give_up"])) if tools else (),
        declared_tools=tuple(parts.tool(entry) for entry in tools if isinstance(entry, dict)),
        maker=maker,
        summarizer=parts.model(roles["summarizer"], folder) if roles["summarizer"] else None,
        budget=parts.budget(caps),
        if_passing=own.get("if_passing") or top["if_passing"],
        keep=own.get("keep") or top["keep"],
        commit=tuple(
            parts.commit(entry, as_text(item.value) if item else goal) for entry in own["commit"]
        ),
    )


def _roles(own: Data, top: Data) -> Data:
    """A sub-goal's `model` or `agent`, with its `judge` and `summarizer`, which may be None."""
    usual = top["models"].get("maker") or top.get("model")
    holders = [own, {"agent": top["agent"]} if "agent" in top else {"model": usual}]
    # With a maker in every sub-goal and none at the top, `main` takes the last one's.
    holders += reversed(top.get("subgoals", {}).values())
    maker = next({key: at[key]} for at in holders for key in ("agent", "model") if at.get(key))
    fallback = top.get("model") or maker.get("model") or usual
    return {
        **maker,
        **{role: top["models"].get(role, fallback) for role in ("judge", "summarizer")},
    }
