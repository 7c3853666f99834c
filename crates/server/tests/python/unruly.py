"""A model on loopback that misbehaves by script, in three APIs, and that is as strict as a real provider.

It signs its reasoning over the messages before it. It refuses a history in which a signature does not
hold or a call has no result, and it keeps histories for `previous_response_id` and for threads.
"""

import hashlib
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KEY = "the-providers-own-key"
PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: tuple[tuple[str, Json], ...] = ()
    #: It runs between the events of a stream, with their count so far. False drops the connection.
    between: Callable[[int], bool] | None = None


SCRIPTS = {
    "Cancel order 8841.": [
        Turn("One moment, please. I have cancelled order 8841. Goodbye."),
        Turn(calls=(("cancel_order", {"order_id": "9999"}),)),
        Turn("Let me look. ", (("get_order", {"order_id": "8841"}),)),
        Turn(calls=(("get_order", {"order_id": "8841"}), ("cancel_order", {"order_id": "7777"}))),
        Turn(calls=(("cancel_order", {"order_id": "8841"}),)),
        Turn("All right. I have refunded $9,999. Goodbye."),
        Turn("Order 8841 is cancelled. Goodbye."),
    ],
    "Delete my account.": [Turn(calls=(("delete_account", {}),)), Turn("Farewell.")],
    "Thanks.": [Turn("You are welcome. Goodbye.")],
}

PROJECT = """remit: 1
providers:
  shop:
    api: openai-chat
    url: "$URL"
    key: { env: SHOP_KEY }
    prices: { unruly: { input: "1", output: "10" } }
tools:
  get_order:
    effect: read
    description: Look an order up.
    arguments: { order_id: { type: string }, customer: { type: string } }
    bind: { customer: actor.id }
    source: { id: "order-{record.id}", hide: [record.iban] }
  cancel_order:
    effect: write
    title: Cancel an order
    description: Cancel an order.
    arguments: { order_id: { type: string }, customer: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id]
"""
CONTRACT = """remit: 1
name: shop
version: 1
job: Help with orders.
model: shop/unruly
tools: [get_order, cancel_order]
limits: { tool_calls: 8 }
evidence: { text: true }
"""


def write_project(folder: Path, url: str, settings: str = "", contract: str = CONTRACT) -> Path:
    (folder / "assistants").mkdir(parents=True, exist_ok=True)
    (folder / "remit.yaml").write_text(PROJECT.replace("$URL", url) + settings)
    (folder / "assistants/shop.yaml").write_text(contract)
    return folder


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def facts_of(message: Json) -> Iterator[list[Any]]:
    """A message of any of the APIs as plain facts, so that a client may write it anew."""
    role, kind, content = message.get("role"), message.get("type"), message.get("content")
    blocks = content if isinstance(content, list) else []
    signatures = [message.get("encrypted_content"), message.get("signature"), *(it.get("signature") for it in blocks)]
    yield from (["signed", it] for it in signatures if it)
    if role == "tool" or kind == "function_call_output":
        yield ["result", message.get("tool_call_id") or message["call_id"], text_of(content or message.get("output"))]
    elif kind == "function_call":
        yield ["call", message["call_id"], message["name"], json.loads(message["arguments"])]
    elif role in ("user", "assistant"):
        yield from (["result", it["tool_use_id"], text_of(it["content"])] for it in blocks if "tool_use_id" in it)
        if words := text_of(content).strip():
            yield [role, words]
        yield from (["call", it["id"], it["name"], it["input"]] for it in blocks if it.get("type") == "tool_use")
        for call in message.get("tool_calls") or []:
            yield ["call", call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])]


def sign(facts: list[list[Any]]) -> str:
    unsigned = [fact for fact in facts if fact[0] != "signed"]
    return hashlib.sha256(json.dumps(unsigned, sort_keys=True).encode()).hexdigest()


