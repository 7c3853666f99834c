"""Long numbers keep their digits, and half an emoji loses no message, wherever JSON comes in."""

import json
import sqlite3
import sys
from decimal import Decimal

import pytest
from capped import mock, post

ID, NEIGHBOUR = 89470000123456789017, 89470000123456789018
FRACTION = "1.234567890123456789"
# The text of a JSON object, and what must be read from it.
SENT = f'{{"id": {ID}, "rate": {FRACTION}, "note": "cut \\ud83d"}}'
READ = {"id": ID, "rate": Decimal(FRACTION), "note": "cut \ufffd"}
ARGUMENTS = {"id": {"type": "integer"}, "rate": {"type": "number"}, "note": {"type": "string"}}
WRITE = {"effect": "write", "arguments": ARGUMENTS}
ALWAYS = {"tools": [{"tool": "t", "authorize": "always"}]}


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def script(project, *calls):
    """A stub whose arguments are written as they are given here."""
    turns = "".join(f"      - calls: [{{ tool: t, arguments: {arguments} }}]\n" for arguments in calls)
    head = "remit: 1\nname: s\nversion: 1\nscripts:\n  - assistant: a\n    message: Go.\n    turns:\n"
    project.write("stubs/s.yaml", f"{head}{turns}      - text: Done.\n")


def run(project, **request):
    line = json.dumps({"assistant": "a", "message": "Go.", **request})
    return exactly(project.remit("run", "--batch", "-", send=line).out)


def verdicts(result):
    return [" ".join(step["codes"]) or step["verdict"] for step in result["steps"] if step["tool"] == "t"]


def over_mcp(project, arguments):
    """The result of calling the tool as an MCP client."""
    params = f'{{"name": "t", "arguments": {arguments}}}'
    with project.serving("serve", "--no-model") as url:
        _, reply = post(url, "/mcp/a", f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}')
    return exactly(reply)["result"]["structuredContent"]


