// The console as it is deployed: tokens for sign-in, a model that is billed, and a tool behind HTTP.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bank, cardOf, denied, granted, risky } from "./bank.js";
import { MARKUP, follow, inspect, issuer, keyboard, press, send, service, signIn, testOnEachStore, visit, words } from "./support.js";

const REASON = "Why ORG-TRF-002 is acceptable";
const TRANSFER = { type: "domestic", amount: 30000, currency: "USD", memo: "rent", beneficiary: { name: "Ida Berg", country: "US" } };

const withApprovers = (folder) => folder.edit("assistants/teller.yaml", "transfers.create]", "{ tool: transfers.create, approvers: [risk-officer] }]");

/** The bank under a model on loopback. It proposes the transfer and then answers, at $0.003 a request. */
async function deploy(t, store) {
  const model = await service(t, ({ messages }) => {
    const call = { id: `call-${messages.length}`, type: "function", function: { name: "transfers_create", arguments: JSON.stringify(TRANSFER) } };
    const hasCalled = messages.at(-1).role === "tool";
    const message = { role: "assistant", ...(hasCalled ? { content: "Is there anything else?" } : { content: null, tool_calls: [call] }) };
    const choice = { index: 0, finish_reason: hasCalled ? "stop" : "tool_calls", message };
    return { id: "r", object: "chat.completion", choices: [choice], usage: { prompt_tokens: 1000, completion_tokens: 100 } };
  });
  const folder = await bank(t, store);
  const provider = { api: "openai-chat", url: `${model.url}/v1`, key: "none", prices: { clerk: { input: "2", output: "10" } } };
  folder.append("remit.yaml", `providers: { house: ${JSON.stringify(provider)} }\n`);
  folder.write("assistants/teller.yaml", folder.read("assistants/teller.yaml").replace(/model: .*/, "model: house/clerk").replace(/^answer:[^]*/m, ""));
  withApprovers(folder);
  const token = await issuer(t, folder);
  const url = await folder.start(["serve", "--console", "--live"]);
  const as = (sub, roles, tenant = "north") => token({ sub, roles, tenant });
  const call = (path, bearer, body) => send(`${url}${path}`, { authorization: `Bearer ${bearer}` }, body);
  const ask = async ({ actor, assistant, message }, tenant) => (await call("/v1/runs", as(actor.id, actor.roles, tenant), { assistant, message })).json;
  const open = async (bearer, address) => {
    const page = await visit(t, `${url}/console/#/${address}`);
    await signIn(page, bearer);
    return page;
  };
  return { folder, as, call, ask, open };
}

testOnEachStore("the run's page says which operator answered, why, and what it cost", async (t, store) => {
  const { folder, as, ask, open } = await deploy(t, store);
  await ask(risky("a"));
  const page = await open(as("olga", ["operator"]), "inbox");
  for (const box of await page.getByRole("checkbox").all()) await box.check();
  await page.getByLabel(REASON).fill(`Papers seen ${MARKUP}`);
  await press(page, "Confirm");
  assert.deepEqual(folder.senders(), ["a"]);

  await cardOf(page, "a").getByRole("link").click();
  await page.getByRole("heading", { name: "Who answered" }).waitFor();
  const [answer] = await words(page, ".answers li");
  assert.match(answer, /^confirmed olga /);
  assert.ok(answer.includes(`Accepted the risk of org.transfer.amount-limit: Papers seen ${MARKUP}`), answer);
  assert.deepEqual((await words(page, ".tile strong")).slice(1, 3), ["2,200", "$0.006"]);
  await inspect(page, "run-answered", store);
  await follow(page, "Overview");
  assert.equal((await words(page, "[aria-label=Ledger] tbody tr"))[0], "teller house/clerk live 2 2,200 $0.006");
});

