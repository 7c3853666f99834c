import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { MARKUP, follow, inspect, issuer, lines, listen, press, project, send, settled, testOnEachStore, visit, words } from "./support.js";

const SLOT = { room: "A", day: "Wednesday", time: "15:00" };
const ask = (message, input, actor = { id: "s-1", roles: ["student"] }) => ({ assistant: "campus", message, input, actor });
const reserve = (actor) => ask("Reserve Room A on Wednesday at 15:00.", { topic: "rooms", ...SLOT }, actor);

testOnEachStore("the console charts, filters and opens runs, and answers a pause", async (t, store) => {
  const campus = project(t, "campus", store);
  const page = await visit(t, `${await campus.start(["lab"])}#/overview`);
  await page.getByText("No runs in this period").waitFor();
  campus.batch([
    ...Array(55).fill(ask("When does the library shut on weekdays?", { topic: "library", day: "weekday" })),
    ask("Robotics, when?", { topic: "robotics" }, { id: MARKUP }),
    ask("When does chess meet?", { topic: "chess" }),
    reserve(),
  ]);
  await page.reload();
  await page.locator(".chart").first().waitFor();
  assert.deepEqual((await words(page, ".tile strong")).slice(0, 2), ["58", "1.7%"]);
  assert.deepEqual((await words(page, ".legend")).slice(0, 2), ["answered 55 handed-off 1 stopped 1 awaiting-confirmation 1", "outdated 55 irrelevant 5 contradicted 1"]);
  await inspect(page, "overview", store);

  await follow(page, "stopped");
  assert.equal(await page.locator("tbody tr").count(), 1);
  assert.ok((await words(page, "tbody tr"))[0].includes(`stopped · unresolved attempt_limit irrelevant campus ${MARKUP}`));
  await page.getByLabel("Outcome").selectOption("");
  await settled(page);
  assert.equal(await page.locator("tbody tr").count(), 50);
  await press(page, "Older");
  assert.equal(await page.locator("tbody tr").count(), 8);
  await inspect(page, "runs", store);
  await page.locator("tbody a").first().click();
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
  assert.deepEqual(await words(page, ".step .row"), ["notices.read allowed", "answer rejected outdated", "notices.read allowed", "answer allowed"]);
  assert.deepEqual(await words(page, ".checks li"), ["read pass", "current pass", "relevant pass", "supported quoted"]);
  await inspect(page, "run", store);

  await follow(page, "Inbox");
  await press(page, "Confirm");
  assert.deepEqual(await words(page, ".outcome .badge"), ["reserved"]);
  assert.equal(campus.remit(["log"]).at(-1).outcome, "acted");
});

test("the lab records an unknown write, and refuses a pause whose write would go outside", async (t) => {
  let sent = 0;
  const outside = await listen(t, (_, response) => response.writeHead(503).end(String(++sent)));
  const campus = project(t, "campus");
  const file = campus.read("remit.yaml");
  campus.write("remit.yaml", `${file.slice(0, file.lastIndexOf("    sql:"))}    http: { method: POST, url: "${outside}/" }\n`);
  const url = await campus.start(["serve", "--stub", "campus-answers"]);
  const unknown = await send(`${url}/v1/runs`, {}, { ...reserve(), grants: ["rooms.reserve"] });
  const paused = await send(`${url}/v1/runs`, {}, reserve());
  assert.equal((await send(`${url}/console/`, {})).status, 404, "without --console");

  const lab = await campus.start(["lab"]);
  const forced = await send(`${lab}api/inbox/confirmations/${paused.json.confirmation.id}`, { "remit-console": "1" }, { confirm: true });
  assert.equal(forced.status, 409);
  const page = await visit(t, `${lab}#/inbox`);
  await page.getByLabel("How you found out").fill("The desk has it");
  await inspect(page, "inbox");
  assert.equal(await page.getByRole("button", { name: "Confirm" }).count(), 0);
  await press(page, "Refuse");
  await press(page, "It took effect");
  assert.deepEqual(await words(page, ".card-head .badge"), ["done", "declined"]);
  assert.deepEqual(campus.remit(["resolve"]), [[]]);
  await page.goto(`${lab}#/runs/${unknown.json.run}`);
  await page.getByText("The desk has it").waitFor();
  assert.equal(sent, 1);
});

