"""Runs the command that `REMIT` names under a cap on memory and time, beside a server on loopback."""

import contextlib
import http.client
import json
import os
import resource
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

REMIT = os.path.abspath(os.environ["REMIT"])
EXAMPLES = Path(__file__).parents[4] / "examples"
MIB = 1 << 20
MEMORY = 1024 * MIB
CPU_SECONDS = 30
CLOCK_SECONDS = 120


@dataclass
class Ran:
    """What a command did."""

    status: int
    out: str
    err: str

    @property
    def said(self) -> str:
        return self.out + self.err

    def json(self) -> Any:
        return json.loads(self.out)


class Project:
    """A folder to run the command in."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, content: object) -> Path:
        """Writes bytes or text as they are, and anything else as JSON."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def link(self, name: str, target: str) -> None:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)

    def assistant(self, tool: Mapping[str, object], settings: Mapping[str, object] = {}, **contract: object) -> None:
        """Makes a project whose assistant `a` has the one tool `t`."""
        self.write("remit.yaml", {"remit": 1, "tools": {"t": {"description": "A tool.", **tool}}, **settings})
        usual = {"job": "Help.", "model": "anthropic/claude-haiku-4-5", "tools": ["t"], "limits": {"tool_calls": 4}}
        self.write("assistants/a.yaml", {"remit": 1, **usual, **contract})

    def script(self, *turns: object, message: str = "Go.") -> None:
        scripts = [{"assistant": "a", "message": message, "turns": turns}]
        self.write("stubs/s.yaml", {"remit": 1, "name": "s", "version": 1, "scripts": scripts})
        (self.path / "remit.lock").unlink(missing_ok=True)

    def start(self, *args: str, env: Mapping[str, str] = {}, **options: Any) -> "subprocess.Popen[bytes]":
        """Starts the command, which dies if it passes a cap."""
        memory, file_bytes = options.pop("memory", MEMORY), options.pop("file_bytes", None)

        def cap() -> None:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.alarm(CLOCK_SECONDS)
            if file_bytes is not None:
                # A write past the cap then fails, as one to a full disk does.
                signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
                resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

        variables = {"PATH": os.environ["PATH"], "REMIT_DEPLOYED": "0", "AWS_EC2_METADATA_DISABLED": "true", **env}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([REMIT, *args], cwd=self.path, env=variables, preexec_fn=cap, **{**pipes, **options})

    def remit(self, *args: str, send: str | bytes = b"", **options: Any) -> Ran:
        """Runs the command to its end, which must be neither a signal nor a panic."""
        child = self.start(*args, **options)
        out, err = child.communicate(send.encode() if isinstance(send, str) else send)
        ran = Ran(child.returncode, out.decode(), err.decode())
        assert ran.status in (0, 1, 2), f"status {ran.status}: {ran.err[-500:]}"
        return ran

    @contextlib.contextmanager
    def serving(self, *args: str, **options: Any) -> Iterator[str]:
        """Runs a server until the block ends, and gives its URL."""
        with self.start(*args, "--port", "0", "--json", stderr=subprocess.DEVNULL, **options) as child:
            try:
                assert child.stdout
                yield json.loads(child.stdout.readline())["url"]
                assert child.poll() is None, "the server has died"
            finally:
                child.kill()


@dataclass
class Received:
    """A request as it came over the wire."""

    target: str
    headers: dict[str, str]
    body: bytes


Reply = Callable[[Received], Iterable[bytes]]


@contextlib.contextmanager
def mock(reply: Reply, kind: str = "application/json") -> Iterator[tuple[str, list[Received]]]:
    """Serves `reply`'s pieces for as long as the client reads. Gives the URL, and a list of what has come."""
    received: list[Received] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
            received.append(request)
            pieces = reply(request)
            self.send_response(200)
            self.send_header("content-type", kind)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.writelines(pieces)

        do_POST = do_GET

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def post(url: str, path: str, body: str | Iterable[bytes] | bytes, headers: Mapping[str, str] = {}) -> tuple[int, str]:
    """The status and the text of a server's reply."""
    accepted = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST", path, body, {**accepted, **headers})
        response = connection.getresponse()
        return response.status, response.read().decode()


def call(**arguments: object) -> object:
    """A script's turn that calls the tool `t`."""
    return {"calls": [{"tool": "t", "arguments": arguments}]}
