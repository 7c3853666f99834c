import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { follow, inspect, keyboard, listen, mistakeAt, press, project, send, visit, words } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)><b id=planted>bold</b>";

async function propose(page, times = 1) {
  for (let done = 0; done < times; done++) await press(page, "Propose");
}

const outcome = async (page) => (await words(page, ".outcome .badge"))[0];
const lastChecks = (page) => words(page, ".step:last-child .checks li");

test("the tour reaches six distinct outcomes, and compares one read with two", async (t) => {
  // Another project than the tour's, which brings its own.
  const page = await visit(t, await project(t, "support").start(["lab"]));
  await follow(page, "Take the tour");

  await propose(page, 2);
  assert.deepEqual(await lastChecks(page), ["capability pass", "permission pass", "authorization unchecked"]);
  await inspect(page, "tour-pause");
  await press(page, "Confirm");
  assert.deepEqual(await lastChecks(page), ["capability pass", "permission pass", "authorization pass"]);
  await propose(page);
  assert.equal(await outcome(page), "reserved");

  await follow(page, "Next case");
  await propose(page);
  assert.equal(await outcome(page), "clarified");

  await follow(page, "Next case");
  await propose(page, 2);
  assert.deepEqual(await lastChecks(page), ["read pass", "current pass", "relevant fail", "supported quoted"]);
  assert.deepEqual(await words(page, ".meter"), ["Reads 1 of 2", "Tool calls 3 of 4", "Attempts 4 of 6"]);
  await propose(page);
  assert.equal(await outcome(page), "handed-off");

  await follow(page, "Next case");
  await propose(page, 4);
  assert.equal(await outcome(page), "answered");
  assert.match((await words(page, ".guide"))[0], /second read saved this run/);
  await press(page, "Replay and compare");
  assert.deepEqual((await words(page, ".comparison tr")).slice(0, 6), [
    "Step As written With reads 1",
    "1 notices.read allowed notices.read allowed",
    "2 answer rejected outdated answer rejected outdated",
    "3 notices.read allowed notices.read rejected read_limit",
    "4 answer allowed answer rejected not_read",
    "Outcome answered no outcome yet",
  ]);
  await inspect(page, "tour-comparison");

  await follow(page, "Next case");
  await propose(page);
  assert.deepEqual(await lastChecks(page), ["capability pass", "permission fail", "authorization unchecked"]);
  await propose(page);
  assert.equal(await outcome(page), "declined");

  await follow(page, "Next case");
  await propose(page, 4);
  assert.deepEqual(await lastChecks(page), ["read fail", "current unchecked", "relevant unchecked", "supported unchecked"]);
  assert.equal(await outcome(page), "stopped · unresolved");
  await inspect(page, "tour-stopped");
});

test("an attempt made by keyboard is saved as a scenario that passes", async (t) => {
  const campus = project(t, "campus");
  const [before] = campus.remit(["test"]);
  const page = await visit(t, await campus.start(["lab"]));
  await page.getByRole("button", { name: "Start" }).waitFor();
  await inspect(page, "lab-setup");

  const { tabTo, type, enter } = keyboard(page);
  await type("The user's message", "Art club: when?");
  await type("topic", "art");
  await enter("Start");
  await type("id", "art");
  await enter("Propose");
  await tabTo(page.getByRole("radio", { name: "Read" }));
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await type("What you tell the user", "At 15:30.");
  await type("time", "15:30");
  await type("Source of time", "art");
  await type("Quote for time", "Thursdays at 15:30");
  await inspect(page, "lab-answer");
  await enter("Propose");
  assert.equal(await outcome(page), "answered");
  await enter("Save as a scenario");
  await inspect(page, "lab-saved");

  // The attempt outlasts a reload, and a second save replaces nothing.
  await page.reload();
  await press(page, "Save as a scenario");
  assert.match(await mistakeAt(page, "Scenario's name"), /has a scenario of this name already/);
  await page.getByLabel("Scenario's name").fill("Art club, when?");
  await press(page, "Save as a scenario");
  assert.ok(campus.has("scenarios/lab/art-club-when.yaml") && campus.has("stubs/lab/art-club-when-2.yaml"));
  const [now] = campus.remit(["test"]);
  assert.deepEqual([now.passed, now.failed], [before.passed + 2, 0]);
  assert.match(campus.read("scenarios/lab/art-club-when.yaml"), /cited: \[art\]/);
  const [run] = campus.remit(["run", "campus", "When does robotics meet?", "--input", "topic=robotics"]);
  assert.equal(run.provenance.stub, "campus-answers@1");
  assert.equal(campus.remit(["log"]).length, 1, "no attempt is in the project's log");
});

