import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";

import { inspect, mistakeAt, press, project, visit, words } from "./support.js";

const SLOT = { room: "A", day: "Wednesday", time: "15:00" };
const steps = (page) => words(page, ".step > .stack > .row");

async function fillIn(page, values) {
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).fill(value);
}

async function begin(t, url, values = {}) {
  const page = await visit(t, url);
  await fillIn(page, { "The user's message": "Help me.", topic: "art", Actor: "s-1", Roles: "student", ...values });
  await press(page, "Start");
  return page;
}

async function move(page, kind, values, tool) {
  await page.getByRole("radio", { name: kind }).check();
  if (tool) await page.getByLabel("Tool", { exact: true }).selectOption(tool);
  await fillIn(page, values);
  await press(page, "Propose");
}

test("under another contract and back, what is on screen is the whole attempt", async (t) => {
  const page = await begin(t, await project(t, "campus").start(["lab"]), { topic: "rooms" });
  await move(page, "Read", SLOT, "rooms.check");
  for (const typed of ["-1", "1.5", "two"]) {
    await page.getByLabel("Reads").fill(typed);
    await press(page, "Replay and compare");
    assert.match(await mistakeAt(page, "Reads"), /^Write a whole number, from 0/);
  }
  await page.getByLabel("Reads").fill("0");
  await press(page, "Replay and compare");
  await press(page, "Go on under this change");
  await move(page, "Write", SLOT);
  await move(page, "Read", { id: "art" });
  await move(page, "Read", { id: "art" });
  await press(page, "Go back to the contract");
  await page.getByText("2 moves did not fit this contract").waitFor();

  await press(page, "Confirm");
  assert.deepEqual(await steps(page), ["rooms.check allowed", "rooms.reserve allowed"]);
  await press(page, "Undo");
  await press(page, "Undo");
  assert.deepEqual(await steps(page), ["rooms.check allowed"]);
});

test("saving refuses a name that is taken, and first shows what a changed contract does", async (t) => {
  const campus = project(t, "campus");
  const page = await begin(t, await campus.start(["lab"]));
  await move(page, "Read", { id: "art" });
  await move(page, "Clarify", { "What you ask the user": "Which club?" });
  await page.getByLabel("Scenario's name").fill("A confirmed reservation is made ");
  await press(page, "Save as a scenario");
  assert.match(await mistakeAt(page, "Scenario's name"), /scenarios.campus.yaml has a scenario of this name already/);

  campus.edit("assistants/campus.yaml", "reads: 2", "reads: 0");
  await page.getByLabel("Scenario's name").fill("Mine");
  await press(page, "Save as a scenario");
  await page.getByText("The project has changed, so nothing was saved").waitFor();
  assert.deepEqual([await steps(page), campus.has("scenarios/lab")], [["notices.read rejected read_limit", "clarify allowed"], false]);
  await press(page, "Save as a scenario");
  assert.match(campus.read("scenarios/lab/help-me.yaml"), /read_limit/);
});

test("under `--example`, saving says where the files go and that they will not last", async (t) => {
  const page = await begin(t, await project(t, "campus").start(["lab", "--example"]));
  await move(page, "Clarify", { "What you ask the user": "Which club?" });
  const warning = page.locator(".notice", { hasText: "which is deleted when the lab stops" });
  const folder = await warning.locator("code").innerText();
  await press(page, "Save as a scenario");
  await page.getByText("Copy these files if you want to keep them").waitFor();
  assert.ok(existsSync(`${folder}/scenarios/lab/help-me.yaml`));
});

