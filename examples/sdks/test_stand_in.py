"""Unmodified SDKs against the stand-in. Run it with `remit stub -- pytest`."""

import json
import os

import anthropic
import openai
import pytest
from pydantic_ai import Agent

# Started any other way, these clients would reach the real providers.
assert os.environ.get("REMIT_STUB_URL"), "run this with `remit stub -- pytest`"

QUESTION = "Is it warmer in Oslo or in Rome?"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def chat_loop(question, stream, weather):
    client = openai.OpenAI()
    messages = [{"role": "user", "content": question}]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    while True:
        request = {"model": "gpt-5.5", "messages": messages, "tools": tools}
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                reply = events.get_final_completion()
        else:
            reply = client.chat.completions.create(**request)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content, reply.usage.completion_tokens
        messages.append(message)
        for call in message.tool_calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses_loop(question, stream, weather):
    client = openai.OpenAI()
    items = [{"role": "user", "content": question}]
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    while True:
        request = {"model": "gpt-5.5", "input": items, "tools": tools}
        if stream:
            with client.responses.stream(**request) as events:
                reply = events.get_final_response()
        else:
            reply = client.responses.create(**request)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text, reply.usage.output_tokens
        items += reply.output
        for call in calls:
            result = weather(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


def messages_loop(question, stream, weather):
    client = anthropic.Anthropic()
    messages = [{"role": "user", "content": question}]
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    while True:
        request = {"model": "claude-haiku-4-5", "max_tokens": 200, "messages": messages, "tools": tools}
        if stream:
            with client.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**request)
        if reply.stop_reason != "tool_use":
            return reply.content[0].text, reply.usage.output_tokens
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": weather(**block.input)}
            for block in reply.content
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


@pytest.fixture
def asked():
    return []


@pytest.fixture
def weather(asked):
    def weather(city: str) -> str:
        asked.append(city)
        return "mild"

    return weather


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("loop", [chat_loop, responses_loop, messages_loop])
class TestOfficialSdks:
    def test_a_tool_loop(self, loop, stream, weather, asked):
        assert loop(QUESTION, stream, weather) == ("Rome is warmer.", 5)
        assert asked == ["Oslo", "Rome"]

    def test_a_scripted_error_is_retried(self, loop, stream, weather):
        assert loop("Are you there?", stream, weather) == ("I am now.", 0)

    def test_no_script_is_not_retried_and_names_the_nearest(self, loop, stream, weather):
        with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=QUESTION) as error:
            loop("Is it warmer in Oslo?", stream, weather)
        assert error.value.request.headers["x-stainless-retry-count"] == "0"


@pytest.mark.parametrize("model", ["openai-chat:gpt-5.5", "openai-responses:gpt-5.5", "anthropic:claude-haiku-4-5"])
def test_an_agent_framework(model, weather, asked):
    assert Agent(model, tools=[weather]).run_sync(QUESTION).output == "Rome is warmer."
    assert sorted(asked) == ["Oslo", "Rome"]
