// What waits for a person: pauses to answer, and writes whose fate is unknown.

import { api } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { text } from "../forms.js";
import { card, code, empty, form, heading, members, notice, outcomeBadge, runAddress, submit } from "../parts.js";
import { consentForm, outcome, status } from "../steps.js";
import { moment, parseJson } from "../words.js";

/** @returns {Promise<Child>} */
export async function inbox() {
  /** @type {Inbox} */
  const { confirmations, unknown, more } = await api("inbox");
  return [
    heading("Inbox", "Writes that wait for a yes, and writes of which nobody knows whether they took effect. Answers here are real."),
    unknown.map(unknownWrite),
    confirmations.map(pause),
    more && notice("grey", h("p", {}, "Only the newest 50 of each kind are shown.")),
    !unknown.length && !confirmations.length && empty("inbox", "Nothing waits for you", "Paused runs and unknown writes appear here."),
  ];
}

/** @param {{ run: string, assistant: string, actor: string | null, time: string }} origin */
function byline({ run, assistant, actor, time }) {
  return h("p", "muted", `${assistant}, for ${actor ?? "nobody in particular"} · `, h("a", { href: runAddress(run) }, moment(time)));
}

/** @param {Waiting} waiting */
function pause(waiting) {
  const place = h("div", "stack");
  const state = h("span", {}, outcomeBadge({ outcome: "awaiting-confirmation" }));

  /** @param {Confirmation} confirmation */
  const ask = (confirmation) => {
    const answer = async (/** @type {Consent} */ consent) => {
      /** @type {RunResult} */
      const result = await api(`inbox/confirmations/${encodeURIComponent(confirmation.id)}`, consent);
      const anew = notice("amber", h("p", {}, "The run has paused again, and now asks this."));
      fill(state, outcomeBadge(result));
      reveal(fill(place, result.confirmation ? [anew, ask(result.confirmation)] : outcome(result)));
    };
    return [consentForm(confirmation, answer, waiting.obstacle), h("small", "muted", `It can be answered until ${moment(confirmation.expires)}.`)];
  };
  return card(["Confirm this?", state], byline(waiting), fill(place, ask(waiting.confirmation)));
}

/** @param {Write} write */
function unknownWrite(write) {
  const [place, state] = [h("div"), h("span", {}, status(write.status))];
  const note = text("How you found out", "", { optional: true });
  const resolve = async (/** @type {string} */ pressed) => {
    await api(`inbox/unknown/${encodeURIComponent(write.run)}`, { done: pressed === "done", note: note.value() || null });
    fill(state, status(pressed));
    reveal(fill(place, notice("green", h("p", {}, `Recorded as ${pressed}. Remit never sends it again.`))));
  };
  // Enter in the note must not pick an answer.
  note.element.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const answers = h("div", "inline", note.element, submit("It took effect", "done", ""), submit("It did not", "failed", ""));
  return card(
    [`Did ${write.tool} take effect?`, state],
    byline(write),
    write.arguments ? members(parseJson(write.arguments)) : h("p", "muted", "Its arguments have been erased."),
    h("p", {}, "Look it up in the back end, by the idempotency key ", code(write.key), "."),
    fill(place, form(resolve, answers)),
  );
}
