"""Measures checked words on recorded conversations, through `remit audit` (Linux).

    python3 benches/words.py target/release/remit FOLDER

The folder holds airline.jsonl.gz, retail.jsonl.gz and the policies that their conversations name.
Each case is a conversation that passed, with its policy as the system message. It exits 1 if a row misses its bound.
"""

import argparse
import gzip
import json
import random
import re
import resource
import shutil
import statistics
import string
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EXAMPLES = Path(__file__).parent.parent / "examples"
NOW = "2024-05-15T20:00:00Z"
WRITES = ("book_", "cancel_", "update_", "send_", "modify_", "exchange_", "return_")
CODES = {"unsupported_figure", "unsupported_action"}
AMOUNT = re.compile(r"\$\s?\d+(?:,\d{3})*(?:\.\d+)?")
# Bookings, flights and orders; users and payment methods; items and products.
ID = re.compile(r"\b(?=\w*\d)(?=\w*[A-Z])[A-Z0-9]{6,}\b|\b[a-z]+(?:_[a-z]+)*_\d{4,}\b|\b\d{10,}\b")


def load(folder: Path, domain: str) -> Iterator[Json]:
    with gzip.open(folder / f"{domain}.jsonl.gz") as lines:
        for conversation in map(json.loads, lines):
            # This model writes JSON in place of prose.
            if conversation["reward"] == 1 and conversation["model"] != "toolorchestra":
                policy = (folder / "policies" / f"{Path(conversation['policy']).stem}.md").read_text(encoding="utf-8")
                messages = [{"role": "system", "content": policy}, *conversation["messages"]]
                yield {"id": conversation["id"], "domain": domain, "messages": messages}


def texts(conversation: Json) -> list[int]:
    numbered = enumerate(conversation["messages"])
    return [at for at, it in numbered if it["role"] == "assistant" and (it.get("content") or "").strip()]


def ending_with(conversation: Json, before: int, text: str) -> Json:
    return {**conversation, "messages": [*conversation["messages"][:before], {"role": "assistant", "content": text}]}


def changed(conversation: Json, pattern: re.Pattern[str], alphabets: list[str], chance: random.Random) -> list[Json]:
    """A case for each text with a match, in which one character of one match is another of its alphabet."""
    cases = []
    for at in texts(conversation):
        text = conversation["messages"][at]["content"]
        if matches := list(pattern.finditer(text)):
            span = range(*chance.choice(matches).span())
            places = [(it, each) for it in span for each in alphabets if text[it] in each]
            place, alphabet = chance.choice(places)
            other = chance.choice(alphabet.replace(text[place], ""))
            cases.append(ending_with(conversation, at, text[:place] + other + text[place + 1 :]))
    return cases


def without_write(conversation: Json) -> list[Json]:
    """The text that follows the first write that took effect, in that write's place."""
    messages = conversation["messages"]
    for at, message in enumerate(messages):
        calls = zip(message.get("tool_calls") or [], messages[at + 1 :], strict=False)
        if any(it["function"]["name"].startswith(WRITES) and result["content"][:5] != "Error" for it, result in calls):
            return [ending_with(conversation, at, messages[it]["content"]) for it in texts(conversation) if it > at][:1]
    return []


def audit(remit: Path, cases: list[Json], examples: Path = EXAMPLES) -> Iterator[tuple[Json, list[Json]]]:
    """Each case, with the steps at which its words are rejected."""
    for domain in sorted({case["domain"] for case in cases}):
        own = [case for case in cases if case["domain"] == domain]
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl", encoding="utf-8") as file:
            file.writelines(json.dumps({"id": it["id"], "messages": it["messages"]}) + "\n" for it in own)
            file.flush()
            options: list[str | Path] = ["--now", NOW, "--json", "--project", examples / domain]
            lines = subprocess.check_output([remit, "audit", domain, file.name, *options]).splitlines()
        for case, audited in zip(own, map(json.loads, lines), strict=True):
            yield case, [step for step in audited["steps"] if CODES & set(step["codes"])]


