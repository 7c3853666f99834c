"""The way to other servers: through a real PgBouncer, and under private certificates."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from postgres import Postgres
from served import ASK, REMIT, VOID, Served, environment, project, stand_in


def remit(root, *arguments, **variables):
    return subprocess.run([REMIT, *arguments], cwd=root, env=environment(variables), capture_output=True, text=True)


@pytest.fixture(scope="module")
def postgres():
    with ExitStack() as stack:
        yield Postgres(stack)


@contextmanager
def pgbouncer(postgres, settings):
    """Gives the URL that leads through it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"remit" ""\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={urlsplit(postgres.url).port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {folder}/users\n{settings}\n"
        )
        command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "--quiet", folder / "ini"]
        with subprocess.Popen(command, user=postgres.user, cwd="/") as pooler:
            try:
                while subprocess.call([postgres.programs / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)]):
                    assert pooler.poll() is None
                    time.sleep(0.02)
                yield f"postgres://remit@127.0.0.1:{port}/postgres"
            finally:
                pooler.terminate()


def books(tmp_path, postgres, url):
    """A project whose tools use a schema of their own at this URL."""
    root, schema = project(tmp_path), f"books_{uuid.uuid4().hex}"
    postgres.column(f"create schema {schema}; set search_path = {schema}; {(root / 'books.sql').read_text()}")
    file = root / "remit.yaml"
    file.write_text(file.read_text().replace("seed: books.sql", f'url: "{url}?schema={schema}"'))
    return root, schema


def test_the_store_and_a_database_work_in_session_mode(tmp_path, postgres):
    with pgbouncer(postgres, "pool_mode = session") as url:
        root, schema = books(tmp_path, postgres, url)
        store = {"REMIT_STORE": f"{url}?schema=pooled"}
        void = {**VOID, "actor": {"roles": ["accountant"]}, "conversation": "c"}
        with Served(root, **store) as first:
            assert first.call("/v1/runs", ASK).json["provenance"]["tools"] == ["invoices.lookup"]
            pause = first.call("/v1/runs", void).json["confirmation"]["id"]
        # The second process is lent the sessions that the first has left.
        with Served(root, **store) as second:
            assert second.call(f"/v1/confirmations/{pause}", {"confirm": True}).json["outcome"] == "acted"
    assert postgres.column(f"select state from {schema}.invoices where id = '7'") == ["void"]
    assert postgres.column("select status from pooled.journal") == ["done"]


@pytest.mark.parametrize(
    "settings",
    ["pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1", "pool_mode = statement"],
)
def test_other_modes_are_refused_and_leave_nothing_in_a_session(tmp_path, postgres, settings):
    with pgbouncer(postgres, settings) as url:
        # Two at once, so that the pooler has more than one session to choose from.
        psql = [postgres.programs / "psql", "-XAtc"]
        for client in [subprocess.Popen([*psql, "select pg_sleep(0.2)", url], stdout=subprocess.DEVNULL) for _ in "ab"]:
            client.wait()
        root, schema = books(tmp_path, postgres, url)
        refused = remit(root, "log", REMIT_STORE=url)
        assert refused.returncode == 1 and "pool_mode = session" in refused.stderr
        ran = remit(root, "run", "clerk", VOID["message"], "--role", "accountant", "--grant", "invoices.void")
        assert "pool_mode = session" in ran.stdout + ran.stderr
        assert postgres.column(f"select state from {schema}.invoices where id = '7'") != ["void"]
        left = "select count(*), current_setting('search_path') from pg_prepared_statements"
        assert {subprocess.check_output([*psql, left, url]) for _ in range(3)} == {b'0|"$user", public\n'}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """A folder of NAME.pem and NAME.key."""
    folder = tmp_path_factory.mktemp("certificates")

    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)

    def request(name, subject, options):
        key = "rsa:2048" if name == "common" else "ec -pkeyopt ec_paramgen_curve:P-256"
        openssl(f"req -newkey {key} -noenc -keyout {name}.key -subj /CN={subject} -out {name}.pem {options}")

    for name, subject in [("common", "localhost"), ("twin", "localhost"), ("elsewhere", "db"), ("root", "root")]:
        request(name, subject, "-x509")
    request("false-root", "root", "-x509")
    request("listed", "db", "-x509 -addext subjectAltName=DNS:localhost")
    request("outranked", "localhost", "-x509 -addext subjectAltName=DNS:db")
    request("signed", "localhost", "-x509 -CA root.pem -CAkey root.key -addext basicConstraints=CA:FALSE")
    # With no extensions, OpenSSL before 3.2 makes these in version 1.
    for name, subject, options in [
        ("plain", "localhost", "-CA root.pem -CAkey root.key"),
        ("plain-elsewhere", "db", "-CA root.pem -CAkey root.key"),
        ("expired", "localhost", "-key expired.key -days -1"),
    ]:
        request(name, subject, "-new")
        openssl(f"x509 -req -in {name}.pem -out {name}.crt {options}")
        (folder / f"{name}.crt").replace(folder / f"{name}.pem")
    return folder


