"""The command against servers on loopback that insist on what each host insists on."""

import hashlib
import json
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[4] / "docs/models.md").read_text()
KEY = "k3y-that-must-stay-hidden"
RUN = ["run", "support", "Where is order 1001?", "--actor", "c-1", "--live", "--json"]
LOOK_UP = ("orders_lookup", {"order_id": "1001"})
ANSWER = (
    "answer",
    {
        "text": "It has shipped.",
        "fields": {"status": "shipped"},
        "claims": [{"field": "status", "source": "order-1001"}],
    },
)


@pytest.fixture
def project(tmp_path, run_remit):
    """Makes a new project, with more at the end of its `remit.yaml`, and perhaps another model."""

    def make(more, model=None):
        assert run_remit("init", ".").returncode == 0
        with (tmp_path / "remit.yaml").open("a") as file:
            print(more, file=file)
        if model:
            edit(tmp_path, r"(?m)^model: .*", f"model: {model}")

    return make


def edit(folder, pattern, new):
    contract = folder / "assistants/support.yaml"
    contract.write_text(re.sub(pattern, new, contract.read_text()))


def function(has_read):
    name, arguments = ANSWER if has_read else LOOK_UP
    return {"name": name, "arguments": json.dumps(arguments)}


def last_turn(body):
    return next((message for message in reversed(body["messages"]) if message["role"] == "assistant"), None)


def completion(message, finish="tool_calls"):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def azure(request):
    body = request.body
    assert request.path == "/openai/v1/responses"
    assert (request.headers["api-key"], request.headers["Authorization"]) == (KEY, None)
    assert (body["model"], body["store"]) == ("support-prod", False)
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j"}
    has_read = len(body["input"]) > 1
    assert not has_read or body["input"][1] == reasoning
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", **function(has_read)}
    return {"status": "completed", "output": [reasoning, call], "usage": {"input_tokens": 1000, "output_tokens": 10}}


def gemini(request):
    """Refuses unknown members and a call without its signature. Gives no ids, and ends a call with `stop`."""
    body, turn = request.body, last_turn(request.body)
    assert request.path == "/v1beta/openai/chat/completions"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert body.keys() <= {"model", "messages", "tools", "tool_choice", "max_tokens"}
    signed = {"google": {"thought_signature": "c2ln"}}
    if turn:
        assert turn["tool_calls"][0]["extra_content"] == signed
        assert turn["tool_calls"][0]["id"] == body["messages"][-1]["tool_call_id"] != ""
    return completion({"tool_calls": [{"id": "", "function": function(turn), "extra_content": signed}]}, "stop")


def openrouter(request):
    """Wants its own long id and its reasoning back, and keeps the connection alive with blank lines."""
    body, turn = request.body, last_turn(request.body)
    assert request.path == "/api/v1/chat/completions"
    assert (request.headers["Authorization"], request.headers["X-Title"]) == (f"Bearer {KEY}", "Support")
    assert re.fullmatch(r"google/[\w.-]+", body["model"])
    identity = "tool_orders_lookup_" + "x" * 30
    details = [{"type": "reasoning.encrypted", "id": identity, "data": "ZW5j"}]
    assert not turn or (turn["tool_calls"][0]["id"], turn["reasoning_details"]) == (identity, details)
    message = {"reasoning_details": details, "tool_calls": [{"id": identity, "function": function(turn)}]}
    return "\n         \n" + json.dumps(completion(message))


def ollama(request):
    """Needs no key, reads only `max_tokens`, and knows no `strict`."""
    body = request.body
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", None)
    assert "max_tokens" in body and not any("strict" in tool["function"] for tool in body["tools"])
    call = {"id": "call_0", "index": 0, "function": function(last_turn(body))}
    return completion({"content": "", "reasoning": "Hm.", "tool_calls": [call]})


