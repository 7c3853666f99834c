"""A client of `remit serve`, in the standard library alone.

    python3 client.py ASSISTANT MESSAGE ACTOR [ROLE...]

`REMIT_URL` names the server, and `REMIT_SERVICE_KEY` is its key.
"""

import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


class Problem(Exception):
    """The server has no result. After a 409, 429 or 503, repeat the request with the same key."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"{status}: {detail}")
        self.status = status


@dataclass
class Remit:
    url: str
    service_key: str
    on_step: Callable[[Json], None]

    def run(self, request: Json) -> Json:
        return self._post("/v1/runs", request)

    def confirm(self, confirmation: str, consent: Json) -> Json:
        return self._post(f"/v1/confirmations/{confirmation}", consent)

    def _post(self, path: str, body: Json) -> Json:
        headers = {
            "Authorization": f"Bearer {self.service_key}",
            "Content-Type": "application/json",
            "Accept": "text/event-stream",
        }
        try:
            events = urllib.request.urlopen(urllib.request.Request(self.url + path, json.dumps(body).encode(), headers))
        except urllib.error.HTTPError as error:
            raise Problem(error.code, error.read().decode()) from None
        with events:
            event = ""
            for line in events:
                name, _, value = line.decode().rstrip("\n").partition(": ")
                if name == "event":
                    event = value
                elif name == "data":
                    data: Json = json.loads(value)
                    if event == "step":
                        self.on_step(data)
                    elif event == "result":
                        return data
                    elif event == "problem":
                        raise Problem(data["status"], data["detail"])
        raise Problem(503, "the stream ended before the result")


def main(assistant: str, message: str, actor_id: str, *roles: str) -> None:
    remit = Remit(
        os.environ.get("REMIT_URL", "http://127.0.0.1:8080"),
        os.environ.get("REMIT_SERVICE_KEY", ""),
        on_step=lambda step: print(f"{step['tool']}: {step['verdict']}"),
    )
    actor = {"id": actor_id, "roles": roles}
    result = remit.run({"assistant": assistant, "message": message, "actor": actor, "key": str(uuid.uuid4())})
    while confirmation := result.get("confirmation"):
        answer = input("\n".join(call["summary"] for call in confirmation["calls"]) + " [y/N] ")
        result = remit.confirm(confirmation["id"], {"confirm": answer == "y", "actor": actor})
    print(f"{result['outcome']}: {result['text']}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
