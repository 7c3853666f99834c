"""The guard in front of pydantic-ai: `agent.run(message, capabilities=[Guarded(guard)])`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, RunContext, ToolCallPart, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import ModelRequestContext

from .guard import Guard, Rejected
from .types import Json


@dataclass
class Guarded(AbstractCapability[Any]):
    guard: Guard

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if response.tool_calls:
            final = [tool.name for tool in request_context.model_request_parameters.output_tools]
            await self.guard.judge(list(chat([*ctx.messages, response])), final_tools=final)
        return response

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: str | Json
    ) -> str | Json:
        try:
            return args if tool_def.kind == "output" else await self.guard.arguments(call.tool_call_id)
        except Rejected as words:
            raise ToolFailed(str(words)) from None


def chat(history: list[ModelMessage]) -> Iterator[Json]:
    """Retry messages are left out. Sent as the user's, they would renew the limits and ground the model's values."""
    for message in history:
        if isinstance(message, ModelResponse):
            calls = [{"id": it.tool_call_id, "name": it.tool_name, "arguments": it.args} for it in message.tool_calls]
            yield {"role": "assistant", "content": message.text, "tool_calls": calls}
            continue
        for part in message.parts:
            if part.part_kind == "user-prompt":
                words = [part.content] if isinstance(part.content, str) else part.content
                yield {"role": "user", "content": [it for it in words if isinstance(it, str)]}
            elif part.part_kind == "tool-return":
                content, failed = part.model_response_str(), part.outcome != "success"
                yield {"role": "tool", "tool_call_id": part.tool_call_id, "content": content, "is_error": failed}
