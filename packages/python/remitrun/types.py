"""What the server answers. Each is a plain dict, and `/openapi.json` describes its members."""

from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Outcome = Literal[
    "answered", "acted", "clarified", "declined", "handed-off", "stopped", "refused", "awaiting-confirmation", "failed"
]


class Step(TypedDict):
    tool: str
    verdict: Literal["allowed", "rejected", "awaiting"]
    codes: list[str]


# Python 3.10 has no `NotRequired`, so members that may be absent are in a base class.
class _CallExtras(TypedDict, total=False):
    for_approver: list[str]


class Call(_CallExtras):
    tool: str
    arguments: Json
    summary: str
    findings: list[Json]


class _ConfirmationExtras(TypedDict, total=False):
    approvers: list[str]


class Confirmation(_ConfirmationExtras):
    id: str
    calls: list[Call]
    expires: str


class Pause(Confirmation):
    run: str
    assistant: str
    actor: str | None
    tenant: str | None
    conversation: str | None
    time: str


class Pauses(TypedDict):
    confirmations: list[Pause]
    more: bool


class _ResultExtras(TypedDict, total=False):
    confirmation: Confirmation
    detail: str
    request_differs: bool


class Result(_ResultExtras):
    remit: int
    run: str
    assistant: str
    version: int
    outcome: Outcome
    reason: str | None
    label: str | None
    text: str
    fields: Json
    claims: list[Json]
    steps: list[Step]
    actions: list[Json]
    provenance: Json
    spent: Json


class Message(TypedDict):
    role: Literal["user", "assistant"]
    text: str
    run: str
    time: str


class Conversation(TypedDict):
    messages: list[Message]
    confirmation: Confirmation | None
    waiting: list[Confirmation]
