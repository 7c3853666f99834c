"""Asks Remit's guard about an agent's calls. It needs only the standard library."""

import asyncio
import json
import urllib.request
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from .types import Json


class Rejected(Exception):
    """The call must not be made. The text is what the model is told."""


@dataclass
class Guard:
    """Make one for each run of the agent."""

    url: str
    # `assistant`, and any of `id`, `actor`, `input`, `grants`, `final_tools` and `shadow`.
    request: Json
    service_key: str | None = field(default=None, repr=False)
    # Asks the user about a write's summary. Without it, a write that needs confirming is not made.
    confirm: Callable[[str], Awaitable[bool]] | None = None
    # The idempotency key of each write, by the call's id.
    keys: dict[str, str | None] = field(default_factory=dict)
    _steps: list[Json] = field(default_factory=list)

    async def judge(self, messages: list[Any], **more: Any) -> None:
        """Gets the verdicts on the last reply. An error here stops the agent before any call is made."""
        self._steps = []
        self._steps = await asyncio.to_thread(self._post, {**more, **self.request, "messages": messages})

    async def arguments(self, call_id: str) -> Any:
        """Returns what to call the tool with, once, or raises `Rejected`."""
        step = next((step for step in self._steps if step.get("call_id") == call_id), None)
        if step is None:
            raise Rejected('{"rejected":["not_authorized"],"why":"This call has no verdict."}')
        self._steps.remove(step)
        if step["verdict"] != "allowed" and not await self._is_confirmed(step):
            raise Rejected(step["message"])
        self.keys[call_id] = step["idempotency_key"]
        return step["arguments"]

    async def _is_confirmed(self, step: Json) -> bool:
        # A yes does not resolve a finding: that takes a grant with `resolutions`.
        if step["verdict"] != "awaiting" or any(finding["blocking"] for finding in step["findings"]):
            return False
        return self.confirm is not None and await self.confirm(step["summary"])

    def _post(self, body: Json) -> list[Json]:
        url, headers = self.url.rstrip("/") + "/v1/guard", {"Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        if self.service_key:
            request.add_unredirected_header("Authorization", f"Bearer {self.service_key}")
        with urllib.request.urlopen(request, timeout=10) as response:
            steps: list[Json] = json.load(response)["steps"]
            return steps
