"""The client against a real `remit serve`, and against a gateway that breaks."""

import json
import os
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import resources

import pytest
from remitrun import Problem, Remit, types

KEY = "a-service-key-for-tests"
ACTOR = {"id": "c-1"}
WHERE = {"assistant": "support", "message": "Where is order 1001?", "actor": ACTOR}
CANCEL = {**WHERE, "message": "Cancel order 1002."}


@pytest.fixture(scope="module")
def remit(serve):
    return Remit(serve(None, "--stub", "support-answers", key=KEY), KEY)


@pytest.fixture
def gateway():
    """Gives a client of a server that answers each request with these bytes, and the headers that it was sent."""
    replies, heard = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            heard.append(self.headers)
            self.wfile.write(replies.pop(0))

        do_POST = do_GET

    def start(*given):
        replies.extend(given)
        return Remit(f"http://127.0.0.1:{server.server_port}", KEY), heard

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield start
        server.shutdown()


def problem(call, *arguments, **options):
    with pytest.raises(Problem) as raised:
        call(*arguments, **options)
    return raised.value


def test_a_run_reports_its_events_and_can_be_fetched_again(remit):
    steps, events = [], []
    result = Remit(remit.url + "/", KEY, steps.append).run(WHERE, on_event=lambda *event: events.append(event))
    assert (result["outcome"], result["text"]) == ("answered", "Order 1001 has shipped.")
    assert steps == result["steps"]
    assert events[:2] == [("run", {"run": result["run"]}), ("call", {"tool": "orders.lookup"})]
    assert remit.result(result["run"], actor=ACTOR) == result
    assert problem(remit.result, result["run"], actor={"id": "c-2"}).status == 404


def test_a_pause_is_listed_and_is_answered_once(remit):
    pause = remit.run({**CANCEL, "conversation": "pause"})["confirmation"]
    assert [it["id"] for it in remit.confirmations(actor=ACTOR)["confirmations"]] == [pause["id"]]
    assert remit.conversation("support", "pause", actor=ACTOR)["confirmation"] == pause
    assert remit.confirm(pause["id"], {"confirm": False})["outcome"] == "declined"
    assert problem(remit.confirm, pause["id"], {"confirm": True}).status == 404


def test_a_conversation_under_any_names_is_read_and_erased(remit):
    actor, name = {"id": "Zoë 李"}, "a/b ?#é"
    remit.run({**WHERE, "message": "Thank you!", "actor": actor, "conversation": name})
    messages = remit.conversation("support", name, actor=actor)["messages"]
    assert [message["text"] for message in messages] == ["Thank you!", "You're welcome!"]
    assert remit.erase({"actor": actor["id"]})["conversations"] == 1
    assert problem(remit.conversation, "support", name, actor=actor).status == 404


def test_the_guard_judges_a_call(remit):
    call = {"id": "a", "function": {"name": "orders_refund", "arguments": "{}"}}
    messages = [{"role": "user", "content": "Refund it."}, {"role": "assistant", "tool_calls": [call]}]
    [step] = remit.guard({"assistant": "support", "actor": ACTOR, "messages": messages})["steps"]
    assert (step["verdict"], step["codes"]) == ("rejected", ["unknown_tool"])


def test_a_ruleset_is_evaluated(serve):
    remit = Remit(serve("refunds", "--no-model"), None)
    request = {"ruleset": "shop.refunds", "entity": "Refund", "operation": "create"}
    assert [remit.evaluate({**request, "data": {"amount": n}})["decision"] for n in (20, 500)] == ["allow", "deny"]


def test_a_problem_has_the_servers_words_and_the_key_is_not_shown(remit):
    refused = problem(Remit(remit.url, "wrong").run, WHERE)
    assert (refused.status, str(refused)) == (401, "401: the service key is wrong")
    assert KEY not in repr(remit)


def test_a_gateways_own_error_is_a_problem(gateway):
    remit, _ = gateway(b"HTTP/1.1 503 Away\r\nRetry-After: 7\r\n\r\n<h1>Away</h1>")
    away = problem(remit.run, WHERE)
    assert (away.status, away.detail, away.retry_after) == (503, "<h1>Away</h1>", 7)


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (b'\r\n: waiting\n\nevent: problem\ndata: {"status": 409, "detail": "busy"}\n\n', 409),
        (b'\r\nevent: result\ndata: {"outco', 503),
        (b"Transfer-Encoding: chunked\r\n\r\nff\r\nevent: result\n", 503),
    ],
)
def test_a_stream_with_no_result_is_a_problem(gateway, rest, status):
    remit, _ = gateway(b"HTTP/1.1 200 OK\r\n" + rest)
    assert problem(remit.run, WHERE).status == status


def test_the_key_does_not_follow_a_redirect(gateway):
    remit, heard = gateway(b"HTTP/1.1 302 Found\r\nLocation: /other\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n{}")
    remit.confirmations()
    assert [headers["Authorization"] for headers in heard] == [f"Bearer {KEY}", None]


def test_the_types_are_marked_and_have_the_members_that_the_server_describes(remit):
    assert (resources.files("remitrun") / "py.typed").is_file()
    with urllib.request.urlopen(remit.url + "/openapi.json") as response:
        schemas = json.load(response)["components"]["schemas"]
    for kind in (types.Result, types.Step, types.Confirmation, types.Conversation):
        schema = schemas[kind.__name__]
        assert kind.__required_keys__ == set(schema["required"])
        assert set(kind.__annotations__) == set(schema["properties"])


@pytest.mark.parametrize(("answer", "outcome"), [("n", "declined: "), ("y", "acted: Order 1002 is cancelled.")])
def test_the_manuals_program_asks_before_a_write(remit, shown, answer, outcome):
    env = {**os.environ, "REMIT_URL": remit.url, "REMIT_SERVICE_KEY": KEY}
    command = [sys.executable, "-c", shown("packages.md", "cancel.py")]
    said = subprocess.run(command, env=env, input=answer, stdout=subprocess.PIPE, text=True, timeout=60).stdout
    before, after = said.split("[y/N]")
    assert "orders.lookup allowed" in before and outcome in after
