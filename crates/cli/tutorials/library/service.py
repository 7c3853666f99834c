"""A lending library's HTTP API, which openapi.yaml describes. It needs only the standard library.

    python3 service.py COMMAND...

It serves on a free port while the command runs, and gives the command that address as API_URL.
The loans are kept in memory, so each start begins with the same ones.
"""

import json
import os
import subprocess
import sys
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

LOANS = {
    "L-100": {"id": "L-100", "member": "m-1", "title": "Moby-Dick", "due": "2027-03-01"},
    "L-200": {"id": "L-200", "member": "m-2", "title": "Middlemarch", "due": "2027-03-08"},
}


class Library(BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.command, self.path.split("/")[1:]:
            case "GET", ["members", member, "loans", loan] if self.holds(member, loan):
                self.reply(200, LOANS[loan])
            case "POST", ["members", member, "loans", loan, "renew"] if self.holds(member, loan):
                LOANS[loan]["due"] = str(date.fromisoformat(LOANS[loan]["due"]) + timedelta(weeks=3))
                self.reply(200, LOANS[loan])
            case _:
                self.reply(404, {"error": "no such loan"})

    do_GET = do_POST = answer

    def holds(self, member: str, loan: str) -> bool:
        return loan in LOANS and LOANS[loan]["member"] == member

    def reply(self, status: int, body: dict[str, str]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        print(f"library: {self.command} {self.path} {code}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    server = HTTPServer(("127.0.0.1", 0), Library)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"API_URL": f"http://127.0.0.1:{server.server_port}"}))
