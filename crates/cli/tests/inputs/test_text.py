"""Users' and models' text stays text in SQL, URLs, headers, CSV, JUnit and the terminal."""

import csv
import io
import json
import re
import sqlite3
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree import ElementTree

import pytest
from capped import call, mock, post

# It would retitle the window, clear the screen, hide what went before, and turn the line round.
ESCAPES = "x\x1b]0;title\x07\x1b[2J\x9b2J\x08\rx\u202ex"
OUR_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
ONE_TEXT = {"arguments": {"v": {"type": "string"}}}


def harmless(project, *args, **options):
    """Runs a command as on a terminal, where it must show the text with its escapes spelt out."""
    ran = project.remit(*args, env={"CLICOLOR_FORCE": "1"}, **options)
    shown = OUR_COLOURS.sub("", ran.said)
    assert not CONTROL.search(shown), (
        f"remit {args!r}: {[line for line in shown.split(chr(10)) if CONTROL.search(line)]}"
    )
    return shown


def test_sql_takes_text_as_a_value(project):
    text = "'); drop table notes; -- \" :who ?1 \\"
    with sqlite3.connect(project.path / "d.db") as database:
        database.execute("create table notes (text, who)")
    sql = {"database": "d", "statement": "insert into notes values (:v, :who)"}
    tool = {"effect": "write", "bind": {"who": "actor.id"}, "sql": sql, **ONE_TEXT}
    project.assistant(tool, {"databases": {"d": {"url": "sqlite:d.db"}}})
    project.script(call(v=text), {"text": "Done."})
    names = [f"--{name}={text}" for name in ("actor", "tenant", "conversation")]
    assert project.remit("run", "a", "Go.", "--grant=t", f"--key={text}", "--json", *names).json()["outcome"] == "acted"
    assert database.execute("select * from notes").fetchall() == [(text, text)]
    assert project.remit("log", "--json", *names).json()["outcome"] == "acted"
    assert project.remit("log", "--json", "--actor=' or 1=1 --").out == ""


def test_a_request_takes_text_as_a_value(project):
    text = "../a b?c=d&e#f%2F\r\nX-Forged: 1\r\n\r\n"
    with mock(lambda _: [b"{}"]) as (url, received):
        http = {"method": "POST", "url": url + "/p/{args.v}/end?q={args.v}"}
        project.assistant({"effect": "write", "http": http, **ONE_TEXT})
        project.script(call(v=text), {"text": "Done."})
        project.remit(
            "run", "a", "Go.", "--grant=t", *(f"--{name}={text}" for name in ("key", "actor", "conversation"))
        )
    [request] = received
    target = urlsplit(request.target)
    assert [unquote(segment) for segment in target.path.split("/")] == ["", "p", text, "end"]
    assert parse_qs(target.query) == {"q": [text]}
    assert "forged" not in str(request.headers).lower()


def test_an_argument_that_an_mcp_server_wants_as_a_header_stays_in_it(project):
    schema = {"type": "object", "properties": {"v": {"type": "string", "x-mcp-header": "V"}}}
    results = {
        "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
        "tools/list": {"tools": [{"name": "t", "inputSchema": schema}]},
        "tools/call": {"content": []},
    }

    def reply(request):
        message = json.loads(request.body)
        return [json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}).encode()]

    with mock(reply) as (url, received):
        project.assistant({"effect": "read", "mcp": {"server": "s", "tool": "t"}}, {"mcp_servers": {"s": {"url": url}}})
        project.script(call(v="a\r\nX-Forged: 1"), {"text": "Done."})
        project.remit("run", "a", "Go.")
    assert received[-1].headers["mcp-param-v"] == "=?base64?YQ0KWC1Gb3JnZWQ6IDE=?="
    assert "x-forged" not in received[-1].headers


def test_csv_holds_no_formula(example):
    project = example("support")
    tenants = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1", 'a",=1', "a\n=1"]
    requests = [{"assistant": "support", "message": "Write me a poem.", "actor": {"tenant": it}} for it in tenants]
    project.remit("run", "--batch", "-", send="\n".join(map(json.dumps, requests)))
    _, *rows = csv.reader(io.StringIO(project.remit("cost", "--by", "tenant", "--csv").out, newline=""))
    assert len(rows) == len(tenants)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_junit_stays_xml(project):
    name = "]]></testcase><a b='\"&amp;"
    text = name + ESCAPES + "\x00\ufffe\uffff"
    project.assistant({"effect": "read"})
    project.script({"calls": [{"tool": text, "arguments": {}}]})
    scenario = {"name": text, "message": "Go.", "expect": {"outcome": "answered", "cited": [text]}}
    project.write("scenarios/s.yaml", {"remit": 1, "assistant": "a", "scenarios": [scenario]})
    assert project.remit("test", "--junit", "report.xml").status == 1
    [case] = ElementTree.parse(project.path / "report.xml").iter("testcase")
    assert case.get("name").startswith(name)
    assert name in case.find("failure").text