@pytest.mark.parametrize(
    ("served", "trusted", "mode", "tls", "is_accepted"),
    [
        ("common", "common", "verify-full", "1.3", True),
        ("common", "common", "verify-full", "1.2", True),
        ("common", "twin", "verify-ca", "1.3", False),
        ("common", "root", "require", "1.3", False),
        ("listed", "listed", "verify-full", "1.3", True),
        ("outranked", "outranked", "verify-full", "1.3", False),
        ("elsewhere", "elsewhere", "verify-full", "1.3", False),
        ("elsewhere", "elsewhere", "verify-ca", "1.3", True),
        ("elsewhere", "elsewhere", "require", "1.3", True),
        ("expired", "expired", "verify-ca", "1.3", False),
        ("signed", "root", "verify-full", "1.3", True),
        ("plain", "root", "verify-full", "1.3", True),
        ("plain", "root", "verify-full", "1.2", True),
        ("plain", "false-root", "verify-full", "1.3", False),
        ("plain-elsewhere", "root", "verify-full", "1.3", False),
    ],
)
def test_a_certificate_is_judged_as_psql_judges_it(
    tmp_path, postgres, certificates, served, trusted, mode, tls, is_accepted
):
    for source, name in [(f"{served}.pem", "server.crt"), (f"{served}.key", "server.key")]:
        file = Path(shutil.copy(certificates / source, Path(postgres.data) / name))
        file.chmod(0o600)
        shutil.chown(file, postgres.user or os.getuid())
    (Path(postgres.data) / "postgresql.auto.conf").write_text(f"ssl = on\nssl_max_protocol_version = 'TLSv{tls}'\n")
    (loaded,) = postgres.column("select pg_conf_load_time()")
    postgres.column("select pg_reload_conf()")
    while postgres.column("select pg_conf_load_time()") == [loaded]:
        time.sleep(0.01)

    url = f"{postgres.url.replace('127.0.0.1', 'localhost')}?sslmode={mode}&sslrootcert={certificates}/{trusted}.pem"
    psql = subprocess.run([postgres.programs / "psql", "-Xc", "select", url], capture_output=True)
    ours = remit(project(tmp_path), "log", REMIT_STORE=url)
    assert (psql.returncode == 0, ours.returncode == 0) == (is_accepted, is_accepted), (psql.stderr, ours.stderr)
    assert is_accepted or "invalid peer certificate" in ours.stderr


@contextmanager
def vault(certificate=None, active=None):
    """A mock of one node, which is a standby if `active` gives another's address. It lists the tokens that it gets."""
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.append(self.headers["X-Vault-Token"])
            self.send_response(307 if active else 200)
            if active:
                self.send_header("Location", active + self.path)
            body = json.dumps({"data": {"data": {"key": "sk-from-vault"}}}).encode()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://localhost:{server.server_port}", tokens
        finally:
            server.shutdown()


def ask(tmp_path, address, **variables):
    """Gives the keys that reached the model, and what the command said."""
    root, keys = project(tmp_path / uuid.uuid4().hex), []
    file = root / "remit.yaml"
    file.write_text(file.read_text().replace("key: none", 'key: { secret: "vault:secret/models#key" }'))

    def model(headers, _):
        keys.append(headers["Authorization"])
        return {"choices": [{"message": {"role": "assistant", "content": "Hello."}, "finish_reason": "stop"}]}

    with stand_in(model) as url:
        variables |= {"MODEL_URL": f"{url}/v1", "VAULT_ADDR": address, "VAULT_TOKEN": "hvs.token"}
        ran = remit(root, "run", "clerk", "Hello?", "--live", **variables)
    return keys, ran.stdout + ran.stderr


def test_vault_is_trusted_by_its_own_variables(tmp_path, certificates):
    own = certificates / "listed.pem"
    with vault(own) as (address, tokens):
        for given in [{}, {"VAULT_CACERT": str(certificates / "root.pem")}]:
            assert "invalid peer certificate" in ask(tmp_path, address, **given)[1]
        assert "`VAULT_CACERT`" in ask(tmp_path, address, VAULT_CACERT=str(tmp_path / "absent"))[1]
        assert tokens == []
        for name, value in [("CACERT", own), ("CACERT_BYTES", own.read_text()), ("CAPATH", certificates)]:
            assert ask(tmp_path, address, **{f"VAULT_{name}": str(value)})[0] == ["Bearer sk-from-vault"]


def test_one_redirect_of_vault_is_followed_but_never_out_of_tls(tmp_path, certificates):
    own = certificates / "listed.pem"
    with vault(own) as (active, tokens), vault(own, active) as (standby, _), vault(own, standby) as (far, _):
        assert ask(tmp_path, standby, VAULT_CACERT=str(own))[0] == ["Bearer sk-from-vault"]
        assert "Vault answered 307" in ask(tmp_path, far, VAULT_CACERT=str(own))[1]
        assert tokens == ["hvs.token"]
    with vault() as (plain, tokens), vault(own, plain) as (standby, _):
        assert "from HTTPS to HTTP" in ask(tmp_path, standby, VAULT_CACERT=str(own))[1]
        assert tokens == []
