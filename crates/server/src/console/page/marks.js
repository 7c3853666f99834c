// Marks words within the text that holds them: those that were rejected, and values that lack their origin.

import { meaning } from "./codes.js";
import { h } from "./dom.js";
import { code, notice } from "./parts.js";

/** What makes a match only a part of a word or a figure, before it and after it. */
const JOINED = [/(?:[\p{L}\p{N}]|\d[.,:])$/u, /^(?:[\p{L}\p{N}]|[.,:]\d)/u];

/**
 * Where words stand whole in a text, or else where they stand at all.
 * @param {string} text
 * @param {string} words
 * @returns {[number, number][]}
 */
function places(text, words) {
  const literal = new RegExp(words.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "gi");
  /** @type {[number, number][]} */
  const all = words ? [...text.matchAll(literal)].map((match) => [match.index, match.index + match[0].length]) : [];
  const whole = all.filter(([start, end]) => !JOINED[0]?.test(text.slice(Math.max(start - 2, 0), start)) && !JOINED[1]?.test(text.slice(end, end + 2)));
  return whole.length ? whole : all;
}

/**
 * @param {string} text
 * @param {string[]} marks
 */
function marked(text, marks) {
  /** @type {Child[]} */
  const pieces = [];
  let done = 0;
  for (const [start, end] of marks.flatMap((words) => places(text, words)).sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (end <= done) continue;
    pieces.push(text.slice(done, start), h("mark", {}, text.slice(Math.max(start, done), end)));
    done = end;
  }
  return h("p", "words marked", pieces, text.slice(done));
}

/**
 * A text that the user was not shown, and what was wrong with it.
 * @param {RejectedText} rejected
 */
export function rejectedText({ text, words }) {
  const reasons = words.map((each) => h("li", {}, h("q", {}, each.words), " ", code(each.code), " ", h("span", "muted", meaning(each.code))));
  return h("div", "stack tight red rejected-text", marked(text, words.map((each) => each.words)), h("ul", "reasons", reasons));
}

/**
 * A value that nobody has vouched for, beside the text in which it was found.
 * @param {UntracedValue} untraced
 */
export function untracedValue({ argument, value, source, excerpt }) {
  const found = source
    ? [h("small", "muted", "Found in ", code(source), ", which an outsider may have written"), excerpt && marked(excerpt, [value])]
    : h("small", "muted", "It stands in nothing that the assistant read, so the model may have made it up.");
  const given = [h("small", "muted", "Untraced value of ", code(argument)), h("strong", "words", value)];
  return notice("amber", h("div", "untraced", h("div", {}, given), h("div", {}, found)));
}
