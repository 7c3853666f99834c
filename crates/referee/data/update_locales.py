#!/usr/bin/env python3
"""Writes locales.json from Unicode's CLDR, as the packages `babel` and `unicode-rbnf` carry it."""

import json
import re
from datetime import date
from pathlib import Path

from babel import Locale, localedata
from babel.core import get_cldr_version, get_global
from babel.numbers import get_territory_currencies
from unicode_rbnf import FormatPurpose, RbnfEngine

LANGUAGES = ("en", "de", "fr", "es")
# Regions whose names for months differ from their language's.
REGIONS = {"de": ("de_AT",), "es": ("es_PE",)}
# Beside a number, these are more often a word, a unit or the start of a code than a currency.
NOT_CURRENCIES = """
    all amd ar bam bob br bs cf cg cop crc cup da db den dt fc fg ft gel gs kgs km kz le ls mad mk mop nu pen php rf
    sos sr top try um vt км
"""


def spellings(engine: RbnfEngine, number: int, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> set[str]:
    """Every gender and case of a number, with nothing between its words."""
    texts = engine.format_number(number, purpose).text_by_ruleset
    return {re.sub(r"[\s\-\xad]", "", text).lower() for name, text in texts.items() if "spellout" in name}


def without(texts: set[str], starts: set[str], ends: set[str]) -> set[str]:
    """What is left of each text that has one of the starts and one of the ends."""
    return {
        text[len(start) : len(text) - len(end)]
        for text in texts
        for start in starts
        for end in ends
        if text.startswith(start) and text.endswith(end)
    } - {""}


def cardinals(engine: RbnfEngine) -> dict[str, int]:
    """The pieces that every number is made of: 0 to 99, the hundreds, and the scales."""
    one, two, three = (spellings(engine, number) for number in (1, 2, 3))
    pieces: dict[str, int] = {}
    for scale in (10**3, 10**6, 10**9):
        plural = without(spellings(engine, 3 * scale), three, {""})
        singular = without(spellings(engine, scale), one, {""})
        pieces |= dict.fromkeys(plural | {name for name in singular if name[0] == min(plural)[0]}, scale)
    thousand = {name for name, value in pieces.items() if value == 1000}
    for number in [*range(100), *range(100, 1000, 100)]:
        # A piece may be spelt otherwise before another, as "cien" is in "ciento dos".
        forms = spellings(engine, number) | without(spellings(engine, number * 1000), {""}, thousand)
        if number >= 100:
            forms |= without(spellings(engine, number + 2), {""}, two)
        if number == 100:
            forms |= without(forms, one, {""})
        pieces |= dict.fromkeys(forms, number)
    return dict(sorted(pieces.items(), key=lambda piece: (piece[1], piece[0])))


def language(code: str) -> dict[str, object]:
    locale, engine = Locale.parse(code), RbnfEngine.for_language(code)
    variants = [locale, *map(Locale.parse, REGIONS.get(code, ()))]

    def months(width: str) -> dict[str, int]:
        named = (item for variant in variants for item in variant.months["format"][width].items())
        return {name.lower().rstrip("."): number for number, name in named}

    lists, symbols = locale.list_patterns["standard"], locale.number_symbols["latn"]
    written = {
        "month_names": [locale.months["format"]["wide"][number] for number in range(1, 13)],
        "date": locale.date_formats["long"].pattern,
        "decimal": symbols["decimal"],
        "group": symbols["group"],
        "list": {place: lists[place] for place in ("2", "end")},
    }
    # English has a grammar of its own in the referee, which also reads "half a million" and "a dozen".
    if code == "en":
        return written
    days = range(1, 32)
    return written | {
        "months": months("wide"),
        "short_months": months("abbreviated"),
        "cardinals": cardinals(engine),
        "ordinals": {text: day for day in days for text in sorted(spellings(engine, day, FormatPurpose.ORDINAL))},
    }


def currencies() -> list[str]:
    """The code of each currency in use, and the signs of several letters that people write for it at home."""
    names: set[str] = set()
    for territory in get_global("territory_currencies"):
        codes = get_territory_currencies(territory, date.today())
        spoken = get_global("territory_languages").get(territory, {})
        homes = [f"{code}_{territory}" for code in spoken if localedata.exists(f"{code}_{territory}")]
        signs = [Locale.parse(home).currency_symbols.get(code, "") for home in homes for code in codes]
        names |= {name.lower().rstrip(".") for name in [*codes, *signs]}
    return sorted(name for name in names - set(NOT_CURRENCIES.split()) if name.isalpha() and 2 <= len(name) <= 4)


def main() -> None:
    data = {"cldr": get_cldr_version(), "currencies": currencies(), "languages": {it: language(it) for it in LANGUAGES}}
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    Path(__file__).with_name("locales.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
