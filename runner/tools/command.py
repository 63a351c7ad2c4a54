"""A command that the spec declares as a tool."""

import re
from functools import partial
from typing import Any

from runner.core.messages import ToolOffer
from runner.runtime import Runtime
from runner.spec import templates
from runner.spec.model import Command, CommandTool
from runner.tools.base import Tool, ToolError
from runner.workspace import environment


def as_tool(declared: CommandTool) -> Tool:
    offer = ToolOffer(declared.name, declared.description, declared.parameters)
    return Tool(offer, partial(_run, declared), declared.read_only)


def _run(declared: CommandTool, runtime: Runtime, /, **given: Any) -> str:
    shapes = declared.parameters["properties"]
    arguments = {name: shape["default"] for name, shape in shapes.items() if "default" in shape}
    arguments |= given
    variables = _variables(arguments)
    with runtime.workspace.processes.run(
        _filled(declared.command, arguments),
        timeout=declared.timeout,
        poll=runtime.deadline.poll,
        confined="maker",
        env=variables | declared.env,
        interleave=True,
        let_children_live=True,
    ) as finished:
        if not finished.ok:
            raise ToolError(f"the command {finished.ending}\n{finished.text()}".rstrip())
        return finished.text() or "(the command printed nothing)"


def _variables(arguments: dict[str, Any]) -> dict[str, str]:
    values = {name: value for name, value in arguments.items() if value is not None}
    variables = environment.variables("ARG", values)
    for name, value in values.items():
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise ToolError(f"the call was not run: `{name}` cannot be an argument's name")
        if f"ARG_{name.upper()}" not in variables:
            has_nul = isinstance(value, str) and "\0" in value
            fault = "holds a NUL character" if has_nul else "is too long to pass: make it shorter"
            raise ToolError(f"the call was not run: `{name}` {fault}")
    return variables


def _filled(command: Command, arguments: dict[str, Any]) -> Command:
    if isinstance(command, str):
        return command
    try:
        return tuple(
            item.fill(args=arguments) if isinstance(item, templates.Late) else item
            for item in command
        )
    except templates.EVALUATION_ERRORS as error:
        raise ToolError(f"the command cannot be made from these arguments: {error}") from error
