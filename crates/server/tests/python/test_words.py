"""Checked words over HTTP: a slow model's reply arrives a sentence at a time, and a typed yes answers a pause."""

import json
import subprocess
import threading
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from served import HOST, REMIT, Served, environment

APIS = ["anthropic-messages", "openai-responses", "openai-chat"]


def events_of(api, pieces):
    """A streamed reply, as its start, one event for each piece, and its end."""
    if api == "openai-chat":
        deltas = [{"choices": [{"index": 0, "delta": {"content": it}}]} for it in pieces]
        return [], deltas, [{"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}]
    if api == "openai-responses":
        content = [{"type": "output_text", "text": "".join(pieces)}]
        message = {"type": "message", "role": "assistant", "content": content}
        end = {"type": "response.completed", "response": {"status": "completed", "output": [message]}}
        return [], [{"type": "response.output_text.delta", "delta": it} for it in pieces], [end]
    start = [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    ]
    deltas = [{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": it}} for it in pieces]
    end = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    return start, deltas, end


@contextmanager
def slow_model(api, replies, heard, requests):
    """It goes on after a reply's first piece only when the client has had a sentence."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            start, deltas, end = events_of(api, replies.pop(0))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.send(start + deltas[:1])
            if heard.acquire(timeout=30):
                self.send(deltas[1:] + end)

        def send(self, events):
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.mark.parametrize("api", APIS)
def test_a_sentence_arrives_before_the_reply_ends_and_a_false_one_never(api, tmp_path):
    replies = [["Sorry about that. ", "I've refunded $9,999. ", "Bye."], ["I cannot refund. ", "Ask the shop."]]
    heard, requests, seen = threading.Semaphore(0), [], []
    with slow_model(api, replies, heard, requests) as url:
        provider = {"api": api, "url": url, "key": "none", "prices": "free"}
        (tmp_path / "remit.json").write_text(json.dumps({"remit": 1, "providers": {"slow": provider}}))
        (tmp_path / "assistants").mkdir()
        contract = {"remit": 1, "model": "slow/m", "tools": [], "limits": {"tool_calls": 1}, "evidence": {"text": True}}
        (tmp_path / "assistants/chat.json").write_text(json.dumps(contract))
        with Served(tmp_path, ["--live"]) as served:
            body = json.dumps({"assistant": "chat", "message": "Refund me.", "locale": "en-GB"}).encode()
            request = urllib.request.Request(f"{served.url}/v1/runs", body, {**HOST, "Accept": "text/event-stream"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as lines:
                for line in lines:
                    if line.startswith(b"event: "):
                        seen.append((line[7:].decode().strip(), json.loads(next(lines)[6:]).get("text")))
                        if seen[-1][0] == "text":
                            heard.release()
    assert seen == [
        ("run", None),
        ("text", "Sorry about that."),
        ("retract", None),
        ("step", None),
        ("text", "I cannot refund."),
        ("text", " Ask the shop."),
        ("step", None),
        ("result", "I cannot refund. Ask the shop."),
    ]
    assert all(sent["stream"] for sent in requests) and "en-GB" in json.dumps(requests[0])
    assert "has said gives" in json.dumps(requests[1])


def test_a_typed_yes_confirms_once_and_anything_else_declines(tmp_path):
    subprocess.run([REMIT, "init", tmp_path / "shop"], check=True, env=environment({}))
    with Served(tmp_path / "shop", ["--stub", "support-answers"]) as served:

        def say(message, conversation, **more):
            body = {"assistant": "support", "message": message, "conversation": conversation, "actor": {"id": "c-1"}}
            return served.call("/v1/runs", body | more).json

        paused = say("Cancel order 1002.", "a", locale="de")
        assert paused["text"] == "Bitte bestätigen Sie: Cancel order 1002"
        assert say("Thank you!", "a")["actions"] == []
        assert served.call(f"/v1/runs/{paused['run']}").json["reason"] == "not_confirmed"

        paused = say("Cancel order 1002.", "b", locale="de")
        stranger = say("Ja", "b", locale="de", actor={"id": "c-2"})
        assert stranger["actions"] == [] and stranger["reason"] == "no_script"
        assert "script" in stranger["detail"] and stranger["text"].startswith("Bei uns ist etwas schiefgegangen")
        done = say("Ja, bitte!", "b", locale="de", key="k")
        assert (done["run"], done["outcome"]) == (paused["run"], "acted")
        assert [action["status"] for action in done["actions"]] == ["done"]
        assert say("Ja, bitte!", "b", locale="de", key="k") == done
