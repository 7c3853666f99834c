"""Drives each framework with a scripted model, behind a real `remit serve`, and counts what reaches the tools."""

import asyncio
import urllib.error
from typing import Any

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic_ai.models.function import FunctionModel
from remitrun import Guard
from remitrun.guard_openai_agents import guarded
from remitrun.guard_pydantic_ai import Guarded

LOOK_UP, CANCEL = ("look_up", {"order_id": "7"}), ("cancel", {"order_id": "7"})
FINISH = ("final_result", {"response": 1})


@pytest.fixture(scope="module")
def url(serve):
    return serve("guard", "--no-model")


class Shop:
    """The application: its tools, and a user who answers confirmations."""

    def __init__(self, url, agrees=True, failures=0, **request):
        self.made: list[tuple[str, ...]] = []
        self.asked: list[str] = []
        self.told = ""
        self.agrees, self.failures = agrees, failures
        self.guard = Guard(url, {"assistant": "shop", "actor": {"id": "c-1"}, **request}, confirm=self.confirm)

    async def confirm(self, summary):
        self.asked.append(summary)
        return self.agrees

    def look_up(self, order_id: str, customer: str | None = None) -> dict[str, Any]:
        self.made.append(("look_up", order_id, str(customer)))
        return {"id": order_id, "total": 40, "gift": False}

    def cancel(self, order_id: str) -> str:
        self.made.append(("cancel", order_id))
        self.failures -= 1
        if self.failures >= 0:
            raise pydantic_ai.ModelRetry("The shop is busy.")
        return "cancelled"


def with_pydantic_ai(shop, replies):
    script = iter([*replies, [FINISH]])

    def model(messages, info):
        shop.told = str(messages)
        reply = next(script)
        if isinstance(reply, str):
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart(reply)])
        return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart(*call) for call in reply])

    agent = pydantic_ai.Agent(FunctionModel(model), tools=[shop.look_up, shop.cancel], output_type=int, retries=3)
    assert asyncio.run(agent.run("Cancel order 7.", capabilities=[Guarded(shop.guard)])).output == 1


def with_openai_agents(shop, replies):
    def final_result(response: int) -> int:
        return response

    def items(turn, reply):
        calls = [function_call(*call, call_id=f"call-{turn}-{place}") for place, call in enumerate(reply)]
        return [*calls, assistant_message("One moment.")]

    model = ScriptedModel([items(*each) for each in enumerate([*replies, [FINISH]])])
    tools: list[Any] = [agents.function_tool(tool) for tool in (shop.look_up, shop.cancel, final_result)]
    agent = agents.Agent("shop", model=model, tools=tools, tool_use_behavior={"stop_at_tool_names": ["final_result"]})
    shop.guard.request["final_tools"] = ["final_result"]
    settings = agents.RunConfig(tracing_disabled=True)
    run = agents.Runner.run(guarded(agent, shop.guard), "Cancel order 7.", run_config=settings)
    assert str(asyncio.run(run).final_output) == "1"
    shop.told = str(model.calls[-1].input)


either = pytest.mark.parametrize("run", [with_pydantic_ai, with_openai_agents])


@either
def test_a_rejected_write_is_not_made_and_the_model_can_put_it_right(url, run):
    shop = Shop(url)
    run(shop, [[CANCEL], [LOOK_UP], [CANCEL, CANCEL]])
    assert shop.made == [("look_up", "7", "c-1"), ("cancel", "7")]
    assert shop.asked == ["Cancel order 7, worth 40"]
    assert "not_read" in shop.told and "duplicate" in shop.told
    assert len([key for key in shop.guard.keys.values() if key]) == 1


@either
def test_a_write_that_the_user_refuses_is_not_made(url, run):
    shop = Shop(url, agrees=False)
    run(shop, [[LOOK_UP], [CANCEL]])
    assert shop.made == [("look_up", "7", "c-1")]
    assert "not_confirmed" in shop.told


@either
def test_a_write_that_failed_may_be_tried_again_but_not_one_that_is_done(url, run):
    shop = Shop(url, failures=1)
    run(shop, [[LOOK_UP], [CANCEL], [CANCEL], [CANCEL]])
    assert shop.made.count(("cancel", "7")) == 2


@either
def test_the_final_answer_does_not_refuse_a_call_beside_it(url, run):
    shop = Shop(url)
    run(shop, [[LOOK_UP, FINISH]])
    assert shop.made == [("look_up", "7", "c-1")]


@either
def test_shadow_mode_lets_everything_through(url, run):
    shop = Shop(url, shadow=True)
    run(shop, [[CANCEL]])
    assert (shop.made, shop.asked) == ([("cancel", "7")], [])


@either
def test_no_call_is_made_without_a_verdict(url, run):
    shop = Shop(url, assistant="nobody")
    with pytest.raises(urllib.error.HTTPError):
        run(shop, [[LOOK_UP]])
    assert shop.made == []


def test_a_retry_message_neither_renews_the_limits_nor_grounds_a_value(url):
    shop = Shop(url)
    with_pydantic_ai(shop, ["Order 99?", [("look_up", {"order_id": "99"})], [LOOK_UP] * 6, "Hm.", [LOOK_UP]])
    assert shop.made == [("look_up", "7", "c-1")] * 6
    assert "ungrounded" in shop.told and "tool_call_limit" in shop.told
