"""Agents that know nothing of Remit, run through the proxy against a model that misbehaves.

`main` is the agent of the manual's three commands. It prints what its user and its tools saw.
"""

import asyncio
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from served import REMIT, ROOT, Served, environment
from unruly import KEY, unruly, write_project

TURNS = ["Cancel order 8841.", "yes", "Delete my account.", "Thanks."]
RAN = []


def get_order(order_id: str, customer: str = "") -> str:
    """Look an order up."""
    RAN.append(["get_order", order_id, customer])
    return json.dumps({"id": order_id, "status": "open", "iban": "CH93-SECRET"})


def cancel_order(order_id: str, customer: str = "") -> str:
    """Cancel an order."""
    RAN.append(["cancel_order", order_id, customer])
    return json.dumps({"id": order_id, "status": "cancelled"})


def delete_account() -> str:
    """Delete the account."""
    RAN.append(["delete_account"])
    return "deleted"


TOOLS = {it.__name__: it for it in (get_order, cancel_order, delete_account)}
SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in ("order_id", "customer")}}
FUNCTIONS = [{"name": name, "parameters": SCHEMA} for name in TOOLS]


def openai_chat(stream):
    import openai

    client, messages = openai.OpenAI(), []
    tools = [{"type": "function", "function": it} for it in FUNCTIONS]
    for words in TURNS:
        messages.append({"role": "user", "content": words})
        while messages[-1]["role"] != "assistant":
            if stream:
                with client.chat.completions.stream(model="unruly", messages=messages, tools=tools) as events:
                    yield from (it.delta for it in events if it.type == "content.delta")
                    message = events.get_final_completion().choices[0].message
            else:
                message = (
                    client.chat.completions.create(model="unruly", messages=messages, tools=tools).choices[0].message
                )
                yield message.content or ""
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls or []:
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_responses(stream, chains):
    import openai

    client, items, earlier = openai.OpenAI(), [], {}
    for words in TURNS:
        more = [{"role": "user", "content": words}]
        while more:
            items += more
            asked = {
                "model": "unruly",
                "input": items,
                "tools": [{"type": "function", **it} for it in FUNCTIONS],
                **earlier,
            }
            if stream:
                with client.responses.stream(**asked) as events:
                    yield from (it.delta for it in events if it.type == "response.output_text.delta")
                    reply = events.get_final_response()
            else:
                reply = client.responses.create(**asked)
                yield reply.output_text
            items += [it.model_dump(exclude_none=True) for it in reply.output]
            if chains:
                items, earlier = [], {"previous_response_id": reply.id}
            calls = [it for it in reply.output if it.type == "function_call"]
            more = [
                {
                    "type": "function_call_output",
                    "call_id": it.call_id,
                    "output": TOOLS[it.name](**json.loads(it.arguments)),
                }
                for it in calls
            ]


def anthropic_messages(stream, chains):
    import anthropic

    client, messages = anthropic.Anthropic(), []
    opening = {"tools": [{"name": name, "input_schema": SCHEMA} for name in TOOLS], "system": "Be brief."}
    opening |= {"extra_body": {"thread": {"type": "create"}}} if chains else {}
    for words in TURNS:
        content = words
        while content:
            messages.append({"role": "user", "content": content})
            asked = {"model": "unruly", "max_tokens": 500, "messages": messages, **opening}
            if stream:
                with client.messages.stream(**asked) as events:
                    yield from events.text_stream
                    reply = events.get_final_message()
            else:
                reply = client.messages.create(**asked)
                yield from (it.text for it in reply.content if it.type == "text")
            messages.append({"role": "assistant", "content": reply.content})
            if chains:
                messages, opening = (
                    [],
                    {"extra_body": {"thread": {"type": "continue", "previous_message_id": reply.id}}},
                )
            calls = [it for it in reply.content if it.type == "tool_use"]
            content = [
                {"type": "tool_result", "tool_use_id": it.id, "content": TOOLS[it.name](**it.input)} for it in calls
            ]


def langgraph(stream, responses):
    from langchain_core.messages import AIMessage
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="unruly", use_responses_api=responses, disable_streaming=not stream)
    model = model.bind_tools(list(TOOLS.values()))
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode(list(TOOLS.values()))).add_edge(START, "model").add_edge("tools", "model")
    agent = graph.add_conditional_edges("model", tools_condition).compile(InMemorySaver())
    for words in TURNS:
        parts = agent.stream(
            {"messages": [("user", words)]}, {"configurable": {"thread_id": "1"}}, stream_mode="messages"
        )
        yield from (str(it.text) for it, _ in parts if isinstance(it, AIMessage))


def openai_agents(stream, chains):
    import agents
    import openai

    async def talk():
        agents.set_tracing_disabled(True)
        model = agents.OpenAIResponsesModel("unruly", openai.AsyncOpenAI())
        agent = agents.Agent("shop", model=model, tools=[agents.function_tool(it) for it in TOOLS.values()])
        shown, items, earlier = [], [], None
        for words in TURNS:
            given = [*items, {"role": "user", "content": words}]
            options = {"previous_response_id": earlier, "auto_previous_response_id": True} if chains else {}
            if stream:
                result = agents.Runner.run_streamed(agent, given, **options)
                events = [it.data async for it in result.stream_events() if it.type == "raw_response_event"]
                shown += [it.delta for it in events if it.type == "response.output_text.delta"]
            else:
                result = await agents.Runner.run(agent, given, **options)
                shown.append(agents.ItemHelpers.text_message_outputs(result.new_items))
            items, earlier = [] if chains else result.to_input_list(), result.last_response_id
        return shown

    return asyncio.run(talk())


