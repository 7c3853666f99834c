"""Has a released `remit` fill a PostgreSQL store, and saves its dump and what the command printed.

    python3 crates/cli/tests/released/make.py PATH/TO/remit

It needs `REMIT_TEST_POSTGRES` and `REMIT_TEST_POSTGRES_BIN`. The files here are from commit d0fcbc5.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERVER = os.environ["REMIT_TEST_POSTGRES"]
PROGRAMS = Path(os.environ["REMIT_TEST_POSTGRES_BIN"])
SCHEMA = "released_store"
LIVE = b'{"assistant":"desk","message":"Which day is it?","actor":{"id":"r-3"}}\n'


def take_request(model: socket.socket) -> socket.socket:
    connection, _ = model.accept()
    received = b""
    while not received.endswith(b"}"):
        received += connection.recv(1 << 16)
    return connection


def decline(model: socket.socket, usages: list[object]) -> None:
    """Answers one request for each of `usages`."""
    for usage in usages:
        call = {"id": "c", "function": {"name": "decline", "arguments": '{"text":"I cannot say."}'}}
        choice = {"finish_reason": "tool_calls", "message": {"tool_calls": [call]}}
        body = json.dumps({"choices": [choice], "usage": usage})
        with take_request(model) as connection:
            head = f"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {len(body)}\r\n\r\n"
            connection.sendall((head + body).encode())


def fill(remit: str, root: Path, model: socket.socket) -> None:
    url = f"http://127.0.0.1:{model.getsockname()[1]}/v1"
    env = {"REMIT_DEPLOYED": "0", "REMIT_STORE": f"{SERVER}?schema={SCHEMA}", "MODEL_URL": url}

    def save(file: str, *arguments: str) -> None:
        (HERE / "project" / file).write_bytes(subprocess.check_output([remit, *arguments], cwd=root, env=env))

    save("results.jsonl", "run", "--batch", "requests.jsonl")
    # A worker moved only its first run's charges to the totals, so the others stay in `open_charges`.
    usage = {"prompt_tokens": 123, "completion_tokens": 17}
    threading.Thread(target=decline, args=(model, [usage, usage, None]), daemon=True).start()
    command = [remit, "run", "--batch", "-", "--live"]
    with subprocess.Popen(command, cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        assert live.stdin and live.stdout
        for _ in range(3):
            os.write(live.stdin.fileno(), LIVE)
            live.stdout.readline()
        # It dies while a fourth request is under way.
        os.write(live.stdin.fileno(), LIVE)
        with take_request(model):
            live.kill()
    save("log.jsonl", "log", "--json")
    save("cost.json", "cost", "--json")
    shutil.copy(root / "remit.lock", HERE / "project")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as model:
        fill(sys.argv[1], shutil.copytree(HERE / "project", Path(folder) / "project"), model)
    dump = subprocess.check_output(
        [PROGRAMS / "pg_dump", "--no-owner", "--no-privileges", "--schema", SCHEMA, SERVER], text=True
    )
    lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\restrict", "\\unrestrict"))]
    (HERE / "postgres.sql").write_text("\n".join(lines) + "\n")
    subprocess.check_call([PROGRAMS / "psql", "-Xqc", f"drop schema {SCHEMA} cascade", SERVER])


if __name__ == "__main__":
    main()
