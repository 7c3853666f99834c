// Runs in a project that has installed the packages. REPOSITORY names the clone.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { Problem, Remit } from "remitrun";
import { binary } from "remitrun/binary";

const { REPOSITORY, PATH } = process.env;
const BIN = "node_modules/.bin/remit";
const KEY = "a-service-key-for-tests";
const env = { PATH, REMIT_DEPLOYED: "0", REMIT_SERVICE_KEY: KEY };
const actor = { id: "c-1" };
const WHERE = { assistant: "support", message: "Where is order 1001?", actor };

const servers = [];
after(() => servers.forEach((server) => server.kill()));

async function serve(...options) {
  const server = spawn(BIN, ["serve", "--port", "0", "--json", ...options], { env });
  servers.push(server);
  const log = createInterface(server.stderr);
  for await (const line of createInterface(server.stdout)) return { server, log, url: JSON.parse(line).url };
}

async function gateway(t, answer) {
  const server = createServer((request, response) => request.resume().on("end", () => answer(response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return new Remit(`http://127.0.0.1:${server.address().port}`);
}

execFileSync(binary(), ["init", "shop"]);
const SHOP = ["--project", "shop", "--stub", "support-answers"];
const { url } = await serve(...SHOP);
const remit = new Remit(`${url}/`, KEY);

test("a run reports its events and can be fetched again", async () => {
  const [steps, events] = [[], []];
  const result = await remit.run(WHERE, { onStep: (step) => steps.push(step), onEvent: (event) => events.push(event) });
  assert.equal(result.text, "Order 1001 has shipped.");
  assert.deepEqual(steps, result.steps);
  assert.deepEqual(events[0], { name: "run", data: { run: result.run } });
  assert.deepEqual(await remit.result(result.run, { actor }), result);
  await assert.rejects(remit.result(result.run, { actor: { id: "c-2" } }), { status: 404 });
});

test("a pause is listed and is answered once", async () => {
  const { confirmation } = await remit.run({ ...WHERE, message: "Cancel order 1002." });
  assert.deepEqual((await remit.confirmations({ actor })).confirmations.map(({ id }) => id), [confirmation.id]);
  assert.equal((await remit.confirm(confirmation.id, { confirm: false })).outcome, "declined");
  await assert.rejects(remit.confirm(confirmation.id, { confirm: true }), { status: 404 });
});

test("a conversation under any names is read and erased", async () => {
  const [actor, conversation] = [{ id: "Zoë 李😀" }, "a/b ?#é"];
  await remit.run({ ...WHERE, message: "Thank you!", actor, conversation });
  const { messages } = await remit.conversation("support", conversation, { actor });
  assert.deepEqual(messages.map(({ text }) => text), ["Thank you!", "You're welcome!"]);
  assert.equal((await remit.erase({ actor: actor.id })).conversations, 1);
});

test("the guard judges a call", async () => {
  const call = { id: "a", function: { name: "orders_refund", arguments: "{}" } };
  const messages = [{ role: "user", content: "Refund it." }, { role: "assistant", tool_calls: [call] }];
  const { steps } = await remit.guard({ assistant: "support", actor, messages });
  assert.deepEqual(steps[0].codes, ["unknown_tool"]);
});

test("a ruleset is evaluated", async () => {
  fs.cpSync(`${REPOSITORY}/examples/refunds`, "refunds", { recursive: true });
  const rules = new Remit((await serve("--project", "refunds", "--no-model")).url, KEY);
  const evaluation = await rules.evaluate({ ruleset: "shop.refunds", entity: "Refund", operation: "create", data: { amount: 500 } });
  assert.equal(evaluation.decision, "deny");
});

test("a problem has the words of the server or of a gateway", async (t) => {
  await assert.rejects(new Remit(url, "wrong").run(WHERE), new Problem(401, "the service key is wrong"));
  const away = await gateway(t, (response) => response.writeHead(503, { "Retry-After": "7" }).end("Away"));
  await assert.rejects(away.run(WHERE), { status: 503, detail: "Away", retryAfter: 7 });
});

test("a stream with no result is a problem", async (t) => {
  const busy = await gateway(t, (response) => response.end(': waiting\n\nevent: problem\ndata: {"status":409,"detail":"busy"}\n\n'));
  await assert.rejects(busy.run(WHERE), { status: 409 });
  const cut = await gateway(t, (response) => response.write('event: result\ndata: {"outco', () => response.destroy()));
  await assert.rejects(cut.run(WHERE), { status: 503 });
});

test("a signal ends the wait for a run", async (t) => {
  const slow = await gateway(t, (response) => response.write('event: run\ndata: {"run":"r"}\n\n'));
  const controller = new AbortController();
  await assert.rejects(slow.run(WHERE, { signal: controller.signal, onEvent: () => controller.abort() }), { name: "AbortError" });
});

test("the manual's program asks before a write, and fits the types", () => {
  const [, program] = / file=cancel.mjs\n(.*?)^```/ms.exec(fs.readFileSync(`${REPOSITORY}/docs/packages.md`, "utf8"));
  fs.writeFileSync("cancel.mjs", program);
  const said = execFileSync(process.execPath, ["cancel.mjs"], { env: { ...env, REMIT_URL: url }, input: "y\n", encoding: "utf8" });
  assert.match(said, /orders.lookup allowed.*\[y\/N\].*acted: Order 1002 is cancelled/s);

  fs.writeFileSync("wrong.mts", 'import { Remit } from "remitrun";\n// @ts-expect-error\nnew Remit().run({ assistant: "a" });\n');
  const options = ["--noEmit", "--strict", "--allowJs", "--checkJs", "--module", "nodenext", "--types", "node"];
  const tools = `${REPOSITORY}/node_modules`;
  const checked = spawnSync(`${tools}/.bin/tsc`, [...options, "--typeRoots", `${tools}/@types`, "cancel.mjs", "wrong.mts"], { encoding: "utf8" });
  assert.deepEqual([checked.stdout, checked.status], ["", 0]);
});

test("the command's input, output and status are passed on", () => {
  const ran = spawnSync(BIN, ["stub", "--project", "shop", "--", "sh", "-c", "cat; exit 7"], { env, input: "a b", encoding: "utf8" });
  assert.deepEqual([ran.stdout, ran.status], ["a b", 7]);
});

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`SIGHUP reloads a server, and ${signal} stops it in good order`, { timeout: 30_000 }, async () => {
    const { server, log, url } = await serve(...SHOP);
    const reloaded = new Promise((resolve) => log.on("line", (line) => /loaded/.test(line) && resolve()));
    server.kill("SIGHUP");
    await reloaded;
    server.kill(signal);
    assert.deepEqual(await once(server, "exit"), [0, null]);
    await assert.rejects(fetch(`${url}/healthz`));
  });
}

test("a command that is killed is seen to be killed", () => {
  const ran = spawnSync(BIN, ["stub", "--project", "shop", "--", "sh", "-c", "kill -KILL $PPID"], { env });
  assert.equal(ran.signal, "SIGKILL");
});

test("without its platform's package, the command names it", () => {
  fs.cpSync("node_modules/remitrun", "../alone", { recursive: true });
  const ran = spawnSync(process.execPath, ["../alone/src/remit.js"], { env, encoding: "utf8" });
  assert.equal(ran.status, 127);
  assert.match(ran.stderr, /^remit: the package remitrun-\w+-\w+, which holds the command, is not installed\n$/);
});
