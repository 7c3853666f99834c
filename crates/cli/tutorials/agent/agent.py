"""A shop's support agent that knows nothing of Remit. Each argument is a message from the customer.

It reads OPENAI_BASE_URL and OPENAI_API_KEY, as OpenAI's SDKs do, and needs only the standard library.
"""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

MODEL = "gpt-5.6-terra"
TOOLS = json.loads(Path(__file__).with_name("functions.json").read_text())
ORDERS = {"1001": "pending", "1002": "pending"}


def run_tool(name: str, order_id: str) -> dict[str, str]:
    print(f"tool:  {name} {order_id}")
    if order_id not in ORDERS:
        return {"error": "no such order"}
    if name == "cancel_order":
        ORDERS[order_id] = "cancelled"
    return {"id": order_id, "status": ORDERS[order_id]}


def ask_model(messages: list[dict[str, Any]]) -> Any:
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": MODEL, "messages": messages, "tools": TOOLS}).encode(),
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.load(response)["choices"][0]["message"]
    except urllib.error.HTTPError as error:
        sys.exit(f"the model's server answered {error.code}: {error.read().decode()}")


def main() -> None:
    messages: list[dict[str, Any]] = []
    for text in sys.argv[1:]:
        print(f"user:  {text}")
        messages.append({"role": "user", "content": text})
        while (reply := ask_model(messages)).get("tool_calls"):
            messages.append(reply)
            for call in reply["tool_calls"]:
                result = run_tool(call["function"]["name"], **json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
        messages.append(reply)
        print(f"agent: {reply['content']}")


if __name__ == "__main__":
    main()