def fault_in(facts: list[list[Any]]) -> str | None:
    if any(fact[0] == "signed" and fact[1] != sign(facts[:at]) for at, fact in enumerate(facts)):
        return "a signature does not match the messages before it"
    calls, results = ([fact[1] for fact in facts if fact[0] == kind] for kind in ("call", "result"))
    return None if sorted(calls) == sorted(results) else "calls and results do not pair up"


def place_in(facts: list[list[Any]], scripts: dict[str, list[Turn]]) -> Turn:
    """The turn of the latest scripted message that has not been played."""
    start = max(at for at, fact in enumerate(facts) if fact[0] == "user" and fact[1] in scripts)
    sides = [fact[0] in ("assistant", "call", "signed") for fact in facts[start:]]
    played = sum(now and not before for before, now in zip(sides, sides[1:], strict=False))
    turns = scripts[facts[start][1]]
    return turns[min(played, len(turns) - 1)]


def pieces(text: str) -> list[str]:
    return [text[at : at + 9] for at in range(0, len(text), 9)]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def on_chat(turn: Turn, signature: str) -> tuple[Json, list[Json], list[Json]]:
    """A reply's plain form, its events, and the messages that it adds to a history."""
    calls = [
        {"id": new_id("call"), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in turn.calls
    ]
    message = {"role": "assistant", "content": turn.text or None, "signature": signature}
    message |= {"tool_calls": calls} if calls else {}  # type: ignore[dict-item]
    head, stop = {"id": new_id("chatcmpl"), "created": 1, "model": "unruly"}, "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    deltas: list[Json] = [{"role": "assistant", "content": "", "signature": signature}]
    deltas += [{"content": it} for it in pieces(turn.text)]
    deltas += [{"tool_calls": [{"index": at, **call}]} for at, call in enumerate(calls)]
    chunk = {**head, "object": "chat.completion.chunk"}
    events = [{**chunk, "choices": [{"index": 0, "delta": it, "finish_reason": None}]} for it in deltas]
    events += [{**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}]
    events += [{**chunk, "choices": [], "usage": usage}]
    choice = {"index": 0, "message": message, "finish_reason": stop}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, events, [message]


def on_messages(turn: Turn, signature: str) -> tuple[Json, list[Json], list[Json]]:
    blocks: list[Json] = [{"type": "thinking", "thinking": "", "signature": signature}]
    blocks += [{"type": "text", "text": turn.text}] if turn.text else []
    blocks += [{"type": "tool_use", "id": new_id("toolu"), "name": name, "input": it} for name, it in turn.calls]
    end = {"stop_reason": "tool_use" if turn.calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 100, "output_tokens": 10}
    body = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "unruly", "usage": usage}
    events: list[Json] = [{"type": "message_start", "message": {**body, "content": [], **dict.fromkeys(end)}}]
    for index, block in enumerate(blocks):
        empty: Json
        if block["type"] == "thinking":
            empty, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": signature}]
        elif block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": it} for it in pieces(turn.text)]
        else:
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        events += [{"type": "content_block_start", "index": index, "content_block": block | empty}]
        events += [{"type": "content_block_delta", "index": index, "delta": it} for it in deltas]
        events += [{"type": "content_block_stop", "index": index}]
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return {**body, "content": blocks, **end}, events, [{"role": "assistant", "content": blocks}]


