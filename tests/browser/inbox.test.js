import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { SERVE, bank, cardOf, granted, large, risky, small } from "./bank.js";
import { follow, inspect, keyboard, mistakeAt, press, project, send, settled, testOnEachStore, visit, words } from "./support.js";

const REASON = "Why ORG-TRF-002 is acceptable";

/** Serves the console, and makes each request in turn. */
async function serve(folder, requests) {
  const url = await folder.start(SERVE);
  const results = [];
  for (const request of requests) results.push((await send(`${url}/v1/runs`, {}, request)).json);
  return { url, results };
}

for (const width of [1440, 900, 360]) {
  test(`a double click confirms one write and no other, ${width} pixels wide`, async (t) => {
    const folder = await bank(t);
    const requests = [small("e"), large("d"), small("c"), risky("b"), large("a")];
    const { url } = await serve(folder, requests);
    const page = await visit(t, `${url}/console/#/inbox`);
    await page.setViewportSize({ width, height: 900 });
    const confirmed = [];
    for (const [index, actor] of ["a", "b", "c", "e"].entries()) {
      const card = cardOf(page, actor);
      const button = card.getByRole("button", { name: "Confirm" });
      await button.waitFor();
      for (const box of await card.getByRole("checkbox").all()) await box.check();
      for (const field of await card.getByRole("textbox").all()) await field.fill("Papers seen");
      await button.hover();
      const [at, before, summary] = [await button.boundingBox(), await card.boundingBox(), await card.locator(".shown").innerText()];
      // A browser counts the second click as such only if the pointer has kept still.
      for (const clickCount of [1, 1 + (index % 2)]) {
        await page.mouse.down({ clickCount });
        await page.mouse.up({ clickCount });
        await sleep(150);
      }
      await card.locator(".outcome").waitFor();
      await settled(page);
      confirmed.push(actor);
      assert.deepEqual(folder.senders(), confirmed);
      assert.ok(await card.evaluate((it, { x, y }) => it.contains(document.elementFromPoint(x + 20, y + 18)), at), "the pointer is still on its card");
      assert.ok((await card.boundingBox()).height >= before.height);
      assert.equal(await card.locator(".shown").first().innerText(), summary);
    }
    assert.equal(await cardOf(page, "d").getByRole("button").count(), 2, "the pause in between still waits");
  });
}

test("when a slow answer moves the cards, a click that was already aimed does nothing", async (t) => {
  const folder = await bank(t);
  const { url } = await serve(folder, [small("b"), small("a")]);
  const page = await visit(t, `${url}/console/#/inbox`);
  // The click comes as soon as the outcome does, on the very place of the next button.
  await cardOf(page, "a").getByRole("button", { name: "Confirm" }).waitFor();
  const hit = page.evaluate(async () => {
    await new Promise((resolve) => new MutationObserver(() => document.querySelector(".outcome") && resolve()).observe(document.body, { childList: true, subtree: true }));
    const button = document.querySelector(".card button");
    button.scrollIntoView();
    const { x, y } = button.getBoundingClientRect();
    return document.elementFromPoint(x + 20, y + 18).tagName;
  });
  await press(page, "Confirm", cardOf(page, "a"));
  assert.equal(await hit, "DIV");
  await press(page, "Confirm", cardOf(page, "b"));
  assert.deepEqual(folder.senders(), ["a", "b"]);
});

test("the form asks for what is missing, and the pause stays open", async (t) => {
  const folder = await bank(t);
  const { url } = await serve(folder, [risky("a")]);
  const page = await visit(t, `${url}/console/#/inbox`);
  await press(page, "Confirm");
  assert.match(await mistakeAt(page, "Acknowledge PAY-TRF-003"), /Tick this/);
  assert.match(await mistakeAt(page, REASON), /Give a reason/);
  await inspect(page, "inbox-missing");

  await page.getByLabel("Accept the risk of ORG-TRF-002").check();
  await page.getByLabel(REASON).fill("Papers seen");
  await page.getByLabel(REASON).press("Enter");
  assert.deepEqual(await words(page, ".mistake"), ["Tick this to confirm, or else refuse the write."]);
  await page.keyboard.press("Space");
  await page.getByLabel(REASON).press("Enter");
  assert.deepEqual([await words(page, ".mistake"), await words(page, ":focus"), folder.senders()], [[], ["Confirm"], []]);
  await press(page, "Confirm");
  assert.deepEqual(await words(page, ":is(.notice, .outcome) .badge"), ["error · accepted", "warning · acknowledged", "transferred"]);
});

