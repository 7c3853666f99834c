"""A client of `remit serve`, in the standard library alone."""

import http.client
import json
import os
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import quote

from .types import Conversation, Json, Pauses, Result, Step

OnEvent = Callable[[str, Json], None]


class Problem(Exception):
    """The server has no result. After a 409, 429 or 503, repeat the request with the same key."""

    def __init__(self, status: int, detail: str, help: str | None = None, retry_after: int | None = None) -> None:
        super().__init__(status, detail)
        self.status, self.detail, self.help, self.retry_after = status, detail, help, retry_after

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


@dataclass
class Remit:
    """It keeps no state, so threads may share one."""

    url: str = field(default_factory=lambda: os.environ.get("REMIT_URL", "http://127.0.0.1:8080"))
    # A user's token may take the key's place.
    service_key: str | None = field(default_factory=lambda: os.environ.get("REMIT_SERVICE_KEY"), repr=False)
    on_step: Callable[[Step], None] | None = None
    # The longest silence, in seconds. During a run the server speaks every 15.
    timeout: float = 60

    def run(self, request: Json, *, on_event: OnEvent | None = None) -> Result:
        """Runs a request until it ends or pauses. `on_event` gets the name and data of each event before the result."""
        return self._stream("/v1/runs", request, on_event)

    def confirm(self, confirmation: str, consent: Json, *, on_event: OnEvent | None = None) -> Result:
        """Answers a pause with `{confirm, resolutions, actor}`, and goes on with its run."""
        return self._stream(f"/v1/confirmations/{quote(confirmation, safe='')}", consent, on_event)

    def result(self, run: str, *, actor: Json | None = None) -> Result:
        """The result of a run that has ended or is paused."""
        return cast(Result, self._json(f"/v1/runs/{quote(run, safe='')}", actor=actor))

    def conversation(self, assistant: str, name: str, *, actor: Json | None = None) -> Conversation:
        """A conversation's messages as its user saw them, and its pauses."""
        path = f"/v1/conversations/{quote(assistant, safe='')}/{quote(name, safe='')}"
        return cast(Conversation, self._json(path, actor=actor))

    def confirmations(self, *, actor: Json | None = None) -> Pauses:
        """The pauses that the actor may answer."""
        return cast(Pauses, self._json("/v1/confirmations", actor=actor))

    def guard(self, request: Json) -> Json:
        """Judges the last reply in `messages`, for an agent that runs its own tools."""
        return self._json("/v1/guard", request)

    def evaluate(self, request: Json) -> Json:
        """Evaluates a ruleset. The answer is advice, and authorizes no write."""
        return self._json("/evaluations", request)

    def erase(self, request: Json) -> Json:
        """Erases the person that `{actor, tenant}` names, and says how much went."""
        return self._json("/v1/erasures", request)

    def _json(self, path: str, body: Json | None = None, actor: Json | None = None) -> Json:
        headers = {} if actor is None else {"Remit-Actor": json.dumps(actor)}
        with self._open(path, body, headers) as response:
            answer: Json = json.load(response)
            return answer

    def _stream(self, path: str, body: Json, on_event: OnEvent | None) -> Result:
        with self._open(path, body, {"Accept": "text/event-stream"}) as response:
            for name, data in _events(response):
                if name == "result":
                    return cast(Result, data)
                if name == "problem":
                    raise Problem(data["status"], data["detail"], data.get("help"))
                if name == "step" and self.on_step:
                    self.on_step(data)
                if on_event:
                    on_event(name, data)
        raise Problem(503, "the stream ended before the result")

    def _open(self, path: str, body: Json | None, headers: dict[str, str]) -> http.client.HTTPResponse:
        request = urllib.request.Request(self.url.rstrip("/") + path, headers=headers)
        if body is not None:
            request.data = json.dumps(body).encode()
            request.add_header("Content-Type", "application/json")
        if self.service_key:
            # A redirect must not carry the key to another server.
            request.add_unredirected_header("Authorization", f"Bearer {self.service_key}")
        try:
            return cast(http.client.HTTPResponse, urllib.request.urlopen(request, timeout=self.timeout))
        except urllib.error.HTTPError as error:
            with error:
                raise _problem(error) from None


def _problem(error: urllib.error.HTTPError) -> Problem:
    text, wait = error.read().decode(errors="replace"), error.headers.get("Retry-After", "")
    retry_after = int(wait) if wait.isdecimal() else None
    try:
        said = json.loads(text)
        return Problem(error.code, said["detail"], said.get("help"), retry_after)
    except (ValueError, KeyError, TypeError):
        # A gateway in front of the server answers in its own way.
        return Problem(error.code, text, None, retry_after)


def _events(response: http.client.HTTPResponse) -> Iterator[tuple[str, Any]]:
    """The whole events that arrive before the stream ends or breaks."""
    event = ""
    try:
        for line in response:
            name, _, value = line.decode(errors="replace").partition(": ")
            if name == "event":
                event = value.strip()
            elif name == "data" and value.endswith("\n"):
                yield event, json.loads(value)
    except (OSError, http.client.HTTPException):
        return
