"""The tools by name, and the one way in which a call to any of them is carried out."""

import json
import re
from collections.abc import Mapping
from typing import Any

from runner.core.messages import ToolCall
from runner.runtime import Runtime
from runner.spec import user_schemas
from runner.spec.model import SubGoal
from runner.spec.problems import quoted
from runner.text import one_line
from runner.tools import declared
from runner.tools.base import Tool, ToolError
from runner.tools.files import edit, read, write
from runner.tools.give_up import give_up
from runner.tools.search import search
from runner.tools.shell import shell
from runner.workspace import files
from runner.workspace.workspace import OutOfBounds

BUILT_IN = {tool.offer.name: tool for tool in (read, write, edit, search, shell, give_up)}


def offered(runtime: Runtime, subgoal: SubGoal) -> dict[str, Tool]:
    """A sub-goal's tools that act on the world. Those of memory are `runner.memory`'s."""
    built_in = {name: BUILT_IN[name] for name in subgoal.tools if name in BUILT_IN}
    return built_in | declared.offered(runtime, subgoal)


def carry_out(runtime: Runtime, offered: Mapping[str, Tool], call: ToolCall) -> str:
    """The call's result, or a `ToolError` that tells the maker why there is none."""
    arguments = _arguments(offered, call)
    try:
        return offered[call.name].run(runtime, **arguments)
    except OutOfBounds as error:
        raise ToolError(str(error)) from error
    except OSError as error:
        if files.is_out_of_room(error):
            raise  # No model can mend that.
        raise ToolError(f"{arguments.get('path', call.name)}: {error.strerror}") from error


def _arguments(offered: Mapping[str, Tool], call: ToolCall) -> dict[str, Any]:
    if call.cut_off:
        raise ToolError("the call was cut off at the token limit and not run: make it shorter")
    if call.name not in offered:
        raise ToolError(f"there is no tool `{call.name}`: use one of {quoted(offered)}")
    if (given := call.parsed()) is None:
        raise ToolError("the arguments are not a JSON object, so the call was not run")
    if re.search("[\ud800-\udfff]", json.dumps(given, ensure_ascii=False)):
        raise ToolError("the arguments hold half of a \\u escape pair, so the call was not run")
    # Many models write null for an argument that they mean to leave out.
    arguments = {name: value for name, value in given.items() if value is not None}
    schema = offered[call.name].offer.parameters
    if offered[call.name].checks_its_arguments:
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        arguments |= {name: None for name in given.keys() - arguments.keys() if name in required}
        schema = {"required": list(map(str, required))}
    if errors := user_schemas.violations(schema, arguments):
        said = "; ".join(": ".join([*map(str, error.path), error.message]) for error in errors)
        raise ToolError(f"the call was not run: {one_line(said, 500)}")
    return arguments
