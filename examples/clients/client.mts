// A client of `remit serve`, with no dependency.
//
//     node client.mts ASSISTANT MESSAGE ACTOR [ROLE...]
//
// `REMIT_URL` names the server, and `REMIT_SERVICE_KEY` is its key.

import { createInterface } from "node:readline/promises";

interface Step {
  tool: string;
  verdict: "allowed" | "rejected" | "awaiting";
  codes: string[];
}

/** The members that are used here. `/openapi.json` has them all. */
interface Result {
  outcome: string;
  text: string;
  confirmation?: { id: string; calls: { summary: string }[] };
}

/** The server has no result. After a 409, 429 or 503, repeat the request with the same key. */
class Problem extends Error {
  readonly status: number;

  constructor(status: number, detail: string) {
    super(`${status}: ${detail}`);
    this.status = status;
  }
}

async function post(path: string, body: object, onStep: (step: Step) => void): Promise<Result> {
  const response = await fetch((process.env.REMIT_URL ?? "http://127.0.0.1:8080") + path, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${process.env.REMIT_SERVICE_KEY ?? ""}`,
      "Content-Type": "application/json",
      Accept: "text/event-stream",
    },
    body: JSON.stringify(body),
  });
  if (!response.ok || !response.body) throw new Problem(response.status, await response.text());

  let unread = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (unread + chunk).split("\n\n");
    unread = events.pop() ?? "";
    for (const event of events) {
      const [, name, data = ""] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (name === "step") onStep(JSON.parse(data) as Step);
      if (name === "result") return JSON.parse(data) as Result;
      if (name === "problem") throw new Problem((JSON.parse(data) as { status: number }).status, data);
    }
  }
  throw new Problem(503, "the stream ended before the result");
}

const [assistant, message, id, ...roles] = process.argv.slice(2);
if (id === undefined) throw new Error("usage: client.mts ASSISTANT MESSAGE ACTOR [ROLE...]");
const actor = { id, roles };
const show = (step: Step): void => console.log(`${step.tool}: ${step.verdict}`);

let result = await post("/v1/runs", { assistant, message, actor, key: crypto.randomUUID() }, show);
while (result.confirmation) {
  const terminal = createInterface(process.stdin, process.stdout);
  const answer = await terminal.question(`${result.confirmation.calls.map((call) => call.summary).join("\n")} [y/N] `);
  terminal.close();
  result = await post(`/v1/confirmations/${result.confirmation.id}`, { confirm: answer === "y", actor }, show);
}
console.log(`${result.outcome}: ${result.text}`);