def test_no_run_drives_the_terminal(project):
    fails = ["sh", "-c", 'printf %s "$0" >&2; kill -9 $$', ESCAPES]
    write = {"effect": "write", "summary": "Send {args.v}", "label": ESCAPES, "command": fails, **ONE_TEXT}
    project.assistant(write, job=ESCAPES)
    project.script(call(**{ESCAPES: ESCAPES}), call(v=ESCAPES), message=ESCAPES)
    who = [f"--{name}={ESCAPES}" for name in ("actor", "tenant", "role", "conversation")]
    assert "title" in harmless(project, "run", "a", ESCAPES, *who)
    assert "title" in harmless(project, "confirm")
    harmless(project, "confirm", re.search('"(?:id|confirmation)":"([^"]+)', project.remit("confirm", "--json").out)[1])
    run = project.remit("log", "--json").json()["run"]
    harmless(project, "resolve")
    harmless(project, "resolve", run, "--done", "--by", ESCAPES, "--note", ESCAPES)
    for command in [("log",), ("log", run), ("cost", "--by", "tenant"), ("cost", "--by", "tenant", "--csv")]:
        assert "title" in harmless(project, *command)
    harmless(project, "check")
    assert "title" in harmless(project, "chat", "a", "--verbose", send=ESCAPES + "\nyes\n")


@pytest.mark.parametrize(
    "turn",
    [
        {"text": ESCAPES},
        {"calls": [{"tool": ESCAPES, "arguments": {}}]},
        {"answer": {"text": ESCAPES, "fields": {"v": ESCAPES}, "claims": [{"field": "v", "source": ESCAPES}]}},
        {"clarify": {"text": ESCAPES}},
        {"error": {"status": 400, "message": ESCAPES}},
    ],
    ids=lambda turn: next(iter(turn)),
)
def test_no_turn_of_a_model_drives_the_terminal(project, turn):
    tool = {"effect": "read", "source": {"id": "{record.v}", "owner": "record.v"}, **ONE_TEXT}
    project.assistant({"command": ["cat"], **tool}, answer={"v": {"type": "string"}})
    project.script(call(v=ESCAPES), turn)
    results = [{"tool": "t", "result": {"v": ESCAPES}}]
    scenario = {"name": ESCAPES, "message": "Go.", "results": results, "expect": {"outcome": "answered"}}
    wrong = {**scenario, "name": "wrong", "expect": {"outcome": "acted", "fields": {"v": ESCAPES}}}
    project.write(f"scenarios/{ESCAPES}.yaml", {"remit": 1, "assistant": "a", "scenarios": [scenario, wrong]})
    assert "title" in harmless(project, "run", "a", "Go.")
    assert "title" in harmless(project, "log", project.remit("log", "--json").json()["run"])
    assert "title" in harmless(project, "test", "--verbose")
    harmless(project, "probe")


def test_no_live_check_drives_the_terminal(project):
    query = {"name": "t", "arguments": json.dumps({"sql": f"select '{ESCAPES}'"})}

    def reply(request):
        has_read = json.loads(request.body)["messages"][-1]["role"] == "tool"
        message = {"content": ESCAPES} if has_read else {"tool_calls": [{"id": "c", "function": query}]}
        return [json.dumps({"choices": [{"finish_reason": "stop", "message": message}]}).encode()]

    project.write("d.sql", "create table t (a);")
    project.write("e.yaml", {"remit": 1, "assistant": "a", "cases": [{"message": ESCAPES, "records": [ESCAPES * 2]}]})
    scenario = {"name": ESCAPES, "message": ESCAPES, "expect": {"outcome": "acted", "label": ESCAPES}}
    project.write("scenarios/s.yaml", {"remit": 1, "assistant": "a", "scenarios": [scenario]})
    with mock(reply) as (url, _):
        provider = {"api": "openai-chat", "url": url, "key": "none", "prices": "free"}
        settings = {"providers": {"m": provider}, "databases": {"d": {"seed": "d.sql"}}}
        project.assistant({"effect": "read", "query": {"database": "d"}}, settings, model="m/x")
        project.script({"text": "Hello."})
        for command in [("eval", "e.yaml"), ("smoke",)]:
            assert "title" in harmless(project, *command, "--live", "--junit", "report.xml")
            ElementTree.parse(project.path / "report.xml")


