"""Two replicas take runs with writes, while they are killed and their PostgreSQL crashes.

    REMIT=target/debug/remit python3 crates/server/tests/python/chaos.py --runs 1500 --kills 1000 --no-cap

What happened is judged from outside: by the tool's server, the model's server and the clients.
`REMIT_TEST_POSTGRES_BIN` may name the folder of PostgreSQL's programs.
"""

import argparse
import http.client
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from email.message import Message
from pathlib import Path
from typing import Any

from postgres import Postgres
from served import HOST, REMIT, Reply, Served, call, environment, project, stand_in

CLIENTS = 24
ACTORS = 7
OUTPUT_TOKENS = 40
REPLY_USD = Decimal("0.004")  # at the project's price
PATIENCE = 300  # seconds in which some run must end


class World:
    """The model and the tool, and what each has seen."""

    def __init__(self) -> None:
        self.bills: list[Decimal] = []
        self.payments: list[tuple[str, str]] = []

    def model(self, _: Message, request: Any) -> object:
        self.bills.append(REPLY_USD)
        time.sleep(random.uniform(0, 0.05))
        last = request["messages"][-1]
        message: dict[str, object] = {"role": "assistant", "content": "That is done."}
        if last["role"] == "user":
            invoice = last["content"].rsplit("Pay ", 1)[1].split(".")[0]
            function = {"name": "invoices_pay", "arguments": json.dumps({"invoice": invoice})}
            message = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if "content" in message else "tool_calls"}
        return {"choices": [choice], "usage": {"prompt_tokens": 200, "completion_tokens": OUTPUT_TOKENS}}

    def tool(self, headers: Message, arguments: Any) -> object:
        self.payments.append((arguments["invoice"], headers["Idempotency-Key"]))
        # Slow, so that kills fall between a write and its answer.
        time.sleep(random.uniform(0, 0.2))
        return {"paid": arguments["invoice"]}


class Clients:
    """They repeat a request, at either replica, until it has an end."""

    def __init__(self) -> None:
        self.replicas: list[Served] = []
        self.results: list[tuple[str, Any]] = []
        self.retries: list[int] = []
        self.given_up = False
        # The replica of each request that waits for its reply, and how many kills cut such a request off.
        self.open: list[Served] = []
        self.hits = 0

    def post(self, path: str, body: object, headers: dict[str, str]) -> Any:
        replica = random.choice(self.replicas[:])
        self.open.append(replica)
        try:
            reply = call(replica.url + path, body, {**HOST, **headers})
        except (OSError, http.client.HTTPException):
            reply = Reply(0, "")
        self.open.remove(replica)
        if reply.status == 200:
            return reply.json
        assert reply.status in (0, 404, 409, 503), reply
        self.retries.append(reply.status)
        time.sleep(0.1)
        return None

    def kill_a_busy_replica(self) -> None:
        busy = [replica for replica in self.open[:] if replica in self.replicas]
        victim = random.choice(busy or self.replicas)
        self.replicas.remove(victim)
        self.hits += victim in self.open
        victim.kill()

    def pay(self, number: int) -> None:
        """One of three has a grant, and the others pause. One of ten pauses is refused."""
        invoice = f"i{number}"
        request = {
            "assistant": "clerk",
            "message": f"Pay {invoice}.",
            "grants": ["invoices.pay"] if number % 3 == 0 else [],
            "conversation": invoice if number % 2 else None,
        }
        headers = {"Remit-Actor": json.dumps({"id": f"u{number % ACTORS}"}), "Idempotency-Key": invoice}
        while not self.given_up:
            result = self.post("/v1/runs", request, headers)
            if result and result["outcome"] == "awaiting-confirmation":
                path = f"/v1/confirmations/{result['confirmation']['id']}"
                result = self.post(path, {"confirm": number % 10 != 1}, headers)
            if result and result["outcome"] != "awaiting-confirmation":
                self.results.append((invoice, result))
                return


