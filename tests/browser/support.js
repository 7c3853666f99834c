// Starts the command on a copy of an example, and a headless Chromium to look at it.
// REMIT names the command, CHROMIUM the browser, and SCREENSHOTS a folder for pictures of every page.
// REMIT_TEST_POSTGRES names a server, and REMIT_TEST_POSTGRES_BIN the folder of its programs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { after, test } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

const ROOT = path.resolve(import.meta.dirname, "../..");
const REMIT = process.env.REMIT ?? path.join(ROOT, "target/debug/remit");
const ENV = { PATH: process.env.PATH, REMIT_DEPLOYED: "0", AWS_EC2_METADATA_DISABLED: "true" };
const POSTGRES = process.env.REMIT_TEST_POSTGRES;
const DESK = { width: 1280, height: 860 };

const onPath = (name) => process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath("chromium"), args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());
const faultsOf = new WeakMap();

export const MARKUP = "<img src=x onerror=alert(1)>";
export const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");

/** A test that is run on each kind of store. Its body gives `store` to `project`. */
export function testOnEachStore(name, body) {
  test(name, (t) => body(t, "sqlite"));
  const skip = !POSTGRES && !process.env.REMIT_TEST_ALL && "REMIT_TEST_POSTGRES is not set";
  test(`${name}, on PostgreSQL`, { skip }, (t) => body(t, "postgres"));
}

function psql(statement) {
  const program = process.env.REMIT_TEST_POSTGRES_BIN ? path.join(process.env.REMIT_TEST_POSTGRES_BIN, "psql") : "psql";
  execFileSync(program, ["-Xqc", statement, POSTGRES]);
}

/** A copy of an example, which lasts as long as the test. */
export function project(t, example, store) {
  const parent = fs.mkdtempSync(path.join(os.tmpdir(), "remit-browser-"));
  const cwd = path.join(parent, example);
  const children = [];
  const database = store === "postgres" && `browser_${randomUUID().replaceAll("-", "")}`;
  if (database) psql(`create database ${database}`);
  const shared = database ? { ...ENV, REMIT_STORE: Object.assign(new URL(POSTGRES), { pathname: database }).href } : ENV;
  fs.cpSync(path.join(ROOT, "examples", example), cwd, { recursive: true, filter: (file) => path.basename(file) !== ".remit" });
  t.after(async () => {
    await Promise.all(children.map((child) => child.kill("SIGINT") && once(child, "exit")));
    fs.rmSync(parent, { recursive: true });
    if (database) psql(`drop database ${database} with (force)`);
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
      const printed = execFileSync(REMIT, [...args, "--json"], { cwd, env: shared, input, encoding: "utf8", stdio: "pipe" });
      return printed.trim().split("\n").map((line) => JSON.parse(line));
    },
    batch(requests) {
      return this.remit(["run", "--batch", "-"], lines(requests));
    },
    append: (file, text) => write(file, read(file) + text),
    /** Starts a server, and gives its address. */
    async start(args, env) {
      const child = spawn(REMIT, [...args, "--port", "0", "--json"], { cwd, env: { ...shared, ...env }, stdio: ["ignore", "pipe", "ignore"] });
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

/** A server that answers JSON, and keeps the body of each request. A number stands for a status. */
export async function service(t, answer) {
  const received = [];
  const url = await listen(t, async (request, response) => {
    received.push(JSON.parse(Buffer.concat(await request.toArray())));
    const reply = await answer(received.at(-1), received.length);
    response.writeHead(typeof reply === "number" ? reply : 200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  });
  return { url, received };
}

/** Has a project accept tokens, and gives a way to sign one. */
export async function issuer(t, folder) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const keys = [{ ...publicKey.export({ format: "jwk" }), kid: "k", alg: "EdDSA" }];
  const url = await listen(t, (_, response) => response.end(JSON.stringify({ keys })));
  const auth = { jwks: url, issuer: url, audience: "remit", claims: { id: "sub", roles: "roles", tenant: "tenant" } };
  folder.append("remit.yaml", `auth: ${JSON.stringify(auth)}\n`);
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  return (claims) => {
    const signed = `${encode({ alg: "EdDSA", kid: "k" })}.${encode({ iss: url, aud: "remit", exp: Math.round(Date.now() / 1000) + 600, ...claims })}`;
    return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`;
  };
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
export async function press(page, name, within = page) {
  await within.getByRole("button", { name, exact: true }).click();
  await settled(page);
}

/** Ways to work the page with nothing but keys. */
export function keyboard(page) {
  const tabTo = async (target) => {
    for (let presses = 0; !(await target.evaluate((it) => it === document.activeElement)); presses++) {
      assert.ok(presses < 60, `Tab never reaches ${target}`);
      await page.keyboard.press("Tab");
    }
  };
  return {
    tabTo,
    type: (label, text) => tabTo(page.getByLabel(label, { exact: true })).then(() => page.keyboard.type(text)),
    async enter(name, within = page) {
      await tabTo(within.getByRole("button", { name, exact: true }));
      await page.keyboard.press("Enter");
      await settled(page);
    },
  };
}

/** Signs in, and waits for the console. */
export async function signIn(page, credential) {
  await page.getByLabel("Service key or token").fill(credential);
  await page.keyboard.press("Enter");
  await page.locator("main h1:not(.sign-in *)").waitFor();
}

/** What is said at a field that is marked as wrong. */
export function mistakeAt(page, label) {
  return page.getByLabel(label, { exact: true }).evaluate((it) => it.ariaInvalid && document.getElementById(it.getAttribute("aria-describedby").split(" ")[0]).innerText);
}

export const settled = (page) => page.locator("[aria-busy]").first().waitFor({ state: "detached" });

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
export async function inspect(page, name, store) {
  // The page looks the same on either store.
  if (store === "postgres") return;
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["dark", 360], ["light", DESK.width]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ ...DESK, width });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}`));
    if ((await page.evaluate(() => document.documentElement.scrollWidth)) > width) found.push("it scrolls sideways");
    faultsOf.get(page).push(...found.map((fault) => `${name}, ${colorScheme}: ${fault}`));
  }
  if (process.env.SCREENSHOTS) await photograph(page, name);
}

async function photograph(page, name) {
  for (const width of [360, DESK.width]) {
    await page.setViewportSize({ ...DESK, width });
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.evaluate(() => scrollTo(0, 0));
      await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${colorScheme}-${width}.png`), fullPage: true });
    }
  }
}
