// Says what a code means, where it stands. The words are the referee's, and the project's rules'.

import { h } from "./dom.js";
import { code, facts, folded, prose } from "./parts.js";

/** @type {Map<string, Child[]>} */
const meanings = new Map();
/** @type {Map<string, string>} */
const hints = new Map();

/** @param {Site} site */
export function learnCodes({ codes = [], findings = [] }) {
  for (const [name, means] of codes) hints.set(name, means);
  for (const [name, rule, title] of findings) {
    hints.set(name, title ?? rule);
    meanings.set(name, ["The rule ", rule, title && `: ${title}`]);
  }
}

/**
 * @param {string} name
 * @returns {Child}
 */
export const meaning = (name) => meanings.get(name) ?? prose(hints.get(name) ?? "No rule of this project, and no check of this version, has this code.");

/** @param {string} name */
export const codeChip = (name) => h("code", { class: "rejection", title: hints.get(name) }, name);

/**
 * A line for each code.
 * @param {string[]} names
 */
export const explained = (names) => [...new Set(names)].map((name) => h("small", "muted meaning", code(name), " ", meaning(name)));

/**
 * The codes of a table or a chart, folded away beneath it.
 * @param {string[]} names
 */
export function glossary(names) {
  const sorted = [...new Set(names)].sort();
  return sorted.length > 0 && folded("What the codes mean", facts(sorted.map((name) => [name, meaning(name)])));
}
