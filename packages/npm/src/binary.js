import { createRequire } from "node:module";

/**
 * The path of the `remit` command, which comes in a package of its own for each platform.
 * @returns {string}
 */
export function binary() {
  const name = `remitrun-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/${process.platform === "win32" ? "remit.exe" : "remit"}`);
  } catch (cause) {
    throw new Error(`the package ${name}, which holds the command, is not installed`, { cause });
  }
}
