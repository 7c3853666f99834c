"""A shop served by the official MCP SDK: sdk_server.py stdio|http current|handshake|resuming|slow."""

import base64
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
from mcp.server.streamable_http import EventCallback, EventMessage, EventStore
from mcp.types import ImageContent, JSONRPCMessage, ResourceLink, TextContent
from pydantic import BaseModel, Field
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

shop = MCPServer("shop", log_level="CRITICAL")
cancelled: list[int] = []
picture = ImageContent(data=base64.b64encode(b"pixels" * 100).decode(), mime_type="image/png")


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


@shop.tool(name="orders.cancel_slowly")
async def cancel_slowly(order_id: int, context: Context) -> dict[str, int]:
    """Cancel an order, and hang up on the client twice meanwhile."""
    result = cancel(order_id)
    for _ in range(2):
        await context.close_sse_stream()
        await replay.wait_for_client()
    return result


@shop.tool()
def receipt() -> list[TextContent | ImageContent | ResourceLink]:
    """Give blocks of each kind."""
    return [
        TextContent(text="Paid."),
        picture,
        ResourceLink(uri="https://shop.example/receipts/7", name="receipt-7"),
    ]


class Scan(BaseModel):
    page: ImageContent


@shop.tool()
def scan() -> Scan:
    """Give a picture inside `structuredContent`."""
    return Scan(page=picture)


class Replay(EventStore):
    """Keeps every event, so that a client can resume a stream."""

    def __init__(self) -> None:
        self.events: list[tuple[str, JSONRPCMessage | None]] = []

    async def store_event(self, stream_id: str, message: JSONRPCMessage | None) -> str:
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id: str, send_callback: EventCallback) -> str | None:
        last = int(last_event_id)
        for number, (stream, message) in list(enumerate(self.events))[last + 1 :]:
            if stream == self.events[last][0] and message is not None:
                await send_callback(EventMessage(message, str(number)))
        return self.events[last][0]

    async def wait_for_client(self) -> None:
        """The SDK stores an empty event for each stream that is resumed, and then attaches the stream."""
        count = len(self.events)
        while len(self.events) == count:
            await anyio.sleep(0.01)
        await anyio.sleep(0.2)


replay = Replay()


async def serve_handshake_only() -> None:
    async with stdio_server() as (incoming, outgoing):
        await serve_loop(shop._lowlevel_server, incoming, outgoing, lifespan_state=None)


def serve_http(mode: str) -> None:
    app = shop.streamable_http_app(event_store=replay if mode == "resuming" else None, retry_interval=20)

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        # An older server turns away a revision that it does not know.
        is_current = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", [])
        handler = Response(status_code=400) if is_current and mode != "current" else app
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
