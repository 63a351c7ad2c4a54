"""One connection to an MCP server. This is the one module that imports the SDK."""

import logging
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent import futures
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, TypeVar, cast

import anyio
import httpx2
import mcp
from anyio.from_thread import start_blocking_portal
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from runner.core.ports import POLL_SECONDS
from runner.spec import units
from runner.spec.model import McpServer
from runner.text import one_line
from runner.workspace.processes import Output, Processes

_T = TypeVar("_T")
_LARGEST_EVENT = 50_000_000
# The SDK does not tell which process it started.
_TELLING_ITS_ID = ("/bin/sh", "-c", 'echo $$ >"$0"; exec "$@"')

# The SDK logs tracebacks for what a server gets wrong, and they would tear the live view.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Trouble(Exception):
    """A request got no result. If the connection is `lost`, no later one will."""

    def __init__(self, message: str, *, lost: bool) -> None:
        super().__init__(message)
        self.lost = lost


class Connection:
    """The SDK is asynchronous, so it runs in a thread of its own. Any thread may make requests."""

    def __init__(self, server: McpServer, processes: Processes) -> None:
        self._server, self._processes = server, processes
        self._closing = ExitStack()
        folder = self._closing.enter_context(tempfile.TemporaryDirectory(dir=processes.scratch))
        self._id_file = Path(folder, "id")
        self._log = self._closing.enter_context(Path(folder, "log").open("a+b"))  # noqa: SIM115
        self._last_status = ""
        self._closing.callback(self._hand_over_to_the_reaper)
        self._portal = self._closing.enter_context(start_blocking_portal())
        self._closing.callback(self._portal.call, self._portal.stop, True)
        self._client: futures.Future[mcp.Client] = futures.Future()
        self._life = self._portal.start_task_soon(self._live)

    def close(self) -> None:
        self._closing.close()

    def await_start(self, timeout: float, poll: Callable[[], None]) -> None:
        self._result(self._client, timeout, poll)

    def list_tools(self, timeout: float, poll: Callable[[], None]) -> list[types.Tool]:
        async def every_page(client: mcp.Client) -> list[types.Tool]:
            page = await client.list_tools()
            tools = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            return tools

        return self._request(every_page, timeout, poll)

    def call(
        self, name: str, arguments: dict[str, Any], poll: Callable[[], None]
    ) -> types.CallToolResult:
        return self._request(
            lambda client: client.call_tool(name, arguments), self._server.timeout, poll
        )

    def _request(
        self, send: Callable[[mcp.Client], Awaitable[_T]], timeout: float, poll: Callable[[], None]
    ) -> _T:
        pending = self._portal.start_task_soon(send, self._client.result())
        try:
            return self._result(pending, timeout, poll)
        finally:
            pending.cancel()  # The SDK then tells the server to stop working on it.

    def _result(self, pending: futures.Future[_T], timeout: float, poll: Callable[[], None]) -> _T:
        began = time.monotonic()
        either: list[futures.Future[Any]] = [pending, self._life]
        while not any(future.done() for future in either):
            futures.wait(either, POLL_SECONDS, futures.FIRST_COMPLETED)
            poll()
            if not pending.done() and time.monotonic() - began > timeout:
                raise Trouble(f"it did not answer in {units.show_seconds(timeout)}", lost=False)
        error = (pending if pending.done() else self._life).exception()
        if pending.done() and not error:
            return pending.result()
        gone = isinstance(error, mcp.ConnectionClosedError | mcp.SessionNotFoundError)
        lost = gone or self._life.done()
        raise Trouble(self._explain(error, with_log=lost), lost=lost) from error

    def _explain(self, error: BaseException | None, *, with_log: bool) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = one_line(str(error) or type(error).__name__, 2_000) + self._last_status
        printed = Output(self._log).text(2_000).strip() if with_log else ""
        return f"{said}. It printed:\n{printed}" if printed else said

    async def _live(self) -> None:
        transport = self._over_http() if self._server.url else self._over_stdio()
        # A result that strays from its declared shape is still of use to a model.
        async with mcp.Client(transport, validate_tool_results=False) as client:
            self._client.set_result(client)
            await anyio.sleep_forever()

    def _over_stdio(self) -> Any:
        assert self._server.command
        argv, env = self._processes.invocation(self._server.command, "maker", self._server.env)
        program, *arguments = [*_TELLING_ITS_ID, str(self._id_file), *argv]
        started = mcp.StdioServerParameters(
            command=program, args=arguments, env=env, cwd=self._processes.cwd
        )
        # Of the log, the SDK takes only the descriptor.
        return mcp.stdio_client(started, errlog=cast(TextIO, self._log))

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        assert self._server.url

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                status = f" (HTTP {response.status_code} {response.reason_phrase})"
                self._last_status = status if response.is_error else ""

        async with (
            httpx2.AsyncClient(
                headers=self._server.headers, timeout=None, event_hooks={"response": [note_status]}
            ) as http,
            streamable_http_client(
                self._server.url,
                http_client=http,
                max_sse_event_size=_LARGEST_EVENT,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def _hand_over_to_the_reaper(self) -> None:
        """A server that ends of its own accord may leave children."""
        with suppress(FileNotFoundError, ValueError):  # Then no process got as far as starting.
            self._processes.reaper.adopt(int(self._id_file.read_text()))
