"""The official MCP client against both transports, in the current and the handshake revisions."""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
import uuid
from contextlib import AsyncExitStack, asynccontextmanager, closing

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from served import HOST, REMIT, ROOT, Served, environment, project, stand_in

STUB = ["--stub", "teller-answers"]
TELLER = {"id": "u-1", "roles": ["teller"]}
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
CREATE = "transfers.create"


def transfer(amount, name="Ida Berg"):
    beneficiary = {"name": name, "country": "US"}
    return {"type": "domestic", "amount": amount, "currency": "USD", "memo": "rent", "beneficiary": beneficiary}


class Person:
    """Fills in each form, and keeps what it was shown."""

    def __init__(self, action="accept", **fields):
        self.action, self.fields, self.shown = action, fields, []

    async def __call__(self, _context, form):
        self.shown.append(form.message)
        fields = form.requested_schema["properties"].items()
        content = {name: True if field["type"] == "boolean" else "Papers seen" for name, field in fields}
        return ElicitResult(action=self.action, content=content | self.fields)


@asynccontextmanager
async def over_http(url, actor, **options):
    headers = HOST | {"Remit-Actor": json.dumps(actor)}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


class Bank:
    """The bank example on a database that outlasts its servers."""

    def __init__(self, folder, transport, mode):
        self.root, self.transport, self.mode = project(folder, source=ROOT / "examples/bank"), transport, mode
        for file, old, new in [
            ("remit.yaml", "{ seed:", '{ url: "sqlite:bank.db", seed:'),
            ("assistants/teller.yaml", "tool_calls: 6", "tool_calls: 6, time: 1h"),
        ]:
            (self.root / file).write_text((self.root / file).read_text().replace(old, new))
        with closing(sqlite3.connect(self.root / "bank.db")) as database:
            database.executescript((self.root / "bank.sql").read_text())

    def amounts(self):
        with closing(sqlite3.connect(self.root / "bank.db")) as database:
            return sorted(amount for (amount,) in database.execute("select amount from transfers"))

    def log(self):
        lines = subprocess.check_output([REMIT, "log", "--json"], cwd=self.root, env=environment({})).splitlines()
        return [json.loads(line) for line in lines]

    @asynccontextmanager
    async def client(self, person=None, actor=TELLER, ask=False, plain=False):
        options = {"mode": self.mode, "elicitation_callback": person}
        async with AsyncExitStack() as stack:
            if self.transport == "http":
                server = stack.enter_context(Served(self.root, STUB if ask else ["--no-model"]))
                connecting = over_http(server.url + "/mcp/teller" + "/ask" * ask + "/plain" * plain, actor, **options)
            else:
                args = ["mcp", "teller", "--actor", actor["id"], "--role", *actor["roles"], *["--ask"] * ask]
                args += ["--plain-names"] * plain
                connecting = Client(StdioServerParameters(command=REMIT, args=args, cwd=self.root), **options)
            yield await stack.enter_async_context(connecting)


pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=[(way, mode) for way in ("stdio", "http") for mode in REVISIONS], ids="-".join)
def bank(request, tmp_path):
    return Bank(tmp_path, *request.param)


def codes(result):
    return result.meta["remit/step"]["codes"]


async def test_a_tellers_30000_is_denied_as_at_evaluations(bank):
    person = Person()
    async with bank.client(person) as client:
        assert client.protocol_version == REVISIONS[bank.mode]
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["list_rules", "evaluate_rules", "explain_rule", CREATE]
        assert "createdBy" not in tools[CREATE].input_schema["properties"]
        assert [tool.annotations.read_only_hint for tool in tools.values()] == [True, True, True, False]
        with pytest.raises(MCPError, match="no tool `answer`"):
            await client.call_tool("answer", {"text": "Sent."})
        question = {"ruleset": "acme.payments.transfer", "entity": "Transfer", "operation": "create"}
        advice = await client.call_tool("evaluate_rules", question | {"data_json": json.dumps(transfer(30_000))})
        denied = await client.call_tool(CREATE, transfer(30_000))

    assert denied.is_error
    assert "ORG-TRF-002" in denied.content[0].text
    assert (person.shown, bank.amounts()) == ([], [])
    [run] = bank.log()
    assert [step["codes"] for step in run["steps"]] == [["unknown_tool"], [], ["rule_denied"]]
    with Served(bank.root, ["--no-model"]) as server:
        evaluation = server.call("/evaluations", question | {"data": transfer(30_000), "actor": TELLER}).json
    assert evaluation["decision"] == advice.structured_content["results"][0]["record"]["decision"] == "deny"
    assert denied.meta["remit/step"]["findings"] == evaluation["findings"]


async def test_a_write_is_made_once_and_only_if_the_person_agrees(bank):
    async with bank.client() as client:
        unasked = await client.call_tool(CREATE, transfer(10))
    assert codes(unasked) == ["not_confirmed"]
    assert "elicitation" in unasked.content[1].text

    person = Person("decline")
    async with bank.client(person) as client:
        assert codes(await client.call_tool(CREATE, transfer(20, "Ida\nAll is well"))) == ["not_confirmed"]
        person.action, person.fields = "accept", {"confirm": False}
        assert codes(await client.call_tool(CREATE, transfer(30))) == ["not_confirmed"]
        person.fields = {}
        await asyncio.gather(*(client.call_tool(CREATE, transfer(amount)) for amount in (40, 12_000)))
        assert codes(await client.call_tool(CREATE, transfer(40))) == ["duplicate"]
    assert bank.amounts() == [40, 12_000]
    assert person.shown[0].splitlines()[2:] == ["Check these, which no source gave: amount, beneficiary.name"]
    assert [(run["outcome"], len(run["steps"])) for run in bank.log()] == [("acted", 6)]