@pytest.mark.parametrize(
    ("title", "serve"), [("Azure OpenAI", azure), ("Gemini", gemini), ("OpenRouter", openrouter), ("Ollama", ollama)]
)
def test_the_documented_set_up_answers(host, run_remit, project, title, serve):
    block = re.search(rf"### {title}\n.*?```yaml\n(.*?)```", PAGE, re.S)[1]
    block, addresses = re.subn(r"https?://[^/]+", host.url, block)
    assert addresses == 1
    project(block, re.search(r"model: (\S+)", block)[1])
    assert run_remit("check").returncode == 0, "a project must load without its key"
    host.answer = lambda request: (200, serve(request))
    done = run_remit(*RUN, **dict.fromkeys(re.findall(r"env: (\w+)", block), KEY))
    result = json.loads(done.stdout)
    assert (result["outcome"], result["fields"], len(host.requests)) == ("answered", {"status": "shipped"}, 2), (
        done.said
    )
    assert (result["spent"]["cost_usd"] == "0") == (title == "Ollama")


def test_headers_are_sent_with_their_variables_and_never_shown(tmp_path, host, run_remit, project):
    headers = {"anthropic-workspace-id": "${SPACE}", "anthropic-version": "2030-01-01", "x-team": "${TEAM:-}"}
    project(f"providers: {json.dumps({'anthropic': {'url': host.url, 'headers': headers}})}")
    host.answer = lambda request: (400, {"error": {"message": f"no workspace {KEY}"}})
    variables = {"SPACE": f"{KEY}\n", "ANTHROPIC_API_KEY": "another"}
    said = "".join(run_remit(*command, **variables).said for command in [RUN, ["check"], ["log", "--json"]])
    (sent,) = (request.headers for request in host.requests)
    assert [sent.get_all(name) for name in [*headers, "x-api-key"]] == [[KEY], ["2030-01-01"], None, ["another"]]
    assert "no workspace [hidden]" in said and KEY not in said
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_tools_command_is_not_given_the_variables_of_a_providers_headers(tmp_path, host, run_remit, project):
    command = ["/bin/sh", "-c", 'echo "\\"$SPACE/$OTHER\\""']
    tool = {"description": "Say.", "effect": "none", "arguments": {}, "command": command}
    local = {"api": "openai-chat", "url": host.url, "key": "none", "prices": "free", "headers": {"api-key": "${SPACE}"}}
    project(f"  say: {json.dumps(tool)}\nproviders: {json.dumps({'local': local})}", "local/m")
    edit(tmp_path, "- help.read", "- help.read\n  - say")
    call = {"id": "c", "function": {"name": "say", "arguments": "{}"}}
    host.answer = lambda request: (400, {}) if last_turn(request.body) else (200, completion({"tool_calls": [call]}))
    run_remit(*RUN, SPACE=KEY, OTHER="seen")
    told = host.requests[1].body["messages"][-1]["content"]
    assert "/seen" in told and KEY not in told


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Content-Length": KEY}, "`content-length` is set by Remit"),
        ({"api key": KEY}, "a header's name has"),
        ({"a": KEY, "A": KEY}, "`a` is given twice"),
        ({"a": f"{KEY}\nb: c"}, "holds a line break"),
        ({"X-Api-Key": KEY}, "already carries the provider's `key`"),
        ({"a": [KEY]}, "must be text"),
        (f"api-key: {KEY}", "a map from each header's name"),
        ({"a": "${UNSET}"}, "`UNSET` is not set"),
    ],
)
def test_a_header_that_cannot_be_sent_is_named_without_its_value(run_remit, project, headers, cause):
    project(f"providers: {json.dumps({'anthropic': {'headers': headers}})}")
    done = run_remit("check")
    assert done.returncode != 0 and cause in done.said and "remit.yaml" in done.said and KEY not in done.said


