"""Turn a valid, filled-in document into a `Spec`."""

import math
from pathlib import Path

from runner.spec import units
from runner.spec.build import parts
from runner.spec.build.checks import CheckBuilder
from runner.spec.build.parts import Data, defaults
from runner.spec.model import ApplyCommit, Brakes, Context, Source, Spec, SubGoal

STEPS_FOR_EACH_SUBGOAL = 10
DEFAULT_TOOLS = ("read", "write", "edit", "search", "shell", "recall", "note", "plan")


def build(data: Data, source: Source, name: str, key_variables: frozenset[str]) -> Spec:
    top, folder = defaults(data), Path(source.path).parent
    subgoals = {name: _subgoal(name, own, top, source) for name, own in _declared(top).items()}
    workspace = parts.workspace(top["workspace"], Path(source.workspace))
    commit = tuple(parts.commit(entry, top["goal"]) for entry in top["commit"])
    if workspace.isolate and not commit and not any(each.commit for each in subgoals.values()):
        commit = (ApplyCommit(),)
    brakes = defaults(top["brakes"], "brakes")
    return Spec(
        source=source,
        name=name,
        description=top["description"],
        goal=top["goal"],
        subgoals=subgoals,
        budget=parts.budget(defaults(top["budget"], "budget")),
        brakes=Brakes(**{key: units.amount(value) for key, value in brakes.items()}),
        memory=parts.memory(top["memory"], folder),
        handoff=tuple(parts.rule(entry, folder) for entry in top["handoff"]),
        workspace=workspace,
        commit=commit,
        key_variables=key_variables,
    )


def _declared(top: Data) -> dict[str, Data]:
    if "subgoals" not in top:
        return {"main": {key: top[key] for key in ("checks", "output") if key in top}}
    last = {"checks": top["checks"], "needs": list(top["subgoals"]), "if_passing": "skip"}
    return {**top["subgoals"], **({"main": last} if top["checks"] else {})}


def _subgoal(name: str, own: Data, top: Data, source: Source) -> SubGoal:
    own = defaults(own, "subgoals", name)
    goal = own.get("goal") or top["goal"]
    folder, roles = Path(source.path).parent, _roles(own, top)
    maker = parts.maker(roles, folder)
    assert maker
    tools: list[str | Data] = own.get(
        "tools", top.get("tools", [] if "output" in own else [*DEFAULT_TOOLS])
    )
    built_in = [entry for entry in tools if isinstance(entry, str)]
    run_caps = defaults(top["budget"], "budget")
    steps = math.inf if "steps" in run_caps else STEPS_FOR_EACH_SUBGOAL
    caps = {"steps": steps, "turns_per_step": run_caps["turns_per_step"], **own["budget"]}
    return SubGoal(
        name=name,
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
        commit=tuple(parts.commit(entry, goal) for entry in own["commit"]),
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