testOnEachStore("an approver gets the pauses that are theirs, and nothing else", async (t, store) => {
  const { folder, as, call, ask, open } = await deploy(t, store);
  const yes = { confirm: true, resolutions: [{ rule: "transfer.large.review-warning", type: "acknowledge" }] };
  const pass = async (id, tenant) => (await call(`/v1/confirmations/${(await ask(denied(id), tenant)).confirmation.id}`, as(id, ["teller"], tenant), yes)).json;
  const [own, foreign, unconfirmed] = [await pass("max"), await pass("abroad", "south"), await ask(denied("later"))];
  await ask(denied("a"));

  // An operator gives the actor's yes, and cannot give the approver's.
  const desk = await open(as("olga", ["operator"]), "inbox");
  await cardOf(desk, "a").getByRole("checkbox").check();
  await press(desk, "Confirm", cardOf(desk, "a"));
  await cardOf(desk, "a").getByText("It waits for an approver").waitFor();
  assert.equal(await cardOf(desk, "a").or(cardOf(desk, "max")).getByRole("button").count(), 0);

  const max = as("max", ["risk-officer"]);
  const forged = { confirm: false, actor: { id: "other", roles: ["risk-officer"], tenant: "north" } };
  for (const [bearer, { confirmation }] of [[max, own], [max, foreign], [max, unconfirmed], [as("olga", ["operator"]), own]]) {
    assert.equal((await call(`/console/api/inbox/confirmations/${confirmation.id}`, bearer, forged)).status, 404);
  }
  for (const [path, body] of [["runs"], [`runs/${own.run}`], ["conversations"], ["rules"], [`inbox/unknown/${own.run}`, { done: true }]]) {
    assert.equal((await call(`/console/api/${path}`, max, body)).status, 403, path);
  }

  const page = await open(max, "overview");
  assert.deepEqual([await words(page, "nav a"), await words(page, "section.card h2")], [["Inbox"], ["Approve this?"]]);
  await inspect(page, "inbox-approver", store);
  const { type, enter } = keyboard(page);
  await type("Accept the risk of ORG-TRF-002", " ");
  await type(REASON, "A house purchase");
  await enter("Confirm", cardOf(page, "a"));
  assert.deepEqual(folder.senders(), ["a"]);

  await cardOf(desk, "a").getByRole("link").click();
  await desk.getByText("approved by max").waitFor();
  assert.deepEqual(await words(desk, ".answers .row"), ["confirmed olga", "confirmed max"]);
});

testOnEachStore("requests through the proxy appear as conversations, and in shadow mode by rule", async (t, store) => {
  const { folder, as, call, open } = await deploy(t, store);
  const teller = as("a", ["teller"]);
  const tools = [{ type: "function", function: { name: "transfers_create", parameters: { type: "object" } } }];
  const chat = (...messages) => ({ model: "clerk", tools, messages });
  const first = { role: "user", content: denied("a").message };
  const reply = (await call("/proxy/teller/v1/chat/completions", teller, chat(first))).json.choices[0].message;
  await call("/proxy/teller/v1/chat/completions", teller, chat(first, reply, { role: "user", content: "Try again." }));
  const watching = await folder.start(["proxy", "teller", "--shadow", "--live"]);
  const watched = await send(new URL("/v1/chat/completions", watching), { authorization: `Bearer ${as("b", ["teller"])}` }, chat(first));
  assert.deepEqual([reply.tool_calls, watched.json.choices[0].message.tool_calls.length], [undefined, 1]);

  const page = await open(as("olga", ["operator"]), "conversations");
  assert.deepEqual(await words(page, "tbody :is(td:nth-child(3), td:nth-child(5))"), ["b", "1", "a", "2"]);
  await page.locator("tbody a").last().click();
  await page.getByRole("heading", { name: "A conversation with teller" }).waitFor();
  assert.deepEqual(await words(page, "section.card h2"), ["Through the proxy", "Through the proxy"]);
  assert.match((await words(page, "section.card"))[0], /2,200 tokens · \$0.006 .* transfers.create rejected rule_denied .* ORG-TRF-002 The rule/);

  await follow(page, "Shadow");
  assert.deepEqual(await words(page, ".tile strong"), ["1", "1", "0", "1"]);
  assert.match((await words(page, "tbody tr"))[0], /^ORG-TRF-002 .* would be rejected transfers.create/);
});

test("the lab plays an approver, and saves the approval", async (t) => {
  const folder = await bank(t);
  withApprovers(folder);
  const url = await folder.start(["lab"]);
  const page = await visit(t, url);
  const turn = { calls: [{ tool: "transfers.create", arguments: TRANSFER }] };
  const attempt = { request: granted(denied("a")), results: [{ tool: "transfers.create", result: { id: 1 } }], changes: {}, moves: [{ turn }], intended: "acted", script: [] };
  await page.getByRole("button", { name: "Start" }).waitFor();
  await page.evaluate((kept) => sessionStorage.setItem("remit.attempt", kept), JSON.stringify(attempt));
  await page.reload();
  await page.getByRole("heading", { name: "You are now an approver (risk-officer)" }).waitFor();
  for (const box of await page.locator(".next").getByRole("checkbox").all()) await box.check();
  await page.getByLabel(REASON).fill("Papers seen");
  await press(page, "Confirm");
  await page.getByRole("radio", { name: "Answer" }).check();
  await page.getByLabel("What you tell the user").fill("It is sent.");
  await press(page, "Propose");
  await press(page, "Save as a scenario");
  assert.equal(folder.remit(["test", "scenarios/lab"])[0].passed, 1);
  assert.deepEqual(folder.senders(), []);
});