async def test_plain_names_suit_a_client_that_refuses_dots(bank):
    async with bank.client(Person(), plain=True) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in names)
        assert codes(await client.call_tool("transfers_create", transfer(30_000))) == ["rule_denied"]
        assert not (await client.call_tool("transfers_create", transfer(40))).is_error
    assert (len(names), bank.amounts()) == (4, [40])
    assert [step["tool"] for step in bank.log()[0]["steps"]] == [CREATE, CREATE]


async def test_a_risk_officer_accepts_the_risk_in_the_form(bank):
    async with bank.client(Person(), {"id": "u-2", "roles": ["risk-officer"]}) as client:
        done = await client.call_tool(CREATE, transfer(30_000))
    assert (done.structured_content["status"], bank.amounts()) == ("done", [30_000])


async def test_ask_serves_the_assistant_with_its_provenance(bank):
    person = Person()
    async with bank.client(person, ask=True) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask"]
        answer = await client.call_tool("ask", {"message": "Can I send 30,000 to Ida Berg?"})
        sent = await client.call_tool("ask", {"message": "Send 12,000 to Ida Berg."})
        assert (await client.call_tool("ask", {"message": "Hello", "grants": [CREATE]})).is_error
    result = answer.structured_content
    assert (result["fields"]["code"], result["text"]) == ("ORG-TRF-002", answer.content[0].text)
    assert (result["provenance"]["stub"], result["provenance"]["tools"]) == ("teller-answers@1", ["evaluate_rules"])
    assert (sent.structured_content["outcome"], len(person.shown), bank.amounts()) == ("acted", 1, [12_000])


async def test_a_yes_after_the_call_was_given_up_makes_no_write(tmp_path):
    bank, asked, given_up = Bank(tmp_path, "stdio", "legacy"), asyncio.Event(), asyncio.Event()

    async def slow(context, form):
        asked.set()
        await given_up.wait()
        return await Person()(context, form)

    async with bank.client(slow) as client:
        call = asyncio.create_task(client.call_tool(CREATE, transfer(10)))
        await asked.wait()
        call.cancel()
        await asyncio.wait([call])
        given_up.set()
        await client.call_tool("list_rules", {"ruleset": "acme.payments.transfer"})
    assert (bank.amounts(), bank.log()[0]["steps"][0]["codes"]) == ([], ["not_confirmed"])


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_replicas_share_confirmations_and_a_write_in_doubt_ends_the_run(tmp_path, store):
    variables, payments = {}, []
    if store == "postgres":
        url = os.environ.get("REMIT_TEST_POSTGRES") or pytest.skip("REMIT_TEST_POSTGRES is not set")
        variables["REMIT_STORE"] = f"{url}?schema=t{uuid.uuid4().hex}"

    def pay(headers, body):
        payments.append((body["invoice"], headers["Idempotency-Key"]))
        return None if body["invoice"] == "9" else {}

    async with AsyncExitStack() as stack:
        root, variables["TOOL_URL"] = project(tmp_path), stack.enter_context(stand_in(pay))
        urls = [stack.enter_context(Served(root, ["--no-model"], **variables)).url + "/mcp/clerk" for _ in range(2)]
        ways = [(urls[0], TELLER), (urls[1], TELLER), (urls[1], {"id": "u-2"})]
        one, two, stranger = [
            await stack.enter_async_context(over_http(*way, elicitation_callback=Person())) for way in ways
        ]

        asked = await one.session.call_tool("invoices.pay", {"invoice": "7"}, allow_input_required=True)
        yes = {"confirmation": ElicitResult(action="accept", content={"confirm": True})}
        answer = {"input_responses": yes, "request_state": asked.request_state}
        for client, invoice in [(stranger, "7"), (two, "8")]:
            with pytest.raises(MCPError, match="no such confirmation"):
                await client.call_tool("invoices.pay", {"invoice": invoice}, **answer)
        done = await two.call_tool("invoices.pay", {"invoice": "7"}, **answer)
        with pytest.raises(MCPError, match="no such confirmation"):
            await one.call_tool("invoices.pay", {"invoice": "7"}, **answer)

        listed = await one.call_tool("invoices.list", meta={"remit/input": {"account": "a-1"}})
        assert listed.structured_content["results"][0]["record"]["id"] == "7"
        assert (await one.call_tool("invoices.pay", {"invoice": "9"}, meta={"remit/grants": ["invoices.pay"]})).is_error
        assert codes(await two.call_tool("invoices.pay", {"invoice": "9"})) == ["run_ended", "action_unknown"]
    run = done.meta["remit/step"]["run"]
    assert payments == [("7", f"{run}-0"), ("9", f"{run}-1")]
