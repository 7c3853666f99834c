"""The clients of examples/clients, run as their users run them."""

import subprocess
import sys

import pytest
from served import ROOT, Served, environment, project

CLIENTS = ROOT / "examples/clients"


@pytest.fixture(scope="module", params=["python", "typescript"])
def client(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    command = [sys.executable, str(CLIENTS / "client.py")]
    if request.param == "typescript":
        subprocess.run([ROOT / "node_modules/.bin/tsc", "--project", CLIENTS, "--outDir", folder], check=True)
        command = ["node", str(folder / "client.mjs")]
    with Served(project(folder)) as server:

        def ask(message, answer="", **variables):
            env = environment({"REMIT_URL": server.url, **variables})
            arguments = [*command, "clerk", message, "ann", "accountant"]
            return subprocess.run(arguments, env=env, input=answer, capture_output=True, text=True, timeout=60)

        yield ask


def test_it_shows_steps_and_the_answer(client):
    lines = ["invoices.lookup: rejected", "invoices.lookup: allowed", "answer: allowed", "answered: It is overdue."]
    assert client("What about my invoice?").stdout.splitlines() == lines


@pytest.mark.parametrize(("answer", "outcome"), [("y\n", "acted: "), ("n\n", "declined: ")])
def test_it_asks_before_a_write(client, answer, outcome):
    assert outcome in client("Void my invoice.", answer).stdout.split("[y/N]")[1]


def test_it_reports_a_problem(client):
    ran = client("What about my invoice?", REMIT_SERVICE_KEY="wrong")
    assert (ran.returncode, "the service key is wrong" in ran.stderr) == (1, True)
