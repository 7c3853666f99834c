#!/usr/bin/env node
// Runs the command as if it had been started directly.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";

import { binary } from "./binary.js";

/**
 * @param {unknown} error
 * @returns {never}
 */
function fail(error) {
  console.error(`remit: ${error instanceof Error ? error.message : error}`);
  process.exit(127);
}

/**
 * @param {string} program
 * @param {string[]} words
 * @returns {void}
 */
function supervise(program, words) {
  const child = spawn(program, words, { stdio: "inherit" });
  // A terminal sends Ctrl-C to the command too, and a server takes a second signal as an order to stop at once.
  const hasTerminal = process.platform === "win32" || [0, 1, 2].some(isatty);
  process.on("SIGINT", () => hasTerminal || child.kill("SIGINT"));
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  if (process.platform !== "win32") process.on("SIGHUP", () => child.kill("SIGHUP"));
  child.on("error", fail);
  child.on("exit", (status, signal) => {
    if (!signal) process.exit(status ?? 1);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    // Node ignores some signals, and for those this is the status that a shell would report.
    process.exit(128 + constants.signals[signal]);
  });
}

try {
  const [program, words] = [binary(), process.argv.slice(2)];
  // From 22.15 on, Node can give its own process to the command, which leaves nothing to pass on.
  const { execve } = /** @type {{ execve?: (file: string, words: string[], environment: object) => never }} */ (process);
  if (execve && process.platform !== "win32") execve(program, [program, ...words], process.env);
  supervise(program, words);
} catch (error) {
  fail(error);
}