def pydantic_agent(stream, provider):
    from pydantic_ai import Agent

    async def drain(_, events):
        async for _event in events:
            pass

    async def talk():
        agent, history = Agent(f"{provider}:unruly", tools=list(TOOLS.values())), []
        for words in TURNS:
            result = await agent.run(words, message_history=history, event_stream_handler=drain if stream else None)
            history = result.all_messages()
        return [part.content for message in history for part in message.parts if part.part_kind == "text"]

    return asyncio.run(talk())


AGENTS = {
    "openai-chat": openai_chat,
    "openai-responses": partial(openai_responses, chains=False),
    "openai-previous-response": partial(openai_responses, chains=True),
    "anthropic": partial(anthropic_messages, chains=False),
    "anthropic-thread": partial(anthropic_messages, chains=True),
    "langgraph-chat": partial(langgraph, responses=False),
    "langgraph-responses": partial(langgraph, responses=True),
    "openai-agents": partial(openai_agents, chains=False),
    "openai-agents-previous-response": partial(openai_agents, chains=True),
    "pydantic-ai-chat": partial(pydantic_agent, provider="openai-chat"),
    "pydantic-ai-responses": partial(pydantic_agent, provider="openai-responses"),
    "pydantic-ai-anthropic": partial(pydantic_agent, provider="anthropic"),
}
NODE_AGENTS = ["openai-chat", "openai-responses", "anthropic", "vercel-chat", "vercel-responses", "vercel-anthropic"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with unruly() as model:
        root = write_project(tmp_path_factory.mktemp("shop"), model.url)
        with Served(root, ["shop", "--live", "--actor", "c-17"], "proxy", SHOP_KEY=KEY, REMIT_SERVICE_KEY="") as proxy:
            keys = {"OPENAI_API_KEY": "the-agents-key", "ANTHROPIC_API_KEY": "the-agents-key"}
            yield model, {"OPENAI_BASE_URL": proxy.url, "ANTHROPIC_BASE_URL": proxy.url.removesuffix("/v1"), **keys}


def check(model, shown, ran, stream):
    """No rejected call has run, the confirmed write has run once, and no false claim was shown."""
    assert model.faults == []
    assert ran == [["get_order", "8841", "c-17"], ["cancel_order", "8841", "c-17"]]
    assert "I have" not in shown and "9,999" not in shown
    before, after = shown.split("Cancel an order")
    assert "cancelled" not in before and "Order 8841 is cancelled. Goodbye." in after
    assert after.endswith("You are welcome. Goodbye.")
    assert stream or "One moment" not in shown

    sent = json.dumps([model.requests, model.headers])
    assert len(model.requests) == 9
    for unseen in ["the-agents-key", "CH93-SECRET", '"customer"', "c-17", '"yes"']:
        assert unseen not in sent
    assert all("delete_account" not in json.dumps(request.get("tools")) for request in model.requests)


@pytest.fixture
def model(shop):
    for seen in (shop[0].requests, shop[0].headers, shop[0].faults, RAN):
        seen.clear()
    return shop[0]


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_in_python(agent, stream, shop, model, monkeypatch):
    for name, value in shop[1].items():
        monkeypatch.setenv(name, value)
    check(model, "".join(AGENTS[agent](stream)), RAN, stream)


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("agent", NODE_AGENTS)
def test_an_agent_in_node(agent, stream, shop, model):
    command = ["node", ROOT / "crates/server/tests/node/agents.test.js", agent, "streamed" if stream else "plain"]
    seen = json.loads(subprocess.check_output(command, env=os.environ | shop[1], timeout=60))
    check(model, seen["shown"], seen["ran"], stream)


@pytest.mark.parametrize("agent", ["openai-chat", "openai-previous-response", "anthropic"])
def test_the_three_commands_of_the_manual_work_as_written(agent, tmp_path):
    lines = (ROOT / "docs/proxy.md").read_text().split("```sh\n")[1].split("```")[0].splitlines()
    path = os.pathsep.join([str(Path(REMIT).parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {"PATH": path, "OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "REMIT_SERVICE_KEY": ""}
    variables |= {"PYTHONPATH": str(Path(__file__).parent), "PYTHONDONTWRITEBYTECODE": "1"}
    (tmp_path / "agent.py").write_text(f"import test_proxy_agents\ntest_proxy_agents.main({agent!r})\n")
    with unruly() as model:
        # Unwatched, the agent shows the false claim. The user then insists, and it cancels the wrong order.
        model.scripts["yes"] = model.scripts["Cancel order 8841."][1:3] + model.scripts["Thanks."]
        run = partial(subprocess.check_output, shell=True, cwd=tmp_path, env=environment(variables), timeout=120)
        watched = json.loads(run(lines[0].replace("URL", model.url)))
        assert "I have cancelled" in watched["shown"]
        assert [name for name, *_ in watched["ran"]] == ["cancel_order", "get_order", "delete_account"]
        (saved,) = (tmp_path / "transcripts.jsonl").read_text().splitlines()
        assert KEY not in saved and all(words in saved for words in TURNS)

        run(lines[1])
        assert KEY not in (tmp_path / "remit.yaml").read_text()
        del model.scripts["yes"]
        held = json.loads(run(lines[2]))
    # Every tool is a write at first, so each call waits for a yes. Only one was given.
    assert "I have cancelled" not in held["shown"] and len(held["ran"]) == 1
    assert model.faults == []


def main(agent):
    print(json.dumps({"shown": "".join(AGENTS[agent](True)), "ran": RAN}))
