// Starts the command on a copy of an example, and a headless Chromium to look at it.
// REMIT names the command, CHROMIUM the browser, and SCREENSHOTS a folder for a picture of every page.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { after } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

const ROOT = path.resolve(import.meta.dirname, "../..");
const REMIT = process.env.REMIT ?? path.join(ROOT, "target/debug/remit");
const ENV = { PATH: process.env.PATH, REMIT_DEPLOYED: "0", AWS_EC2_METADATA_DISABLED: "true" };
const DESK = { width: 1280, height: 860 };

const onPath = (name) => process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath("chromium"), args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());
const faultsOf = new WeakMap();

/** A copy of an example, which lasts as long as the test. */
export function project(t, example) {
  const parent = fs.mkdtempSync(path.join(os.tmpdir(), "remit-browser-"));
  const cwd = path.join(parent, example);
  const children = [];
  fs.cpSync(path.join(ROOT, "examples", example), cwd, { recursive: true, filter: (file) => path.basename(file) !== ".remit" });
  t.after(async () => {
    await Promise.all(children.map((child) => child.kill("SIGINT") && once(child, "exit")));
    fs.rmSync(parent, { recursive: true });
  });
  const read = (file) => fs.readFileSync(path.join(cwd, file), "utf8");
  const write = (file, text) => fs.writeFileSync(path.join(cwd, file), text);
  return {
    read,
    write,
    path: (file) => path.join(cwd, file),
    has: (file) => fs.existsSync(path.join(cwd, file)),
    edit(file, before, now) {
      assert.ok(read(file).includes(before), `${file} has no ${before}`);
      write(file, read(file).replace(before, () => now));
    },
    /** Each line of JSON that the command prints. */
    remit(args, input = "") {
      const printed = execFileSync(REMIT, [...args, "--json"], { cwd, env: ENV, input, encoding: "utf8", stdio: "pipe" });
      return printed.trim().split("\n").map((line) => JSON.parse(line));
    },
    /** Starts a server, and gives its address. */
    async start(args, env) {
      const child = spawn(REMIT, [...args, "--port", "0", "--json"], { cwd, env: { ...ENV, ...env }, stdio: ["ignore", "pipe", "ignore"] });
      children.push(child);
      for await (const line of readline.createInterface(child.stdout)) return JSON.parse(line).url ?? assert.fail(line);
      assert.fail("the server ended before it listened");
    },
  };
}

/** A server of the test's own, on loopback. */
export async function listen(t, handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** The status and JSON of a request, with exactly these headers. */
export async function send(url, headers, body) {
  const request = http.request(url, { method: body ? "POST" : "GET", headers, agent: false }).end(JSON.stringify(body));
  const [response] = await once(request, "response");
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, json: response.headers["content-type"]?.includes("json") && JSON.parse(text) };
}

/** A page that fails the test if it throws, breaks its policy or loads anything from elsewhere. */
export async function visit(t, url, { guarded = true } = {}) {
  const context = await browser.newContext({ viewport: DESK, locale: "en-GB", timezoneId: "UTC" });
  const page = await context.newPage();
  const faults = [];
  faultsOf.set(page, faults);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  t.after(async () => {
    await context.close();
    if (guarded) assert.equal(faults.length, 0, faults.join("\n"));
  });
  await page.goto(url);
  return page;
}

/** Presses a button, and waits until what it started is over. */
export async function press(page, name) {
  await page.getByRole("button", { name, exact: true }).click();
  await settled(page);
}

export const settled = (page) => page.locator("[aria-busy]").waitFor({ state: "detached" });

/** Follows a link, and waits for its page. */
export async function follow(page, name) {
  const old = await page.locator("h1").elementHandle();
  await page.getByRole("link", { name, exact: true }).first().click();
  await old.waitForElementState("hidden");
}

/** The words of each match, on one line each. */
export async function words(page, selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** Holds the page to axe-core in light and, at a phone's width, in dark. */
export async function inspect(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["dark", 360], ["light", DESK.width]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ ...DESK, width });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}`));
    if ((await page.evaluate(() => document.documentElement.scrollWidth)) > width) found.push("it scrolls sideways");
    faultsOf.get(page).push(...found.map((fault) => `${name}, ${colorScheme}: ${fault}`));
    if (!process.env.SCREENSHOTS) continue;
    await page.evaluate(() => scrollTo(0, 0));
    await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
}
