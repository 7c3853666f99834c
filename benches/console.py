"""Times each page of the console over a store of 100,000 runs.

    python3 benches/console.py target/release/remit

The runs are real ones of the support example, made with `remit run --batch`. A page's time is that
of all its requests, sent together as the browser sends them. It exits 1 if a median is over the limit.
"""

import argparse
import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "support"
ENV = {"PATH": os.environ.get("PATH", ""), "REMIT_DEPLOYED": "0"}
REPEATS = 15


def get(url: str, path: str, body: object = None) -> bytes:
    """One request, as the page makes it."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, f"/{path}", data, {"Remit-Console": "1"})
    response = connection.getresponse()
    content = response.read()
    connection.close()
    if response.status != 200:
        sys.exit(f"{path}: {response.status} {content!r}")
    return content


def fill(remit: str, root: Path, scenarios: list[Any], runs: int) -> None:
    """Sends the scenarios' requests in turn, until the log has this many runs."""
    requests = [json.dumps(scenario["request"]) for scenario in scenarios]
    lines = "\n".join(requests[number % len(requests)] for number in range(runs))
    command = [remit, "run", "--batch", "-", "--jobs", "256"]
    # It exits 1, since some scenarios are meant to fail.
    subprocess.run(command, cwd=root, env=ENV, input=lines.encode(), capture_output=True, check=False)


def pages(url: str, scenario: Any) -> dict[str, list[tuple[str, object]]]:
    """The requests of each page. The charts' period covers every run."""
    since = f"since={datetime.now(UTC) - timedelta(days=29):%Y-%m-%dT%H:%M:%SZ}"
    run = json.loads(get(url, "api/runs?after=2"))["runs"][0]["run"]
    moves = [{"turn": turn} for turn in scenario["script"]]
    one = f"{since}&assistant=support"
    return {
        "the frame": [("", None), ("main.js", None), ("api/project", None)],
        "overview": [(f"api/statistics?{since}&step=86400", None), (f"api/costs?{since}", None)],
        "overview, one assistant": [(f"api/statistics?{one}&step=86400", None), (f"api/costs?{one}", None)],
        "runs": [("api/runs", None)],
        "runs, the oldest page": [("api/runs?after=51", None)],
        "runs, a filter that finds none": [("api/runs?code=none", None)],
        "one run": [(f"api/runs/{run}", None)],
        "conversations": [("api/conversations", None)],
        "shadow": [("api/shadow", None)],
        "inbox": [("api/inbox", None)],
        "rules": [("api/rules", None)],
        "reports, running the scenarios": [("api/reports/test", {})],
        "lab": [("api/lab", None)],
        "lab, one move": [("api/lab/replay", {"request": scenario["request"], "moves": moves})],
    }


def measure(url: str, requests: list[tuple[str, object]]) -> list[float]:
    """Milliseconds until the last of the requests is answered, several times over."""
    times = []
    with ThreadPoolExecutor(len(requests)) as pool:
        for _ in range(REPEATS):
            start = time.perf_counter()
            list(pool.map(lambda request: get(url, *request), requests))
            times.append((time.perf_counter() - start) * 1000)
    return times


def report(remit: str, root: Path, url: str, runs: int) -> float:
    """Prints a row a page, and returns the slowest median."""
    scenarios = json.loads(get(url, "api/lab"))["scenarios"]
    fill(remit, root, scenarios, runs)
    logged = json.loads(get(url, "api/statistics"))["total"]["runs"]
    if logged != runs:
        sys.exit(f"the log has {logged} runs, not {runs}")
    charges = sum(cost["calls"] for cost in json.loads(get(url, "api/costs"))["costs"])
    print(f"{runs:,} runs, {charges:,} model requests\n\n{'page':32}{'fastest':>11}{'median':>11}{'slowest':>11}")
    medians = []
    for name, requests in pages(url, scenarios[0]).items():
        times = measure(url, requests)
        medians.append(statistics.median(times))
        print(f"{name:32}{min(times):8.1f} ms{medians[-1]:8.1f} ms{max(times):8.1f} ms", flush=True)
    return max(medians)


def main() -> int:
    """Starts the lab on a copy of the example, and measures it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--limit", type=float, default=200, metavar="MS")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(EXAMPLE, Path(folder) / "support", ignore=shutil.ignore_patterns(".remit"))
        command = [args.remit, "lab", "--port", "0", "--json"]
        with subprocess.Popen(command, cwd=root, env=ENV, stdout=subprocess.PIPE) as lab:
            try:
                assert lab.stdout is not None
                slowest = report(args.remit, root, json.loads(lab.stdout.readline())["url"], args.runs)
            finally:
                lab.terminate()
    return int(slowest > args.limit)


if __name__ == "__main__":
    sys.exit(main())
