"""Measures whole runs through `remit run --batch --live`, against a mock model on loopback (Linux).

    python3 benches/support.py target/release/remit [OTHER_BUILD] [--rig PATH] [--job NAME]

A run is three model turns, two tool calls and a checked answer, with the run log, the ledger and a spend cap on.
The job `write` has a write in place of the second read. The job `kept` adds a key and a conversation, on a PostgreSQL
server of its own, whose CPU is counted too. The programs take turns, and it prints a line of JSON for each.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

PROJECT = Path(__file__).resolve().parent / "support"
JOBS: dict[str, dict[str, object]] = {
    "support": {"assistant": "support", "message": "Where is order 8841, and how long do I have to return it?"},
    "write": {"assistant": "writer", "message": "Flag order 8841.", "grants": ["orders.flag"]},
}
JOBS["kept"] = JOBS["write"]
TURNS_IN_A_CONVERSATION = 4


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


def request(job: str, series: str, number: int) -> bytes:
    names = {"key": f"{series}-{number}", "conversation": f"{series}-{number // TURNS_IN_A_CONVERSATION}"}
    return json.dumps(JOBS[job] | {"actor": {"id": "c-17"}} | (names if job == "kept" else {})).encode() + b"\n"


def family_cpu_ms(parent: int | None) -> float:
    """The CPU time of a process and of its children, whether or not they have ended."""
    if parent is None:
        return 0
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    ticks = 0
    try:
        for process in [parent, *children]:
            ticks += sum(map(int, Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[11:15]))
    except (FileNotFoundError, ProcessLookupError):
        return family_cpu_ms(parent)  # A child has just ended, and its time has moved to the parent.
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def timed(command: list[str], variables: dict[str, str], runs: int) -> tuple[Sample, list[bytes]]:
    """One whole process, with its start and its exit, and the lines that it prints."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, env=variables)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
        output.seek(0)
        lines = output.read().splitlines()
    assert (child.returncode, len(lines)) == (0, runs), lines[:1]
    return Sample((usage.ru_utime + usage.ru_stime) * 1000, wall * 1000), lines


@dataclass
class Remit:
    program: str
    job: str
    project: Path
    variables: dict[str, str]
    # The first process of the store's PostgreSQL, if it has one.
    server: int | None = None
    samples: list[Sample] = field(default_factory=list)
    runs_made: int = 0

    def command(self, requests: str) -> list[str]:
        return [self.program, "run", "--batch", requests, "--live", "--project", str(self.project)]

    def sample(self, runs: int) -> Sample:
        requests, series = self.project / "requests.jsonl", uuid.uuid4().hex
        requests.write_bytes(b"".join(request(self.job, series, number) for number in range(runs)))
        before = family_cpu_ms(self.server)
        sample, lines = timed(self.command(str(requests)), self.variables, runs)
        time.sleep(0.2 if self.server else 0)  # The server's processes for those connections are ending.
        sample.cpu_ms += family_cpu_ms(self.server) - before
        check(lines)
        self.runs_made += runs
        return sample

    def peak_mb(self, runs: int) -> float:
        """Read while the process waits for more input, since `wait4` would count this script's memory too."""
        pipe, series = subprocess.PIPE, uuid.uuid4().hex
        with subprocess.Popen(self.command("-"), stdin=pipe, stdout=pipe, env=self.variables) as child:
            assert child.stdin and child.stdout
            for number in range(runs):
                child.stdin.write(request(self.job, series, number))
                child.stdin.flush()
                check([child.stdout.readline()])
            return int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def check_log(self) -> None:
        command = [self.program, "log", "--json", "--project", str(self.project)]
        assert len(subprocess.check_output(command, env=self.variables).splitlines()) == self.runs_made


@dataclass
class Rig:
    program: str
    url: str
    samples: list[Sample] = field(default_factory=list)

    def sample(self, runs: int) -> Sample:
        sample, lines = timed([self.program, self.url, str(runs)], {}, runs)
        assert all(json.loads(line)["return_days"] == 30 for line in lines)
        return sample


def set_up(stack: ExitStack, program: str, job: str, url: str) -> Remit:
    remit = Remit(program, job, copy_of_project(stack), {"MOCK_URL": url})
    if job == "kept":
        sys.path.append(str(PROJECT.parents[1] / "crates/server/tests/python"))
        from postgres import Postgres

        postgres = Postgres(stack, durable=True)
        remit.variables["REMIT_STORE"] = postgres.url
        remit.server = int(Path(postgres.data, "postmaster.pid").read_text().split()[0])
    return remit


def copy_of_project(stack: ExitStack) -> Path:
    return Path(shutil.copytree(PROJECT, Path(stack.enter_context(tempfile.TemporaryDirectory())) / "support"))


def measure(job: str, sides: list[Remit | Rig], runs: int, repeats: int) -> None:
    for side in sides:
        side.sample(1)  # This makes the store and the index, and fills the page cache.
    for _ in range(repeats):
        for side in sides:
            side.samples.append(side.sample(runs))
    for side in sides:
        ratios = [first.cpu_ms / own.cpu_ms for first, own in zip(sides[0].samples, side.samples, strict=True)]
        figures: dict[str, object] = {
            "program": side.program,
            "job": job,
            "cpu_ms_per_run": round(median(each.cpu_ms for each in side.samples) / runs, 3),
            "all": sorted(round(each.cpu_ms / runs, 3) for each in side.samples),
            "first_over_this": sorted(round(ratio, 2) for ratio in ratios),
            "wall_ms_per_run": round(median(each.wall_ms for each in side.samples) / runs, 3),
            "cold_cpu_ms": round(median(side.sample(1).cpu_ms for _ in range(5)), 1),
        }
        if isinstance(side, Remit):
            side.check_log()
            figures["rss_mb"] = round(side.peak_mb(runs), 1)
        print(json.dumps(figures | {"load": round(os.getloadavg()[0], 1)}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", nargs="+", help="the command, built with --release, and others to set beside it")
    parser.add_argument("--rig", help="the program of benches/rig, to set beside the job `support`")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--job", choices=JOBS, action="append", help="by default, those that need no PostgreSQL")
    args = parser.parse_args()
    for job in args.job or ["support", "write"]:
        with ExitStack() as stack:
            url = stack.enter_context(mock(args.remit[0], copy_of_project(stack)))
            sides: list[Remit | Rig] = [set_up(stack, program, job, url) for program in args.remit]
            sides += [Rig(args.rig, url)] if args.rig and job == "support" else []
            measure(job, sides, args.runs, args.repeats)


if __name__ == "__main__":
    main()
