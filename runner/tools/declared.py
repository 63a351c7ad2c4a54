"""The tools that a spec adds: its commands, and those of its MCP servers."""

from runner import extras
from runner.core.ports import RunError
from runner.runtime import Runtime
from runner.spec import load
from runner.spec.model import CommandTool, McpServer, Spec, SubGoal
from runner.spec.paths import is_address
from runner.spec.problems import Refusal, quoted
from runner.tools import command
from runner.tools.base import Tool
from runner.workspace import environment

# The loop acts on a call by these names, whichever tools the sub-goal has.
_RESERVED = ("give_up", "delegate")


def admit(spec: Spec) -> list[str]:
    """Refuse tools that cannot work, and say what the user should know of the others."""
    if any(isinstance(each, McpServer) for each in spec.declared_tools()):
        _require_mcp(spec)
    if not (withheld := sorted(environment.for_one_tool(spec) - spec.workspace.env.keys())):
        return []
    return [
        f"Other tools and the checks do not get {quoted(withheld)}, which a tool's `env` or "
        "`headers` reads. To share a variable, name it in `workspace.env`."
    ]


def _require_mcp(spec: Spec) -> None:
    if not extras.is_installed("mcp"):
        fix = extras.how_to_install("mcp")
        raise Refusal(f"the spec names an MCP server, and that extra is not installed: {fix}")
    for path, entry in environment.tool_entries(spec):
        if is_address(entry.get("mcp")):
            misplaced, fix = "env", "a server with an address gets no variables: use `headers`"
        else:
            misplaced, fix = "headers", "a server that looprun starts gets no headers: use `env`"
        if entry.get(misplaced):
            raise load.blame(spec.source, (*path, misplaced), fix)


def offered(runtime: Runtime, subgoal: SubGoal) -> dict[str, Tool]:
    runtime.resources.once("declared tools", lambda: _try_all(runtime))
    return _remembered(runtime, subgoal)


def _try_all(runtime: Runtime) -> bool:
    """Find a later sub-goal's broken server now, and not after paying for the first."""
    for goal in runtime.state.with_status("active", "pending"):
        if subgoal := runtime.spec.subgoals.get(goal.name):
            _remembered(runtime, subgoal)
    return True


def _remembered(runtime: Runtime, subgoal: SubGoal) -> dict[str, Tool]:
    key = ("declared tools", subgoal.name)
    return runtime.resources.once(key, lambda: _gather(runtime, subgoal))


def _gather(runtime: Runtime, subgoal: SubGoal) -> dict[str, Tool]:
    declared = subgoal.declared_tools
    tools = {each.name: command.as_tool(each) for each in declared if isinstance(each, CommandTool)}
    for server in (each for each in declared if isinstance(each, McpServer)):
        _add_tools_of(runtime, server, tools, taken=(*subgoal.tools, *_RESERVED))
    return tools


def _add_tools_of(
    runtime: Runtime, declared: McpServer, tools: dict[str, Tool], taken: tuple[str, ...]
) -> None:
    from runner.tools.mcp_tools import Server  # The SDK is an extra, and takes a second to import.

    server = runtime.resources.once(repr(declared), lambda: Server(runtime, declared))
    for tool in server.tools:
        # Renaming one would let it slip past a `before_tool` rule that names it.
        if (name := tool.offer.name) in tools or name in taken:
            raise RunError(
                "workspace",
                f"There is a tool `{name}` already, and {server.name} has one too. List the "
                "server's other tools in its `allow`, or take the first out of `tools`.",
            )
        tools[name] = tool
