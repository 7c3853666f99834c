"""The example against its own service."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import uvicorn
import yaml

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "service"))
import shop  # noqa: E402

REMIT = os.environ.get("REMIT", "remit")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
MANAGER = {"id": "manager_1", "roles": ["manager"]}


def remit(folder, *args):
    return subprocess.run([REMIT, *args], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_tools_are_those_of_the_services_openapi_file(tmp_path):
    assert json.loads((HERE / "service/openapi.json").read_text()) == shop.app.openapi()
    remit(tmp_path, "init", "--from", HERE / "service/openapi.json")
    assert (tmp_path / "tools.json").read_text() == (HERE / "tools.json").read_text()

    def requests(folder):
        tools = yaml.safe_load((folder / "remit.yaml").read_text())["tools"]
        return {name: (tool["http"]["method"], tool["http"]["url"]) for name, tool in tools.items()}

    assert requests(HERE) == requests(tmp_path)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the example, whose tools call the service."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("API_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("API_AUTH_KEY", "the-shops-own-key")
        service = uvicorn.Server(uvicorn.Config(shop.app, log_level="warning"))
        thread = threading.Thread(target=service.run, args=([listener],))
        thread.start()
        yield shutil.copytree(HERE, tmp_path / "live", ignore=shutil.ignore_patterns(".remit"))
        service.should_exit = True
        thread.join()


@pytest.fixture
def post(project):
    """Posts to `remit serve` as the host, and gives the reply's JSON or the status of a problem."""
    command = [REMIT, "serve", "--stub", "retail-answers", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as server:
        url = json.loads(server.stdout.readline())["url"]

        def send(path, **body):
            try:
                with OPENER.open(url + path, json.dumps(body).encode(), timeout=60) as reply:
                    return json.load(reply)
            except urllib.error.HTTPError as problem:
                return problem.code

        yield send
        server.terminate()


def test_what_a_shop_needs_before_it_signs_off(project, post, tmp_path):
    def ask(customer, message):
        # A fixed time, so that the day of the quota cannot end during the test.
        request = {"message": message, "conversation": message, "now": "2026-03-04T15:00:00Z"}
        return post("/v1/runs", assistant="retail", actor={"id": customer}, **request)

    def returned():
        return [name for name, order in shop.DATA["orders"].items() if order["status"] == "return requested"]

    def stored():
        return b"".join(path.read_bytes() for path in (project / ".remit").glob("*.db*") if path.is_file())

    # The service takes the customer from a header, so it keeps one customer from another's order.
    assert ask("customer_2", "Return the kettle in #W1000003.")["provenance"]["sources"] == []
    assert returned() == []

    # A refund over the limit waits for a manager who is not the customer.
    pause = "/v1/confirmations/" + ask("customer_1", "Return the piano in #W1000002.")["confirmation"]["id"]
    why = [{"rule": "order.refund-limit", "type": "accept-risk", "justification": "It arrived broken."}]
    assert post(pause, confirm=True, resolutions=why, actor={**MANAGER, "id": "customer_1"}) == 404
    assert returned() == []
    approved = post(pause, confirm=True, resolutions=why, actor=MANAGER)
    assert (approved["actions"][0]["approved_by"], returned()) == ("manager_1", ["#W1000002"])
    assert "It arrived broken." in remit(project, "log", approved["run"], "--json")

    # A customer has three refunds a day, in however many conversations.
    results = [ask("customer_1", f"Return the kettle in #W100000{number}.") for number in (3, 4, 5)]
    assert [result["steps"][1]["codes"] for result in results] == [[], [], ["quota"]]
    assert ask("customer_2", "Return the kettle in #W1000006.")["outcome"] == "acted"
    assert returned() == ["#W1000002", "#W1000003", "#W1000004", "#W1000006"]

    # The store holds all that the model was sent, and the card's number is not in it.
    assert ask("customer_1", "Which card does customer_1 have on file?")["text"] == "Your card ends in 1111."
    card = shop.DATA["users"]["customer_1"]["payment_methods"]["credit_card_1000001"]["card_number"]
    assert b"last_four" in stored()
    assert card.encode() not in stored()

    # A lower limit is tried on this traffic. It would have held each of the four kettles.
    changed = shutil.copytree(project, tmp_path / "next", ignore=shutil.ignore_patterns(".remit"))
    rules = changed / "rules/retail.ruleset.yaml"
    rules.write_text(rules.read_text().replace("<= 5000", "<= 10"))
    (changed / "past.jsonl").write_text(remit(project, "log", "--transcripts"))
    lines = remit(changed, "audit", "retail", "past.jsonl", "--against", project, "--json").splitlines()
    steps = [step for line in lines for step in json.loads(line)["steps"]]
    changes = [(step["against"]["verdict"], step["verdict"], step["findings"][0]["code"]) for step in steps]
    assert changes == [("allowed", "rejected", "PAY-003")] * 4

    # The customer is forgotten. Another customer, and the totals, are not.
    cost = remit(project, "cost", "--json")
    assert post("/v1/erasures", actor="customer_1")["conversations"] == 5
    assert [words for words in (b"customer_1", b"the piano", b"customer1@") if words in stored()] == []
    assert b"customer_2" in stored()
    assert remit(project, "cost", "--json") == cost
