// Asks a person about the writes of a paused run, and about findings that they can resolve.

import { h } from "./dom.js";
import { checkbox, text } from "./forms.js";
import { untracedValue } from "./marks.js";
import { Mistake, form, members, notice, sentence, submit } from "./parts.js";
import { finding } from "./steps.js";

/**
 * Inputs for the findings that a person can resolve.
 * @param {Finding[]} findings
 */
export function resolutions(findings) {
  const open = new Map(findings.filter((each) => each.blocking && each.resolution !== "none").map((each) => [each.rule, each]));
  const inputs = [...open.values()].map((each) => ({
    finding: each,
    agreed: checkbox(each.resolution === "acknowledge" ? `Acknowledge ${each.code}` : `Accept the risk of ${each.code}`),
    why: each.resolution === "acknowledge" ? null : text(`Why ${each.code} is acceptable`),
  }));
  const ticked = () => inputs.filter(({ agreed }) => agreed.value());
  return {
    inputs,
    element: h("div", "stack tight", inputs.map(({ agreed, why }) => [agreed.element, why?.element])),
    /** @returns {Resolution[]} */
    value: () => ticked().map(({ finding: { rule, resolution }, why }) => ({ rule, type: resolution, justification: why?.value().trim() })),
  };
}

/**
 * What the writes would do.
 * @param {Confirmation} confirmation
 */
export const writesOf = ({ calls }) =>
  calls.map((call) =>
    h("div", "stack tight", h("p", "words shown", call.summary), members(call.arguments, true), call.untraced_values?.map(untracedValue), call.findings.map(finding)),
  );

/**
 * A yes with a finding left open would end the run for good, so it is not sent.
 * @param {Confirmation} confirmation
 * @param {(consent: Consent) => Promise<unknown>} answer
 * @param {string | null} [obstacle] Why it cannot be confirmed here.
 */
export function consentForm({ calls, approvers }, answer, obstacle) {
  const theirs = calls.flatMap(({ findings, for_approver: later }) => findings.filter(({ rule }) => approvers || !later?.includes(rule)));
  const resolved = resolutions(theirs);
  const yes = submit("Confirm", "yes");
  const next = !approvers && calls.some((call) => call.for_approver) && h("p", "muted", "After this yes, an approver is asked too.");
  const send = (/** @type {string} */ pressed) => {
    if (pressed === "no") return answer({ confirm: false });
    const missing = resolved.inputs.flatMap(({ agreed, why }) => [
      ...(agreed.value() ? [] : [new Mistake(agreed, "Tick this to confirm, or else refuse the write.")]),
      ...(!why || why.value().trim() ? [] : [new Mistake(why, "Give a reason. It is kept with the run.")]),
    ]);
    if (missing.length) throw new AggregateError(missing);
    return pressed === "yes" ? answer({ confirm: true, resolutions: resolved.value() }) : yes.focus();
  };
  const element = form(send, obstacle ? notice("grey", sentence(obstacle)) : resolved.element, next, h("div", "row", !obstacle && yes, submit("Refuse", "no", "")));
  // Enter in a field checks the form and leads to the button. Only a button answers.
  resolved.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}
