// Shows what the referee decided: steps, checks, findings and outcomes.

import { h, icon } from "./dom.js";
import { checkbox, text } from "./forms.js";
import { badge, code, form, lookOf, members, notice, outcomeBadge, prose, sentence, submit } from "./parts.js";

/** @type {Record<Check, [Tone, import("./dom.js").IconName]>} */
const CHECKS = { pass: ["green", "tick"], quoted: ["blue", "quote"], unchecked: ["grey", "dash"], fail: ["red", "cross"] };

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
    return h("li", { class: tone, "data-check": name }, h("span", {}, name), " ", h("strong", {}, icon(mark), result));
  });
  return h("ul", "checks", shown);
}

/** @param {Claim} claim */
export function claim({ field, source, quote, read, current, relevant, supported }) {
  const words = h("p", "muted", code(field), " rests on ", code(source), quote && [": ", h("q", {}, quote)]);
  return h("div", "claim", words, checks({ read, current, relevant, supported }));
}

/** @param {Finding} finding */
export function finding({ code: name, rule, message, severity, blocking, status: state, fields, detail }) {
  const tone = blocking ? "red" : severity === "info" ? "blue" : "amber";
  const effect = blocking ? "blocks" : state === "open" ? "does not block" : state;
  return notice(
    tone,
    h("div", "row", h("strong", {}, name), badge(tone, `${severity} · ${effect}`)),
    h("p", {}, message, detail && ` (${detail})`),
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
 * @property {(index: number) => Child} [said] What a finishing step proposed.
 */

/**
 * @param {Step[]} steps
 * @param {Context} [context]
 */
export function timeline(steps, { isWrite, claims = [], said } = {}) {
  const items = steps.map(({ tool, verdict, codes, detail, told }, index) => {
    const judged = index === steps.length - 1 && verdict === "allowed" ? claims : (detail?.claims ?? []);
    const body = h(
      "div",
      "stack tight",
      stepLine({ tool, verdict, codes }),
      members(detail?.arguments),
      said?.(index),
      detail && isWrite?.(tool) && checks({ ...detail.clearance }),
      judged.map(claim),
      detail?.findings.map(finding),
      detail?.why && h("p", "why", verdict === "allowed" && "The tool failed: ", prose(detail.why)),
      told && sources(told),
    );
    return h("li", `step ${TONES.get(verdict) ?? "grey"}`, h("span", "number", index + 1), body);
  });
  return h("ol", "timeline", items);
}

/** @param {Step} step */
export function stepLine({ tool, verdict, codes }) {
  return h("div", "row", h("strong", "tool", tool), status(verdict), codes.map((each) => h("code", "rejection", each)));
}

/**
 * How a run ended, and what its user was shown.
 * @param {Ending & { text?: string, fields?: Members }} ending
 * @param {...Child} more
 */
export function outcome(ending, ...more) {
  const { tone, means } = lookOf(ending.outcome);
  return h(
    "section",
    { class: `outcome ${tone}`, "data-outcome": ending.outcome, "aria-label": "Outcome" },
    h("div", "row", outcomeBadge(ending), ending.reason && code(ending.reason), h("span", "muted", means)),
    ending.text && h("div", {}, h("small", "muted", "The user is shown"), h("p", "words shown", ending.text)),
    ending.detail && h("div", {}, h("small", "muted", "Why it failed"), h("p", "words", ending.detail)),
    members(ending.fields),
    more,
  );
}

/**
 * Inputs for the findings that a person can resolve.
 * @param {Finding[]} findings
 * @returns {import("./forms.js").Input<Resolution[]>}
 */
export function resolutions(findings) {
  const open = new Map(findings.filter((each) => each.blocking && each.resolution !== "none").map((each) => [each.rule, each]));
  const inputs = [...open.values()].map(({ rule, code: name, resolution: type }) => {
    const agreed = checkbox(type === "acknowledge" ? `Acknowledge ${name}` : `Accept the risk of ${name}`);
    const why = type === "acknowledge" ? null : text(`Why ${name} is acceptable`);
    const value = () => (agreed.value() ? [{ rule, type, justification: why?.value() }] : []);
    return { elements: [agreed.element, why?.element], value };
  });
  return { element: h("div", "stack tight", inputs.map((each) => each.elements)), value: () => inputs.flatMap((each) => each.value()) };
}

/**
 * Asks a person about the writes of a paused run.
 * @param {Confirmation} confirmation
 * @param {(consent: Consent) => Promise<unknown>} answer
 * @param {string | null} [obstacle] Why it cannot be confirmed here.
 */
export function consentForm({ calls }, answer, obstacle) {
  const resolved = resolutions(calls.flatMap((call) => call.findings));
  return form(
    (pressed) => answer(pressed === "yes" ? { confirm: true, resolutions: resolved.value() } : { confirm: false }),
    calls.map((call) => h("div", "stack tight", h("p", "words shown", call.summary), members(call.arguments, true), call.findings.map(finding))),
    obstacle ? notice("grey", sentence(obstacle)) : resolved.element,
    h("div", "row", !obstacle && submit("Confirm", "yes"), submit("Refuse", "no", "")),
  );
}
