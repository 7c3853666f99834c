"""Measures `remit proxy` beside a direct call, and beside LiteLLM's proxy if its command is given (Linux).

    python3 benches/proxy.py target/release/remit [--litellm PATH]

Every check of the contract, the ledger with a cap, and the run log are on. The model answers at once. It
prints Markdown, and exits 1 if a reply is wrong or the open streams take too much memory.
"""

import argparse
import asyncio
import json
import os
import resource
import secrets
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CLIENTS = 8
KEY = f"sk-{secrets.token_hex(24)}"
MOST_MEGABYTES = 200
ANSWER = "Order 8000 is on its way. It came to $120.50, and it should arrive on 2026-03-09."
PROJECT = """remit: 1
spend: { usd: "1000000", per: day }
providers:
  own: { api: openai-chat, url: "$URL", key: none, prices: { m: { input: "1", output: "10" } } }
tools:
  get_order:
    effect: read
    description: Look an order up.
    arguments: { order_id: { type: string } }
    grounded: [order_id]
    source: { id: "order-{record.id}" }
  cancel_order:
    effect: write
    description: Cancel an order.
    arguments: { order_id: { type: string } }
    grounded: [order_id]
"""
CONTRACT = """remit: 1
name: shop
version: 1
job: Help with orders.
model: own/m
tools: [get_order, cancel_order]
limits: { tool_calls: 8 }
evidence: { text: true }
"""
LITELLM = """model_list:
  - { model_name: m, litellm_params: { model: openai/$MODEL, api_base: "$URL", api_key: none } }
litellm_settings: { telemetry: false }
"""


def request(length: int, stream: bool = False) -> bytes:
    """A conversation of look-ups that ends in a result, so that the reply has figures to check."""
    messages: list[Json] = []
    for number in range(8000 + length // 4, 7999, -1):
        arguments = json.dumps({"order_id": str(number)})
        call = {"id": f"call_{number}", "type": "function", "function": {"name": "get_order", "arguments": arguments}}
        order = {"id": str(number), "status": "shipped", "total": "120.50", "arrives": "2026-03-09"}
        messages += [
            {"role": "user", "content": f"Could you tell me where order {number} is, and what it came to?"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": json.dumps(order)},
            {"role": "assistant", "content": ANSWER.replace("8000", str(number))},
        ]
    lead = [{"role": "system", "content": "Help the shop's customers."}] * ((length - 3) % 4)
    schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    tools = [
        {"type": "function", "function": {"name": it, "parameters": schema}} for it in ("get_order", "cancel_order")
    ]
    history = lead + messages[len(lead) - length - 1 : -1]
    body = json.dumps({"model": "m", "messages": history, "tools": tools, "stream": stream})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}"
    return f"{head}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def receive(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return await reader.readexactly(int((head.partition(b"content-length:")[2] or b"0").split()[0]))


class Model:
    """It holds each stream open after its first sentence, until `release` is set."""

    def __init__(self) -> None:
        self.release = asyncio.Event()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        usage = {"prompt_tokens": 200, "completion_tokens": 10, "total_tokens": 210}
        reply = {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "usage": usage}
        choice = {"index": 0, "message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
        plain = json.dumps({**reply, "choices": [choice]})
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(plain)}\r\n\r\n"
        with closing(writer), suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while b'"include_usage"' not in await receive(reader):
                writer.write((head + plain).encode())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
            for words, stop in [(ANSWER[:30], None), (ANSWER[30:], "stop")]:
                chunk = {**reply, "choices": [{"index": 0, "delta": {"content": words}, "finish_reason": stop}]}
                writer.write(f"data: {json.dumps(chunk)}\n\n".encode())
                await self.release.wait()
            writer.write(b"data: [DONE]\n\n")


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


async def load(port: int, sent: bytes, clients: int, seconds: float) -> list[float]:
    """The time of each request."""
    times: list[float] = []
    end = time.monotonic() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while (began := time.monotonic()) < end or not times:
                writer.write(sent)
                if ANSWER.encode() not in (reply := await receive(reader)):
                    raise SystemExit(f"a wrong reply: {reply[:500]!r}")
                times.append(time.monotonic() - began)

    await asyncio.gather(*(client() for _ in range(clients)))
    return times


@contextmanager
def started(command: list[str | Path], variables: dict[str, str]) -> Iterator[tuple[int, int]]:
    """The port and the process of a server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own = {"PATH": os.environ["PATH"], "REMIT_SERVICE_KEY": KEY, "LITELLM_MASTER_KEY": KEY, **variables}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen([*command, "--port", str(port)], env=own, stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            else:
                log.seek(0)
                raise SystemExit(log.read())
            yield port, process.pid
        finally:
            process.kill()


async def hold_streams(model: Model, port: int, count: int) -> None:
    async def begin() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request(10, stream=True))
        await reader.readuntil(b"is on its way.")
        return reader, writer

    async with asyncio.timeout(300):
        streams = await asyncio.gather(*(begin() for _ in range(count)))
        model.release.set()
        for reader, writer in streams:
            await reader.readuntil(b"[DONE]")
            writer.close()


async def measure(options: argparse.Namespace, folder: Path) -> None:
    model = Model()
    server = await asyncio.start_server(model.converse, "127.0.0.1", 0, backlog=4096, limit=1 << 22)
    direct = server.sockets[0].getsockname()[1]
    (folder / "assistants").mkdir()
    for name, text in [("remit.yaml", PROJECT), ("assistants/shop.yaml", CONTRACT), ("litellm.yaml", LITELLM)]:
        (folder / name).write_text(text.replace("$URL", f"http://127.0.0.1:{direct}/v1").replace("$MODEL", "m"))
    remit = ([options.remit, "proxy", "shop", "--live", "--project", folder], {"REMIT_DEPLOYED": "0"})
    offline = ["LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "AWS_EC2_METADATA_DISABLED"]
    peer = [options.litellm, "--config", folder / "litellm.yaml", "--host", "127.0.0.1", "--telemetry", "False"]
    ways = {"Direct": None, "Remit": remit} | (
        {"LiteLLM": (peer, dict.fromkeys(offline, "True"))} if options.litellm else {}
    )

    print("| Messages | Through | Median time, ms | Requests a second | CPU a request, ms | Peak memory, MB |")
    print("|---:|---|---:|---:|---:|---:|")
    for length in (10, 200):
        for name, way in ways.items():
            with ExitStack() as stack:
                port, process = stack.enter_context(started(*way)) if way else (direct, 0)
                sent = request(length)
                await load(port, sent, CLIENTS, options.seconds / 5)
                median = statistics.median(await load(port, sent, 1, options.seconds / 5))
                before = cpu_seconds(process) if process else 0
                count = len(await load(port, sent, CLIENTS, options.seconds))
                used = (
                    f"{(cpu_seconds(process) - before) / count * 1000:.2f} | {peak_megabytes(process):.0f}"
                    if process
                    else "|"
                )
                print(
                    f"| {length} | {name} | {median * 1000:.2f} | {count / options.seconds:,.0f} | {used} |", flush=True
                )
    with started(*remit) as (port, process):
        await hold_streams(model, port, options.streams)
        print(f"\n{options.streams:,} open streams: {(peak := peak_megabytes(process)):.0f} MB at the peak")
    if peak > MOST_MEGABYTES:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure `remit proxy`.")
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("--litellm", type=Path, help="the `litellm` command, from `pip install 'litellm[proxy]'`")
    parser.add_argument("--seconds", type=float, default=10, help="how long each row is under load")
    parser.add_argument("--streams", type=int, default=1000, help="how many streams are open at once")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    main()
