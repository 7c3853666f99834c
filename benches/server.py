"""Measures `remit serve` with many runs at once, against a model that takes a second to reply.

    python3 benches/server.py target/release/remit

Each run asks the model twice and reads one row. The server starts with the usual limit of 1,024 open
files. The model holds its first replies until every client's run is waiting for one. Linux only.
"""

import argparse
import asyncio
import json
import os
import resource
import shutil
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[1] / "crates/server/tests/project"
CALL = {"id": "c1", "type": "function", "function": {"name": "invoices_lookup", "arguments": '{"invoice": "7"}'}}


async def receive(reader: asyncio.StreamReader) -> Any:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))


def send(writer: asyncio.StreamWriter, head: str, body: object) -> None:
    text = json.dumps(body)
    writer.write(f"{head}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())


class Model:
    def __init__(self, clients: int) -> None:
        self.missing = clients
        self.all_wait = asyncio.Event()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await receive(reader):
                self.missing -= 1
                if not self.missing:
                    self.all_wait.set()
                await asyncio.gather(self.all_wait.wait(), asyncio.sleep(1))
                is_first = request["messages"][-1]["role"] == "user"
                message = {"tool_calls": [CALL]} if is_first else {"content": "It is overdue."}
                choice = {"message": message, "finish_reason": "tool_calls" if is_first else "stop"}
                usage = {"prompt_tokens": 200, "completion_tokens": 10}
                send(writer, "HTTP/1.1 200 OK", {"choices": [choice], "usage": usage})
        writer.close()


async def client(port: int, runs: int) -> list[float]:
    """The seconds that each run took."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for _ in range(runs):
        began = time.monotonic()
        send(writer, "POST /v1/runs HTTP/1.1\r\nHost: localhost", {"assistant": "clerk", "message": "Is 7 paid?"})
        result = await receive(reader)
        assert result.get("outcome") == "answered", result
        seconds.append(time.monotonic() - began)
    writer.close()
    return seconds


async def measure(remit: str, project: Path, clients: int, runs: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    model = await asyncio.start_server(Model(clients).converse, "127.0.0.1", 0, backlog=clients)
    server = await asyncio.create_subprocess_exec(
        *[remit, "serve", "--live", "--json", "--port", "0", "--project", str(project)],
        env={"MODEL_URL": f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1", "REMIT_DEPLOYED": "0"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most)),
    )
    try:
        assert server.stdout
        port = int(json.loads(await server.stdout.readline())["url"].rsplit(":", 1)[1])
        work = asyncio.gather(*(client(port, runs) for _ in range(clients)))
        seconds = [run for of_client in await asyncio.wait_for(work, 600) for run in of_client]
        process = Path(f"/proc/{server.pid}")
        kibibytes = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
        cpu = sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
    finally:
        server.kill()
        await server.wait()
    print(f"{clients} runs at once, {len(seconds)} in all, every one answered")
    print(f"peak memory {kibibytes * 1024 / 1e6:.0f} MB, {cpu / len(seconds) * 1000:.1f} ms of CPU a run")
    print(f"median {statistics.median(seconds):.2f} s a run, of which the model takes 2 s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit")
    parser.add_argument("--clients", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=5, help="by each client")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(PROJECT, Path(folder) / "project")
        asyncio.run(measure(options.remit, project, options.clients, options.runs))


if __name__ == "__main__":
    main()
