"""Prints pydantic.jsonl: schemas that pydantic writes, with the values that it accepts and refuses.

Run it with pydantic and email-validator installed. pydantic itself sorts the values.
"""

# The linters run without pydantic, and the cases build types as values.
# mypy: disable-error-code="import-not-found,misc"

import datetime as dt
import enum
import ipaddress
import json
import re
import uuid
from decimal import Decimal
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BaseModel, Field


class Size(enum.Enum):
    SMALL = "small"
    NONE = None


class Task(BaseModel):
    title: str
    due: dt.date | None = dt.date(2026, 1, 1)
    parts: list["Task"] = []


class Card(BaseModel):
    kind: Literal["card"]
    note: str | None = "none"


class Cash(BaseModel):
    kind: Literal["cash"]
    note: str = ""


def matching(pattern: str | re.Pattern[str]) -> Any:
    return Annotated[str, Field(pattern=pattern)]


DAY = "2026-03-04"
LONG = 89470000123456789017
CASES: dict[str, tuple[Any, list[Any]]] = {
    "datetime": (
        dt.datetime,
        [f"{DAY}T10:00:00", f"{DAY} 10:00", f"{DAY}T10:00:00.5+0100", f"{DAY}t10:00:00z", DAY]
        + ["tomorrow", "2026-02-30T10:00:00", f"{DAY}T25:00:00", f"{DAY}T", f"{DAY}T10:00:00 UTC"],
    ),
    "date": (dt.date, [DAY, f"{DAY}T00:00:00", f"{DAY}T10:00:00", "04/03/2026", "2026-13-01"]),
    "time": (dt.time, ["14:30", "14:30:00.25", "14:30:00+02:00", "24:30", "2 pm", "14:30\n"]),
    "timedelta": (dt.timedelta, ["PT1.5S", "-P1D", "P1W2D", "PT1H30S", "01:30:00", "1 day, 02:00:00", "soon", "P", ""]),
    "uuid": (uuid.UUID, [str(uuid.UUID(int=7)), uuid.UUID(int=7).hex, uuid.UUID(int=7).urn, "order-7"]),
    "email": (
        pydantic.EmailStr,
        ["zoë@blåbær.no", "用户@例子.广告", "o'neil+x@example.com", "Ida <ida@example.com>"]
        + ["ida", "ida@", "a@b.com, c@d.com", "i da@example.com", "ida@example.com\nBcc: x"],
    ),
    "url": (
        pydantic.AnyUrl,
        ["https://münchen.de/ä?q[a]=1|2", "https://example.com/a b", "mailto:ida@example.com"]
        + ["example.com", "not a url", "https://exa mple.com"],
    ),
    "ipv6": (ipaddress.IPv6Address, ["fe80::1%eth0", "::ffff:192.0.2.1", "1::2::3"]),
    "regex": (re.Pattern[str], [r"(?P<y>\d+)", "(?i)abc", "("]),
    "word": (matching(r"^[\w ]{1,40}$"), ["Zoë Ås", "東京", "a;b", ""]),
    "digits": (matching(r"^\d{4}$"), ["2026", "٢٠٢٦", "20x6"]),
    "posix": (matching(r"^[[:alpha:]]+$"), ["abc", "a1"]),
    "set_operation": (matching(r"^[a-z&&[^aeiou]]+$"), ["xyz", "abc"]),
    "verbose": (matching("(?x) ^ [A-Z]{2} \\d+ $ # a code"), ["AB12", "AB 12"]),
    "anchors": (matching(r"\A\pL+\z"), ["Zoë", "Zo3"]),
    "python_re": (matching(re.compile(r"^(?P<a>\w)(?P=a)(?!x)\w{,2}\Z")), ["ééa", "aax", "ab"]),
    "keys": (dict[matching(r"^\w+$"), int], [{"größe": 1}, {"größe": "large"}, {"a": None}]),
    "decimal": (Annotated[Decimal, Field(max_digits=6, decimal_places=2)], ["19.99", 19.99, True]),
    "long": (Annotated[int, Field(ge=LONG, le=LONG + 1)], [LONG - 1, LONG, LONG + 1, LONG + 2]),
    "long_set": (set[int], [[LONG, LONG + 1], ["a"]]),
    "enum_with_null": (Size, ["small", None, "large"]),
    "optional": (int | None, [None, 3, "three"]),
    "any": (Any, [None, {"a": None}]),
    "none": (None, [None, 0]),
    "nested": (Task | None, [None, {"title": "a", "due": None, "parts": [{"title": "b", "due": None}]}, {"due": None}]),
    "union": (Annotated[Card | Cash, Field(discriminator="kind")], [{"kind": "card", "note": None}, {"kind": "gold"}]),
    "tuple": (tuple[int | None, str], [[None, "a"], [1], [1, None]]),
}

for name, (kind, values) in CASES.items():
    # The default makes the member optional, so that a null would be dropped if it were misread.
    model = pydantic.create_model("Arguments", v=(kind, Field(default_factory=int)))
    sorted_values: dict[str, list[Any]] = {"accepted": [], "refused": []}
    for value in values:
        try:
            model.model_validate_json(json.dumps({"v": value}))
            sorted_values["accepted"].append({"v": value})
        except pydantic.ValidationError:
            sorted_values["refused"].append({"v": value})
    print(json.dumps({"name": name, "schema": model.model_json_schema(), **sorted_values}, ensure_ascii=False))
