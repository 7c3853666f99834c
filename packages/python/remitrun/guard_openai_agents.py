"""The guard in front of the OpenAI Agents SDK: `Runner.run(guarded(agent, guard), message)`."""

import copy
import json
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, ModelResponse
from agents.tool_context import ToolContext

from .guard import Guard, Rejected
from .types import Json

# How the SDK tells the model that a tool raised an error.
FAILED = "An error occurred while"


def guarded(agent: Agent[Any], guard: Guard) -> Agent[Any]:
    """A copy of the agent, with hooks of its own, whose function tools run only on the guard's word."""
    tools = [gated(tool, guard) if isinstance(tool, FunctionTool) else tool for tool in agent.tools]
    return agent.clone(tools=tools, hooks=Judge(guard))


class Judge(AgentHooks[Any]):
    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.history: list[Json] = []

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: list[Any]) -> None:
        self.history = [{**item, "is_error": str(item.get("output")).startswith(FAILED)} for item in input_items]

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        if calls := [item for item in response.to_input_items() if item.get("type") == "function_call"]:
            await self.guard.judge([*self.history, *calls])


def gated(tool: FunctionTool, guard: Guard) -> FunctionTool:
    async def invoke(context: ToolContext[Any], given: str) -> Any:
        try:
            arguments = await guard.arguments(context.tool_call_id)
        except Rejected as words:
            return str(words)
        result = await tool.on_invoke_tool(context, given if arguments is None else json.dumps(arguments))
        # The SDK would record Python's spelling of these, which is no record to Remit.
        return json.dumps(result, default=str) if isinstance(result, dict | list) else result

    copied = copy.copy(tool)
    copied.on_invoke_tool = invoke
    return copied
