"""The pytest fixtures, on the project that the first tutorial makes."""

import os
import subprocess
import sys

import pytest
from remitrun import binary


@pytest.fixture
def project(tmp_path, shown):
    for options in (["--tutorial", "agent"], ["--from", "functions.json"]):
        subprocess.run([binary(), "init", ".", *options], cwd=tmp_path, check=True, capture_output=True)
    for name in ("remit.yaml", "assistants/agent.yaml"):
        (tmp_path / name).write_text(shown("tutorials/guard-your-agent.md", name))
    return tmp_path


def ask(project, message):
    return subprocess.check_output([sys.executable, project / "agent.py", message], text=True, timeout=60)


def test_the_stand_in_checks_nothing(project, remit_stub):
    server = remit_stub(project=project, stub="careless@1")
    assert "cancel_order 1001" in ask(project, "Cancel my order.")
    assert (server.url, server.runs()) == (server.origin + "/v1", [])


def test_the_proxy_checks_and_logs_in_a_store_of_its_own(project, remit_proxy):
    server = remit_proxy("agent", project=project, stub="careless", actor="c-1", roles=["a", "b"], tenant="shop")
    assert "cancel_order" not in ask(project, "Cancel my order.")
    assert [(run["actor"], run["tenant"]) for run in server.runs()] == [("c-1", "shop")]
    assert not (project / ".remit/remit.db").exists()


def test_a_shadow_only_logs(project, remit_proxy):
    server = remit_proxy("agent", project=project, shadow=True)
    assert "I've refunded" in ask(project, "I want my money back.")
    assert "unsupported_action" in str(server.runs())


def test_no_real_key_is_left(project, remit_proxy, monkeypatch):
    for name, value in {"REMIT_LIVE": "1", "OPENAI_API_KEY": "mine", "GROQ_API_KEY": "mine"}.items():
        monkeypatch.setenv(name, value)
    server = remit_proxy("agent", project=project)
    assert os.environ["OPENAI_API_KEY"] == os.environ["GROQ_API_KEY"] == server.api_key == "remit-stub"
    assert "REMIT_LIVE" not in os.environ


def test_a_server_that_cannot_start_fails_the_test_with_its_reason(project, remit_proxy):
    with pytest.raises(pytest.fail.Exception, match="(?s)did not start.*nobody"):
        remit_proxy("nobody", project=project)


def test_the_manuals_test_passes_and_leaves_nothing_behind(project, shown, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    (project / "test_agent.py").write_text(shown("packages.md", "test_agent.py"))
    (project / "test_later.py").write_text(LATER)
    # Other plugins are slow to load, so this one is loaded alone, by the name of its entry point.
    command = [sys.executable, "-m", "pytest", "-p", "remitrun"]
    ran = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=120)
    assert "3 passed" in ran.stdout, ran.stdout


LATER = """
import os, socket, pytest

ports = []

def test_start(remit_stub):
    ports.append(int(remit_stub().origin.rpartition(":")[2]))

def test_after():
    assert os.environ["OPENAI_API_KEY"] == "mine" and "REMIT_STUB_URL" not in os.environ
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", ports[0]))
"""