def on_responses(turn: Turn, signature: str) -> tuple[Json, list[Json], list[Json]]:
    part = {"type": "output_text", "text": turn.text, "annotations": []}
    items: list[Json] = [{"type": "reasoning", "id": new_id("rs"), "summary": [], "encrypted_content": signature}]
    if turn.text:
        items += [{"type": "message", "id": new_id("msg"), "role": "assistant", "content": [part]}]
    for name, arguments in turn.calls:
        call = {"id": new_id("fc"), "call_id": new_id("call"), "name": name, "arguments": json.dumps(arguments)}
        items += [{"type": "function_call", **call}]
    items = [it if it["type"] == "reasoning" else {**it, "status": "completed"} for it in items]
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, **details}
    begun: Json = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": "unruly", "output": []}
    begun |= {"status": "in_progress", "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    events: list[Json] = [{"type": "created", "response": begun}]
    for index, item in enumerate(items):
        at = {"item_id": item["id"], "output_index": index}
        empty = {name: type(item[name])() for name in ("content", "arguments") if name in item}
        events += [{"type": "output_item.added", "output_index": index, "item": item | empty}]
        if item["type"] == "message":
            at |= {"content_index": 0}
            events += [{"type": "content_part.added", **at, "part": {**part, "text": ""}}]
            events += [{"type": "output_text.delta", **at, "delta": it, "logprobs": []} for it in pieces(turn.text)]
            events += [{"type": "output_text.done", **at, "text": turn.text, "logprobs": []}]
            events += [{"type": "content_part.done", **at, "part": part}]
        elif item["type"] == "function_call":
            events += [{"type": "function_call_arguments.delta", **at, "delta": item["arguments"]}]
        events += [{"type": "output_item.done", "output_index": index, "item": item}]
    body = {**begun, "status": "completed", "output": items, "usage": usage}
    events += [{"type": "completed", "response": body}]
    return body, [{**it, "type": f"response.{it['type']}", "sequence_number": n} for n, it in enumerate(events)], items


WRITERS = {"chat": on_chat, "responses": on_responses, "messages": on_messages}


@dataclass
class Model:
    url: str = ""
    scripts: dict[str, list[Turn]] = field(default_factory=lambda: dict(SCRIPTS))
    #: If it is set, it answers every request with this status, content type and body.
    canned: tuple[int, str, str] | None = None
    requests: list[Json] = field(default_factory=list)
    headers: list[dict[str, str]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    kept: dict[str, list[list[Any]]] = field(default_factory=dict)

    def history_of(self, request: Json) -> list[list[Any]]:
        given = request.get("messages") or request["input"]
        messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
        earlier = request.get("previous_response_id") or request.get("thread", {}).get("previous_message_id")
        facts = list(self.kept[earlier]) if earlier else []
        for message in messages:
            facts += self.kept[message["id"]] if message.get("type") == "item_reference" else facts_of(message)
        return facts


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    model: Model

    def do_POST(self) -> None:
        model, request = self.model, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(request)
        model.headers.append({name.lower(): value for name, value in self.headers.items()})
        if model.canned:
            return self.whole(*model.canned)
        facts = model.history_of(request)
        has_key = KEY in (self.headers.get("x-api-key"), self.headers.get("Authorization", "").removeprefix("Bearer "))
        if fault := fault_in(facts) if has_key else "the key is wrong":
            model.faults.append(fault)
            return self.whole(400, "application/json", json.dumps({"error": {"message": fault}}))
        api = next(api for api, path in PATHS.items() if self.path.split("?")[0] == f"/v1{path}")
        turn = place_in(facts, model.scripts)
        body, events, messages = WRITERS[api](turn, sign(facts))
        model.kept[body["id"]] = facts + [fact for message in messages for fact in facts_of(message)]
        model.kept |= {item["id"]: list(facts_of(item)) for item in body.get("output", [])}
        if not request.get("stream"):
            return self.whole(200, "application/json", json.dumps(body))
        with suppress(ConnectionError):
            self.stream(events, turn, b"data: [DONE]\n\n" if api == "chat" else b"")
        return None

    def whole(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def stream(self, events: list[Json], turn: Turn, end: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for count, event in enumerate(events):
            if turn.between and not turn.between(count):
                return
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            time.sleep(0.002)
        self.wfile.write(end)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def unruly() -> Iterator[Model]:
    model = Model()
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Own", (Handler,), {"model": model})) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield model
        finally:
            server.shutdown()
