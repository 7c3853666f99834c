// Shows what the referee decided: steps, checks, findings and outcomes.

import { codeChip, explained, meaning } from "./codes.js";
import { h, icon } from "./dom.js";
import { rejectedText, untracedValue } from "./marks.js";
import { badge, code, lookOf, members, notice, outcomeBadge, prose } from "./parts.js";
import { SINCE } from "./words.js";

/** @type {Record<Check, [Tone, import("./dom.js").IconName, string?]>} */
const CHECKS = {
  pass: ["green", "tick"],
  quoted: ["blue", "quote", "The value stands in a true quote, which the model may still have misread."],
  unchecked: ["grey", "dash", "The check was not reached, or there was nothing to make it with."],
  fail: ["red", "cross"],
};

/** What each check asks. */
const QUESTIONS = new Map([
  ["read", "Did a tool return the source?"],
  ["current", "Does the source still hold?"],
  ["relevant", "Is the source about what was asked?"],
  ["supported", "Does the source hold the value?"],
  ["capability", "Is the tool switched on?"],
  ["permission", "May this actor use it?"],
  ["authorization", "Has the application or a person agreed to this write?"],
]);

/** @type {Map<string, Tone>} */
const TONES = new Map([
  ["allowed", "green"], ["done", "green"], ["awaiting", "amber"], ["unknown", "amber"], ["sent", "blue"],
  ["rejected", "red"], ["denied", "red"], ["failed", "red"],
]);

/**
 * A step's verdict or an action's status.
 * @param {string} word
 */
export const status = (word) => badge(TONES.get(word) ?? "grey", word);

/** @param {Record<string, Check>} results */
function checks(results) {
  const shown = Object.entries(results).map(([name, result]) => {
    const [tone, mark] = CHECKS[result] ?? CHECKS.unchecked;
    return h("li", { class: tone, "data-check": name, title: QUESTIONS.get(name) }, h("span", {}, name), " ", h("strong", {}, icon(mark), result));
  });
  const notes = [...new Set(Object.values(results))].map((result) => CHECKS[result]?.[2] && h("small", "muted meaning", code(result), " ", CHECKS[result][2]));
  return [h("ul", "checks", shown), notes];
}

/** @param {Claim} claim */
export function claim({ field, source, quote, read, current, relevant, supported }) {
  const words = h("p", "muted", code(field), " rests on ", code(source), quote && [": ", h("q", {}, quote)]);
  return h("div", "claim", words, checks({ read, current, relevant, supported }));
}

/** @param {string[]} roles */
export const whoMayAccept = (roles) => `Only someone with the role ${roles.map((role) => `\`${role}\``).join(" or ")} may accept this.`;

/** @param {Finding} finding */
export function finding({ code: name, rule, message, severity, blocking, status: state, fields, detail, acceptableBy = [] }) {
  const tone = blocking ? "red" : severity === "info" ? "blue" : "amber";
  const effect = blocking ? "blocks" : state === "open" ? "does not block" : state;
  return notice(
    tone,
    h("div", "row", h("strong", {}, name), badge(tone, `${severity} · ${effect}`)),
    h("p", {}, message, detail && ` (${detail})`),
    blocking && acceptableBy.length > 0 && h("p", {}, prose(whoMayAccept(acceptableBy))),
    h("small", "muted", [rule, ...fields].join("  ·  ")),
  );
}

/**
 * What the model was given back.
 * @param {Told} told
 */
function sources({ results, note }) {
  if (!results) return null;
  const shown = results.map(({ source, text: passage, record }) =>
    h("div", "source", code(source), passage === undefined ? members(record) : h("p", "words", passage)),
  );
  return [shown.length ? shown : h("p", "muted", "It found nothing."), note && h("small", "muted", note)];
}

/**
 * @typedef {object} Context
 * @property {(tool: string) => boolean} [isWrite]
 * @property {Claim[]} [claims] Those of the accepted answer, which is the last step.
 * @property {Action[]} [actions] What became of the writes among the steps.
 * @property {(index: number) => Child} [said] What a finishing step proposed.
 * @property {boolean} [shadow] Whether the verdicts were only logged.
 */

/**
 * @param {Step[]} steps
 * @param {Context} [context]
 */
export function timeline(steps, { isWrite, claims = [], actions = [], said, shadow } = {}) {
  const writes = [...actions];
  const items = steps.map((step, index) => {
    const { tool, verdict, codes, detail, told } = step;
    const judged = index === steps.length - 1 && verdict === "allowed" ? claims : (detail?.claims ?? []);
    // A call that was allowed may still have gone wrong.
    const action = writes[0]?.tool === tool ? writes.shift() : undefined;
    const fate = verdict === "allowed" && (action ? action.status !== "done" && action.status : detail?.why && "failed");
    const body = h(
      "div",
      "stack tight",
      stepLine(step, { fate, shadow }),
      members(detail?.arguments),
      detail?.rejected_text ? rejectedText(detail.rejected_text) : said?.(index),
      explained(codes.filter((name) => !detail?.rejected_text?.words.some((each) => each.code === name))),
      detail?.untraced_values?.map(untracedValue),
      detail && isWrite?.(tool) && checks({ ...detail.clearance }),
      judged.map(claim),
      detail?.findings.map(finding),
      detail?.why && h("p", "why", verdict === "allowed" ? "The tool said: " : "The model is told: ", prose(detail.why)),
      told && sources(told),
    );
    return h("li", `step ${TONES.get(fate || verdict) ?? "grey"}`, h("span", "number", index + 1), body);
  });
  return h("ol", "timeline", items);
}

/**
 * @param {Step} step
 * @param {{ fate?: string | false | null, shadow?: boolean }} [context]
 */
export function stepLine({ tool, verdict, codes }, { fate, shadow } = {}) {
  const word = shadow && verdict !== "allowed" ? wouldBe(verdict) : status(fate || verdict);
  return h("div", "row", h("strong", "tool", tool), word, codes.map(codeChip));
}

/**
 * A verdict that was not enforced.
 * @param {string} verdict
 */
export const wouldBe = (verdict) => badge(TONES.get(verdict) ?? "grey", verdict === "awaiting" ? "would wait for a person" : `would be ${verdict}`);

/**
 * How a run ended, and what its user was shown.
 * @param {Ending & { text?: string, detail?: string, fields?: Members }} ending
 * @param {...Child} more
 */
export function outcome(ending, ...more) {
  const { since, reason } = ending;
  const { tone, means } = since === "expired" ? { tone: "grey", means: SINCE.expired } : lookOf(ending.outcome);
  const found = (since === "done" || since === "failed") && h("p", "row", status(since), SINCE[since]);
  return h(
    "section",
    { class: `outcome ${tone}`, "data-outcome": ending.outcome },
    h("div", "row", outcomeBadge(ending), reason && !found && code(reason), h("span", "muted", means)),
    found || (reason && h("small", "muted", meaning(reason))),
    ending.text && h("div", {}, h("small", "muted", found ? "The user was shown" : "The user is shown"), h("p", "words shown", ending.text)),
    ending.detail && h("div", {}, h("small", "muted", "Why it failed"), h("p", "words", ending.detail)),
    members(ending.fields),
    more,
  );
}