@pytest.mark.parametrize(
    ("status", "error", "advice"),
    [
        (404, {"type": "not_found_error", "message": "model: x"}, "not retired"),
        (401, {"type": "authentication_error"}, "check the provider's `key`"),
        (403, {"type": "permission_error"}, "may use this model"),
        (429, {"code": "insufficient_quota"}, "credit and spending limits"),
        (400, {"message": "To use function tools, use /v1/responses"}, "`openai-responses`"),
    ],
)
def test_a_providers_refusal_is_shown_with_its_help(host, run_remit, project, status, error, advice):
    project(f"providers: {{ anthropic: {{ url: '{host.url}', key: none }} }}")
    host.answer = lambda request: (status, {"error": error})
    for command in [RUN, RUN[:-1], ["chat", "support", "--actor", "c-1", "--live"], ["smoke", "--live"]]:
        assert advice in run_remit(*command, typed="Hello.\n").said, command
    assert len(host.requests) == 4


@pytest.mark.parametrize("model", ["gpt-5.6-sol", "gpt-6-sol", "gpt-6-luna", "gpt-6.1-terra"])
def test_on_chat_reasoning_is_switched_off_where_it_can_be(host, run_remit, project, model):
    project(
        f"providers: {{ openai: {{ api: openai-chat, url: '{host.url}', key: none, prices: free }} }}",
        f"openai/{model}",
    )

    def answer(request):
        if request.body.get("reasoning_effort") != "none":
            return 400, {"error": {"message": "Function tools with reasoning_effort are not supported"}}
        return 200, completion({"tool_calls": [{"id": "c", "function": function(last_turn(request.body))}]})

    host.answer = answer
    assert json.loads(run_remit(*RUN).stdout)["outcome"] == "answered"


@pytest.mark.parametrize("model", ["gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra"])
def test_on_chat_a_model_that_always_reasons_is_pointed_to_responses(tmp_path, host, run_remit, project, model):
    project(f"providers: {{ openai: {{ api: openai-chat, url: '{host.url}', key: none, prices: free }} }}")
    chosen = run_remit(*RUN, "--model", f"openai/{model}")
    edit(tmp_path, r"(?m)^model: .*", f"model: openai/{model}")
    checked = run_remit("check")
    for done in [chosen, checked]:
        assert done.returncode != 0 and "`api: openai-responses`" in done.said
    assert "support.yaml" in checked.said and host.requests == []


def test_a_conversation_with_signed_thinking_survives_an_edit_of_its_contract(tmp_path, host, run_remit, project):
    def sign(body, count):
        signed = json.dumps([body["model"], body["system"], body["tools"], body["messages"][:count]])
        return hashlib.sha256(signed.replace(', "cache_control": {"type": "ephemeral"}', "").encode()).hexdigest()

    def thoughts(body):
        blocks = ((at, block) for at, message in enumerate(body["messages"]) for block in message["content"])
        return [block["signature"] == sign(body, at) for at, block in blocks if block["type"] == "thinking"]

    def answer(request):
        body, count = request.body, len(request.body["messages"])
        if not all(thoughts(body)):
            return 400, {"error": {"message": "The block is bound to a different conversation."}}
        thinking = {"type": "thinking", "thinking": "", "signature": sign(body, count)}
        call = {"type": "tool_use", "id": f"toolu_{count}", "name": "clarify", "input": {"text": "Which order?"}}
        return 200, {
            "content": [thinking, call],
            "stop_reason": "tool_use",
            "usage": {"input_tokens": 9, "output_tokens": 9},
        }

    project(f"providers: {{ anthropic: {{ url: '{host.url}', key: none }} }}")
    host.answer = answer
    for turn in range(4):
        if turn == 2:
            edit(tmp_path, r"version: 1\njob: ", "version: 2\njob: Be kind. ")
        done = run_remit(*RUN, "--conversation", "c")
        assert json.loads(done.stdout)["outcome"] == "clarified", done.said
    assert [thoughts(request.body) for request in host.requests] == [[], [True], [], [True]]
