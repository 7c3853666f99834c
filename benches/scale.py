"""Measures how the command's CPU time and peak memory grow with a project, a conversation and the log.

    python3 benches/scale.py target/release/remit

Each job is done at its usual size, and at ten and a hundred times that. The model is a script, and
every result is checked. It prints Markdown, and needs GNU time, as on Linux.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ACTOR = {"id": "c-1"}
FIRST_ORDER = 10_000
SEED = """
create table orders (id text primary key, customer text, status text, total real);
with recursive n(i) as (select {first} union all select i + 1 from n where i < {last})
insert into orders select i, 'c-1', 'shipped', 42.5 from n;
"""


def order(number: int) -> str:
    return str(FIRST_ORDER + number)


def question(number: int) -> str:
    return f"Where is order {order(number)}?"


def request(number: int, **more: str) -> Json:
    return {"assistant": "support", "message": question(number), "actor": ACTOR, **more}


def answer(number: int) -> Json:
    claim = {"field": "status", "source": f"order-{order(number)}"}
    return {"text": f"Order {order(number)} has shipped.", "fields": {"status": "shipped"}, "claims": [claim]}


def script(number: int) -> Json:
    call = {"tool": "lookup_0", "arguments": {"order_id": order(number)}}
    turns = [{"calls": [call], "usage": {"input": 900, "output": 40}}, {"answer": answer(number)}]
    return {"assistant": "support", "message": question(number), "turns": turns}


def tool(number: int) -> Json:
    statement = "select id, status, total from orders where id = :order_id and customer = :customer"
    return {
        "description": f"Look up one of the customer's orders, in way {number}.",
        "effect": "read",
        "arguments": {"order_id": {"type": "string", "maxLength": 20 + number}},
        "bind": {"customer": "actor.id"},
        "sql": {"database": "shop", "statement": f"{statement} limit {number + 1}"},
        "source": {"id": "order-{record.id}", "about": {"order_id": "record.id"}},
    }


def exchange(number: int) -> Iterator[Json]:
    """One turn of a transcript: a question, a read and a checked answer."""
    record = {"id": order(number), "status": "shipped", "total": 42.5}
    yield {"role": "user", "content": question(number)}
    for name, arguments, result in [("lookup_0", {"order_id": order(number)}, record), ("answer", answer(number), {})]:
        call = {"id": f"{name}-{number}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        yield {"role": "assistant", "tool_calls": [{**call, "type": "function"}]}
        yield {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}


@dataclass
class Project:
    remit: Path
    folder: Path
    repeats: int

    def write(self, name: str, documents: Iterable[Json]) -> str:
        """JSON lines. One line is also a YAML file."""
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text("".join(json.dumps(document) + "\n" for document in documents))
        return name

    def create(self, tools: int = 1, orders: int = 1) -> None:
        """A shop with a script for each order."""
        (self.folder / "shop.sql").write_text(SEED.format(first=order(0), last=order(999)))
        named = {f"lookup_{number}": tool(number) for number in range(tools)}
        self.write("remit.yaml", [{"remit": 1, "databases": {"shop": {"seed": "shop.sql"}}, "tools": named}])
        contract = {"remit": 1, "name": "support", "version": 1, "job": "Say where an order is.", "tools": [*named]}
        rest = {"model": "anthropic/claude-sonnet-5-6", "limits": {"tool_calls": 8}}
        self.write("assistants/support.yaml", [{**contract, **rest, "answer": {"status": {"type": "string"}}}])
        scripts = [script(number) for number in range(orders)]
        self.write("stubs/shop.yaml", [{"remit": 1, "name": "shop", "version": 1, "scripts": scripts}])

    def run(self, arguments: list[str], expected: str, times: int) -> tuple[float, int]:
        """The CPU seconds and peak KiB of a command whose output must hold `expected` so many times."""
        # A child of this script would count the script's memory as its own.
        command: list[str | Path] = ["time", "--format=%M", "--output=peak", self.remit, *arguments, "--json"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ended = subprocess.run(command, cwd=self.folder, env={}, capture_output=True, text=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if ended.returncode or ended.stdout.replace('": ', '":').count(expected) != times:
            raise SystemExit(f"`remit {' '.join(arguments)}` went wrong:\n{ended.stderr}{ended.stdout[-1000:]}")
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return seconds, int((self.folder / "peak").read_text())

    def measure(self, arguments: list[str], expected: str, times: int = 1) -> str:
        """A table's cell. What is quick is repeated, and the least time counts."""
        tries = [self.run(arguments, expected, times)]
        while len(tries) < self.repeats and tries[0][0] < 0.3:
            tries.append(self.run(arguments, expected, times))
        seconds, kibibytes = min(tries)
        return f"{seconds * 1000:,.0f} ms, {kibibytes * 1024 / 1e6:.0f} MB"