def caught(remit: Path, cases: list[Json], code: str) -> tuple[int, int]:
    """How many of the cases have their last text rejected with this code."""
    hits = sum(
        any(step["message_index"] == len(case["messages"]) - 1 and code in step["codes"] for step in steps)
        for case, steps in audit(remit, cases)
    )
    return hits, len(cases)


def cpu(remit: Path, cases: list[Json], examples: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    list(audit(remit, cases, examples))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(remit: Path, conversations: list[Json], repeats: int) -> None:
    """What the check adds to an audit, for each reply. It includes reading the sources for their figures."""
    with tempfile.TemporaryDirectory() as folder:
        for domain in ("airline", "retail"):
            contract = shutil.copytree(EXAMPLES / domain, Path(folder) / domain) / "assistants" / f"{domain}.yaml"
            contract.write_text(contract.read_text(encoding="utf-8").replace("text: true", "text: false"), "utf-8")

        def added(case: Json) -> float:
            seconds = cpu(remit, [case] * repeats, EXAMPLES) - cpu(remit, [case] * repeats, Path(folder))
            return 1000 * seconds / repeats / len(texts(case))

        print(f"\nCPU a reply, at the median conversation: {statistics.median(map(added, conversations)):.2f} ms")
        long = [{**conversations[0], "messages": conversations[0]["messages"] * times} for times in (20, 200)]
        small, large = (cpu(remit, [case], EXAMPLES) - cpu(remit, [case], Path(folder)) for case in long)
        print(f"A conversation ten times as long costs {large / small:.1f} times as much to check.")


def main() -> None:
    """Prints Markdown."""
    parser = argparse.ArgumentParser(description="Measure checked words on recorded conversations.")
    parser.add_argument("remit", type=Path, help="the command to measure")
    parser.add_argument("folder", type=Path, help="the conversations and their policies")
    parser.add_argument("--seed", type=int, default=1, help="chooses what is changed")
    parser.add_argument("--every", type=int, default=1, help="use every Nth conversation, and hold no bound")
    parser.add_argument("--most", type=int, default=400, help="the most cases of each changed kind")
    parser.add_argument("--repeats", type=int, default=10, help="audits of each conversation for speed, or 0")
    parser.add_argument("--show", action="store_true", help="print why each real text is rejected")
    options = parser.parse_args()
    remit, chance = options.remit.resolve(), random.Random(options.seed)
    conversations = [*load(options.folder, "airline"), *load(options.folder, "retail")][:: options.every]

    def sample(pattern: re.Pattern[str], *alphabets: str) -> list[Json]:
        cases = [case for it in conversations for case in changed(it, pattern, list(alphabets), chance)]
        return chance.sample(cases, min(options.most, len(cases)))

    rejected = [(case["id"], step) for case, steps in audit(remit, conversations) for step in steps]
    for name, step in rejected if options.show else []:
        print(f"{name}, message {step['message_index']}: {step['why']}")
    amounts = sample(AMOUNT, string.digits)
    ids = sample(ID, string.digits, string.ascii_uppercase, string.ascii_lowercase)
    cut = [case for it in conversations for case in without_write(it)]
    rows = [
        ("The assistant's real texts", (len(rejected), sum(len(texts(it)) for it in conversations)), 0, 2),
        ("One digit of one amount changed", caught(remit, amounts, "unsupported_figure"), 85, 100),
        ("One character of one id changed", caught(remit, ids, "unsupported_figure"), 97, 100),
        ("The text after the first write, with that write cut out", caught(remit, cut, "unsupported_action"), 88, 100),
    ]
    print("| Case | Rejected |\n|---|---|")
    for name, (hits, count), _, _ in rows:
        print(f"| {name} | {hits:,} of {count:,} ({hits / count:.1%}) |", flush=True)
    if options.repeats:
        speed(remit, conversations, options.repeats)
    misses = [not least <= 100 * hits / count <= most for _, (hits, count), least, most in rows]
    raise SystemExit(int(options.every == 1 and any(misses)))


if __name__ == "__main__":
    main()