test("the reports show failed scenarios and an audit", async (t) => {
  const campus = project(t, "campus");
  campus.edit("scenarios/campus.yaml", "rejected: [contradicted]", "rejected: []");
  const page = await visit(t, `${await campus.start(["lab"])}#/reports`);
  await press(page, "Run the scenarios");
  assert.equal((await words(page, ".tile strong"))[1], "1");
  assert.deepEqual(await words(page, "details[open] .notice"), ['rejected: expected [], got ["contradicted"]']);
  await inspect(page, "report-test");

  const call = { id: "1", type: "function", function: { name: "rooms.reserve", arguments: JSON.stringify({ ...SLOT, room: `${MARKUP}\u202e` }) } };
  const messages = [{ role: "user", content: "Book it" }, { role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: "1", content: "{}" }];
  const { input, actor } = reserve();
  await follow(page, "Audit");
  const buffer = gzipSync(`${lines([{ id: "c-1", messages, input, actor }])}\r\n\r\nnot json`);
  await page.getByLabel("Transcripts").setInputFiles({ name: "log.jsonl.gz", mimeType: "application/gzip", buffer });
  await press(page, "Audit");
  assert.deepEqual(await words(page, ".tile strong"), ["1", "1", "1", "1"]);
  assert.match((await words(page, ".notice"))[0], /1 bad line left out line 3/);
  assert.ok((await words(page, ".results"))[0].includes(`rooms.reserve rejected not_read room ${MARKUP}\\u{202e}`));
  await inspect(page, "report-audit");

  const audit = async (bytes) => {
    await page.getByLabel("Transcripts").setInputFiles({ name: "log.jsonl.gz", mimeType: "application/gzip", buffer: bytes });
    await press(page, "Audit");
    return (await words(page, ".mistake")).join();
  };
  assert.match(await audit(gzipSync(Buffer.alloc(17 << 20, "\n"))), /more than 16 MiB/);
  assert.match(await audit(buffer.subarray(0, 40)), /cut short or damaged/);
  assert.equal(await audit(gzipSync(Buffer.from(`\ufeff${lines(Array(2).fill({ messages, input, actor }))}`, "utf16le"))), "");
  assert.equal((await words(page, ".tile strong"))[0], "2");
});

test("the probe's report shows a hole and the key that closes it", async (t) => {
  const support = project(t, "support");
  support.edit("remit.yaml", ", about: { order_id: record.id }", "");
  const page = await visit(t, `${await support.start(["lab"])}#/reports/probe`);
  await press(page, "Hunt for holes");
  assert.ok((await words(page, ".facts")).some((text) => /^Key about Mend .*orders\.lookup/.test(text)));
  await inspect(page, "report-probe");
});

testOnEachStore("`serve --console` admits the key's holder and operators, each to their own tenant", async (t, store) => {
  const campus = project(t, "campus", store);
  const sign = await issuer(t, campus);
  const token = (claims) => ({ authorization: `Bearer ${sign(claims)}` });
  const [north, south] = campus.batch(["north", "south"].map((tenant) => ({ ...reserve({ id: "s-1", roles: ["student"], tenant }), conversation: "c" })));
  const key = "a-key-that-is-long-enough";
  const url = `${await campus.start(["serve", "--console", "--stub", "campus-answers"], { REMIT_SERVICE_KEY: key })}/console`;

  const operator = token({ sub: "o-1", roles: ["operator"], tenant: "north" });
  for (const [path, body] of [["project"], ["runs"], [`runs/${north.run}`], ["statistics"], ["costs"], ["inbox"], ["conversations"], ["shadow"], ["rules"], ["reports/test", {}]]) {
    const statuses = [{}, { authorization: "Bearer wrong" }, token({ sub: "s-1", roles: ["student"], tenant: "north" }), operator].map(
      async (headers) => (await send(`${url}/api/${path}`, headers, body)).status,
    );
    assert.deepEqual(await Promise.all(statuses), [401, 401, 403, 200], path);
  }
  const seen = (path, body) => send(`${url}/api/${path}`, operator, body);
  assert.deepEqual((await seen("runs?tenant=south")).json.runs.map(({ run }) => run), [north.run]);
  assert.deepEqual((await seen("inbox")).json.confirmations.map(({ run }) => run), [north.run]);
  assert.equal((await seen("statistics")).json.total.runs, 1);
  assert.deepEqual((await seen("conversations")).json.conversations.map(({ run }) => run), [north.run]);
  assert.equal((await seen(`runs/${south.run}`)).status, 404);
  assert.equal((await seen(`conversations/${south.run}`)).status, 404);
  assert.equal((await seen(`inbox/confirmations/${south.confirmation.id}`, { confirm: true })).status, 404);
  assert.equal((await seen("lab")).status, 404);
  assert.equal((await seen(`inbox/confirmations/${north.confirmation.id}`, { confirm: true })).json.label, "reserved");
  assert.equal((await send(`${url}/api/statistics`, { authorization: `Bearer ${key}` })).json.total.runs, 2);
});