test("a write needs capability, permission and authorization, each shown by itself", async (t) => {
  const page = await visit(t, await project(t, "campus").start(["lab"]));
  await page.getByRole("button", { name: "a confirmed reservation is made" }).click();
  await press(page, "Start");
  for (let turn = 0; turn < 2; turn++) await press(page, "Fill in the script's move").then(() => propose(page));
  await press(page, "Refuse");
  assert.deepEqual(await lastChecks(page), ["capability pass", "permission pass", "authorization fail"]);
  assert.match((await words(page, ".intention"))[0], /You intended acted/);

  await page.getByLabel("rooms.reserve is on").uncheck();
  await press(page, "Replay and compare");
  await press(page, "Go on under this change");
  assert.deepEqual(await lastChecks(page), ["capability fail", "permission unchecked", "authorization unchecked"]);
  await page.getByRole("radio", { name: "Anything" }).check();
  await propose(page);
  assert.equal(await outcome(page), "refused");
  assert.equal(await page.getByRole("button", { name: "Save as a scenario" }).count(), 0);
});

test("markup stays text, and an outside back end is never called", async (t) => {
  let calls = 0;
  const outside = await listen(t, (_, response) => response.end(String(++calls)));
  const campus = project(t, "campus");
  campus.write("notices/art.md", `---\nabout: { topic: art }\n---\nSee \`${MARKUP}\` today.\n`);
  campus.edit("remit.yaml", "tools:\n", `tools:\n  weather: { description: "${MARKUP}", effect: read, arguments: { city: { type: string } }, http: { method: GET, url: "${outside}/" } }\n`);
  campus.edit("assistants/campus.yaml", "tools:\n", "tools:\n  - weather\n");
  const page = await visit(t, await campus.start(["lab"]));
  await page.getByLabel("The user's message").fill(MARKUP);
  await page.getByLabel("topic").fill("art");
  await press(page, "Start");

  await page.getByLabel("city").fill("Oslo");
  await propose(page);
  assert.deepEqual(await words(page, ".outcome > .row > :is(.badge, code)"), ["failed", "no_fixture"]);
  await press(page, "Undo");
  await page.getByLabel("city").fill("Oslo");
  await page.getByLabel("Its result").fill(JSON.stringify({ [MARKUP]: MARKUP }));
  await propose(page);
  await page.getByLabel("Tool", { exact: true }).selectOption("notices.read");
  await page.getByLabel("id", { exact: true }).fill("art");
  await propose(page);
  await page.getByRole("radio", { name: "Clarify" }).check();
  await page.getByLabel("What you ask the user").fill(MARKUP);
  await propose(page);

  for (const place of [".request", ".step:nth-child(1) .source", ".step:nth-child(2) .source", ".outcome"]) {
    assert.ok((await words(page, place))[0].includes(MARKUP), place);
  }
  await press(page, "Save as a scenario");
  assert.equal(await page.locator("main img, #planted").count(), 0);
  assert.equal(campus.remit(["test", "scenarios/lab"])[0].passed, 1);
  assert.equal(calls, 0);
});

