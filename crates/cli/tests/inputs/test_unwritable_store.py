"""A store that cannot be written stops a run before its write is sent. The faults are the system's own."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import uuid
from pathlib import Path

import capped
import pytest
from capped import Project, call, mock

REQUEST = json.dumps({"assistant": "a", "message": "Go.", "grants": ["t"]}) + "\n"
NOBODY = 65534


@pytest.fixture
def bank(project):
    """Gives the project a write, and lists what has reached it."""
    with mock(lambda _: [b"{}"]) as (url, received):
        project.assistant({"effect": "write", "http": {"method": "POST", "url": url}})
        project.script(call(), {"text": "Paid."})
        assert project.remit("run", "a", "Go.", "--json", env={"REMIT_STORE": "sqlite:other.db"}).status == 0
        yield received


def pay(project, runs=1, **options):
    return project.remit("run", "--batch", "-", send=REQUEST * runs, **options)


def assert_journalled(received, store):
    """Each write that arrived is in the journal, and none arrived twice."""
    with contextlib.closing(sqlite3.connect(store)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        journal = str(database.execute("select * from journal").fetchall())
    keys = [request.headers["idempotency-key"] for request in received]
    assert len(set(keys)) == len(keys)
    assert [key for key in keys if key not in journal] == []


def assert_told(ran, received):
    """No write that arrived is reported as if it had not."""
    results = [json.loads(line) for line in ran.out.splitlines()]
    told = [action for result in results for action in result["actions"] if action["status"] in ("done", "unknown")]
    assert len(told) == len(received)


def test_no_write_is_sent_when_no_file_can_grow(project, bank):
    assert pay(project).status == 0
    ran = pay(project, file_bytes=0)
    assert (ran.status, len(bank)) == (1, 1)
    assert "remit.db" in ran.said


@pytest.mark.parametrize("kibibytes", range(160, 320, 20))
def test_writes_stop_wherever_the_room_ends(project, bank, kibibytes):
    assert project.remit("run", "a", "Go.").status == 0
    ran = pay(project, runs=12, file_bytes=kibibytes << 10)
    assert ran.status == 1 and 0 < len(bank) < 12
    assert_journalled(bank, project.path / ".remit/remit.db")
    assert_told(ran, bank)
    assert pay(project).status == 0


@pytest.fixture
def disk(project):
    """A disk of 1 MiB, and a way to mount it again with other options."""
    path = project.path / ".remit"
    path.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", path], capture_output=True).returncode:
        pytest.skip("this user may not mount a disk")
    yield path
    subprocess.run(["umount", path], check=True)


def test_a_disk_that_fills_up_stops_the_writes(project, bank, disk):
    (disk / "ballast").write_bytes(bytes(400 << 10))
    ran = pay(project, runs=30)
    assert ran.status == 1 and 0 < len(bank) < 30
    assert "its disk is full" in ran.said
    assert_told(ran, bank)

    sent = len(bank)
    with contextlib.suppress(OSError):
        (disk / "rest").write_bytes(bytes(1 << 20))
    assert "its disk is full" in pay(project).said
    assert len(bank) == sent

    for name in ["ballast", "rest"]:
        (disk / name).unlink()
    assert_journalled(bank, disk / "remit.db")
    assert (pay(project).status, len(bank)) == (0, sent + 1)


def test_a_read_only_disk_stops_the_write(project, bank, disk):
    assert pay(project).status == 0
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    ran = pay(project)
    assert (ran.status, len(bank)) == (1, 1)
    assert "is read-only" in ran.said


@pytest.mark.parametrize("read_only", [".remit", ".remit/remit.db", ".remit/remit.db-holders"])
def test_a_read_only_file_or_folder_stops_the_write(project, bank, read_only, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        copy = Project(Path(shutil.copytree(project.path, folder, dirs_exist_ok=True)))
        user = {}
        # Root may write anything, and another user may be unable to reach the checkout.
        if os.geteuid() == 0:
            monkeypatch.setattr(capped, "REMIT", shutil.copy(capped.REMIT, folder))
            os.chown(folder, NOBODY, NOBODY)
            user = {"user": NOBODY}
        assert pay(copy, **user).status == 0
        (copy.path / read_only).chmod(0o500)
        ran = pay(copy, **user)
    assert (ran.status, len(bank)) == (1, 1)
    assert "it is read-only" in ran.said


def test_a_read_only_postgresql_stops_the_write(project, bank):
    server = os.environ.get("REMIT_TEST_POSTGRES") or pytest.skip("REMIT_TEST_POSTGRES is not set")
    psql = [Path(os.environ["REMIT_TEST_POSTGRES_BIN"]) / "psql", "--quiet", server, "--command"]
    name = f"remit_{uuid.uuid4().hex}"
    subprocess.run([*psql, f"create database {name}"], check=True)
    try:
        env = {"REMIT_STORE": f"{server.rpartition('/')[0]}/{name}"}
        assert pay(project, env=env).status == 0
        subprocess.run([*psql, f"alter database {name} set default_transaction_read_only = on"], check=True)
        ran = pay(project, env=env)
    finally:
        subprocess.run([*psql, f"drop database {name} with (force)"], check=True)
    assert (ran.status, len(bank)) == (1, 1)
    assert "it is read-only" in ran.said


def alter(project, sql):
    with contextlib.closing(sqlite3.connect(project.path / ".remit/remit.db", isolation_level=None)) as database:
        database.execute(sql)


def test_a_failed_run_frees_its_conversation_while_its_batch_waits_for_a_line(project, bank):
    line = json.dumps({"assistant": "a", "message": "Go.", "conversation": "c"}).encode() + b"\n"
    assert project.remit("run", "a", "Go.").status == 0
    alter(project, "create trigger broken before insert on log begin select raise(fail, 'no room'); end")
    with project.start("run", "--batch", "-") as waiting:
        waiting.stdin.write(line)
        waiting.stdin.flush()
        assert json.loads(waiting.stdout.readline())["reason"] == "store_error"
        alter(project, "drop trigger broken")
        assert project.remit("run", "--batch", "-", send=line).status == 0
