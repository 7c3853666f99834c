"""What an operator sees: recovery after a kill, a full disk, and a stop."""

import contextlib
import http.client
import json
import resource
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from served import ASK, HOST, KEY, REMIT, Served, environment, project, stand_in

PAY = {"assistant": "clerk", "message": "Pay.", "grants": ["invoices.pay"]}
SCRIPT = """
  - assistant: clerk
    message: Pay.
    turns: [{ calls: [{ tool: invoices.pay, arguments: { invoice: "7" } }] }, { text: Paid. }]
"""


def kill_during_write(root, request):
    with (root / "stubs/clerk.yaml").open("a") as stub:
        stub.write(SCRIPT)
    arrived, killed = threading.Event(), threading.Event()

    def tool(*_):
        arrived.set()
        killed.wait()

    with stand_in(tool) as url, ThreadPoolExecutor() as pool:
        try:
            with Served(root, TOOL_URL=url) as server:
                pool.submit(server.call, "/v1/runs", request)
                assert arrived.wait(60)
        finally:
            killed.set()
    return url


def eventually(server, metric):
    for _ in range(600):
        if metric in server.call("/metrics").text:
            return
        time.sleep(0.1)
    pytest.fail(f"there is no `{metric}`")


@pytest.mark.parametrize("more", [{}, {"key": "k"}, {"conversation": "c"}])
def test_a_recovered_write_is_counted_and_logged(tmp_path, more):
    root = project(tmp_path)
    url = kill_during_write(root, PAY | more)
    with Served(root, TOOL_URL=url) as server:
        eventually(server, 'remit_runs_total{assistant="clerk",outcome="handed-off",reason="action_unknown"} 1')
        eventually(server, "remit_unknown_writes 1")
        assert server.stop() == 0
    lines = [json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")]
    assert [line["remit.reason"] for line in lines if "remit.run" in line] == ["action_unknown"]


def test_a_write_that_a_command_recovered_still_raises_the_alert(tmp_path):
    root = project(tmp_path)
    kill_during_write(root, PAY)
    assert b"action_unknown" in subprocess.check_output([REMIT, "log", "--json"], cwd=root, env=environment({}))
    with Served(root) as server:
        eventually(server, "remit_unknown_writes 1")


@pytest.mark.parametrize("room", [0, 40 << 10])
def test_health_fails_while_there_is_no_room_for_runs(tmp_path, room):
    root = project(tmp_path)
    with Served(root) as server:
        assert server.call("/v1/runs", ASK).status == server.call("/healthz").status == 200
        size = (root / ".remit/remit.db-wal").stat().st_size + room
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        if room:
            assert 503 in [server.call("/v1/runs", ASK).status for _ in range(5)]
        assert [server.call("/healthz").status for _ in range(3)] == [503] * 3

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert server.call("/healthz").status == server.call("/v1/runs", ASK).status == 200


HEAD = f"POST /v1/runs HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\ncontent-length: 99\r\n"


@pytest.mark.parametrize("earlier_requests", [0, 1])
@pytest.mark.parametrize(("sent", "answer"), [("PO", b""), (HEAD, b""), (HEAD + '\r\n{"a', b"HTTP/1.1 503")])
def test_a_stop_does_not_wait_for_a_half_sent_request(tmp_path, earlier_requests, sent, answer):
    with Served(project(tmp_path), ["--stub", "clerk", "--grace", "20s"]) as server:
        with contextlib.closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as client:
            client.connect()
            for _ in range(earlier_requests):
                client.request("GET", "/healthz", headers=HOST)
                client.getresponse().read()
            client.sock.sendall(sent.encode())
            # By its answer, the server has also read the bytes above.
            server.call("/healthz")
            assert server.stop() == 0, "it waited until its grace ran out"
            assert client.sock.recv(12, socket.MSG_WAITALL) == answer