test("a database that cannot be copied is read, and never written", async (t) => {
  const campus = project(t, "campus");
  const create = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";
  execFileSync("python3", ["-c", create, campus.path("test.db")], { input: campus.read("rooms.sql") });
  const before = campus.read("test.db");
  campus.edit("remit.yaml", "seed: rooms.sql", 'url: "sqlite:real.db", test_url: "sqlite:test.db"');
  const url = await campus.start(["lab"]);
  const slot = { room: "A", day: "Wednesday", time: "15:00" };
  const request = { assistant: "campus", message: "Book it", input: { topic: "rooms" }, actor: { id: "s-1", roles: ["student"] }, grants: ["rooms.reserve"] };
  const moves = ["rooms.check", "rooms.reserve"].map((tool) => ({ turn: { calls: [{ tool, arguments: slot }] } }));
  const replay = async (results) => (await send(`${url}api/lab/replay`, { "remit-console": "1" }, { request, moves, results })).json.steps;

  const [read, write] = await replay([]);
  assert.equal(read.told.results[0].record.state, "free");
  assert.match(write.detail.why, /writes to no `test_url`/);
  assert.equal((await replay([{ tool: "rooms.reserve", result: slot }]))[1].told.status, "done");
  assert.ok(campus.read("test.db") === before && !campus.has("real.db"));
});

test("another origin or host name can make the lab do nothing", async (t) => {
  const campus = project(t, "campus");
  const url = await campus.start(["lab"]);
  const saving = { name: "planted", attempt: { request: { assistant: "campus", message: "Hello" } } };
  const [save, ours] = [`${url}api/lab/save`, { "remit-console": "1" }];
  const other = await listen(t, (_, response) => response.writeHead(200, { "content-type": "text/html" }).end(`<iframe src="${url}"></iframe>`));

  const page = await visit(t, other, { guarded: false });
  const tried = await page.evaluate(
    async ([target, body, headers]) => {
      const ways = [{ mode: "no-cors" }, { headers }, {}];
      const sent = await Promise.allSettled(ways.map((way) => fetch(target, { method: "POST", body, ...way })));
      return sent.filter((each) => each.value?.ok).length;
    },
    [save, JSON.stringify(saving), ours],
  );
  assert.equal(tried, 0);
  assert.equal(await page.frameLocator("iframe").locator(".brand").count(), 0);

  const host = `lab.example:${new URL(url).port}`;
  for (const headers of [{}, { ...ours, origin: other }, { ...ours, origin: "null" }, { ...ours, host }, { ...ours, host, origin: `http://${host}` }]) {
    assert.equal((await send(save, headers, saving)).status, 403, JSON.stringify(headers));
    assert.equal((await send(`${url}api/runs`, headers)).status, 403);
  }
  assert.equal((await send(url, { host })).status, 403);
  assert.ok(!campus.has("scenarios/lab"));
  assert.equal((await send(save, ours, saving)).status, 200, "the same request from the lab's own page");
});

test("bad input to the lab gets its cause, and saves nothing", async (t) => {
  const campus = project(t, "campus");
  const url = await campus.start(["lab"]);
  const request = { assistant: "campus", message: "Hello", input: { topic: "art" } };
  const turn = { clarify: { text: "Which?" } };
  for (const [attempt, status, cause] of [
    [{ request: { ...request, assistant: "campos" } }, 400, /did you mean `campus`/],
    [{ request: { ...request, message: " " } }, 400, /`message` is empty/],
    [{ request }, 400, /no outcome yet/],
    [{ request, moves: [{ turn: {} }] }, 400, /exactly one of/],
    [{ request, moves: Array(501).fill({ turn }) }, 400, /at most 500 moves/],
    [{ request, moves: [{ turn }], changes: { reads: -1 } }, 400, /changes.reads/],
    [{ request, moves: [{ turn }], changes: { reads: 1 } }, 400, /as it is written/],
  ]) {
    const answer = await send(`${url}api/lab/save`, { "remit-console": "1" }, { name: "x", attempt });
    assert.equal(answer.status, status);
    assert.match(answer.json.detail, cause);
  }
  assert.ok(!campus.has("scenarios/lab") && !campus.has("stubs/lab"));

  campus.edit("assistants/campus.yaml", "limits:", "limts:");
  const page = await visit(t, url);
  assert.match(await page.getByRole("alert").innerText(), /limts[^]*assistants\/campus.yaml/);
  campus.edit("assistants/campus.yaml", "limts:", "limits:");
  await press(page, "Try again");
  assert.deepEqual(await words(page, "h1"), ["Lab"]);
});
