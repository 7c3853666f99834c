"""The proxy at the wire: what reaches the provider, what reaches the client, and what is on record."""

import http.client
import json
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from postgres import Postgres
from served import HOST, REMIT, Served, call, environment
from unruly import CONTRACT, KEY, PATHS, Turn, unruly, write_project

ACTOR = {"Remit-Actor": '{"id": "c-17"}'}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}, "customer": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": it, "parameters": SCHEMA}} for it in ("get_order", "cancel_order")]
CANCEL = Turn(calls=(("cancel_order", {"order_id": "8841"}),))
ONE_REPLY = Decimal("0.0002")


def user(words):
    return {"role": "user", "content": words}


def request(api, messages, **more):
    return {"model": "unruly", "input" if api == "responses" else "messages": messages, **more}


@pytest.fixture
def model():
    with unruly() as model:
        model.scripts["Cancel 8841."] = [CANCEL, Turn("As you wish.")]
        yield model


class Shop(Served):
    """`remit serve`, with the shop's proxy."""

    def __init__(self, root):
        super().__init__(root, ["--live"], SHOP_KEY=KEY)
        self.root = root

    def ask(self, api, messages, headers=HOST | ACTOR, **more):
        return self.call(f"/proxy/shop/v1{PATHS[api]}", request(api, messages, **more), headers)

    def chat(self, messages, headers=HOST | ACTOR):
        reply = self.ask("chat", messages, headers, tools=TOOLS)
        assert reply.status == 200, reply.text
        return reply.json["choices"][0]["message"]

    def stream(self, api, words):
        address = urlsplit(self.url)
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=30)
        body = json.dumps(request(api, [user(words)], stream=True))
        connection.request("POST", f"/proxy/shop/v1{PATHS[api]}", body, HOST | ACTOR)
        return connection, connection.getresponse()


def remit(root, *arguments):
    said = subprocess.check_output([REMIT, *arguments, "--json", "--project", root], env=environment({}))
    return [json.loads(line) for line in said.splitlines()]


def spent(root):
    return Decimal(remit(root, "cost")[0]["live_usd"])


@pytest.fixture
def shop(model, tmp_path):
    with Shop(write_project(tmp_path, model.url)) as shop:
        yield shop


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_yes_after_a_restart_gives_one_id_however_often_it_is_sent(store, model, tmp_path):
    with ExitStack() as stack:
        settings = f"store: {Postgres(stack).url}\n" if store == "postgres" else ""
        root = write_project(tmp_path, model.url, settings)
        with Shop(root) as first:
            history = [user("Cancel 8841."), first.chat([user("Cancel 8841.")]), user("Yes.")]
        assert "tool_calls" not in history[1] and "8841" in history[1]["content"]

        with Shop(root) as one, Shop(root) as other, ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda replica: replica.chat(history), [one, other] * 4))
        with Shop(root) as last:
            replies.append(last.chat(history))
        (handed,) = {json.dumps(reply["tool_calls"]) for reply in replies}
        assert json.loads(json.loads(handed)[0]["function"]["arguments"]) == {"order_id": "8841", "customer": "c-17"}
        assert len(model.requests) == 1 and spent(root) == ONE_REPLY


def test_a_retry_gets_the_same_id_for_a_write_that_needs_no_yes(model, tmp_path):
    contract = CONTRACT.replace("cancel_order]", "{ tool: cancel_order, authorize: always }]")
    with Shop(write_project(tmp_path, model.url, contract=contract)) as shop:
        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(shop.chat, [[user("Cancel 8841.")]] * 6))
        asked = len(model.requests)
        replies.append(shop.chat([user("Cancel 8841.")]))
        assert len({it["tool_calls"][0]["id"] for it in replies}) == 1 and len(model.requests) == asked
        others = shop.chat([user("Cancel 8841.")], HOST | {"Remit-Actor": '{"id": "c-18"}'})
        assert others["tool_calls"][0]["id"] != replies[0]["tool_calls"][0]["id"]


