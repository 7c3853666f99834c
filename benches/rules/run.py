"""Times Remit's rule engine beside Cedar and ZEN on the same decisions (Linux).

    python3 benches/rules/run.py

It builds all three, and exits 1 if they differ on a request's decision or on the rules that fire.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from cases import Case, Json, limits, refunds, retail

HERE = Path(__file__).resolve().parent
# Each engine's program, and the ending of its policy's file.
ENGINES = {"Remit": ("bench-remit", "yaml"), "Cedar": ("bench-peers", "cedar"), "ZEN": ("bench-peers", "json")}


def build() -> Path:
    target = Path(os.environ.get("CARGO_TARGET_DIR", HERE / "target")).resolve()
    # One command for both would give each the other's features of serde_json.
    for package in ("bench-remit", "bench-peers"):
        subprocess.run(["cargo", "build", "--release", "-p", package, "--target-dir", target], cwd=HERE, check=True)
    return target / "release"


def measure(case: Case, requests: list[Json], rounds: int, programs: Path, folder: Path) -> dict[str, list[Json]]:
    inputs = folder / f"{case.name}.requests.json"
    inputs.write_text(json.dumps(requests), encoding="utf-8")
    for (_, ending), policy in zip(ENGINES.values(), (case.remit, case.cedar, case.zen), strict=True):
        (folder / f"{case.name}.{ending}").write_text(policy, encoding="utf-8")
    reports: dict[str, list[Json]] = {engine: [] for engine in ENGINES}
    # The engines take turns, so that a busy spell of the machine falls on all of them.
    for _ in range(rounds):
        for engine, (program, ending) in ENGINES.items():
            report = json.loads(subprocess.check_output([programs / program, folder / f"{case.name}.{ending}", inputs]))
            reports[engine].append(report)
            for request, ours, theirs in zip(
                requests, reports["Remit"][0]["verdicts"], report["verdicts"], strict=True
            ):
                if ours != theirs:
                    sys.exit(f"Remit gives {ours} and {engine} gives {theirs} for {json.dumps(request)}")
    return reports


def show(case: Case, reports: dict[str, list[Json]]) -> None:
    verdicts = reports["Remit"][0]["verdicts"]
    denied = sum(not allowed for allowed, _ in verdicts)
    fired = {rule for _, rules in verdicts for rule in rules}
    print(f"{case.name}: all agree on {len(verdicts)} requests; denied: {denied}; rules that fired: {len(fired)}")
    for start in ("from_json", "from_request"):
        times = {engine: [report[start] / 1000 for report in rounds] for engine, rounds in reports.items()}
        medians = {engine: statistics.median(each) for engine, each in times.items()}
        cells = [f"{engine} {medians[engine]:.2f} ({min(each):.2f}-{max(each):.2f})" for engine, each in times.items()]
        # The machine's speed drifts, so each round is compared within itself.
        peer = min("Cedar", "ZEN", key=medians.__getitem__)
        ratio = statistics.median(theirs / ours for theirs, ours in zip(times[peer], times["Remit"], strict=True))
        print(f"  µs {start.replace('_', ' '):12}  {'  '.join(cells)}  {peer} / Remit {ratio:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1000, help="for each policy")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    programs = build()
    with tempfile.TemporaryDirectory() as folder:
        for case in (refunds(), retail(), limits(20), limits(200)):
            random = Random(options.seed)
            requests = [case.request(random) for _ in range(options.requests)]
            show(case, measure(case, requests, options.rounds, programs, Path(folder)))


if __name__ == "__main__":
    main()
