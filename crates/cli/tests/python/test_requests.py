"""What the template and each example send, against the official SDKs' request types."""

import functools
import json
import shutil
import types
from collections import abc
from pathlib import Path
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

import pytest
from anthropic.types import message_create_params as messages
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from typing_extensions import get_type_hints, is_typeddict

EXAMPLES = sorted(path.parent for path in (Path(__file__).parents[4] / "examples").glob("*/remit.yaml"))
APIS = {
    "anthropic-messages": ("anthropic/claude-sonnet-5-6", messages.MessageCreateParams),
    "openai-responses": ("openai/gpt-5.6-terra", responses.ResponseCreateParams),
    "openai-chat": ("openai/gpt-5.6-terra", chat.CompletionCreateParams),
}


@functools.cache
def members(kind):
    return get_type_hints(kind, include_extras=True)


def faults(value, kind, at="request"):
    """Where a value departs from a type. Unlike pydantic, it allows no unknown member and converts nothing."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return faults(value, inner[0], at)
    if origin in (Union, types.UnionType):
        each = (faults(value, one, at) for one in inner)
        return min(each, key=lambda found: (any(it.startswith(f"{at} is not") for it in found), len(found)))
    if is_typeddict(kind) and isinstance(value, dict):
        known = members(kind)
        found = [
            f"{at}.{name} is missing" for name in known if get_origin(known[name]) is Required and name not in value
        ]
        for name, member in value.items():
            found += faults(member, known[name], f"{at}.{name}") if name in known else [f"{at}.{name} is unknown"]
        return found
    if origin in (dict, abc.Mapping):
        if isinstance(value, dict):
            return [fault for name in value for fault in faults(value[name], inner[1], f"{at}.{name}")]
    elif origin is Literal:
        if any(type(value) is type(one) and value == one for one in inner):
            return []
    elif origin is not None:
        if isinstance(value, list):
            return [fault for item in value for fault in faults(item, inner[0], f"{at}[]")]
    elif kind is object or type(value) is kind or (kind, type(value)) == (float, int):
        return []
    return [f"{at} is not {kind}"]


def reply(number, call=None, arguments=None, words=None):
    """A reply that all three APIs can read. One with a call has reasoning too."""
    if words:
        text = {"type": "output_text", "text": words, "annotations": []}
        return {
            "content": [{"type": "text", "text": words}],
            "stop_reason": "end_turn",
            "output": [
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
            ],
            "choices": [{"message": {"content": words}, "finish_reason": "stop"}],
        }
    function, identity = {"name": call, "arguments": json.dumps(arguments)}, f"call_{number}"
    return {
        "content": [
            {"type": "thinking", "thinking": "", "signature": "c2ln"},
            {"type": "tool_use", "id": identity, "name": call, "input": arguments},
        ],
        "stop_reason": "tool_use",
        "output": [
            {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "ZW5j"},
            {"type": "function_call", "id": f"fc_{number}", "call_id": identity, **function},
        ],
        "choices": [{"message": {"tool_calls": [{"id": identity, "function": function}]}}],
    }


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("project", "settings"),
    [
        pytest.param(None, {}, id="template"),
        pytest.param(None, {"stream": True, "small_model": True}, id="template-small-streamed"),
        *(pytest.param(path, {}, id=path.name) for path in EXAMPLES),
    ],
)
def test_every_request_fits_the_sdks_types(tmp_path, host, run_remit, project, api, settings):
    if project:
        shutil.copytree(project, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".remit"))
    else:
        assert run_remit("init", ".").returncode == 0
    model, kind = APIS[api]
    entry = json.dumps({"api": api, "url": f"{host.url}/v1", "key": "none", "prices": "free", **settings})
    text = (tmp_path / "remit.yaml").read_text()
    before, _, after = text.partition("providers:\n")
    (tmp_path / "remit.yaml").write_text(f"{before}\nproviders:\n  {model.partition('/')[0]}: {entry}\n{after}")

    def answer(request):
        """Calls the first tool, says some words, and then declines."""
        number, tools = len(host.requests), request.body.get("tools")
        if number == 1:
            return 200, reply(number, tools[0].get("function", tools[0])["name"], {})
        if number == 2 or not tools:
            return 200, reply(number, words="Let me see.")
        return 200, reply(number, "decline", {"text": "I cannot."})

    host.answer = answer
    if (tmp_path / "scenarios").is_dir():
        done = run_remit("smoke", "--live", "--model", model)
    else:
        (contract,) = (tmp_path / "assistants").iterdir()
        done = run_remit("run", contract.stem, "Hello.", "--actor", "c-1", "--live", "--model", model)
    assert len(host.requests) >= 2, done.said
    for request in host.requests:
        assert faults(request.body, kind) == []


def test_a_request_that_does_not_fit_is_noticed():
    kind = APIS["anthropic-messages"][1]
    sound = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]}
    assert faults(sound, kind) == []
    for change in [
        {"max_tokens": "9"},
        {"store": False},
        {"messages": [{"role": "user", "content": [{"type": "text"}]}]},
    ]:
        assert faults(sound | change, kind), change
