import assert from "node:assert/strict";
import { test } from "node:test";

import { readMoment, readNumber } from "../../crates/server/src/console/page/reading.js";
import { follow, inspect, lines, mistakeAt, press, project, signIn, visit, words } from "./support.js";

async function tryTransfer(t, amount) {
  const page = await visit(t, `${await project(t, "bank").start(["lab"])}#/rules`);
  await page.getByLabel("Operation").selectOption("create");
  await page.getByLabel("type", { exact: true }).selectOption("domestic");
  for (const [label, value] of Object.entries({ Roles: "teller", amount, currency: "USD", memo: "rent", name: "Ida", country: "US" })) {
    await page.getByLabel(label, { exact: true }).fill(value);
  }
  await press(page, "Evaluate");
  return page;
}

const decision = (page) => words(page, ".decision .badge");

test("numbers and times are read as people type them, or not at all", () => {
  const numbers = { " 30000 ": 30000, "30 000.5": 30000.5, "1\u202f234\u00a0567": 1234567, "30'000": 30000, "３０": 30, "\u22125": -5, "+007": 7, ".5": 0.5, "\u200b12": 12 };
  for (const [typed, number] of Object.entries(numbers)) assert.equal(readNumber(typed), number, typed);
  for (const typed of ["30,000", "12,5", "$5", "1 23", "1.2.3", "-", ".", "0x10", "five"]) assert.equal(readNumber(typed), undefined, typed);
  assert.equal(readMoment(" 2026-03-04 10:00 utc"), "2026-03-04T10:00:00Z");
  assert.equal(readMoment("2026-03-04T10:00:01.5+01:00"), "2026-03-04T10:00:01.5+01:00");
  for (const typed of ["2026-03-04", "2026-03-04T10:00", "2026-02-30T10:00Z", "2026-13-01T10:00Z", "04/03/2026 10:00Z"]) assert.equal(readMoment(typed), undefined, typed);
});

test("the rules' page says how to write a number, and who may accept a risk", async (t) => {
  const page = await tryTransfer(t, "30,000");
  assert.match(await mistakeAt(page, "amount"), /no comma or currency, such as 30000/);
  assert.deepEqual(await decision(page), []);
  await page.getByLabel("amount").fill("30 000");
  await press(page, "Evaluate");

  const [accept, reason] = ["Accept the risk of ORG-TRF-002", "Why ORG-TRF-002 is acceptable"];
  await page.getByLabel(accept).check();
  await page.getByLabel(/^Acknowledge/).check();
  await press(page, "Evaluate with these");
  assert.match(await mistakeAt(page, accept), /^Only someone with the role risk-officer may accept this/);
  assert.deepEqual([await decision(page), await page.getByLabel(accept).isChecked()], [["deny"], true]);
  await inspect(page, "rules");
  await page.getByLabel("Roles").fill("risk-officer");
  await press(page, "Evaluate with these");
  assert.match(await mistakeAt(page, reason), /wants a reason/);
  await page.getByLabel(reason).fill("Papers seen");
  await press(page, "Evaluate with these");
  assert.deepEqual(await decision(page), ["allow"]);
});

test("the rules' data goes along from form to JSON and back, and a failure clears the last result", async (t) => {
  const page = await tryTransfer(t, "50");
  assert.deepEqual(await decision(page), ["allow"]);
  await page.getByRole("radio", { name: "JSON" }).check();
  const data = page.getByLabel("data", { exact: true });
  const given = JSON.parse(await data.inputValue());
  assert.deepEqual(given, { type: "domestic", amount: 50, currency: "USD", memo: "rent", beneficiary: { name: "Ida", country: "US" } });

  await data.fill("{“amount”: 1}");
  await press(page, "Evaluate");
  assert.deepEqual([await decision(page), await mistakeAt(page, "data")], [[], "This is not JSON. Its quotes must be straight ones."]);
  await data.fill(JSON.stringify({ ...given, extra: 1 }));
  await page.getByRole("radio", { name: "Form" }).click();
  await page.getByText("The form cannot hold all of this data").waitFor();
  await data.fill(JSON.stringify({ ...given, amount: 60 }));
  await page.getByRole("radio", { name: "Form" }).click();
  assert.equal(await page.getByLabel("amount").inputValue(), "60");
});

test("an audit takes a file up to the limit, keeps its report across tabs, and clears it on a failure", async (t) => {
  const url = await project(t, "campus").start(["serve", "--console", "--no-model"]);
  const page = await visit(t, `${url}/console/#/reports/audit`);
  // Quotes would double in size if the file were sent within JSON.
  const line = { messages: [{ role: "user", content: '"'.repeat(250_000) }] };
  const audit = async (count) => {
    await page.getByLabel("Transcripts").setInputFiles({ name: "log.jsonl", mimeType: "text/plain", buffer: Buffer.from(lines(Array(count).fill(line))) });
    await press(page, "Audit");
    return (await words(page, ".tile strong"))[0];
  };
  assert.equal(await audit(7), "7");
  await follow(page, "Tests");
  await follow(page, "Audit");
  assert.equal((await words(page, ".tile strong"))[0], "7");

  assert.equal(await audit(9), undefined);
  assert.match(await mistakeAt(page, "Transcripts"), /^The file has more than 4 MiB/);
  await page.getByLabel("Now").fill("2026-03-04");
  assert.equal(await audit(1), undefined);
  assert.match(await mistakeAt(page, "Now"), /^Write a date, a time and a zone/);
  await page.getByLabel("Now").fill("2026-03-04 10:00 UTC");
  assert.equal(await audit(1), "1");
});

test("a key that is wrong, empty or in curly quotes is said to be so", async (t) => {
  const key = "a-key-that-is-long-enough";
  const url = await project(t, "campus").start(["serve", "--console", "--no-model"], { REMIT_SERVICE_KEY: key });
  const page = await visit(t, `${url}/console`);
  for (const [typed, said] of [[" ", /^Enter the service key/], ["wrong", /is wrong/], [`“${key}”`, /is wrong: .*curly quote/]]) {
    await page.getByLabel("Service key or token").fill(typed);
    await press(page, "Sign in");
    assert.match(await mistakeAt(page, "Service key or token"), said);
  }
  await inspect(page, "sign-in");
  await page.reload();
  await signIn(page, ` ${key} `);
  assert.deepEqual(await words(page, "nav a"), ["Overview", "Runs", "Conversations", "Inbox", "Shadow", "Reports", "Rules"]);
});
