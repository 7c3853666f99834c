"""Prices and retired models, against their publishers' packages. Needs $REMIT and .ci/setup/models.sh."""

import json
import os
import re
import runpy
import subprocess
import threading
from datetime import datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import get_args

import anthropic.types
import openai.types.shared.chat_model as openai_models
import pytest
from anthropic._data.deprecated_models import DEPRECATED_MODELS
from genai_prices import Usage, calc_price
from genai_prices.data import providers

ROOT = Path(__file__).parents[4]
REMIT = Path(os.environ["REMIT"]).resolve()

# Anthropic's SDK drops a model that has ended. OpenAI's keeps it, and names it again in a note below the list.
SERVED = set(get_args(get_args(anthropic.types.Model)[0])) - DEPRECATED_MODELS.keys()
SERVED |= set(get_args(openai_models.ChatModel)) - set(
    re.findall(r'"([\w.-]+)"', Path(openai_models.__file__).read_text().partition("Deprecated values")[2])
)


def remit(folder, *arguments):
    environment = {"REMIT_DEPLOYED": "0", "AWS_EC2_METADATA_DISABLED": "true", "ANTHROPIC_API_KEY": "not-a-real-key"}
    return subprocess.run([REMIT, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


class Anthropic(BaseHTTPRequestHandler):
    """Declines every question, and gives 404 for a model that is not served."""

    def do_POST(self):
        model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        if model in SERVED:
            call = {"type": "tool_use", "id": "toolu_1", "name": "decline", "input": {"text": "I cannot help."}}
            usage = {"input_tokens": 1000, "output_tokens": 100}
            status, reply = 200, {"type": "message", "content": [call], "stop_reason": "tool_use", "usage": usage}
        else:
            status, reply = 404, {"type": "error", "error": {"type": "not_found_error", "message": f"model: {model}"}}
        self.server.answered.append((model, status))
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Anthropic) as server:
        server.answered = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_new_project_runs_live_at_the_published_price(tmp_path, provider):
    assert remit(tmp_path, "init", ".").returncode == 0
    with (tmp_path / "remit.yaml").open("a") as file:
        print(f'providers: {{ anthropic: {{ url: "http://127.0.0.1:{provider.server_port}/v1" }} }}', file=file)
    run = ["run", "support", "What is the weather?", "--actor", "c-1", "--live", "--json"]

    result = json.loads(remit(tmp_path, *run).stdout)
    ((model, status),) = provider.answered
    assert (status, result["outcome"]) == (200, "declined")
    price = calc_price(Usage(input_tokens=1000, output_tokens=100), model, provider_id="anthropic")
    assert Decimal(result["spent"]["cost_usd"]) == price.total_price

    retired = json.loads(remit(tmp_path, *run, "--model", "anthropic/claude-sonnet-4-5").stdout)
    assert (provider.answered[1:], retired["outcome"]) == ([("claude-sonnet-4-5", 404)], "failed")


def test_every_contract_that_ships_or_is_shown_names_a_current_model():
    places = [
        "README.md",
        "docs",
        "examples",
        "benches",
        "crates/*/template/*",
        "crates/*/src/*",
        "crates/*/examples/*",
    ]
    found = subprocess.check_output(
        ["git", "grep", "-IoE", r'model"?: "?(anthropic|openai)/[a-z0-9.-]+', *places], cwd=ROOT
    )
    uses = found.decode().splitlines()
    assert len(uses) > 10
    assert [use for use in uses if use.rpartition("/")[2] not in SERVED] == []


@pytest.mark.parametrize("script", ["update_prices.py", "update_retirements.py"])
def test_the_data_is_what_its_script_writes(script):
    module = runpy.run_path(str(ROOT / "crates/models/data" / script))
    assert module["render"]().splitlines() == module["FILE"].read_text().splitlines()


@pytest.mark.parametrize("now", ["2025-01-01T02:00:00Z", "2026-12-25T12:00:00Z", "2027-06-01T20:00:00Z"])
def test_every_rate_gives_the_publishers_own_cost(tmp_path, now):
    rates = {
        row["model"]: row["rate"]
        for row in json.loads(remit(tmp_path, "prices", "--all", "--now", now, "--json").stdout)
    }
    known = {f"{provider.id}/{model.id}": model for provider in providers for model in provider.models}
    for name in known.keys() - rates.keys():
        units = vars(known[name].get_prices(datetime.fromisoformat(now)))
        assert not {"input_mtok", "output_mtok"} <= units.keys() or "output_reasoning_mtok" in units, name
    for name, rate in rates.items():
        seller, _, model = name.partition("/")
        for tier in [{**rate, "above": 1000}, *rate["tiers"]] if rate else []:
            counts = {"input": tier["above"] - 499, "cache_read": 300, "cache_write": 200, "output": 70}
            usage = Usage(
                input_tokens=tier["above"] + 1, cache_read_tokens=300, cache_write_tokens=200, output_tokens=70
            )
            theirs = calc_price(usage, model, provider_id=seller, genai_request_timestamp=datetime.fromisoformat(now))
            ours = sum(Decimal(tier[unit]) * count for unit, count in counts.items()) / 10**6
            assert ours + (theirs.model_price.requests_kcount or Decimal(0)) / 1000 == theirs.total_price, name
        if not rate:
            with pytest.raises(LookupError):
                calc_price(Usage(input_tokens=1), model, provider_id=seller)
    assert len(rates) > 2400
