"""Measures what `remit serve` adds to a run, against a model that takes a second to reply (Linux).

    python3 benches/server.py target/release/remit

Each run asks the model twice and reads one row. What is added is the client's time for a run, less the
time for which the model held that run's two requests. In the rows without Remit the client asks the
model itself, so they show what this script adds. It prints Markdown, and exits 1 if a run is not
answered or the server takes too much memory.
"""

import argparse
import asyncio
import gc
import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1] / "crates/server/tests"
CALL = {"id": "c1", "type": "function", "function": {"name": "invoices_lookup", "arguments": '{"invoice": "7"}'}}
STORES = {"none": "Without Remit", "sqlite": "SQLite", "postgres": "PostgreSQL"}
MOST_MEGABYTES = 300
PATIENCE = 120  # seconds for a run


@dataclass(frozen=True)
class Load:
    name: str
    clients: int
    runs: int  # by each client, one after another
    gap: float  # seconds between the starts of two clients


async def receive(reader: asyncio.StreamReader) -> Any:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))


def send(writer: asyncio.StreamWriter, head: str, body: object) -> None:
    text = json.dumps(body)
    writer.write(f"{head}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())


class Model:
    """It holds its first replies until `together` runs wait for one, so that they are all under way at once."""

    def __init__(self, together: int) -> None:
        self.missing = together
        self.all_wait = asyncio.Event()
        self.held: dict[str, float] = {}  # seconds, by the run's message

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while messages := (await receive(reader))["messages"]:
                began = time.monotonic()
                self.missing -= 1
                if not self.missing:
                    self.all_wait.set()
                await asyncio.sleep(1)
                await self.all_wait.wait()
                is_first = messages[-1]["role"] == "user"
                message = {"tool_calls": [CALL]} if is_first else {"content": "It is overdue."}
                choice = {"message": message, "finish_reason": "tool_calls" if is_first else "stop"}
                run = next(each["content"] for each in messages if each["role"] == "user")
                self.held[run] = self.held.get(run, 0) + time.monotonic() - began
                usage = {"prompt_tokens": 200, "completion_tokens": 10}
                send(writer, "HTTP/1.1 200 OK", {"choices": [choice], "usage": usage})


class Clients:
    def __init__(self, model: Model, port: int, direct: bool) -> None:
        self.model, self.port, self.direct = model, port, direct
        self.added: list[float] = []
        self.errors: Counter[str] = Counter()

    async def run(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, message: str) -> None:
        if self.direct:
            for more in ([], [{"role": "tool"}]):
                send(writer, "POST / HTTP/1.1", {"messages": [{"role": "user", "content": message}, *more]})
                await receive(reader)
            return
        send(writer, "POST /v1/runs HTTP/1.1\r\nHost: localhost", {"assistant": "clerk", "message": message})
        result = await receive(reader)
        if result.get("outcome") != "answered":
            raise ValueError(result.get("reason") or result.get("detail"))

    async def client(self, number: int, load: Load) -> None:
        """It gives up at its first error."""
        await asyncio.sleep(number * load.gap)
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            with closing(writer):
                for run in range(load.runs):
                    message, began = f"Is 7 paid? ({number}.{run})", time.monotonic()
                    async with asyncio.timeout(PATIENCE):
                        await self.run(reader, writer, message)
                    self.added.append(time.monotonic() - began - self.model.held.pop(message))
        except (OSError, EOFError, ValueError) as error:
            self.errors[repr(error)] += 1


@asynccontextmanager
async def served(remit: Path, store: str, model_port: int) -> AsyncIterator[tuple[int, Path]]:
    """The port of a fresh server and its folder in /proc. It starts with the usual 1,024 open files."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {"MODEL_URL": f"http://127.0.0.1:{model_port}/v1", "REMIT_DEPLOYED": "0"}
        if store == "postgres":
            sys.path.append(str(TESTS / "python"))
            from postgres import Postgres

            environment["REMIT_STORE"] = Postgres(stack, durable=True).url
        server = await asyncio.create_subprocess_exec(
            *[str(remit), "serve", "--live", "--json", "--port", "0"],
            cwd=shutil.copytree(TESTS / "project", folder / "project"),
            env=environment,
            stdout=asyncio.subprocess.PIPE,
            stderr=stack.enter_context((folder / "log").open("w")),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most)),
        )
        if not server.stdout or not (ready := await server.stdout.readline()):
            raise SystemExit((folder / "log").read_text())
        try:
            yield int(json.loads(ready)["url"].rsplit(":", 1)[1]), Path(f"/proc/{server.pid}")
        finally:
            server.kill()
            await server.wait()


def cpu_seconds(process: Path) -> float:
    return sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


async def measure(remit: Path, store: str, load: Load) -> bool:
    """Prints a row, and says whether all was well."""
    model, runs = Model(1 if load.gap else load.clients), load.clients * load.runs
    listener = await asyncio.start_server(model.converse, "127.0.0.1", 0, backlog=4096)
    model_port = listener.sockets[0].getsockname()[1]

    async def apply(port: int) -> Clients:
        clients = Clients(model, port, direct=port == model_port)
        await asyncio.gather(*(clients.client(number, load) for number in range(load.clients)))
        return clients

    if store == "none":
        clients, megabytes, used = await apply(model_port), 0.0, " | "
    else:
        async with served(remit, store, model_port) as (port, process):
            before = cpu_seconds(process)
            clients = await apply(port)
            megabytes = int((process / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
            used = f"{megabytes:.0f} MB | {(cpu_seconds(process) - before) / runs * 1000:.1f} ms"
    listener.close()
    for error, count in clients.errors.items():
        print(f"{count} times: {error}", file=sys.stderr)
    cuts = statistics.quantiles(clients.added, n=100, method="inclusive")
    added = " | ".join(f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f} ms" for seconds in (cuts[49], cuts[98]))
    errors = runs - len(clients.added)
    print(f"| {load.name} | {STORES[store]} | {runs:,} | {errors:,} | {added} | {used} |", flush=True)
    return not clients.errors and megabytes < MOST_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("--stores", nargs="+", choices=STORES, default=[*STORES])
    parser.add_argument("--clients", type=int, default=2000, help="that start at the same moment")
    parser.add_argument("--runs", type=int, default=5, help="by each of them")
    parser.add_argument("--rate", type=int, default=100, help="runs a second of the steady load")
    parser.add_argument("--seconds", type=int, default=10, help="of the steady load; 0 leaves it out")
    options = parser.parse_args()
    loads = [
        Load(f"{options.clients:,} at once", options.clients, options.runs, 0),
        Load(f"{options.rate:,} a second", options.rate * options.seconds, 1, 1 / options.rate),
    ]
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # A collection would count as the server's time.
    gc.disable()
    print("| Load | Store | Runs | Errors | Added, p50 | Added, p99 | Peak memory | CPU a run |\n" + "|---" * 8 + "|")
    cases = [(store, load) for load in loads if load.clients for store in options.stores]
    well = [asyncio.run(measure(options.remit.resolve(), store, load)) for store, load in cases]
    raise SystemExit(not all(well))


if __name__ == "__main__":
    main()
