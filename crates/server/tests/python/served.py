"""What the server's tests share: a served project, and small servers for it to call."""

import json
import os
import shutil
import subprocess
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[4]
REMIT = os.environ.get("REMIT", str(ROOT / "target/debug/remit"))
KEY = "a-service-key-for-tests"
HOST = {"Authorization": f"Bearer {KEY}"}
ASK = {"assistant": "clerk", "message": "What about my invoice?"}
VOID = {"assistant": "clerk", "message": "Void my invoice."}

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def project(folder: Path, settings: str = "", source: Path = ROOT / "crates/server/tests/project") -> Path:
    """A copy of a project, with further lines in its remit.yaml."""
    copy = shutil.copytree(source, folder / "project", ignore=shutil.ignore_patterns(".remit"))
    with (copy / "remit.yaml").open("a") as file:
        file.write(settings + "\n")
    return copy


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """These variables, less the empty ones, and none of the settings of whoever runs the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("REMIT_", "OTEL_", "VAULT_"))}
    given = {"REMIT_DEPLOYED": "0", "REMIT_SERVICE_KEY": KEY, **variables}
    return kept | {name: value for name, value in given.items() if value}


@dataclass(frozen=True)
class Reply:
    status: int
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


def call(url: str, body: object = None, headers: Mapping[str, str] = HOST) -> Reply:
    """A GET, or with a body a POST."""
    data = None if body is None else json.dumps(body).encode()
    try:
        response = _OPENER.open(urllib.request.Request(url, data, dict(headers)), timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Reply(response.status, response.read().decode())


class Served:
    """A running `remit serve`, or `remit proxy`. Its log goes to the project's `log` file."""

    def __init__(
        self, root: Path, options: Sequence[str] = ("--stub", "clerk"), verb: str = "serve", /, **variables: str
    ) -> None:
        self.log = root / "log"
        command = [REMIT, verb, "--json", "--project", str(root), "--port", "0", *options]
        with self.log.open("a") as log:
            # It keeps ignoring SIGXFSZ, as Python does, so that a limit on file size acts like a full disk.
            self.process = subprocess.Popen(
                command, env=environment(variables), stdout=subprocess.PIPE, stderr=log, restore_signals=False
            )
        assert self.process.stdout
        with self.process.stdout as output:
            said = json.loads(output.readline())
        assert "url" in said, said
        self.url: str = said["url"]

    def call(self, path: str, body: object = None, headers: Mapping[str, str] = HOST) -> Reply:
        return call(self.url + path, body, headers)

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Served":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


@contextmanager
def stand_in(answer: Callable[[Message, Any], object]) -> Iterator[str]:
    """A server on loopback that gives `answer` each request's headers and JSON. None answers 503."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            size = int(self.headers.get("Content-Length", 0))
            sent = self.rfile.read(size)
            if len(sent) < size:
                return
            reply = answer(self.headers, json.loads(sent or "null"))
            body = json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(503 if reply is None else 200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 512

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
