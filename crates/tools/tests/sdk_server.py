"""A shop served by the official MCP SDK: sdk_server.py stdio|http current|handshake|slow."""

import socket
import sys
import time
from typing import Annotated, Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from pydantic import Field
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

shop = MCPServer("shop", log_level="CRITICAL")
cancelled: list[int] = []


@shop.tool(name="orders.lookup")
def lookup(
    order_id: int,
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
) -> list[dict[str, Any]]:
    """Look up an order."""
    return [{"id": order_id, "region": region}]


@shop.tool(name="orders.cancel")
def cancel(order_id: int) -> dict[str, int]:
    """Cancel an order, and count the cancellations."""
    if order_id == 0:
        raise ToolError("it has shipped")
    cancelled.append(order_id)
    return {"cancelled": len(cancelled)}


@shop.tool()
def revision(context: Context) -> str:
    """Name the revision of the protocol in use."""
    return str(context.request_context.protocol_version)


async def serve_handshake_only() -> None:
    async with stdio_server() as (incoming, outgoing):
        await serve_loop(shop._lowlevel_server, incoming, outgoing, lifespan_state=None)


def serve_http(mode: str) -> None:
    app = shop.streamable_http_app()

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        # An older server turns away a revision that it does not know.
        is_current = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", [])
        handler = Response(status_code=400) if is_current and mode == "handshake" else app
        await handler(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(gate, log_level="critical")).run([listener])


def main(transport: str, mode: str) -> None:
    if mode == "slow":
        time.sleep(3)
    if transport == "http":
        serve_http(mode)
    elif mode == "handshake":
        anyio.run(serve_handshake_only)
    else:
        shop.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