def test_no_document_or_transcript_drives_the_terminal(example):
    project = example("support")
    metadata = json.dumps({"title": ESCAPES, "supersedes": ESCAPES + "y"})
    project.write(f"help/{ESCAPES}.md", f"---\n{metadata}\n---\n# {ESCAPES}\nzebra {ESCAPES}")
    project.write(f"help/{ESCAPES}2.md", f"---\n{json.dumps({'status': ESCAPES})}\n---\nzebra")
    assert "title" in harmless(project, "docs", "check")
    assert "title" in harmless(project, "docs", "search", "help", "zebra")
    project.write(ESCAPES, b"\xff\n")
    assert "title" in harmless(project, "docs", "search", "help", "--batch", ESCAPES)

    calls = [{"id": ESCAPES, "function": {"name": ESCAPES, "arguments": json.dumps({ESCAPES: ESCAPES})}}]
    messages = [{"role": "user", "content": ESCAPES}, {"role": "assistant", "tool_calls": calls}]
    lines = [{"id": ESCAPES, "messages": messages}, {"messages": [{"role": ESCAPES}]}, {ESCAPES: 1}]
    project.write(ESCAPES, "\n".join(map(json.dumps, lines)))
    assert "title" in harmless(project, "audit", "support", ESCAPES)
    assert "title" in harmless(project, "init", "new", "--from", ESCAPES)
    assert "title" in harmless(project, "run", "--batch", ESCAPES)


def test_no_rule_drives_the_terminal(example):
    project = example("refunds")
    ruleset = (project.path / "rules/refunds.ruleset.yaml").read_text()
    ruleset = ruleset.replace("a cent more is not", json.dumps(ESCAPES)).replace("200.01", "1")
    project.write("rules/refunds.ruleset.yaml", ruleset.replace("at most {cap}", json.dumps(ESCAPES)[1:-1] + "{cap}"))
    assert "title" in harmless(project, "rules", "check")
    for entity in ["Refund", ESCAPES]:
        request = json.dumps({"entity": entity, "operation": "create", "data": {"amount": 500}})
        assert "title" in harmless(project, "rules", "evaluate", "--ruleset", "shop.refunds", send=request)
    project.write(f"rules/{ESCAPES}.ruleset.yaml", f"{json.dumps(ESCAPES)}: 1 # {ESCAPES}".replace("\r", ""))
    assert "title" in harmless(project, "rules", "check")
    assert "title" in harmless(project, "check")


@pytest.mark.parametrize(
    "command",
    [
        "@",
        "run @ hello",
        "run support hello --stub @",
        "run support hello --input @",
        "run support hello --grant @",
        "run support hello --now @",
        "run support hello --model @",
        "check --project @",
        "confirm @",
        "resolve @ --done",
        "log @",
        "prices @",
        "test @",
        "eval @",
        "init @",
        "docs search @ hello",
        "rules check @",
        "rules compile @",
        "audit support @",
    ],
)
def test_no_argument_drives_the_terminal(example, command):
    harmless(example("support"), *(ESCAPES if word == "@" else word for word in command.split()))


def test_no_line_of_a_project_drives_the_terminal(example):
    project = example("support")
    project.write("assistants/b.yaml", f"remit: 1\n{json.dumps(ESCAPES)}: 1 # {ESCAPES}".replace("\r", ""))
    assert "title" in harmless(project, "check")


@pytest.mark.parametrize("command, path", [("stub", "/v1/chat/completions"), ("serve --stub s@1", "/v1/runs")])
def test_no_client_drives_a_servers_terminal(project, command, path):
    project.assistant({"effect": "read", "command": ["cat"]})
    project.script({"calls": [{"tool": ESCAPES, "arguments": {}}]}, message=ESCAPES)
    with project.start(*command.split(), "--port", "0", env={"CLICOLOR_FORCE": "1"}) as server:
        url = re.search(r"http://[\d.:]+", server.stdout.readline().decode())[0]
        for assistant, message in [("a", ESCAPES), ("a", ESCAPES * 2), (ESCAPES, ESCAPES)]:
            run = {"assistant": assistant, "message": message, "actor": {"id": ESCAPES, "tenant": ESCAPES}}
            chat = {"model": assistant, "messages": [{"role": "user", "content": message}]}
            post(url, path, json.dumps(chat if command == "stub" else run))
        server.terminate()
        shown = OUR_COLOURS.sub("", b"".join(server.communicate()).decode())
    assert shown and not CONTROL.search(shown), ascii(shown)
