"""A provider and a tool behind HTTPS. Needs $REMIT, and the certificates of .ci/setup/certificates.sh."""

import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

CERTIFICATES = Path(os.environ["REMIT_TEST_CERTIFICATES"])

CONTRACT = """
remit: 1
name: parcels
version: 1
job: Send parcels.
model: local/small
tools: [{ tool: parcels.send, authorize: always }]
limits: { tool_calls: 1, time: 30s }
"""


class Handler(BaseHTTPRequestHandler):
    """The tool, and a model that calls it once and then repeats what it was told."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.reached.append(self.path)
        if self.path == "/parcels":
            reply = {"parcel": "on its way"}
        elif request["messages"][-1]["role"] == "tool":
            self.server.told = request["messages"][-1]["content"]
            reply = {"choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}]}
        else:
            call = {"id": "1", "function": {"name": "parcels_send", "arguments": "{}"}}
            reply = {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATES / "localhost.pem", CERTIFICATES / "localhost.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.reached = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run(folder, server, *, provider="localhost", tool="localhost", authority="authority"):
    port = server.server_address[1]
    local = {"api": "openai-chat", "url": f"https://{provider}:{port}/v1", "key": "none", "prices": "free"}
    http = {"method": "POST", "url": f"https://{tool}:{port}/parcels"}
    send = {"description": "Send a parcel.", "effect": "write", "arguments": {}, "http": http}
    project = {"remit": 1, "providers": {"local": local}, "tools": {"parcels.send": send}}
    (folder / "remit.yaml").write_text(json.dumps(project))
    (folder / "assistants").mkdir()
    (folder / "assistants/parcels.yaml").write_text(CONTRACT)
    done = subprocess.run(
        [os.environ["REMIT"], "run", "parcels", "Send it.", "--live", "--json"],
        cwd=folder,
        env={"SSL_CERT_FILE": str(CERTIFICATES / f"{authority}.pem")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout), done.stdout + done.stderr


def test_a_trusted_provider_and_tool_are_reached(tmp_path, server):
    result, said = run(tmp_path, server)
    assert result["outcome"] == "acted", said
    assert server.reached == ["/v1/chat/completions", "/parcels", "/v1/chat/completions"]
    assert "on its way" in server.told


@pytest.mark.parametrize("wrong", [{"authority": "stranger"}, {"provider": "127.0.0.1"}])
def test_a_provider_with_a_wrong_certificate_is_sent_nothing(tmp_path, server, wrong):
    result, said = run(tmp_path, server, **wrong)
    assert (result["outcome"], result["reason"]) == ("failed", "provider_error")
    assert "invalid peer certificate" in said
    assert server.reached == []


def test_a_write_to_a_tool_with_a_wrong_certificate_has_failed_and_is_not_in_doubt(tmp_path, server):
    result, _ = run(tmp_path, server, tool="127.0.0.1")
    assert [action["status"] for action in result["actions"]] == ["failed"]
    assert "invalid peer certificate" in server.told
    assert "/parcels" not in server.reached