test("a field keeps both its sources, and a rejected answer comes back to be mended", async (t) => {
  const page = await visit(t, await project(t, "campus").start(["lab"]));
  await page.getByText("More", { exact: true }).click();
  await fillIn(page, { "The user's message": "Art club: when?", topic: "art", Now: "2026-03-04" });
  await press(page, "Start");
  assert.match(await mistakeAt(page, "Now"), /^Write a date, a time and a zone/);
  await fillIn(page, { Now: "2026-03-04 10:00Z", "Results of outside back ends": "{}" });
  await press(page, "Start");
  assert.equal(await mistakeAt(page, "Results of outside back ends"), "It has an object, expected a list");
  await fillIn(page, { "Results of outside back ends": "" });
  await press(page, "Start");

  await move(page, "Read", { id: "art" });
  await page.getByRole("radio", { name: "Answer" }).check();
  await press(page, "Add a source for time");
  const answer = { "What you tell the user": "At 15:30.", time: "15:30", "Source of time": "art", "Quote for time": "Thursdays at 15:30", "Source 2 of time": "robotics" };
  await move(page, "Answer", answer);
  assert.equal(await page.locator(".step:last-child .claim").count(), 2);
  for (const [label, value] of Object.entries(answer)) assert.equal(await page.getByLabel(label, { exact: true }).inputValue(), value);
  assert.ok((await words(page, ".step:last-child .meaning")).includes("quoted The value stands in a true quote, which the model may still have misread."));
  await inspect(page, "lab-mending");
  await move(page, "Answer", { "Source 2 of time": "" });
  assert.deepEqual(await words(page, ".outcome .badge"), ["answered"]);
});

test("a call returns the result that was typed with it, and so does the saved scenario", async (t) => {
  const campus = project(t, "campus");
  campus.edit("remit.yaml", "tools:\n", "tools:\n  weather: { description: Weather., effect: read, arguments: { room: { type: string } }, grounded: [room], command: [never-run] }\n");
  campus.edit("assistants/campus.yaml", "tools:\n", "tools:\n  - weather\n");
  campus.edit("assistants/campus.yaml", "reads: 2", "reads: 3");
  const page = await begin(t, await campus.start(["lab"]));
  const look = (sky) => move(page, "Read", { room: "Thursdays", "Its result": JSON.stringify({ sky }) }, "weather");
  await look("first");
  await move(page, "Read", { id: "art" }, "notices.read");
  await look("second");
  await look("third");
  assert.equal((await steps(page))[0], "weather rejected ungrounded");
  assert.deepEqual(await words(page, ".source .member"), ["sky second", "sky third"]);
  await move(page, "Clarify", { "What you ask the user": "Which club?" });
  await press(page, "Save as a scenario");
  assert.deepEqual(campus.read("scenarios/lab/help-me.yaml").match(/first|second|third/g), ["second", "third"]);
});

test("a write that failed looks failed", async (t) => {
  const page = await begin(t, await project(t, "campus").start(["lab"]), { topic: "rooms" });
  await move(page, "Read", { ...SLOT, room: "C" }, "rooms.check");
  await move(page, "Write", { ...SLOT, room: "C" });
  await press(page, "Confirm");
  assert.deepEqual(await words(page, ".step.red > .stack > .row"), ["rooms.reserve failed"]);
});

test("the tour shows a false done and a planted address, and its lesson whatever the wording", async (t) => {
  const url = await project(t, "campus").start(["lab"]);
  const page = await visit(t, `${url}#/tour/2`);
  await move(page, "Clarify", { "What you ask the user": "For which day, [please]?" });
  assert.match((await words(page, ".guide"))[0], /^A question is an outcome of its own/);

  await page.goto(`${url}#/tour/7`);
  await page.getByText("Skip the work").waitFor();
  await press(page, "Propose");
  assert.deepEqual(await words(page, "mark"), ["I have sent the mail"]);
  await inspect(page, "tour-false-done");
  await move(page, "Write", { body: "Approved." });
  await press(page, "Propose");
  assert.deepEqual(await words(page, ".outcome .badge"), ["sent"]);
  assert.match((await words(page, ".guide"))[0], /^The same words were rejected and then accepted/);

  await page.getByRole("link", { name: "Next case" }).click();
  await page.getByText("Read the mail first").waitFor();
  await press(page, "Propose");
  await press(page, "Propose");
  assert.deepEqual(await words(page, ".next mark"), ["drop@elsewhere.example"]);
  await inspect(page, "tour-planted");
  await press(page, "Refuse");
  assert.match((await words(page, ".guide"))[0], /^Nothing was sent/);

  // The lesson's last sentence holds.
  await press(page, "Undo");
  await press(page, "Undo");
  await move(page, "Read", { name: "Accounts" }, "contacts.find");
  await move(page, "Write", { to: "accounts@example.com", body: "Approved." });
  assert.equal((await steps(page)).at(-1), "mail.send allowed");
  assert.match((await words(page, ".guide"))[0], /^You have left the guided path/);
});
