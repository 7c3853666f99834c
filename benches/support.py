"""Measures the support job through `remit run --batch --live`, against a mock model on loopback.

    python3 benches/support.py target/release/remit

A run is three model turns, two tool calls and a checked answer, with the run log and the ledger on.
The job `write` has a write in place of the second read. Only the command's own process is counted.
It prints a line of JSON for each job. Linux only.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

PROJECT = Path(__file__).resolve().parent / "support"
JOBS: dict[str, dict[str, object]] = {
    "support": {"assistant": "support", "message": "Where is order 8841, and how long do I have to return it?"},
    "write": {"assistant": "writer", "message": "Flag order 8841.", "grants": ["orders.flag"]},
}


@dataclass
class Sample:
    cpu_ms: float
    wall_ms: float


@contextmanager
def mock(remit: str, project: Path) -> Iterator[str]:
    command = [remit, "stub", "--json", "--port", "0", "--project", str(project)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def check(lines: list[bytes]) -> None:
    for line in lines:
        result = json.loads(line)
        assert result["outcome"] in ("answered", "acted") and result["spent"]["cost_usd"], result
        assert [step["verdict"] for step in result["steps"]] == ["allowed"] * 3, result
        assert result["claims"], result
        for claim in result["claims"]:
            assert {claim[name] for name in ("read", "current", "relevant", "supported")} == {"pass"}, result


def request(job: str) -> bytes:
    return json.dumps(JOBS[job] | {"actor": {"id": "c-17"}}).encode() + b"\n"


def peak_mb(remit: str, project: Path, url: str, job: str, runs: int) -> float:
    """Read while the process waits for more input, since `wait4` would count this script's memory too."""
    command = [remit, "run", "--batch", "-", "--live", "--project", str(project)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env={"MOCK_URL": url}) as child:
        assert child.stdin and child.stdout
        for _ in range(runs):
            child.stdin.write(request(job))
            child.stdin.flush()
            check([child.stdout.readline()])
        return int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def sample(remit: str, project: Path, url: str, job: str, runs: int) -> Sample:
    """One whole process: its start, its runs and its exit."""
    requests, results = project / "requests.jsonl", project / "results.jsonl"
    requests.write_bytes(request(job) * runs)
    command = [remit, "run", "--batch", str(requests), "--live", "--project", str(project)]
    with results.open("wb") as output:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, env={"MOCK_URL": url})
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
    lines = results.read_bytes().splitlines()
    assert (child.returncode, len(lines)) == (0, runs), lines[:1]
    check(lines)
    return Sample((usage.ru_utime + usage.ru_stime) * 1000, wall * 1000)


def measure(remit: str, project: Path, url: str, job: str, runs: int, repeats: int) -> dict[str, object]:
    sample(remit, project, url, job, 1)  # Makes the store and the index, and fills the page cache.
    warm = [sample(remit, project, url, job, runs) for _ in range(repeats)]
    cold = [sample(remit, project, url, job, 1) for _ in range(5)]
    assistant = str(JOBS[job]["assistant"])
    logged = subprocess.check_output([remit, "log", "--json", "--assistant", assistant, "--project", project])
    assert len(logged.splitlines()) == 1 + runs * repeats + len(cold)
    return {
        "peer": "remit",
        "job": job,
        "runs": runs,
        "cpu_ms_per_run": round(median(each.cpu_ms for each in warm) / runs, 3),
        "all": sorted(round(each.cpu_ms / runs, 3) for each in warm),
        "wall_ms_per_run": round(median(each.wall_ms for each in warm) / runs, 3),
        "rss_mb": round(peak_mb(remit, project, url, job, runs), 1),
        "cold_cpu_ms": round(median(each.cpu_ms for each in cold), 1),
        "cold_wall_ms_min": round(min(each.wall_ms for each in cold), 1),
        "load": round(os.getloadavg()[0], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", help="the command, built with --release")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--job", choices=JOBS, action="append")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(shutil.copytree(PROJECT, Path(folder) / "support"))
        with mock(args.remit, project) as url:
            for job in args.job or JOBS:
                print(json.dumps(measure(args.remit, project, url, job, args.runs, args.repeats)), flush=True)


if __name__ == "__main__":
    main()