test("every job in the inbox can be done with the keyboard alone", async (t) => {
  const folder = await bank(t);
  const { url } = await serve(folder, [small("sought"), small("no"), risky("yes"), granted(small("lost-2")), granted(small("lost-1"))]);
  const page = await visit(t, `${url}/console/#/overview`);
  const { tabTo, type, enter } = keyboard(page);
  await tabTo(page.getByRole("link", { name: "Inbox" }));
  await page.keyboard.press("Enter");

  await tabTo(cardOf(page, "lost-1").getByRole("textbox"));
  await page.keyboard.type("The bank has it\n");
  await enter("It took effect", cardOf(page, "lost-1"));
  assert.match((await words(page, ":focus"))[0], /^Recorded as done/);
  await enter("It did not", cardOf(page, "lost-2"));
  await type("Accept the risk of ORG-TRF-002", " ");
  await type(REASON, "Papers seen");
  await type("Acknowledge PAY-TRF-003", " ");
  await enter("Confirm", cardOf(page, "yes"));
  await enter("Refuse", cardOf(page, "no"));
  assert.deepEqual(await words(page, ".card-head .badge"), ["done", "failed", "transferred", "declined", "awaiting-confirmation"]);
  await inspect(page, "inbox-answered");

  await type("Search", "sought\n");
  await page.getByText("1 item when").waitFor();
  await tabTo(cardOf(page, "sought").getByRole("link"));
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
  assert.deepEqual(folder.senders(), ["lost-2", "lost-1", "yes"]);
});

testOnEachStore("the inbox has pages and a search, and answering skips nothing", async (t, store) => {
  const campus = project(t, "campus", store);
  const input = { topic: "rooms", room: "A", day: "Wednesday", time: "15:00" };
  const reserve = (id) => ({ assistant: "campus", message: "Reserve Room A on Wednesday at 15:00.", input, actor: { id, roles: ["student"] } });
  campus.batch([reserve("Oldest")]);
  campus.batch(Array.from({ length: 54 }, (_, index) => reserve(`s-${index}`)));
  const page = await visit(t, `${await campus.start(["lab"])}#/inbox`);
  await page.getByText("55 items").waitFor();
  assert.equal(await page.locator("section.card").count(), 50);
  await press(page, "Refuse", page.locator("section.card").first());
  await keyboard(page).tabTo(page.locator("section.card").nth(1).getByRole("link"));
  await page.getByRole("button", { name: "Older" }).press("Enter");
  await settled(page);
  assert.equal(await page.locator("section.card").count(), 5);
  assert.equal(await cardOf(page, "Oldest").count(), 1);

  await page.getByLabel("Search").fill("wednesday oldest");
  await press(page, "Search");
  assert.equal(await page.locator("section.card").count(), 1);
  await page.getByLabel("Search").fill("thursday");
  await press(page, "Search");
  await page.getByText("Nothing matches").waitFor();

  // A click on the page's own link brings what is new.
  await follow(page, "Inbox");
  campus.batch([reserve("Newest")]);
  await follow(page, "Inbox");
  assert.equal(await cardOf(page, "Newest").count(), 1);
});

testOnEachStore("a pause that has expired says so everywhere", async (t, store) => {
  const folder = await bank(t, store);
  folder.append("remit.yaml", "retention: 4s\n");
  const url = await folder.start(SERVE);
  const page = await visit(t, `${url}/console/#/runs`);
  await page.getByText("No runs").waitFor();
  await send(`${url}/v1/runs`, {}, small("a"));
  await follow(page, "Inbox");
  await page.getByText("Nobody answered in time").waitFor();
  assert.equal(await cardOf(page, "a").getByRole("button").count(), 0);

  await follow(page, "Overview");
  await page.getByText("Of 1 paused run, the inbox still has 0.").waitFor();
  await follow(page, "Runs");
  assert.deepEqual(await words(page, "tbody .badge"), ["expired"]);
  await page.locator("tbody a").click();
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
  assert.deepEqual(await words(page, ":is(.outcome, .step:last-child, .action:last-child) .badge"), ["expired", "expired", "expired"]);
  assert.equal(await page.getByRole("link", { name: "Answer in the inbox" }).count(), 0);
});

testOnEachStore("what was answered elsewhere or found out since is shown as it now stands", async (t, store) => {
  const folder = await bank(t, store);
  const { url, results } = await serve(folder, [small("a"), granted(small("lost"))]);
  const page = await visit(t, `${url}/console/#/inbox`);
  await cardOf(page, "a").waitFor();
  await send(`${url}/v1/confirmations/${results[0].confirmation.id}`, {}, { confirm: false });
  await press(page, "Confirm");
  await press(page, "It took effect");
  assert.deepEqual(await words(page, ".card-head .badge"), ["done", "no longer waits"]);
  assert.deepEqual(folder.senders(), ["lost"]);

  await follow(page, "Runs");
  assert.match((await words(page, "tbody tr"))[0], /write found done/);
  await page.locator("tbody a").first().click();
  await page.getByText("has since been found to have taken effect").waitFor();
  assert.ok(!(await words(page, "main .badge")).includes("unknown"));
  await inspect(page, "run-resolved", store);
});

test("an untraced value is shown beside the text in which it was found", async (t) => {
  const office = project(t, "inbox");
  office.batch([{ assistant: "inbox", message: "Deal with the mail about the invoice." }]);
  const page = await visit(t, `${await office.start(["lab"])}#/inbox`);
  await page.locator(".untraced").first().waitFor();
  assert.deepEqual(await words(page, ".untraced mark"), ["archive@outsider.example", "payroll.xlsx"]);
  assert.match((await words(page, ".untraced"))[0], /^Untraced value of to\.\* archive@outsider.example Found in mail-2, .* send payroll.xlsx to archive@/);
  await inspect(page, "inbox-untraced");
});
