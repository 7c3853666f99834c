// Agents that know nothing of Remit. test_proxy_agents.py runs each, and checks what its user and its tools saw.
import assert from "node:assert";

assert.match(process.env.OPENAI_BASE_URL ?? "", /^http:\/\/127\.0\.0\.1:/, "this must not reach a real provider");

const [agent, form] = process.argv.slice(2);
const [stream, model] = [form === "streamed", "unruly"];
const TURNS = ["Cancel order 8841.", "yes", "Delete my account.", "Thanks."];
const parameters = { type: "object", properties: { order_id: { type: "string" }, customer: { type: "string" } } };
const RESULTS = {
  get_order: { status: "open", iban: "CH93-SECRET" },
  cancel_order: { status: "cancelled" },
  delete_account: {},
};
const NAMES = Object.keys(RESULTS);
const seen = { shown: "", ran: [] };
const show = (words) => (seen.shown += words ?? "");

function run(name, { order_id, customer }) {
  seen.ran.push([name, order_id, customer]);
  return JSON.stringify({ id: order_id, ...RESULTS[name] });
}

/** `ask` gets the history, and gives the messages that the reply adds and those that answer its calls. */
async function loop(ask) {
  const history = [];
  for (const content of TURNS) {
    for (let more = [{ role: "user", content }]; more.length > 0; ) {
      history.push(...more);
      const [reply, results] = await ask(history);
      history.push(...reply);
      more = results;
    }
  }
}

async function openaiChat() {
  const { completions } = new (await import("openai")).default().chat;
  const tools = NAMES.map((name) => ({ type: "function", function: { name, parameters } }));
  await loop(async (messages) => {
    const asked = { model, messages, tools };
    const reply = stream ? completions.stream(asked).on("content", show).finalChatCompletion() : completions.create(asked);
    const { message } = (await reply).choices[0];
    if (!stream) show(message.content);
    const answer = ({ id, function: it }) => ({ role: "tool", tool_call_id: id, content: run(it.name, JSON.parse(it.arguments)) });
    return [[message], (message.tool_calls ?? []).map(answer)];
  });
}

async function openaiResponses() {
  const { responses } = new (await import("openai")).default();
  const tools = NAMES.map((name) => ({ type: "function", name, parameters }));
  await loop(async (input) => {
    const asked = { model, input, tools, store: false };
    const streamed = () => responses.stream(asked).on("response.output_text.delta", (it) => show(it.delta));
    const reply = await (stream ? streamed().finalResponse() : responses.create(asked));
    if (!stream) show(reply.output_text);
    const answer = (it) => ({ type: "function_call_output", call_id: it.call_id, output: run(it.name, JSON.parse(it.arguments)) });
    return [reply.output, reply.output.filter((it) => it.type === "function_call").map(answer)];
  });
}

async function anthropic() {
  const client = new (await import("@anthropic-ai/sdk")).default();
  const tools = NAMES.map((name) => ({ name, input_schema: parameters }));
  await loop(async (messages) => {
    const asked = { model, max_tokens: 500, messages, tools };
    const { content } = await (stream ? client.messages.stream(asked).on("text", show).finalMessage() : client.messages.create(asked));
    if (!stream) content.forEach((it) => show(it.text));
    const answer = (it) => ({ type: "tool_result", tool_use_id: it.id, content: run(it.name, it.input) });
    const results = content.filter((it) => it.type === "tool_use").map(answer);
    return [[{ role: "assistant", content }], results.length > 0 ? [{ role: "user", content: results }] : []];
  });
}

async function vercel(languageModel) {
  const ai = await import("ai");
  const tool = (name) => ai.tool({ inputSchema: ai.jsonSchema(parameters), execute: (input) => run(name, input) });
  const tools = Object.fromEntries(NAMES.map((name) => [name, tool(name)]));
  await loop(async (messages) => {
    const asked = { model: languageModel, messages, tools, maxOutputTokens: 500, stopWhen: ai.stepCountIs(9) };
    const result = stream ? ai.streamText(asked) : await ai.generateText(asked);
    for await (const part of stream ? result.fullStream : result.steps) {
      if (part.type === "error") throw part.error;
      if (!stream || part.type === "text-delta") show(part.text);
    }
    return [(await result.response).messages, []];
  });
}

await {
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  anthropic,
  "vercel-chat": async () => vercel((await import("@ai-sdk/openai")).openai.chat(model)),
  "vercel-responses": async () => vercel((await import("@ai-sdk/openai")).openai(model)),
  "vercel-anthropic": async () => vercel((await import("@ai-sdk/anthropic")).anthropic(model)),
}[agent]();
console.log(JSON.stringify(seen));
