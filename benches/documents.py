"""Measures indexing and search on generated collections of growing size.

    python3 benches/documents.py target/release/remit

Words follow Zipf's law over 200,000 made-up words, so the commonest are in nearly every passage.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

VOCABULARY = 200_000
WORDS_PER_PASSAGE = 80
WORDS_PER_QUERY = 6
QUERIES = 500
REPEATS = 3
SEARCH = ["docs", "search", "help", "--batch", "-"]


@dataclass(frozen=True)
class Cost:
    """What one process took."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def write_project(root: Path, passages: int, per_file: int) -> list[str]:
    """Writes a collection, and returns queries made of words from its passages."""
    chance = random.Random(passages)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    (root / "remit.yaml").write_text("remit: 1\ncollections:\n  help: { path: help }\n")
    queries = []
    for number in range(passages // per_file):
        text = "---\nowner: support\nupdated: 2026-01-12\n---\n"
        for _ in range(per_file):
            body = chance.choices(words, cum_weights=weights, k=WORDS_PER_PASSAGE)
            text += f"## {' '.join(body[:3])}\n\n{' '.join(body[3:])}.\n\n"
            queries.append(" ".join(chance.sample(body, WORDS_PER_QUERY)))
        path = root / "help" / str(number // 100) / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return chance.sample(queries, min(QUERIES, len(queries)))


def start(remit: Path, root: Path) -> Cost:
    """Runs one search, from the start of the process to its end."""
    began = time.perf_counter()
    with subprocess.Popen(
        [remit, *SEARCH], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        ask(process, "baba")
        seconds = time.perf_counter() - began
        # A child's own account would include the memory of this script.
        status = Path(f"/proc/{process.pid}/status").read_text()
        before = os.times()
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    return Cost(seconds, cpu, int(status.split("VmHWM:")[1].split()[0]) / 1024)


def ask(process: "subprocess.Popen[str]", query: str) -> int:
    """Sends one query, and returns how many passages were found."""
    if process.stdin is None or process.stdout is None:
        raise SystemExit("the search has no pipes")
    print(query, file=process.stdin, flush=True)
    return len(json.loads(process.stdout.readline()))


def search_milliseconds(remit: Path, root: Path, queries: list[str]) -> list[float]:
    """Times each query's round trip through a running process."""
    times = []
    with subprocess.Popen(
        [remit, *SEARCH], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        ask(process, queries[0])
        for query in queries:
            began = time.perf_counter()
            if not ask(process, query):
                raise SystemExit(f"nothing was found for `{query}`")
            times.append((time.perf_counter() - began) * 1000)
    return times


def measure(remit: Path, passages: int, per_file: int) -> str:
    """One row of the table. Each time is the least of a few."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        queries = write_project(root, passages, per_file)
        first, unchanged, edited = [], [], []
        for _ in range(REPEATS):
            shutil.rmtree(root / ".remit", ignore_errors=True)
            first.append(start(remit, root))
            unchanged.append(start(remit, root))
            with (root / "help/0/0.md").open("a") as file:
                file.write("One more sentence.\n")
            edited.append(start(remit, root))
        times = search_milliseconds(remit, root, queries)
    cells = [f"{passages:,}", f"{passages // per_file:,}"]
    for costs in (first, unchanged, edited):
        cells.append(f"{min(c.seconds for c in costs):.3f} s ({min(c.cpu_seconds for c in costs):.2f})")
    cells.append(f"{max(cost.megabytes for cost in first):.0f} MiB")
    cells.append(f"{statistics.median(times):.2f} ms")
    cells.append(f"{statistics.quantiles(times, n=100)[-1]:.2f} ms")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description="Measure indexing and search (Linux).")
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("--passages", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--per-file", type=int, default=10, help="passages in each file")
    options = parser.parse_args()
    columns = ["Passages", "Files", "First start (CPU)", "No change (CPU)", "One file changed (CPU)"]
    columns += ["Peak memory", "Search, median", "Search, p99"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for passages in options.passages:
        print(measure(options.remit.resolve(), passages, options.per_file), flush=True)


if __name__ == "__main__":
    main()
