"""A throw-away PostgreSQL server on loopback, for the chaos test and the server's benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path


def programs() -> Path:
    """The folder that `REMIT_TEST_POSTGRES_BIN` names, or else that of an installed server."""
    if named := os.environ.get("REMIT_TEST_POSTGRES_BIN"):
        return Path(named)
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        raise SystemExit("PostgreSQL is not found: set REMIT_TEST_POSTGRES_BIN to the folder of its programs")
    return Path(found).resolve().parent


class Postgres:
    """It stops when `stack` closes. Only if it is `durable` does a commit wait for the disk."""

    def __init__(self, stack: ExitStack, durable: bool = False) -> None:
        self.programs = programs()
        self.data = stack.enter_context(tempfile.TemporaryDirectory())
        # It refuses to run as root.
        self.user = "postgres" if os.getuid() == 0 else None
        if self.user:
            shutil.chown(self.data, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"postgres://remit@127.0.0.1:{port}/postgres"
        self.options = ["-l", f"{self.data}/log", "-o", f"-h 127.0.0.1 -p {port} -k {self.data} -c fsync={durable}"]
        self.run("initdb", "-D", self.data, "-U", "remit", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.run("pg_ctl", "start", "-D", self.data, *self.options)
        stack.callback(self.run, "pg_ctl", "stop", "-D", self.data, "-m", "immediate")

    def run(self, program: str, *arguments: str) -> str:
        return subprocess.check_output([self.programs / program, *arguments], user=self.user, cwd="/", text=True)

    def crash(self) -> None:
        self.run("pg_ctl", "restart", "-D", self.data, "-m", "immediate", *self.options)

    def column(self, query: str) -> list[str]:
        return self.run("psql", "-XAtc", query, self.url).splitlines()
