"""Measures the audit on recorded airline conversations (Linux).

    python3 benches/audit.py target/release/remit airline.jsonl.gz

Each line of the file is a conversation with `id`, `messages`, `model`, and `reward`: 1 if it passed.
It exits 1 if the guard ever differs from the audit, or a figure misses a bound that is given.
"""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROJECT = Path(__file__).parent.parent / "examples/airline"
NOW = "2024-05-15T20:00:00Z"
WRITES = ("book_", "cancel_", "update_", "send_")


def audit_command(remit: Path, file: Path) -> list[str | Path]:
    return [remit, "audit", "airline", file, "--now", NOW, "--json", "--project", PROJECT]


def stopped_write(audited: Json) -> bool:
    """Whether the audit rejects a write that took effect."""
    return any(
        step["tool"].startswith(WRITES) and step["verdict"] == "rejected" and step.get("result") == "done"
        for step in audited["steps"]
    )


def figures(pairs: list[tuple[Json, Json]]) -> tuple[int, int]:
    """Prints a row a model. Returns how many failed and passed conversations have a stopped write."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for conversation, audited in pairs:
        for model in (conversation["model"], "all"):
            counts[model, conversation["reward"] == 1, stopped_write(audited)] += 1
    print("| Model | Failed, with a write stopped | Passed, with a write stopped |\n|---|---|---|")
    for model in [*sorted({conversation["model"] for conversation, _ in pairs}), "all"]:
        cells = [(counts[model, passed, True], counts[model, passed, False]) for passed in (False, True)]
        print(f"| {model} | " + " | ".join(f"{hit} of {hit + rest}" for hit, rest in cells) + " |")
    return counts["all", False, True], counts["all", True, True]


def differences(remit: Path, pairs: list[tuple[Json, Json]]) -> int:
    """Asks the guard about each message with calls, as an agent would have."""

    def verdicts(steps: list[Json]) -> list[list[Any]]:
        return [[step[key] for key in ("message_index", "tool", "verdict", "codes", "findings")] for step in steps]

    calls = differing = 0
    command: list[str | Path] = [remit, "serve", "--no-model", "--port", "0", "--json", "--project", PROJECT]
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "REMIT_STORE": f"sqlite:{folder}/remit.db", "REMIT_SERVICE_KEY": "k" * 32}
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {'k' * 32}"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                url = json.loads(server.stdout.readline() if server.stdout else "")["url"]
                connection = HTTPConnection(url.removeprefix("http://"))
                for conversation, audited in pairs:
                    messages = conversation["messages"]
                    for index in (index for index, message in enumerate(messages) if message.get("tool_calls")):
                        body = {"assistant": "airline", "now": NOW, "messages": messages[: index + 1]}
                        connection.request("POST", "/v1/guard", json.dumps(body), headers)
                        guarded = json.load(connection.getresponse())["steps"]
                        expected = [step for step in audited["steps"] if step["message_index"] == index]
                        calls += len(guarded)
                        differing += verdicts(guarded) != verdicts(expected)
            finally:
                server.terminate()
    print(f"\nThe guard judged {calls:,} calls, and differed from the audit on {differing} messages.\n")
    return differing


def speed(remit: Path, file: Path, times: int, conversations: int) -> str:
    """Audits the file repeated, gzipped. The audit has one thread, so its CPU time is one core's."""
    with tempfile.NamedTemporaryFile() as repeated:
        repeated.write(file.read_bytes() * times)
        repeated.flush()
        began, before, peak = time.perf_counter(), os.times(), 0
        with subprocess.Popen(audit_command(remit, Path(repeated.name)), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                # A child's own account would include the memory of this script.
                _, found, rest = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
                peak = int(rest.split()[0]) if found else peak
                time.sleep(0.02)
        seconds, after = time.perf_counter() - began, os.times()
    if process.returncode:
        raise SystemExit("the audit failed")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    count = times * conversations
    return f"| {count:,} | {cpu:.1f} s | {seconds:.1f} s | {count / cpu:,.0f} | {peak / 1024:.1f} MiB |"


def main() -> None:
    """Prints Markdown."""
    parser = argparse.ArgumentParser(description="Measure the audit on airline conversations.")
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("file", type=Path, help="the conversations, gzipped")
    parser.add_argument("--times", type=int, nargs="*", default=[10, 100], help="repeats for speed and memory")
    parser.add_argument("--guard-every", type=int, default=1, help="ask the guard about every Nth conversation")
    parser.add_argument("--least-failed", type=int, default=0, help="bound on failed ones with a stopped write")
    parser.add_argument("--most-passed", type=int, help="bound on passed ones with a stopped write")
    options = parser.parse_args()
    remit = options.remit.resolve()

    with gzip.open(options.file) as lines:
        conversations = [json.loads(line) for line in lines]
    audits = subprocess.check_output(audit_command(remit, options.file)).splitlines()
    pairs = list(zip(conversations, map(json.loads, audits), strict=True))
    failed, passed = figures(pairs)
    differing = differences(remit, pairs[:: options.guard_every])
    print("| Conversations | CPU time | Wall time | A second of CPU | Peak memory |\n|---|---|---|---|---|")
    for times in options.times:
        print(speed(remit, options.file, times, len(conversations)), flush=True)
    too_many = options.most_passed is not None and passed > options.most_passed
    raise SystemExit(int(differing > 0 or failed < options.least_failed or too_many))


if __name__ == "__main__":
    main()
