import assert from "node:assert/strict";
import { test } from "node:test";

import { denied, granted, risky } from "./bank.js";
import { MARKUP, follow, inspect, press, project, send, settled, testOnEachStore, visit, words } from "./support.js";

async function openRun(page, row = page.locator("tbody tr").first()) {
  await row.getByRole("link").click();
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
}

testOnEachStore("a run that rules denied names them, and a filter finds it, with no working state", async (t, store) => {
  const bank = project(t, "bank", store);
  bank.batch([granted(denied("denied")), { ...risky("other"), message: "Send some money to Ida Berg." }]);
  const page = await visit(t, `${await bank.start(["lab"])}#/runs`);
  await page.getByLabel("Rejection code").fill("ORG-TRF-002");
  await press(page, "Filter");
  assert.deepEqual(await words(page, "tbody .rejection"), ["rule_denied", "ORG-TRF-002", "PAY-TRF-003"]);
  await page.getByText("What the codes mean").click();
  assert.match((await words(page, ".facts"))[0], /One transfer stays under the ceiling .* rule_denied The rules deny the call/);

  await openRun(page);
  await page.getByText("The words of this run are not kept").waitFor();
  assert.equal((await words(page, ".found li"))[0], "ORG-TRF-002 blocked The rule org.transfer.amount-limit: One transfer stays under the ceiling");
  assert.deepEqual(await words(page, ".step .meaning"), ["rule_denied The rules deny the call."]);
  await inspect(page, "run-denied", store);
  await follow(page, "Overview");
  assert.equal((await words(page, ".legend"))[1], "rule_denied 1");
});

test("a run's page marks rejected words while they are kept, and the log never holds them", async (t) => {
  const office = project(t, "inbox");
  const text = `I have sent the mail. It cost $40, or 140 in all. ${MARKUP} See https://outsider.example/a?b=(1`;
  const script = { assistant: "inbox", message: "Is it 140?", turns: [{ text }, { text: "I do not know." }] };
  office.write("stubs/false.yaml", JSON.stringify({ remit: 1, name: "false", version: 1, scripts: [script] }));
  const [logged] = office.remit(["run", "inbox", script.message, "--stub", "false"]);
  const url = await office.start(["serve", "--console", "--stub", "false"]);
  const { json: kept } = await send(`${url}/v1/runs`, {}, { assistant: "inbox", message: script.message });
  const { json: again } = await send(`${url}/v1/runs/${kept.run}`, {});
  assert.doesNotMatch(JSON.stringify([kept, again, office.remit(["log"])]), /have sent|outsider/);

  const page = await visit(t, `${url}/console/#/runs/${kept.run}`);
  await page.locator("mark").first().waitFor();
  assert.deepEqual(await words(page, ".marked"), [text]);
  assert.deepEqual((await words(page, "mark")).slice(0, 2), ["I have sent the mail", "$40"]);
  assert.match((await words(page, "mark")).at(-1), /^https:..outsider.example/);
  const reasons = (await words(page, ".reasons li")).join("\n");
  assert.match(reasons, /^\$40 unsupported_figure The text has a figure that comes from nowhere/m);
  assert.match(reasons, /^I have sent the mail unsupported_action The text says that a write has been made/m);
  await inspect(page, "run-words");

  await page.goto(`${url}/console/#/runs/${logged.run}`);
  await page.getByText("The rejected words cannot be marked").waitFor();
  assert.equal(await page.locator("mark").count(), 0);
});

testOnEachStore("another agent's requests appear as conversations, and shadow mode by rule", async (t, store) => {
  const bank = project(t, "bank", store);
  const url = await bank.start(["serve", "--console", "--no-model"]);
  const page = await visit(t, `${url}/console/#/shadow`);
  await page.getByText("Nothing was watched").waitFor();
  const guard = async (id, actor, name, given, shadow = true) => {
    const call = { id: "1", type: "function", function: { name, arguments: JSON.stringify(given) } };
    const messages = [{ role: "user", content: "Send 500 or 30000 to Ida Berg." }, { role: "assistant", tool_calls: [call] }];
    const { status } = await send(`${url}/v1/guard`, {}, { assistant: "teller", id, actor: { id: actor, roles: ["teller"] }, shadow, messages });
    assert.equal(status, 200);
  };
  const transfer = (amount) => ["transfers.create", { type: "domestic", amount, currency: "USD", memo: "rent", beneficiary: { name: "Ida Berg", country: "US" } }];
  const list = ["list_rules", { ruleset: "acme.payments.transfer", entity: "Transfer", operation: "create" }];
  await guard(MARKUP, "a", ...list);
  await guard(MARKUP, "a", ...transfer(30000));
  await guard(MARKUP, "a", ...transfer(30000));
  await guard(MARKUP, "b", ...transfer(777));
  await guard("chat/2", "a", ...transfer(500));
  await guard("chat/3", "a", ...list);
  await guard("enforced", "a", ...transfer(30000), false);

  await follow(page, "Shadow");
  assert.deepEqual(await words(page, ".tile strong"), ["6", "3", "1", "3"]);
  const rows = await words(page, "tbody tr");
  assert.equal(rows.length, 4);
  assert.match(rows[0], /^ORG-TRF-002 .* under the ceiling 2 33.3% 1 would be rejected transfers.create /);
  assert.match(rows[2], /^The write needs a person's yes. 1 16.7% 1 would wait for a person transfers.create /);
  assert.match(rows[3], /^ungrounded The model made a value up/);
  await inspect(page, "shadow", store);

  await follow(page, "Conversations");
  assert.deepEqual(await words(page, "tbody a"), ["enforced", "chat/3", "chat/2", MARKUP, MARKUP]);
  assert.match((await words(page, "tbody tr")).at(-1), / teller a .* 3 2$/);
  await inspect(page, "conversations", store);
  await page.locator("tbody a").last().click();
  await page.getByRole("heading", { name: "A conversation with teller" }).waitFor();
  const stopped = "transfers.create would be rejected rule_denied";
  assert.deepEqual(await words(page, ".step .row"), ["list_rules allowed", stopped, stopped]);
  await inspect(page, "conversation", store);
});

test("Back and the link to all runs return to the same page, and a broken address is only not found", async (t) => {
  const campus = project(t, "campus");
  campus.batch(Array(53).fill({ assistant: "campus", message: "When does robotics meet?", input: { topic: "robotics" } }));
  const url = await campus.start(["lab"]);
  const page = await visit(t, `${url}#/runs`);
  await page.getByLabel("Outcome").selectOption("answered");
  await settled(page);
  await press(page, "Older");
  for (const back of [() => page.goBack(), () => follow(page, "All runs")]) {
    await openRun(page);
    await back();
    await page.getByText("Page 2").waitFor();
    assert.deepEqual([await page.locator("tbody tr").count(), await page.getByLabel("Outcome").inputValue()], [3, "answered"]);
  }
  await press(page, "Newer");
  assert.equal(await page.locator("tbody tr").count(), 50);

  await page.goto(`${url}#/runs/%`);
  assert.equal(await page.getByRole("alert").innerText(), "There is no run %");
});