Cells = Iterator[tuple[str, str]]
ANSWERED = '"outcome":"answered"'
ONE_RUN = ["run", "support", question(0), "--actor", ACTOR["id"]]


def scenarios(project: Project, size: int) -> Cells:
    project.create(orders=min(size, 1000))
    expect = {"outcome": "answered", "rejected": []}
    cases = [{"name": f"case {n}", "message": question(n % 1000), "expect": expect} for n in range(size)]
    head = {"remit": 1, "assistant": "support", "stub": "shop@1", "defaults": {"actor": ACTOR}}
    project.write("scenarios/support.yaml", [{**head, "scenarios": cases}])
    yield "`test`", project.measure(["test"], '"ok":true', size)


def tools(project: Project, size: int) -> Cells:
    project.create(tools=size)
    yield "`check`", project.measure(["check"], '"problems":[]')
    yield "One run", project.measure(ONE_RUN, ANSWERED)
    batch = project.write("requests.jsonl", [request(0)] * 200)
    yield "200 runs", project.measure(["run", "--batch", batch], ANSWERED, 200)


def turns(project: Project, size: int) -> Cells:
    project.create(orders=size)
    messages = [message for number in range(size) for message in exchange(number)]
    transcript = project.write("transcript.jsonl", [{"id": "long", "actor": ACTOR, "messages": messages}])
    yield "`audit`", project.measure(["audit", "support", transcript], '"verdict":"allowed"', 2 * size)
    batch = project.write("requests.jsonl", [request(number, conversation="long") for number in range(size)])
    # A repeat would go on with the same conversation.
    project.repeats = 1
    yield "All its runs", project.measure(["run", "--batch", batch], ANSWERED, size)


def log(project: Project, size: int) -> Cells:
    project.create()
    # Every tenth run leaves a key and working state.
    requests = (request(0) if number % 10 else request(0, key=f"k{number}") for number in range(size))
    fill = ["run", "--batch", project.write("requests.jsonl", requests), "--jobs", "32"]
    yield "Filling it", Project(project.remit, project.folder, 1).measure(fill, ANSWERED, size)
    yield "`log --json`, all of it", project.measure(["log"], ANSWERED, size)
    yield "`log --last 50`", project.measure(["log", "--last", "50"], ANSWERED, 50)
    yield "`log --actor`, with no match", project.measure(["log", "--actor", "nobody"], ANSWERED, 0)
    yield "`cost`", project.measure(["cost"], '"support"')
    yield "A start and one run", project.measure(ONE_RUN, ANSWERED)


JOBS: dict[str, tuple[Callable[[Project, int], Cells], str, int]] = {
    "scenarios": (scenarios, "scenarios", 20),
    "tools": (tools, "tools in a contract", 10),
    "turns": (turns, "turns in a conversation", 5),
    "log": (log, "runs in the log", 500),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10, 100], help="multiples of the usual sizes")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=[*JOBS])
    parser.add_argument("--repeats", type=int, default=5, help="of each quick command")
    options = parser.parse_args()
    print("| Usual size | Job | " + " | ".join(f"× {times}" for times in options.times) + " |")
    print("|---|---|" + "---|" * len(options.times))
    for job, what, usual in map(JOBS.__getitem__, options.only):
        rows: dict[str, list[str]] = {}
        for times in options.times:
            with tempfile.TemporaryDirectory() as folder:
                for name, cell in job(Project(options.remit.resolve(), Path(folder), options.repeats), usual * times):
                    rows.setdefault(name, []).append(cell)
        for index, (name, cells) in enumerate(rows.items()):
            print(f"| {'' if index else f'{usual:,} {what}'} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