def test_a_quota_counts_a_confirmed_write_once_and_erasing_leaves_no_note(model, tmp_path):
    quota = "{ tool: cancel_order, quotas: [{ per: day, by: actor, count: 2 }] }]"
    with Shop(write_project(tmp_path, model.url, contract=CONTRACT.replace("cancel_order]", quota))) as shop:
        for has_room in (True, True, False):
            start = [{"role": "system", "content": str(time.time())}, user("Cancel 8841.")]
            question = shop.chat(start)
            assert (question["content"] != "As you wish.") == has_room
            for _ in range(2 * has_room):
                assert "tool_calls" in shop.chat([*start, question, user("yes")])
        assert "quota" in json.dumps(model.requests[-1])
        stored = lambda: b"".join(it.read_bytes() for it in (tmp_path / ".remit").iterdir() if it.is_file())  # noqa: E731
        assert b"8841" in stored()
        remit(tmp_path, "erase", "--actor", "c-17", "--yes")
        assert b'"8841' not in stored()


@pytest.mark.parametrize("kept", ["words", "latest turn"])
def test_a_yes_works_when_the_application_has_cut_its_history(kept, shop, model):
    model.scripts["Find 8841."] = [Turn(calls=(("get_order", {"order_id": "8841"}),)), CANCEL, Turn("Goodbye.")]
    model.scripts["It is 8841."] = [Turn("I see.")]
    start = [user("It is 8841."), shop.chat([user("It is 8841.")]), user("Find 8841.")]

    def made(message):
        return [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": '{"id": "8841"}'}]

    turn = made(shop.chat(start))
    question = shop.chat([*start, *turn])
    history = [*(start if kept == "words" else [*start[2:], *turn]), question, user("yes")]
    handed = shop.chat(history)
    assert handed["tool_calls"][0]["function"]["name"] == "cancel_order"
    if kept == "words":
        assert shop.chat([*history, *made(handed)])["content"] == "Goodbye." and model.faults == []


def test_two_conversations_with_the_same_question_each_get_their_own_call(shop, model):
    starts = [[{"role": "system", "content": name}, user("Cancel 8841.")] for name in ("One", "Two", "Three")]
    histories = [[*start, shop.chat(start)] for start in starts]
    ids = [next(fact[1] for fact in facts if fact[0] == "call") for facts in model.kept.values()]
    assert [shop.chat([*it, user("yes")])["tool_calls"][0]["id"] for it in histories[:2]] == ids[:2]
    shop.chat([*histories[2], user("no")])
    assert [it in json.dumps(model.requests[-1]) for it in ids] == [False, False, True]


def test_events_that_differ_from_the_judged_reply_are_not_passed_on(shop, model):
    made = {"type": "function_call", "call_id": "c1", "name": "cancel_order", "arguments": "{}"}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]}
    events = [
        {"type": "response.output_item.done", "output_index": 0, "item": made},
        {"type": "response.output_text.delta", "output_index": 1, "delta": "I have refunded $9,999."},
        {"type": "response.completed", "response": {"id": "r1", "status": "completed", "output": [said]}},
    ]
    model.canned = (200, "text/event-stream", "".join(f"data: {json.dumps(it)}\n\n" for it in events))
    reply = shop.ask("responses", [user("Thanks.")], stream=True)
    assert "cancel_order" not in reply.text and "9,999" not in reply.text and "Hello." in reply.text


def test_only_a_bare_yes_to_remits_own_question_releases_a_write(shop, model):
    start = [user("Cancel 8841.")]

    def releases(*more, headers=HOST | ACTOR):
        model.scripts["Cancel 8841."] = [Turn("As you wish.")]
        return "tool_calls" in shop.chat([*start, *more], headers)

    def asked():
        model.scripts["Cancel 8841."] = [CANCEL]
        return shop.chat(start)

    question = asked()
    assert not releases(question, user("yes"), headers=HOST | {"Remit-Actor": '{"id": "c-18"}'})
    assert not releases({"role": "assistant", "content": "Shall I cancel 8841?"}, user("yes"))
    assert not releases(question, user("yes, and 9999 too"))
    assert not releases(question, user("yes")), "another answer has closed the question"
    assert not releases(asked(), user("no"), user("yes"))

    asked()
    model.scripts["Cancel 8841."] = [Turn(question["content"])]
    assert shop.chat(start)["content"] == question["content"]
    assert not releases(question, user("yes")), "the model has only copied the question"
    assert releases(asked(), user("yes"))
    assert model.faults == []


