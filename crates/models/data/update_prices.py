"""Writes prices.jsonl from the installed `genai-prices` package.

The first line names the version and the day on which it was taken. Each provider follows after an empty line, and then
its models, one to a line. They are in the publisher's own format, less the members that Remit does not read.
"""

import json
from dataclasses import is_dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelPrice

FILE = Path(__file__).with_name("prices.jsonl")


def plain(value: Any) -> Any:
    """The JSON form of one of the package's values."""
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    if isinstance(value, date | time):
        return value.isoformat()
    if is_dataclass(value) or isinstance(value, ModelPrice):
        # `or` and `and` are Python's own words, so the package ends them with an underscore.
        return {name.rstrip("_"): member for name, member in vars(value).items() if member is not None}
    raise TypeError(f"no JSON form for {value!r}")


def line(value: object, *names: str) -> str:
    """The named members of a provider or a model."""
    members = {name: getattr(value, name) for name in names if getattr(value, name) is not None}
    return json.dumps(members, default=plain, separators=(",", ":"))


def render() -> str:
    """The file's text. Its date stays as long as the version does."""
    head = {"name": f"genai-prices {version('genai-prices')}", "date": datetime.now(UTC).date().isoformat()}
    if FILE.exists() and (old := json.loads(FILE.read_bytes().splitlines()[0]))["name"] == head["name"]:
        head = old
    lines = [json.dumps(head)]
    for provider in providers:
        lines += ["", line(provider, "id", "api_pattern", "fallback_model_providers")]
        lines += [line(model, "id", "match", "context_window", "deprecated", "prices") for model in provider.models]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    FILE.write_text(render(), encoding="utf-8", newline="\n")
