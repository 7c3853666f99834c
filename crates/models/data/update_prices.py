"""Writes prices.tsv from the table in the `genai-prices` crate that Cargo.lock names.

To take newer prices: `cargo update -p genai-prices`, run this, then run this crate's tests,
which compare every line with that crate's own calculation.
"""

import json
import re
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

UNITS = {
    "input_mtok": "in",
    "output_mtok": "out",
    "cache_read_mtok": "read",
    "cache_write_mtok": "write",
    "cache_write_1h_mtok": "write1h",
    "input_audio_mtok": "audio",
    "web_searches_kcount": "search",
    "requests_kcount": "request",
}
# Any reply may incur these, and Remit does not count them, so such a model is left unpriced.
UNCOUNTED = {"output_reasoning_mtok", "output_citation_mtok"}
SHAPES = {"equals": "{}", "starts_with": "{}*", "ends_with": "*{}", "contains": "*{}*"}
NOT_SPEECH = "^(?!.*-[tT][tT][sS](?:$|-))"


def from_regex(regex: str) -> list[str]:
    if regex == NOT_SPEECH:
        return ["!*-tts", "!*-tts-*"]
    if choice := re.search(r"(?<!\\)\[([^\]]+)\]", regex):
        return [p for c in choice[1] for p in from_regex(regex.replace(choice[0], c, 1))]
    text = re.sub(r"\\d(?:\{(\d+)\})?", lambda digits: "#" * int(digits[1] or 1), regex)
    if not re.fullmatch(r"\^([\w/=@#-]|\\[.\[\]])+\$?", text):
        raise ValueError(f"no pattern stands for {regex}")
    text = text[1:].replace("\\", "")
    return [text[:-1] if text.endswith("$") else text + "*"]


def patterns(rule: dict[str, Any]) -> list[str]:
    ((kind, value),) = rule.items()
    if kind in ("or", "and"):
        if kind == "and" and (len(value) != 2 or {"regex": NOT_SPEECH} not in value):
            raise ValueError(f"no pattern stands for {rule}")
        return [pattern for part in value for pattern in patterns(part)]
    if kind == "regex":
        return from_regex(value)
    if set(value) & set("*#!,\t"):
        raise ValueError(f"{value} holds a reserved character")
    return [SHAPES[kind].format(value.lower())]


def amount(rate: Any) -> str:
    if isinstance(rate, dict):
        tiers = sorted(rate["tiers"], key=lambda tier: tier["start"])
        return amount(rate["base"]) + "".join(f">{t['start']}:{amount(t['price'])}" for t in tiers)
    return f"{Decimal(rate).normalize():f}"


def period(entry: dict[str, Any]) -> str:
    when = entry.get("constraint") or {}
    words = [f"from={when['start_date']}"] if "start_date" in when else []
    if "start_time" in when:
        words.append(f"daily={when['start_time'].removesuffix('Z')}-{when['end_time'].removesuffix('Z')}")
    words += [f"{UNITS[unit]}={amount(rate)}" for unit, rate in entry["prices"].items() if unit in UNITS]
    return " ".join(words) or "in=0"


def model_line(model: dict[str, Any]) -> str:
    entries = model["prices"] if isinstance(model["prices"], list) else [{"prices": model["prices"]}]
    units = {unit for entry in entries for unit in entry["prices"]}
    is_priced = not units or (units & UNITS.keys() and not units & UNCOUNTED)
    periods = [period(entry) for entry in entries] if is_priced else []
    return "\t".join([",".join(patterns(model["match"])), model["id"], *periods])


def main() -> None:
    here = Path(__file__).parent
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    command = ["cargo", "metadata", "--format-version=1", "--filter-platform", host]
    packages = json.loads(subprocess.check_output(command, cwd=here))["packages"]
    crate = next(package for package in packages if package["name"] == "genai-prices")
    source = Path(crate["manifest_path"]).parent / "data/prices.json"
    lines = [f"genai-prices {crate['version']}"]
    for provider in json.loads(source.read_text(encoding="utf-8"), parse_float=Decimal):
        fallbacks = ",".join(provider.get("fallback_model_providers", []))
        lines += ["", "\t".join([provider["id"], fallbacks, provider["api_pattern"]])]
        lines += [model_line(model) for model in provider["models"]]
    (here / "prices.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