def events(*each):
    return "".join(f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n" for event in each)


def replies():
    """For each API, a plain and a streamed reply that call the tool with `SENT`."""
    usage, halves = {"input_tokens": 1, "output_tokens": 1}, [SENT[:20], SENT[20:]]
    use = {"type": "tool_use", "id": "c", "name": "t", "input": {}}
    message = {"type": "message", "role": "assistant", "content": [use], "stop_reason": "tool_use", "usage": usage}
    deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
    yield "anthropic-messages", json.dumps(message).replace('"input": {}', f'"input": {SENT}')
    yield (
        "anthropic-messages",
        events(
            {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": use},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
            {"type": "message_stop"},
        ),
    )
    item = {"type": "function_call", "id": "f", "call_id": "c", "name": "t", "arguments": SENT}
    response = {"status": "completed", "output": [item], "usage": usage, "user": "\ud83d"}
    yield "openai-responses", json.dumps(response)
    yield "openai-responses", events({"type": "response.completed", "response": response})

    def chat(part, arguments, finish):
        call = {"index": 0, "id": "c", "type": "function", "function": {"name": "t", "arguments": arguments}}
        choice = {"index": 0, part: {"content": "\ud83d", "tool_calls": [call]}, "finish_reason": finish}
        return {"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}

    yield "openai-chat", json.dumps(chat("message", SENT, "tool_calls"))
    yield "openai-chat", events(chat("delta", halves[0], None), chat("delta", halves[1], "tool_calls"))


@pytest.mark.parametrize("api, reply", list(replies()), ids=lambda it: it if len(it) < 20 else it[0])
def test_a_models_arguments_reach_the_tool_and_go_back_to_the_model(project, api, reply):
    kind = "application/json" if reply.startswith("{") else "text/event-stream"
    with mock(lambda _: [b"{}"]) as (tool, sent), mock(lambda _: [reply.encode()], kind) as (provider, asked):
        providers = {"p": {"api": api, "url": provider, "key": "none", "prices": "free"}}
        http = {"method": "POST", "url": tool}
        project.assistant({**WRITE, "http": http}, {"providers": providers}, model="p/m", **ALWAYS)
        result = exactly(project.remit("run", "a", "Go.", "--live", "--json").out)
    assert [exactly(request.body) for request in sent] == [READ]
    assert result["actions"][0]["arguments"] == READ
    assert str(ID).encode() in asked[1].body and FRACTION.encode() in asked[1].body


MCP_SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": '{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {}}',
        "tools/list": '{"tools": [{"name": "t", "description": "\\\\ud83d", "inputSchema": {"type": "object"}}]}',
        "tools/call": sys.argv[1],
    }.get(asked["method"])
    if "id" in asked:
        answer = f'"result": {result}' if result else '"error": {"code": -32601, "message": "no"}'
        print(f'{{"jsonrpc": "2.0", "id": {json.dumps(asked["id"])}, {answer}}}', flush=True)
"""


@pytest.mark.parametrize("back_end", ["http", "command", "mcp structured", "mcp text", "sql"])
def test_a_tools_result(project, back_end):
    as_text = json.dumps({"content": [{"type": "text", "text": SENT}]})
    answer = as_text if back_end == "mcp text" else f'{{"content": [], "structuredContent": {SENT}}}'
    project.write("server.py", MCP_SERVER)
    project.write("result", answer)
    project.write("sent", SENT)
    with sqlite3.connect(project.path / "d.db") as database:
        database.execute("create table t (v json)")
    settings = {
        "mcp_servers": {"s": {"command": ["sh", "-c", f'exec {sys.executable} server.py "$(cat result)"']}},
        "databases": {"d": {"url": "sqlite:d.db"}},
    }
    with mock(lambda _: [SENT.encode()]) as (url, _):
        back_ends = {
            "http": {"method": "POST", "url": url},
            "command": ["cat", "sent"],
            "mcp": {"server": "s", "tool": "t"},
            "sql": {"database": "d", "statement": f"insert into t values ('{SENT}') returning v"},
        }
        key = back_end.split()[0]
        project.assistant({"effect": "write", key: back_ends[key]}, settings, **ALWAYS)
        result = over_mcp(project, "{}")
    assert result["status"] == "done"
    assert result["results"][0]["record"] == ({"v": READ} if key == "sql" else READ)


def test_neighbouring_ids_are_not_granted_grounded_or_duplicates(project):
    tool = {"effect": "write", "arguments": {"id": {"type": "integer"}}, "command": ["cat"]}
    script(project, f"{{ id: {ID} }}", f"{{ id: {NEIGHBOUR} }}", f"{{ id: {ID}.0 }}")
    project.assistant(tool, **ALWAYS)
    result = run(project)
    assert verdicts(result) == ["allowed", "allowed", "duplicate"]
    assert [action["arguments"] for action in result["actions"][:2]] == [{"id": ID}, {"id": NEIGHBOUR}]

    project.assistant({**tool, "grounded": ["id"]}, input={"id": {"type": "integer"}}, **ALWAYS)
    assert verdicts(run(project, input={"id": NEIGHBOUR})) == ["ungrounded", "allowed", "ungrounded"]

    project.assistant(tool)
    grants = [{"tool": "t", "arguments": {"id": ID}}] * 2
    assert verdicts(run(project, grants=grants)) == ["allowed", "awaiting"]


def test_neighbouring_fractions_are_not_grounded(project):
    tool = {"effect": "read", "arguments": {"v": {"type": "number"}}, "grounded": ["v"], "command": ["true"]}
    project.assistant(tool, input={"v": {"type": "number"}})
    script(project, "{ v: 1.234567890123456788 }", f"{{ v: {FRACTION} }}")
    ran = project.remit("run", "a", "Go.", "--input", f"v={FRACTION}", "--json")
    assert verdicts(ran.json()) == ["ungrounded", "allowed"]


def test_a_pause_keeps_the_digits_in_the_store(project):
    with mock(lambda _: [b"{}"]) as (url, sent):
        project.assistant({**WRITE, "http": {"method": "POST", "url": url}})
        script(project, f"{{ id: {ID}, rate: {FRACTION}, note: cut \ufffd }}")
        confirmation = run(project)["confirmation"]
        project.remit("confirm", confirmation["id"])
    assert [confirmation["calls"][0]["arguments"], *(exactly(request.body) for request in sent)] == [READ, READ]


def test_a_schema_in_yaml_holds_long_numbers(project):
    either = {"id": {"type": "integer", "enum": [ID, ID + 2], "maximum": NEIGHBOUR}}
    project.assistant({"effect": "read", "arguments": either, "command": ["cat"]})
    script(project, *(f"{{ id: {ID + step} }}" for step in range(3)))
    assert verdicts(run(project)) == ["allowed", "bad_arguments", "bad_arguments"]


def test_sqlite_is_given_every_digit_or_nothing(project):
    with sqlite3.connect(project.path / "d.db") as database:
        database.execute("create table t (id text, rate text, note text)")
    sql = {"database": "d", "statement": "insert into t values (:id, :rate, :note)"}
    project.assistant({**WRITE, "sql": sql}, {"databases": {"d": {"url": "sqlite:d.db"}}}, **ALWAYS)
    script(project, f"{{ id: {ID}, rate: 1.5, note: a }}", f"{{ id: 1, rate: {FRACTION}, note: a }}")
    assert [action["status"] for action in run(project)["actions"]] == ["done", "failed"]
    assert database.execute("select * from t").fetchall() == [(str(ID), "1.5", "a")]


def gated(project, rule, url):
    ruleset = {
        "ruleCascade": "1.0.0",
        "kind": "RuleSet",
        "metadata": {"id": "r", "version": "1.0.0", "title": "Rules"},
        "scope": [{"level": "organization", "id": "o"}],
        "entities": {"E": {"schema": {"$ref": "e.json#/E"}}},
        "rules": [{"id": "rule", "target": {"entity": "E"}, "operations": ["pay"], **rule}],
        "messages": {"en": {"m": "No."}},
    }
    project.write("rules/r.ruleset.json", ruleset)
    project.write("rules/e.json", {"E": {}})
    tool = {"effect": "write", "arguments": {"v": {"type": "number"}}, "http": {"method": "POST", "url": url}}
    rules = {"ruleset": "r", "entity": "E", "operation": "pay"}
    project.assistant({**tool, "rules": rules}, input={"v": {"type": "number"}}, **ALWAYS)


@pytest.mark.parametrize(
    "condition",
    [
        "data.v == ctx.input.v",
        "data.v in [ctx.input.v]",
        "text(data.v) == text(ctx.input.v)",
        "data.v - ctx.input.v == 0",
        "text(sum([data.v], item / 100)) == text(max(ctx.input.v, 0) / 100)",
    ],
)
@pytest.mark.parametrize("right", [1234567890123456789, 4111111111111111, ID])
def test_the_gate_tells_long_numbers_apart(project, condition, right):
    finding = {"code": "A-1", "message": "m"}
    with mock(lambda _: [b"{}"]) as (url, sent):
        gated(
            project, {"kind": "validation", "assert": {"expr": condition}, "severity": "error", "finding": finding}, url
        )
        script(project, f"{{ v: {right + 1} }}", f"{{ v: {right} }}")
        assert verdicts(run(project, input={"v": right})) == ["rule_denied", "allowed"]
    assert [exactly(request.body) for request in sent] == [{"v": right}]


def test_a_computed_value_keeps_its_digits(project):
    values = {"/to": "ctx.input.v", "/next": "ctx.input.v + 1", "/same": "data.v", "/third": "1 / 3"}
    assign = [{"field": field, "value": {"expr": value}} for field, value in values.items()]
    with mock(lambda _: [b"{}"]) as (url, sent):
        gated(project, {"kind": "compute", "assign": assign}, url)
        script(project, f"{{ v: {FRACTION} }}")
        run(project, input={"v": ID})
    rate, third = Decimal(FRACTION), Decimal("0.333333333333333")
    assert exactly(sent[0].body) == {"v": rate, "to": ID, "next": NEIGHBOUR, "same": rate, "third": third}


def test_a_transcript_the_guard_and_an_mcp_client(project):
    def messages(arguments):
        use = f'{{"type": "tool_use", "id": "c", "name": "t", "input": {arguments}}}'
        return f'[{{"role": "user", "content": "Use {ID} \\ud83d"}}, {{"role": "assistant", "content": [{use}]}}]'

    project.assistant({**WRITE, "grounded": ["id"], "command": ["cat"]}, **ALWAYS)
    right, wrong = messages(SENT), messages(SENT.replace(str(ID), str(NEIGHBOUR)))
    audited = project.remit("audit", "a", "-", "--json", send=f"{right}\n{wrong}\n").out.splitlines()
    assert [verdicts(json.loads(line)) for line in audited] == [["allowed"], ["ungrounded"]]

    project.assistant({**WRITE, "command": ["cat"]}, **ALWAYS)
    with project.serving("serve", "--no-model") as url:
        _, guarded = post(url, "/v1/guard", f'{{"assistant": "a", "messages": {right}}}')
    assert exactly(guarded)["steps"][0]["arguments"] == READ
    assert over_mcp(project, SENT)["results"][0]["record"] == READ


def test_long_numbers_leave_digests_as_they_were(project):
    """The digests are those that release 0.1.0 gave these files."""
    choices = {"type": "integer", "enum": [ID], "maximum": str(NEIGHBOUR)}
    project.assistant({"effect": "read", "arguments": {"id": choices}, "command": ["cat"]})
    script(project, f"{{ id: {ID}, rate: {FRACTION}, price: 19.90, count: 1e2 }}")
    assert run(project)["provenance"]["contract"].startswith("sha256:d522e4f92f29d3af")
    assert "sha256:36d4858db39cca9f" in (project.path / "remit.lock").read_text()
