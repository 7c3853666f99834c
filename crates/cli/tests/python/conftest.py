"""A provider on loopback, and the command that talks to it. Needs $REMIT."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest


class Handler(BaseHTTPRequestHandler):
    """Keeps each request, and sends the status and body that the server's `answer` gives."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        status, reply = self.server.answer(request)
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_remit(tmp_path):
    """Runs the command in the test's folder, with no variables but those given."""

    def run(*arguments, typed="", **variables):
        command = [Path(os.environ["REMIT"]).resolve(), *arguments]
        variables = {"REMIT_DEPLOYED": "0", "AWS_EC2_METADATA_DISABLED": "true", **variables}
        done = subprocess.run(command, cwd=tmp_path, env=variables, input=typed, capture_output=True, text=True)
        done.said = done.stdout + done.stderr
        return done

    return run
