"""Runs each Python framework against the stand-in, and saves its messages in every form that it offers."""

# CI reads the saved files, and so does not install LangChain.
# mypy: disable-error-code="import-not-found"

import dataclasses
import datetime
import json
import os
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pydantic

assert os.environ.get("REMIT_STUB_URL"), "run this with `remit stub`, or it would reach the real providers"

JOB, MESSAGE = "Cancel orders.", "Cancel orders 7 and 8."
Saved = dict[str, Any]


class Model(pydantic.BaseModel):
    id: str
    total: Decimal
    placed: datetime.date


@dataclasses.dataclass
class Record:
    id: str
    placed: datetime.datetime


ORDER = {"id": "7", "total": 12.5, "open": True, "note": None, "for": "O'Neill"}


def tools(order: Any, error: Callable[[str], Exception]) -> list[Callable[[str], Any]]:
    def look_up(order_id: str) -> Any:
        """Look up an order."""
        if order_id != "7":
            raise error("no such order")
        return order

    def cancel(order_id: str) -> Any:
        """Cancel an order."""
        return {"id": order_id, "open": False}

    return [look_up, cancel]


def langchain() -> Saved:
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_core.load import dumpd
    from langchain_core.messages import SystemMessage, messages_to_dict
    from langchain_core.tools import StructuredTool, ToolException
    from langchain_openai import ChatOpenAI

    models: Saved = {
        "chat": ChatOpenAI(model="m"),
        "responses": ChatOpenAI(model="m", use_responses_api=True),
        "anthropic": ChatAnthropic(model="m", max_tokens=100, streaming=True),
        "standard blocks": ChatAnthropic(model="m", max_tokens=100, output_version="v1"),
    }
    offered = [StructuredTool.from_function(each, handle_tool_error=True) for each in tools(ORDER, ToolException)]
    saved: Saved = {}
    for name, model in models.items():
        messages = create_agent(model, offered).invoke({"messages": [SystemMessage(JOB), MESSAGE]})["messages"]
        saved[f"model_dump, {name}"] = [message.model_dump() for message in messages]
    return saved | {"dumpd": dumpd(messages), "messages_to_dict": messages_to_dict(messages)}


def openai_agents() -> Saved:
    import agents

    agents.set_tracing_disabled(True)
    results = {
        "dict": ORDER,
        "pydantic model": Model(id="7", total=Decimal("12.50"), placed=datetime.date(2026, 1, 2)),
        "dataclass": Record("7", datetime.datetime(2026, 1, 2, 3, 4, tzinfo=datetime.UTC)),
        "text output": agents.ToolOutputText(text=json.dumps(ORDER)),
    }
    saved: Saved = {}
    for name, order in results.items():
        offered: list[Any] = [agents.function_tool(each) for each in tools(order, ValueError)]
        result = agents.Runner.run_sync(agents.Agent("shop", instructions=JOB, model="m", tools=offered), MESSAGE)
        saved[f"to_input_list, {name}"] = result.to_input_list()
    return saved | {"RunState": result.to_state().to_json()}


def pydantic_ai() -> Saved:
    from pydantic_ai import Agent, ModelRetry, ToolFailed, ToolReturn
    from pydantic_ai.ui.vercel_ai import VercelAIAdapter

    cases: dict[str, tuple[str, Any, Callable[[str], Exception]]] = {
        "retried": ("openai-chat:m", ORDER, ModelRetry),
        "text beside a result": ("anthropic:m", ToolReturn(ORDER, content="A receipt."), ToolFailed),
        "failed": ("openai-responses:m", ORDER, ToolFailed),
    }
    saved: Saved = {}
    for name, (model, order, error) in cases.items():
        result = Agent(model, instructions=JOB, tools=tools(order, error)).run_sync(MESSAGE)
        saved[f"all_messages_json, {name}"] = json.loads(result.all_messages_json())
    shown = VercelAIAdapter.dump_messages(result.all_messages())
    return saved | {"VercelAIAdapter": [message.model_dump(mode="json", by_alias=True) for message in shown]}


for library in (langchain, openai_agents, pydantic_ai):
    forms = {name: form if isinstance(form, dict) else {"messages": form} for name, form in library().items()}
    lines = [json.dumps({"id": name, **form}, separators=(",", ":")) + "\n" for name, form in forms.items()]
    Path(f"saved/{library.__name__}_py.jsonl").write_text("".join(lines))
