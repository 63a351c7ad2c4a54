"""An MCP server's tools, as the maker's own."""

import json
import threading
from functools import partial
from typing import Any

from mcp import types

from runner.core.messages import ToolOffer, portable_name
from runner.core.ports import RunError
from runner.runtime import Runtime
from runner.spec.model import McpServer, show_command
from runner.spec.problems import suggest
from runner.tools.base import Tool, ToolError
from runner.tools.mcp_connection import Connection, Trouble
from runner.workspace import environment

# However short a call's `timeout` is, a server may need this long to install itself and start.
_SECONDS_TO_START = 120.0


class Server:
    """It is ended with all else that the maker started, and started again by its next call."""

    def __init__(self, runtime: Runtime, declared: McpServer) -> None:
        self._runtime, self._declared = runtime, declared
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._patience = max(declared.timeout, _SECONDS_TO_START)
        address = declared.url or show_command(declared.command or "")
        self.name = self._without_secrets(f"the MCP server `{address}`")
        self.tools = self._list()

    def _list(self) -> list[Tool]:
        try:
            listed = self._connected().list_tools(self._patience, self._runtime.deadline.poll)
        except Trouble as trouble:
            raise self._unusable(f"its tools cannot be listed: {trouble}") from trouble
        tools = [self._as_tool(each) for each in listed]
        names, allowed = [tool.offer.name for tool in tools], self._declared.allow
        for name in allowed or ():
            if name not in names:
                raise self._unusable(
                    f"`allow` has `{name}`, and it has no such tool: {suggest(name, names)}"
                )
        return [tool for tool in tools if not allowed or tool.offer.name in allowed]

    def _as_tool(self, listed: types.Tool) -> Tool:
        name = portable_name(listed.name)
        parameters = {"type": "object", "properties": {}, **listed.input_schema}
        return Tool(
            ToolOffer(name, listed.description or listed.title or "", parameters),
            partial(self._call, listed.name),
            reads_only=bool(listed.annotations and listed.annotations.read_only_hint),
            checks_its_arguments=True,
        )

    def _call(self, name: str, runtime: Runtime, /, **arguments: Any) -> str:
        connection = self._connected()
        try:
            result = connection.call(name, arguments, runtime.deadline.poll)
        except Trouble as trouble:
            said = self._without_secrets(str(trouble))
            if not trouble.lost:
                raise ToolError(f"the server gave no result: {said}") from trouble
            self._forget(connection)
            raise ToolError(
                "the server was lost, so this call may or may not have taken effect. The next "
                f"call connects afresh. The cause: {said}"
            ) from trouble
        if result.is_error:
            raise ToolError(_as_text(result))
        return _as_text(result)

    def _connected(self) -> Connection:
        with self._connecting:
            if connection := self._connection:
                return connection
            processes = self._runtime.workspace.processes
            connection = Connection(self._declared, processes)
            processes.before_ending.callback(connection.close)
            processes.before_ending.callback(self._forget, connection)
            try:
                connection.await_start(self._patience, self._runtime.deadline.poll)
            except Trouble as trouble:
                failed = "it cannot be reached" if self._declared.url else "it did not start"
                raise self._unusable(f"{failed}: {trouble}") from trouble
            self._connection = connection
            return connection

    def _forget(self, connection: Connection) -> None:
        if self._connection is connection:
            self._connection = None

    def _unusable(self, why: str) -> RunError:
        message = f"Mend {self.name}, or its entry in `tools`, because {why}"
        return RunError("workspace", self._without_secrets(message))

    def _without_secrets(self, text: str) -> str:
        return environment.without_tool_secrets(self._runtime.spec, text)


def _as_text(result: types.CallToolResult) -> str:
    parts = [_describe(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(the tool returned nothing)"


def _describe(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[a link to {block.name}: {block.uri}]"
    if not isinstance(block, types.EmbeddedResource):
        return f"[{block.mime_type} content, which cannot be shown as text]"
    if isinstance(block.resource, types.TextResourceContents):
        return f"[{block.resource.uri}]\n{block.resource.text}"
    return f"[{block.resource.uri}, which cannot be shown as text]"
