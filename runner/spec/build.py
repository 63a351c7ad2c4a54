"""Turn a valid, filled-in document into a `Spec`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from runner.spec import schema, units
from runner.spec.model import (
    Brakes,
    Budget,
    Check,
    Command,
    Context,
    JudgeCheck,
    ModelSpec,
    Notify,
    Price,
    Rule,
    SchemaCheck,
    ShellCheck,
    Source,
    Spec,
    SubGoal,
    show_command,
)

Data = dict[str, Any]

STEPS_FOR_EACH_SUBGOAL = 10
DEFAULT_TOOLS = ("read", "write", "edit", "search", "shell")


def build(data: Data, source: Source, name: str, key_variables: frozenset[str]) -> Spec:
    builder = _Builder(data, source)
    top = builder.top
    brakes = _defaults(top["brakes"], "brakes")
    return Spec(
        source=source,
        name=name,
        description=top["description"],
        goal=top["goal"],
        subgoals={name: builder.subgoal(name, own) for name, own in _subgoals(top).items()},
        budget=_budget(_defaults(top["budget"], "budget")),
        brakes=Brakes(**{key: units.amount(value) for key, value in brakes.items()}),
        handoff=tuple(map(builder.rule, top["handoff"])),
        workspace=Path(source.workspace),
        key_variables=key_variables,
    )


def _defaults(value: Data, *path: str | int) -> Data:
    return schema.named("spec").with_defaults(value, path)


def _subgoals(top: Data) -> dict[str, Data]:
    if "subgoals" not in top:
        return {"main": {key: top[key] for key in ("checks", "output") if key in top}}
    last = {"checks": top["checks"], "needs": list(top["subgoals"]), "if_passing": "skip"}
    return {**top["subgoals"], **({"main": last} if top["checks"] else {})}


def _budget(caps: Data) -> Budget:
    amounts = ("steps", "turns_per_step", "tokens", "usd")
    return Budget(
        **{cap: units.amount(caps.get(cap, math.inf)) for cap in amounts},
        time=units.seconds(caps.get("time", math.inf)),
    )


def _command(value: str | list[str | int]) -> Command:
    return value if isinstance(value, str) else tuple(map(str, value))


def _with_command(entry: Data) -> Data:
    return {key: _command(value) if key == "shell" else value for key, value in entry.items()}


def _price(price: Data) -> Price:
    return Price(**{"cached_input": price["input"], "cache_write": price["input"], **price})


def _unique(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    numbered = (f"{name} ({number})" for number in range(2, len(names) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in names)


def _label(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 80 else line[:77] + "..."


class _Builder:
    def __init__(self, data: Data, source: Source) -> None:
        self.top = _defaults(data)
        self.source = source
        self.folder = Path(source.path).parent

    def role(self, role: str) -> Any:
        return self.top["models"].get(role) or self.top.get("model")

    def subgoal(self, name: str, own: Data) -> SubGoal:
        top, own = self.top, _defaults(own, "subgoals", name)
        # With a model in every sub-goal and none at the top, `main` takes the last one's.
        last_named = next(reversed(top.get("subgoals", {"": {}}).values())).get("model")
        maker = own.get("model") or self.role("maker") or last_named
        tools = own.get("tools", top.get("tools", () if "output" in own else DEFAULT_TOOLS))
        checks: dict[str, Check] = {}
        for entry in own["checks"]:
            check = self.check(entry, own.get("output", ""), maker, taken=checks)
            checks[check.name] = check
        return SubGoal(
            name=name,
            goal=own.get("goal") or top["goal"],
            needs=tuple(own["needs"]),
            checks=tuple(checks.values()),
            output=own.get("output"),
            context=tuple(Context(**_with_command(c)) for c in top["context"] + own["context"]),
            constraints=(*top["constraints"], *own["constraints"]),
            tools=tuple(dict.fromkeys([*tools, "give_up"])) if tools else (),
            model=self.model(maker),
            budget=self.own_budget(own["budget"]),
            if_passing=own.get("if_passing") or top["if_passing"],
        )

    def own_budget(self, caps: Data) -> Budget:
        run = _defaults(self.top["budget"], "budget")
        steps = math.inf if "steps" in run else STEPS_FOR_EACH_SUBGOAL
        return _budget({"steps": steps, "turns_per_step": run["turns_per_step"], **caps})

    def check(self, entry: Data, output: str, maker: Any, taken: Iterable[str]) -> Check:
        entry = _defaults(entry, "checks", 0)

        def common(label: str) -> Data:
            name = _unique(entry.get("name") or _label(label), taken)
            return {"name": name, "timeout": units.seconds(entry["timeout"])}

        if "shell" in entry:
            command = _command(entry["shell"])
            return ShellCheck(command=command, **common(show_command(command)))
        if "schema" in entry:
            given, file = entry["schema"], entry.get("file", output)
            loaded = self.source.files[given] if isinstance(given, str) else given
            return SchemaCheck(schema=loaded, file=file, **common(f"schema of {file}"))
        return JudgeCheck(
            rubric=entry["judge"],
            files=tuple(entry.get("files", [output])),
            model=self.model(entry.get("model") or self.role("judge") or maker),
            **common(f"judge: {entry['judge']}"),
        )

    def model(self, value: str | Data) -> ModelSpec:
        given = _defaults({"name": value} if isinstance(value, str) else value, "model")
        params = dict(given["params"])
        # The reply's length is what a call reserves, so it must not hide among the parameters.
        lengths = [params.pop(key, None) for key in ("max_tokens", "max_completion_tokens")]
        length = given.get("max_output_tokens") or lengths[0] or lengths[1]
        window = given.get("context_window")
        return ModelSpec(
            name=self.anchored(given["name"]),
            api_base=given.get("api_base"),
            api_key_env=given.get("api_key_env"),
            context_window=units.count(window) if window else None,
            max_output_tokens=units.count(length) if length else None,
            price=_price(given["price"]) if "price" in given else None,
            timeout=units.seconds(given["timeout"]),
            retries=given["retries"],
            params=params,
        )

    def anchored(self, model: str) -> str:
        engine, _, place = model.partition("/")
        if engine == "script" or (engine == "embedded" and (self.folder / place).is_dir()):
            return f"{engine}/{self.folder / place}"
        return model

    def rule(self, entry: Data) -> Rule:
        entry = _defaults(entry, "handoff", 0)
        return Rule(
            when=entry["when"],
            condition=entry.get("if"),
            then=entry["then"],
            message=entry.get("message", ""),
            notify=Notify(**_with_command(entry["notify"])) if "notify" in entry else None,
            model=self.model(entry["model"]) if "model" in entry else None,
            times=entry["times"],
        )