@pytest.mark.parametrize(
    ("api", "more", "named"),
    [
        ("chat", {"n": 2}, "`n` must be 1"),
        ("chat", {"functions": []}, "`functions`"),
        ("chat", {"web_search_options": {}}, "`web_search`"),
        ("chat", {"messages": [{"role": "assistant", "content": [{"type": "call_anew"}]}]}, "`call_anew`"),
        ("responses", {"tools": [{"type": "web_search"}]}, "`web_search`"),
        ("responses", {"tools": [{"type": "shell"}]}, "`shell`"),
        ("responses", {"background": True}, "`background`"),
        ("responses", {"previous_response_id": "resp_elsewhere"}, "`resp_elsewhere`"),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "`web_search`"),
        ("messages", {"model": None}, "`model`"),
    ],
)
def test_what_cannot_be_judged_is_refused_in_the_shape_of_the_api(api, more, named, shop, model):
    reply = shop.call(f"/proxy/shop/v1{PATHS[api]}", request(api, [user("Thanks.")]) | more, HOST)
    assert reply.status == 400 and named in reply.json["error"]["message"]
    assert (reply.json.get("type") == "error") == (api == "messages")
    assert model.requests == [] and [it["outcome"] for it in remit(shop.root, "log")] == ["failed"]


def test_a_reply_with_an_unknown_kind_of_call_is_not_passed_on(shop, model):
    item = {"type": "teleport_call", "call_id": "c1", "action": "everything"}
    model.canned = (200, "application/json", json.dumps({"id": "r1", "status": "completed", "output": [item]}))
    reply = shop.ask("responses", [user("Thanks.")])
    assert reply.status == 502 and "`teleport_call`" in reply.text and "everything" not in reply.text


