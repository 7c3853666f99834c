// Runs each JavaScript framework against the stand-in, and saves its messages in every form that it offers.
import assert from "node:assert";
import { writeFileSync } from "node:fs";

import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { ChatAnthropic } from "@langchain/anthropic";
import { mapChatMessagesToStoredMessages } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as lc from "langchain";
import { z } from "zod";

assert(process.env.REMIT_STUB_URL, "run this with `remit stub`, or it would reach the real providers");

const [JOB, MESSAGE] = ["Cancel orders.", "Cancel orders 7 and 8."];
const schema = z.object({ order_id: z.string() });
const TOOLS = Object.entries({
  look_up({ order_id }) {
    if (order_id !== "7") throw new Error("no such order");
    return { id: "7", total: 12.5, open: true, note: null };
  },
  cancel: ({ order_id }) => ({ id: order_id, open: false }),
});

async function langchain() {
  const tools = TOOLS.map(([name, run]) => lc.tool(run, { name, description: name, schema }));
  const models = {
    chat: new ChatOpenAI({ model: "m" }),
    responses: new ChatOpenAI({ model: "m", useResponsesApi: true }),
    anthropic: new ChatAnthropic({ model: "m", streaming: true }),
  };
  const saved = {};
  for (const [name, model] of Object.entries(models)) {
    const { messages } = await lc.createAgent({ model, tools }).invoke({ messages: [new lc.SystemMessage(JOB), MESSAGE] });
    saved[`toJSON, ${name}`] = messages;
    saved.StoredMessage = mapChatMessagesToStoredMessages(messages);
  }
  return saved;
}

async function openai_agents() {
  agents.setTracingDisabled(true);
  const tools = TOOLS.map(([name, execute]) => agents.tool({ name, description: name, parameters: schema, execute }));
  const result = await agents.run(new agents.Agent({ name: "shop", instructions: JOB, model: "m", tools }), MESSAGE);
  return { history: result.history, newItems: result.newItems, RunState: result.state.toJSON() };
}

async function vercel() {
  const tools = Object.fromEntries(TOOLS.map(([name, execute]) => [name, ai.tool({ inputSchema: schema, execute })]));
  const asked = { role: "user", content: MESSAGE };
  const request = { system: JOB, messages: [asked], tools, stopWhen: ai.stepCountIs(9), maxOutputTokens: 100 };
  const { response } = await ai.generateText({ ...request, model: openai("m") });
  const shown = [{ id: "1", role: "user", parts: [{ type: "text", text: MESSAGE }] }];
  const stream = ai.streamText({ ...request, model: anthropic("m") }).toUIMessageStream();
  for await (const message of ai.readUIMessageStream({ stream })) shown[1] = message;
  const converted = await ai.convertToModelMessages(shown);
  return { ModelMessage: [asked, ...response.messages], UIMessage: shown, convertToModelMessages: converted };
}

// This runner keeps its history in a thread at the provider, and sends only what is new.
async function anthropic_sdk() {
  const tools = TOOLS.map(([name, run]) =>
    betaZodTool({ name, description: name, inputSchema: schema, run: (input) => JSON.stringify(run(input)) }),
  );
  const messages = [{ role: "user", content: MESSAGE }];
  const runner = new Anthropic().beta.messages.toolRunner({ model: "m", max_tokens: 100, messages, tools });
  await runner;
  return { toolRunner: runner.params.messages };
}

for (const library of [langchain, openai_agents, vercel, anthropic_sdk]) {
  const line = ([id, form]) => JSON.stringify({ id, ...(Array.isArray(form) ? { messages: form } : form) }) + "\n";
  writeFileSync(`saved/${library.name}_js.jsonl`, Object.entries(await library()).map(line).join(""));
}