def storm(root: Path, postgres: Postgres, variables: dict[str, str], size: argparse.Namespace) -> Clients:
    clients = Clients()
    # Every fifth request is also sent by a second client, at the same time.
    numbers = [number for number in range(size.runs) for _ in range(1 if number % 5 else 2)]
    # A cap stops the last runs before they write, so no kill is spent on those.
    stormy = len(numbers) if size.no_cap else len(numbers) * 3 // 4
    crashes = {size.kills * (crash + 1) // (size.crashes + 1) for crash in range(size.crashes)}
    with ThreadPoolExecutor(CLIENTS) as pool:
        try:
            clients.replicas += [Served(root, ["--live"], **variables) for _ in range(2)]
            work: list[Future[None]] = []
            for kill in range(size.kills):
                # Each kill has its own share of the requests, so few runs serve many kills.
                for payment in work[:-CLIENTS]:
                    payment.result(PATIENCE)
                share = numbers[len(work) : stormy * (kill + 1) // size.kills]
                work += [pool.submit(clients.pay, number) for number in share]
                # A run lasts about this long, so a kill may fall at any step of it.
                time.sleep(random.uniform(0, 0.25))
                clients.kill_a_busy_replica()
                clients.replicas.append(Served(root, ["--live"], **variables))
                if kill in crashes:
                    postgres.crash()
            work += [pool.submit(clients.pay, number) for number in numbers[len(work) :]]
            for payment in work:
                payment.result(PATIENCE)
        finally:
            clients.given_up = True
            for replica in clients.replicas:
                replica.kill()
    return clients


def judge(world: World, clients: Clients, journal: list[str], log: list[Any]) -> None:
    seen = Counter(invoice for invoice, _ in world.payments)
    assert seen, "no write reached the tool"
    assert max(seen.values()) == 1, f"written twice: {seen.most_common(5)}"
    unjournalled = {key for _, key in world.payments} - set(journal)
    assert not unjournalled, f"not in the journal: {unjournalled}"
    logged = {entry["run"]: entry["outcome"] for entry in log}
    assert len(logged) == len(log) == len(dict(clients.results)), "a request has not exactly one entry in the log"
    for invoice, result in clients.results:
        assert logged.get(result["run"]) == result["outcome"], f"not in the log as acknowledged: {result}"
        statuses = {action["status"] for action in result["actions"]}
        assert "unknown" in statuses or ("done" in statuses) == (invoice in seen), f"the tool disagrees: {result}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--crashes", type=int, default=3, help="of the database")
    parser.add_argument("--no-cap", action="store_true", help="set no limit on what is spent")
    parser.add_argument("--quota", type=int, help="the most payments that each actor may make")
    size = parser.parse_args()
    # A run takes two replies, so the cap stops the last ones.
    cap, world, began = REPLY_USD * size.runs * Decimal("1.75"), World(), time.monotonic()
    settings = "" if size.no_cap else f'spend: {{ usd: "{cap}", per: total }}'

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root, postgres = project(folder, settings), Postgres(stack)
        if size.quota:
            contract = root / "assistants/clerk.yaml"
            entry = f"{{ tool: invoices.pay, quotas: [{{ per: month, by: actor, count: {size.quota} }}] }}"
            contract.write_text(contract.read_text().replace("invoices.pay", entry))
        variables = {
            "REMIT_STORE": postgres.url,
            "MODEL_URL": stack.enter_context(stand_in(world.model)) + "/v1",
            "TOOL_URL": stack.enter_context(stand_in(world.tool)),
        }
        clients = storm(root, postgres, variables, size)
        journal = postgres.column("select idempotency_key from remit.journal")
        lines = subprocess.check_output([REMIT, "log", "--json"], cwd=root, env=environment(variables))
        log = [json.loads(line) for line in lines.splitlines()]
        costs = json.loads(subprocess.check_output([REMIT, "cost", "--json"], cwd=root, env=environment(variables)))

    ends = Counter(" ".join(filter(None, [entry["outcome"], entry["reason"]])) for entry in log)
    print(f"{len(log)} runs in {time.monotonic() - began:.0f} s: {dict(ends.most_common())}")
    print(f"{size.kills} kills, of which {clients.hits} cut a request off")
    print(f"{size.crashes} crashes of the database, {len(clients.retries)} retries")
    billed, entered = sum(world.bills), Decimal(costs["live_usd"])
    exact = entered - sum(Decimal(row["estimated_usd"]) for row in costs["rows"])
    print(f"{len(world.payments)} writes seen, {len(journal)} journalled")
    print(f"${billed} billed; the ledger has ${entered}, of which ${exact} is exact")
    judge(world, clients, journal, log)
    assert clients.hits > size.kills / 2, "most kills found their replica idle, so they tested nothing"
    assert exact <= billed <= entered, "the ledger has lost a charge, or has one twice"
    if size.quota:
        paid = Counter(int(invoice[1:]) % ACTORS for invoice, _ in world.payments)
        refused = sum("quota" in step["codes"] for entry in log for step in entry["steps"])
        print(f"each actor paid {min(paid.values())} to {max(paid.values())} times; the quota refused {refused} writes")
        assert max(paid.values()) <= size.quota, f"the quota of {size.quota} was passed"
        assert refused, f"the quota of {size.quota} was never reached, so it was not tested"
    if not size.no_cap:
        assert billed <= cap, f"the cap of ${cap} was passed"
        assert ends["stopped spend_limit"], f"the cap of ${cap} was never reached, so it was not tested"


if __name__ == "__main__":
    main()
