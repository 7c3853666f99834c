"""Writes retirements.tsv from the installed `anthropic`, `openai`, `pydantic-ai-slim` and `genai-prices` packages.

A line holds a provider, a model, its end and its successor. The end is a date, `past` or `announced`.

The official SDKs have the last word. Anthropic's drops a model once it has ended, and neither names successors, so the
rest comes from the list that pydantic-ai compiles from the providers' notices.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import get_args

import anthropic.types
import openai.types.shared.chat_model
from anthropic._data.deprecated_models import DEPRECATED_MODELS
from genai_prices.data import providers
from genai_prices.types import ClauseEquals, ClauseOr, ClauseStartsWith, MatchLogic
from pydantic_ai.profiles import ModelDeprecation
from pydantic_ai.providers import _model_deprecations as notices

FILE = Path(__file__).with_name("retirements.tsv")
NOTICES = {
    "anthropic": notices.ANTHROPIC_MODEL_DEPRECATIONS,
    "google": notices.GEMINI_API_MODEL_DEPRECATIONS,
    "openai": notices.OPENAI_MODEL_DEPRECATIONS,
}


def names(rule: MatchLogic) -> Iterator[str]:
    """The names that a rule of the price table spells out."""
    if isinstance(rule, ClauseOr):
        for part in rule.or_:
            yield from names(part)
    elif isinstance(rule, ClauseEquals):
        yield rule.equals
    elif isinstance(rule, ClauseStartsWith):
        yield rule.starts_with


def dropped_by_anthropic() -> dict[str, ModelDeprecation | None]:
    """Every name of a priced model that the SDK no longer lists, with the notice of its end if there is one."""
    listed = get_args(get_args(anthropic.types.Model)[0])
    dropped: dict[str, ModelDeprecation | None] = {}
    for model in next(provider for provider in providers if provider.id == "anthropic").models:
        if not any(model.is_match(name) for name in listed):
            notice = next((it for name, it in NOTICES["anthropic"].items() if model.is_match(name)), None)
            spellings = {model.id, *names(model.match)}
            spellings |= {f"{name}-latest" for name in spellings if re.fullmatch(r"claude-3[-\d]*[a-z]+", name)}
            dropped |= dict.fromkeys(spellings, notice)
    return dropped


def anthropic_ends() -> dict[str, str]:
    """The dates in the SDK, which it writes as `January 22nd, 2027`."""
    days = {name: re.sub(r"(?<=\d)[a-z]{2},", "", day) for name, day in DEPRECATED_MODELS.items()}
    return {name: str(datetime.strptime(day, "%B %d %Y").date()) for name, day in days.items()}


def openai_ends() -> dict[str, str]:
    """The dates in the note under the SDK's list of models."""
    source = " ".join(Path(openai.types.shared.chat_model.__file__).read_text(encoding="utf-8").split())
    found = re.findall(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: (\d{4}-\d\d-\d\d)', source)
    if not found:
        raise ValueError("the OpenAI SDK no longer words its shutdown dates as this script expects")
    return {name: day for models, day in found for name in re.findall(r'"([^"]+)"', models)}


def render() -> str:
    """The file's text."""
    official = {"anthropic": anthropic_ends(), "openai": openai_ends()}
    lines = []
    for provider, listed in NOTICES.items():
        noticed = (dropped_by_anthropic() if provider == "anthropic" else {}) | listed
        ends = {name: str(it.retirement_date or "announced") if it else "past" for name, it in noticed.items()}
        ends |= official.get(provider, {})
        for name, end in sorted(ends.items()):
            # The successor that a notice named may have been given an end since.
            successor: str | None = name
            while successor is not None and successor in ends:
                successor = notice.replacement if (notice := noticed.get(successor)) else None
            lines.append(f"{provider}\t{name.lower()}\t{end}\t{successor or '-'}\n")
    return "".join(lines)


if __name__ == "__main__":
    FILE.write_text(render(), encoding="utf-8", newline="\n")
