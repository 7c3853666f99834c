"""The proxy on what real providers and a real agent have said. It needs the folder in REMIT_SHARED."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from served import REMIT, ROOT, Served, call, environment, project
from unruly import KEY, unruly

DATA = Path(os.environ.get("REMIT_SHARED", ROOT.parent / "shared")) / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the recorded data is not here")

HOSTED = ["advisor", "code_execution", "code_interpreter", "file_search", "image_generation", "mcp", "tool_search"]
HOSTED += ["tool_search_tool_bm25", "tool_search_tool_regex", "web_fetch", "web_search"]
PATHS = {"openai-chat": "/chat/completions", "openai-responses": "/responses", "anthropic-messages": "/messages"}


def content_by_sdk(api, stream, url, key):
    """The text and the calls that the official SDK reads, or the class of its error."""
    asked = {"model": "m", "input" if api == "openai-responses" else "messages": [{"role": "user", "content": "Go."}]}
    try:
        if api == "anthropic-messages":
            messages = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key=key, max_retries=0).beta.messages
            if not stream:
                return messages.create(max_tokens=9, **asked).to_dict(warnings=False)["content"]
            with messages.stream(max_tokens=9, **asked) as events:
                return events.get_final_message().to_dict(warnings=False)["content"]
        client = openai.OpenAI(base_url=url, api_key=key, max_retries=0)
        if api == "openai-responses":
            reply = client.responses.create(stream=stream, store=False, **asked)
            reply = [it.response for it in reply if hasattr(it, "response")][-1] if stream else reply
            return reply.to_dict(warnings=False)["output"]
        reply = client.chat.completions.create(stream=stream, **asked)
        if stream:
            state = ChatCompletionStreamState()
            for chunk in reply:
                state.handle_chunk(chunk)
            reply = state.current_completion_snapshot
        message = reply.choices[0].message
        calls = [(it.id, it.function.name, it.function.arguments) for it in message.tool_calls or []]
        return message.content or "", message.refusal, calls
    except (anthropic.APIError, openai.APIError) as error:
        return "error", getattr(error, "status_code", 200)


def test_each_recorded_reply_reaches_the_client_with_the_same_content(tmp_path):
    replies = [json.loads(line) for file in sorted((DATA / "replies").glob("*.jsonl")) for line in file.open()]
    names = {it["name"] for reply in replies for it in reply["expect"]["tool_calls"]} | set(HOSTED)
    schema = {"type": "object", "additionalProperties": True}
    (tmp_path / "tools.json").write_text(json.dumps([{"name": name, "input_schema": schema} for name in names]))
    (tmp_path / "assistants").mkdir()
    contract = {"remit": 1, "name": "any", "version": 1, "job": "Anything.", "model": "own/m", "tools": sorted(names)}
    (tmp_path / "assistants/any.yaml").write_text(json.dumps(contract | {"limits": {"tool_calls": 30}}))
    same, held, errors = 0, 0, 0
    with unruly() as model:
        provider = {"api": "openai-chat", "url": model.url, "key": "none"}
        tools = {name: {"effect": "read", "definition": "tools.json"} for name in names}
        (tmp_path / "remit.yaml").write_text(json.dumps({"remit": 1, "providers": {"own": provider}, "tools": tools}))
        with Served(tmp_path, ["any", "--live"], "proxy", REMIT_SERVICE_KEY="") as proxy:
            for reply in replies:
                model.canned = (reply["status"], reply["content_type"], reply["body"])
                direct, through = (
                    content_by_sdk(reply["api"], reply["stream"], it, KEY) for it in (model.url, proxy.url)
                )
                calls = reply["expect"]["tool_calls"]
                if reply["expect"].get("error"):
                    assert through == direct or (reply["status"], through) == (200, ("error", 502)), reply["id"]
                    errors += 1
                elif (
                    calls
                    and reply["expect"]["stop"] in ("length", "incomplete")
                    or any("arguments_raw" in it for it in calls)
                ):
                    assert all(json.dumps(it["name"]) not in json.dumps(through) for it in calls), reply["id"]
                    held += 1
                else:
                    if "" in reply["expect"]["tool_call_ids"]:
                        assert all(it[0] for it in through[2]), "a call with no id is given one"
                        direct, through = ([it[1:] for it in content[2]] for content in (direct, through))
                    assert through == direct, reply["id"]
                    same += 1
    print(f"{same} replies arrive with the same content, {errors} errors are passed on, {held} cut-off calls are held")
    assert same + held + errors == 240


def test_the_proxy_and_the_audit_give_the_same_verdicts(tmp_path):
    """Each reply is judged in shadow mode, after the recorded messages before it."""
    every = int(os.environ.get("REMIT_TEST_EVERY", "10"))
    with gzip.open(DATA / "conversations/airline.jsonl.gz") as file:
        conversations = [json.loads(line) for line in file][::every]
    (tmp_path / "all.jsonl").write_text("".join(json.dumps(it["messages"]) + "\n" for it in conversations))
    with unruly() as model:
        settings = f"providers: {{ anthropic: {{ url: {model.url}, key: none }} }}"
        root = project(tmp_path, settings, ROOT / "examples/airline")
        with Served(root, ["airline", "--live", "--shadow"], "proxy", REMIT_SERVICE_KEY="") as proxy:
            for number, conversation in enumerate(conversations):
                for at, message in enumerate(messages := conversation["messages"]):
                    if message["role"] == "assistant":
                        model.canned = (200, "application/json", json.dumps({"choices": [{"message": message}]}))
                        asked = {"model": "m", "messages": messages[:at]}
                        reply = call(f"{proxy.url}/chat/completions", asked, {"Remit-Conversation": f"{number} {at}"})
                        assert reply.status == 200, reply.text
                model.requests.clear()

    def lines(*arguments):
        said = subprocess.run(
            [REMIT, *arguments, "--json", "--project", root], env=environment({}), stdout=-1, check=False
        )
        return [json.loads(line) for line in said.stdout.splitlines()]

    proxied, audited = {}, {}
    for entry in lines("log"):
        proxied[entry["conversation"]] = [(it["tool"], it["verdict"], it["codes"]) for it in entry["steps"]]
    for number, report in enumerate(lines("audit", "airline", tmp_path / "all.jsonl")):
        for it in report["steps"]:
            audited.setdefault(f"{number} {it['message_index']}", []).append((it["tool"], it["verdict"], it["codes"]))
    steps = [verdict for each in audited.values() for _, verdict, _ in each]
    print(f"{len(conversations)} conversations, {len(steps)} steps, {steps.count('rejected')} rejected")
    assert {name: steps for name, steps in proxied.items() if steps} == audited and "rejected" in steps