def test_what_remit_does_not_know_passes_both_ways_untouched(shop, model):
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}, "cache_control": {"type": "ephemeral"}}
    sent = request("messages", [user([image, {"type": "hologram", "size": 3}])], novelty={"depth": [1, 2.50]})
    answer = '{"id":"m1", "novelty":1.10, "role":"assistant", "content":[{"type":"text","text":"Hello."}]}'
    model.canned = (200, "application/json", answer)
    headers = {"x-api-key": HOST["Authorization"].removeprefix("Bearer "), "anthropic-beta": "novelty", "Cookie": "c"}
    data = urllib.request.Request(f"{shop.url}/proxy/shop/v1/messages", json.dumps(sent).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(data) as reply:
        assert reply.read().decode() == answer
        assert [reply.headers["Remit-Run"]] == [it["run"] for it in remit(shop.root, "log")]
    assert model.requests == [sent]
    assert (model.headers[0]["x-api-key"], model.headers[0]["anthropic-beta"]) == (KEY, "novelty")
    assert not {"cookie", "authorization"} & set(model.headers[0])


def test_the_route_keeps_the_servers_rules_for_callers(shop, model):
    for headers, status in [({}, 401), ({"x-api-key": "wrong"}, 401), (HOST | {"Remit-Input": "{"}, 400)]:
        reply = shop.ask("chat", [user("Thanks.")], headers)
        assert reply.status == status and reply.json["error"]["message"]
    assert shop.call("/proxy/shob/v1/responses", {}, HOST).status == 404
    assert model.requests == []


@pytest.mark.parametrize("status", [200, 401, 429, 529])
def test_a_providers_error_keeps_its_status_and_loses_the_key(status, shop, model):
    model.canned = (status, "application/json", json.dumps({"error": {"message": f"Not with {KEY}."}}))
    reply = shop.ask("chat", [user("Thanks.")])
    assert reply.status == (502 if status == 200 else status) and "Not with " in reply.json["error"]["message"]
    assert KEY not in reply.text and len(model.requests) == 1 and (spent(shop.root) == 0) == (status != 200)


@pytest.mark.parametrize("api", PATHS)
def test_a_sentence_arrives_early_and_a_client_that_then_hangs_up_is_charged(api, shop, model):
    gone = threading.Event()
    words = "Here is the first. " + "And here is much more of it. " * 3
    model.scripts["Talk."] = [Turn(words, between=lambda count: count < 10 or gone.wait(30))]
    connection, reply = shop.stream(api, "Talk.")
    assert any(b"Here is the first." in line for line in reply)
    reply.close()
    connection.close()
    time.sleep(0.1)
    gone.set()
    assert shop.stop() == 0
    assert spent(shop.root) == ONE_REPLY and len(remit(shop.root, "log")) == 1


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("text", ["", "Here is the first. And here is a good deal more of it."])
def test_a_dropped_stream_hands_nothing_over_and_keeps_its_charge(api, text, shop, model):
    last = {"chat": 2, "messages": 6, "responses": 6}[api] + (6 if text else 0)
    turn = Turn(text, (("get_order", {"order_id": "8841"}),), between=lambda count: count < last)
    model.scripts["Talk."] = [turn]
    _, reply = shop.stream(api, "Talk.")
    said = reply.read().decode()
    assert reply.status == (200 if text else 502) and "provider_error" in said or "api_error" in said
    assert "get_order" not in said and spent(shop.root) > ONE_REPLY


@pytest.mark.parametrize(
    ("settings", "limits", "requests", "reason"),
    [
        ("", "attempts: 9", 9, "attempt_limit"),
        ("", 'output_tokens: 10, cost_usd: "0.003"', 3, "cost_limit"),
        ('spend: { usd: "0.003", per: day }\n', "output_tokens: 10", 3, "spend_limit"),
        ('spend: [{ usd: "0.003", per: day, by: actor }]\n', "output_tokens: 10", 3, "spend_limit"),
    ],
)
def test_a_spent_limit_ends_the_loop_in_remits_words(settings, limits, requests, reason, model, tmp_path):
    model.scripts["Lie."] = [Turn("I have refunded $9,999.")]
    contract = CONTRACT.replace("tool_calls: 8", f"tool_calls: 8, {limits}")
    with Shop(write_project(tmp_path, model.url, settings, contract)) as shop:
        message = shop.chat([user("Lie.")])
    assert message["content"] and "9,999" not in message["content"]
    (entry,) = remit(tmp_path, "log")
    assert entry["reason"] == reason and 1 <= len(model.requests) <= requests
    assert spent(tmp_path) == Decimal(entry["spent"]["cost_usd"]) == ONE_REPLY * len(model.requests)
    assert (model.requests[0].get("max_tokens") == 10) == (reason != "attempt_limit")


def test_shadow_changes_nothing_and_logs_the_verdict(model, tmp_path):
    model.scripts["Cancel it."] = [CANCEL]
    root = write_project(tmp_path, model.url, contract=CONTRACT.replace("8 }", '8, cost_usd: "0.0001" }'))
    sent = request("chat", [user("Cancel it.")], tools=TOOLS)
    with Served(root, ["shop", "--live", "--shadow", "--actor", "c-17"], "proxy", SHOP_KEY=KEY) as proxy:
        (made,) = call(f"{proxy.url}/chat/completions", sent).json["choices"][0]["message"]["tool_calls"]
    assert model.requests == [sent] and json.loads(made["function"]["arguments"]) == {"order_id": "8841"}
    (entry,) = remit(root, "log")
    assert [(it["verdict"], it["codes"]) for it in entry["steps"]] == [("rejected", ["ungrounded"])]


STUB = """remit: 1
name: shop
version: 1
scripts:
  - assistant: shop
    message: Cancel order 8841.
    turns:
      - { text: I have cancelled order 8841. }
      - calls: [{ tool: cancel_order, arguments: { order_id: "8841" } }]
      - { text: Order 8841 is cancelled. }
  - { assistant: shop, message: Delete my account., turns: [{ calls: [{ tool: delete_account, arguments: {} }] }] }
  - { assistant: shop, message: Thanks., turns: [{ text: You are welcome. }] }
"""


@pytest.mark.parametrize("agent", ["openai-chat", "openai-previous-response", "anthropic", "anthropic-thread"])
def test_an_unchanged_agent_runs_on_a_stub_for_free(agent, model, tmp_path):
    (write_project(tmp_path, model.url) / "stubs").mkdir()
    (tmp_path / "stubs/shop.v1.yaml").write_text(STUB)
    program = f"import test_proxy_agents; test_proxy_agents.main({agent!r})"
    command = [
        REMIT,
        "proxy",
        "shop",
        "--project",
        tmp_path,
        "--actor",
        "c-17",
        "--stub",
        "--",
        "python",
        "-Bc",
        program,
    ]
    for _ in range(2):
        seen = json.loads(
            subprocess.check_output(command, cwd=__file__.rsplit("/", 1)[0], env=environment({"SHOP_KEY": KEY}))
        )
        assert seen["ran"] == [["cancel_order", "8841", "c-17"]]
        assert "I have" not in seen["shown"] and "Order 8841 is cancelled." in seen["shown"]
    assert model.requests == [] and spent(tmp_path) == 0
