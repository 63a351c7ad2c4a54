"""The small parts of a spec."""

import math
from pathlib import Path
from typing import Any

from runner.spec import schema, units, user_schemas
from runner.spec.model import (
    AgentSpec,
    Budget,
    Command,
    CommandTool,
    Commit,
    CopyCommit,
    GitCommit,
    Maker,
    McpServer,
    Memory,
    ModelSpec,
    Notify,
    Price,
    PullRequest,
    Rule,
    ShellCommit,
    WorkspaceSpec,
)
from runner.spec.paths import anchored, is_address, rooted
from runner.text import as_text, one_line

Data = dict[str, Any]


def defaults(value: Data, *path: str | int) -> Data:
    return schema.named("spec").with_defaults(value, path)


def command(value: str | list[str | int]) -> Command:
    return value if isinstance(value, str) else arguments(value)


def arguments(items: list[str | int]) -> tuple[str, ...]:
    return tuple(item if isinstance(item, str) else str(item) for item in items)


def with_command(entry: Data) -> Data:
    return {key: command(value) if key == "shell" else value for key, value in entry.items()}


def variables(given: Data) -> dict[str, str]:
    return {name: as_text(value) for name, value in given.items()}


def budget(caps: Data) -> Budget:
    amounts = ("steps", "turns_per_step", "tokens", "usd")
    return Budget(
        **{cap: units.amount(caps.get(cap, math.inf)) for cap in amounts},
        time=units.seconds(caps.get("time", math.inf)),
    )


def model(value: str | Data, folder: Path) -> ModelSpec:
    given = defaults({"name": value} if isinstance(value, str) else value, "model")
    params = dict(given["params"])
    # The reply's length is what a call reserves, so it must not hide among the parameters.
    lengths = [params.pop(key, None) for key in ("max_tokens", "max_completion_tokens")]
    length = given.get("max_output_tokens") or lengths[0] or lengths[1]
    window = given.get("context_window")
    return ModelSpec(
        name=anchored(given["name"], folder),
        api_base=given.get("api_base"),
        api_key_env=given.get("api_key_env"),
        context_window=units.count(window) if window else None,
        max_output_tokens=units.count(length) if length else None,
        price=_price(given["price"]) if "price" in given else None,
        timeout=units.seconds(given["timeout"]),
        retries=int(given["retries"]),
        params=params,
        rpm=given.get("rpm"),
        fallbacks=tuple(model(other, folder) for other in given["fallbacks"]),
    )


def agent(value: str | Data) -> AgentSpec:
    given = defaults({"preset": value} if isinstance(value, str) else value, "agent")
    return AgentSpec(
        preset=given.get("preset"),
        command=command(given["command"]) if "command" in given else None,
        args=arguments(given["args"]),
        timeout=units.seconds(given["timeout"]),
    )


def maker(holder: Data, folder: Path) -> Maker | None:
    if "agent" in holder:
        return agent(holder["agent"])
    return model(holder["model"], folder) if "model" in holder else None


def tool(entry: Data) -> CommandTool | McpServer:
    entry = defaults(entry, "tools", 0)
    common: Data = {"env": variables(entry["env"]), "timeout": units.seconds(entry["timeout"])}
    if "mcp" in entry:
        is_url = is_address(entry["mcp"])
        return McpServer(
            command=None if is_url else command(entry["mcp"]),
            url=entry["mcp"] if is_url else None,
            allow=tuple(entry["allow"]) if "allow" in entry else None,
            headers=entry["headers"],
            **common,
        )
    return CommandTool(
        name=entry["name"],
        description=entry["description"],
        parameters=user_schemas.of_arguments(entry["parameters"]),
        command=command(entry["shell"]),
        read_only=entry["read_only"],
        **common,
    )


def memory(given: Data, folder: Path) -> Memory:
    def tokens(tier: str, key: str = "max_tokens") -> int | None:
        return units.count(given[tier][key]) if key in given[tier] else None

    given = defaults(given, "memory")
    return Memory(
        working=tokens("working"),
        offload_over=tokens("working", "offload_over"),
        episodic=tokens("episodic"),
        persistent=tokens("persistent"),
        notes=given["persistent"].get("notes"),
        embedder=model(given["recall"]["model"], folder) if given["recall"] else None,
    )


def _price(price: Data) -> Price:
    return Price(**{"cached_input": price["input"], "cache_write": price["input"], **price})


def rule(entry: Data, folder: Path) -> Rule:
    entry = defaults(entry, "handoff", 0)
    return Rule(
        when=entry["when"],
        condition=entry.get("if"),
        then=entry["then"],
        message=entry.get("message", ""),
        notify=Notify(**with_command(entry["notify"])) if "notify" in entry else None,
        maker=maker(entry, folder),
        times=entry["times"],
        rollback=entry["rollback"],
    )


def workspace(given: Data, path: Path) -> WorkspaceSpec:
    given = defaults(given, "workspace")
    sandbox = given["sandbox"]
    return WorkspaceSpec(
        path=path,
        isolate=given["isolate"],
        include=tuple(rooted(given["include"])) if "include" in given else None,
        setup=command(given["setup"]) if "setup" in given else None,
        env=variables(given["env"]),
        protect=tuple(given["protect"]),
        writable=tuple(given["writable"]) if "writable" in given else None,
        hide=tuple(given["hide"]),
        sandbox="docker" if isinstance(sandbox, dict) else sandbox,
        image=sandbox["docker"] if isinstance(sandbox, dict) else "",
        network=given["network"],
    )


def commit(entry: Data, goal: str) -> Commit:
    subject = one_line(goal.strip().partition("\n")[0], 72)
    if "copy" in entry:
        return CopyCommit(paths=tuple(entry["copy"]), to=entry["to"])
    if "shell" in entry:
        return ShellCommit(command=command(entry["shell"]))
    if "git" in entry:
        git = defaults(entry["git"], "commit", 0, "git")
        remote = "origin" if git["push"] is True else git["push"] or None
        return GitCommit(
            branch=git.get("branch"), message=git.get("message", subject), remote=remote
        )
    request = defaults(entry["pull_request"], "commit", 0, "pull_request")
    return PullRequest(
        base=request.get("base"),
        title=request.get("title", subject),
        body=request.get("body"),
        draft=request["draft"],
    )
