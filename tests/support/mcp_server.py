"""A real MCP server, over stdio, or over HTTP on the listening socket that it is handed."""

# ruff: noqa: E402

import gc
import os
import subprocess
import sys
from pathlib import Path

gc.disable()  # It lives for seconds, and collecting would be a third of its start-up.

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

READING = ("meet", "echo")
NAMES = (*READING, "count", "fail", "media", "data", "hang", "die", "spawn", "env", "docs.find")
PAGE = 4
state = {"count": 0}
arrived = {"a": anyio.Event(), "b": anyio.Event()}


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name,
            description=f"Does {name}.",
            input_schema={"type": "object", "required": ["runtime"] if name == "echo" else []},
            annotations=types.ToolAnnotations(read_only_hint=name in READING),
        )
        for name in NAMES[start : start + PAGE]
    ]
    more = str(start + PAGE) if NAMES[start + PAGE :] else None
    return types.ListToolsResult(tools=tools, next_cursor=more)


async def call_tool(context, params):
    given = params.arguments or {}
    match params.name:
        case "meet":
            arrived[given["me"]].set()
            await arrived[given["other"]].wait()
            return said(f"{given['me']} met {given['other']}")
        case "count":
            state["count"] += 1
            return said(str(state["count"]))
        case "fail":
            return said("no such order", is_error=True)
        case "media":
            note = types.TextResourceContents(uri="file:///note", text="A note")
            image = types.ImageContent(data="AAAA", mime_type="image/png")
            link = types.ResourceLink(name="report", uri="file:///report")
            return types.CallToolResult(
                content=[image, link, types.EmbeddedResource(resource=note)]
            )
        case "data":
            return types.CallToolResult(content=[], structured_content={"total": 3})
        case "hang":
            Path("../hanging").write_text(str(os.getpid()))
            await anyio.sleep_forever()
        case "die":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(1)
        case "spawn":
            child = subprocess.Popen(["/bin/sleep", "600"], env={}, stdout=subprocess.DEVNULL)
            return said(f"{os.getpid()} {child.pid}")
        case "env":
            return said(os.environ.get(given["name"], "unset"))
    return said(f"{params.name} {given}")


def said(text, **details):
    return types.CallToolResult(content=[types.TextContent(text=text)], **details)


server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def over_http(descriptor, token):
    import uvicorn

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", token.encode()) in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    uvicorn.run(guarded, fd=descriptor, log_level="error")


if __name__ == "__main__":
    gc.freeze()  # Or there is one last collection at exit.
    if sys.argv[1:]:
        over_http(int(sys.argv[1]), sys.argv[2])
    else:
        anyio.run(over_stdio)
