// What waits for a person: pauses to answer, and writes whose fate is unknown.

import { Refusal, api, withQuery } from "../api.js";
import { consentForm, writesOf } from "../consent.js";
import { fill, h } from "../dom.js";
import { text } from "../forms.js";
import { choice, paged } from "../paged.js";
import { badge, card, code, empty, form, heading, members, notice, outcomeBadge, runAddress, sentence, submit } from "../parts.js";
import { outcome, status } from "../steps.js";
import { SINCE, count, moment, parseJson } from "../words.js";

/** How long after a change the buttons take no click, in milliseconds. A double click is no slower. */
const SETTLING = 500;
/** The longest that a timer can wait. */
const MAX_DELAY = 2 ** 31 - 1;

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function inbox({ site, query }) {
  const search = text("Search", query.get("search"), { type: "search" });
  const approvals = site.operator && !site.only_approves && choice("Show", [["", "Everything"], ["true", "Mine to approve"]], query.get("approvals"));
  const { element, filter } = await paged("#/inbox", query, { search, ...(approvals && { approvals }) }, async (view, after) => {
    /** @type {Inbox} */
    const { confirmations, unknown, total, next } = await api(withQuery("inbox", { ...view, after }));
    const cards = [...unknown.map(unknownWrite), ...confirmations.map((each) => pause(each, !site.only_approves))];
    const none = view.search ? empty("inbox", "Nothing matches", "Search for a name, an amount, a tool or a run's id.") : empty("inbox", "Nothing waits for you", "Paused runs and unknown writes appear here.");
    return { next, content: total ? [h("p", "muted", `${count(total, "item")} when this page was opened`), cards] : none };
  });
  holdStill(element);
  const what = site.only_approves ? "Writes that wait for your approval." : "Writes that wait for a yes, and writes of which nobody knows whether they took effect.";
  const summary = `${what} Answers here are real.`;
  return [heading("Inbox", summary), form(filter, h("div", "inline", search.element, approvals && approvals.element, submit("Search", "", ""))), element];
}

/**
 * Keeps a click from landing on another write than the one that it was aimed at. No card shrinks,
 * and when anything changes, the buttons wait until a person can have seen it.
 * @param {HTMLElement} list
 */
function holdStill(list) {
  let timer = 0;
  const keepHeight = (/** @type {Event} */ { target }) => {
    const own = target instanceof Element && target.closest("section");
    if (own) own.style.minHeight = `${own.getBoundingClientRect().height}px`;
  };
  list.addEventListener("submit", keepHeight, { capture: true });
  new MutationObserver(() => {
    list.classList.add("settling");
    clearTimeout(timer);
    timer = setTimeout(() => list.classList.remove("settling"), SETTLING);
  }).observe(list, { childList: true, subtree: true });
}

/**
 * Puts an answer in the place of its form. The keyboard goes there, and the page does not scroll.
 * @param {HTMLElement} place
 * @param {...Child} answer
 */
function settle(place, ...answer) {
  const hadFocus = place.contains(document.activeElement) || document.activeElement === document.body;
  fill(place, answer).tabIndex = -1;
  if (hadFocus) place.focus({ preventScroll: true });
}

/**
 * @param {{ run: string, assistant: string, actor: string | null, time: string }} origin
 * @param {boolean} [seesRuns]
 */
function byline({ run, assistant, actor, time }, seesRuns = true) {
  return h("p", "muted", `${assistant}, for ${actor ?? "nobody in particular"} · `, seesRuns ? h("a", { href: runAddress(run) }, moment(time)) : moment(time));
}

/** @param {unknown} error */
const isGone = (error) => error instanceof Refusal && error.status === 404;

/**
 * The same writes, with each finding that the answer resolved as the run now has it.
 * @param {Confirmation} confirmation
 * @param {Consent} consent
 * @param {RunResult} result
 */
function asResolved(confirmation, { resolutions = [] }, { actions }) {
  const now = actions.flatMap((action) => action.findings ?? []).filter(({ rule }) => resolutions.some((each) => each.rule === rule));
  const updated = (/** @type {Finding} */ old) => now.findLast(({ rule, message }) => rule === old.rule && message === old.message) ?? old;
  return { ...confirmation, calls: confirmation.calls.map((call) => ({ ...call, findings: call.findings.map(updated) })) };
}

/**
 * Who must answer a pause that is not this person's.
 * @param {Confirmation} confirmation
 */
function forAnother({ approvers }) {
  const roles = approvers?.map((role) => `\`${role}\``).join(" or ");
  const who = `it waits for an approver: someone other than the actor, of the same tenant, with the role ${roles}. They answer with their own token, or with \`remit confirm\`.`;
  return notice("grey", sentence(roles ? who : "it waits for the actor."));
}

/**
 * @param {Waiting} waiting
 * @param {boolean} seesRuns
 */
function pause(waiting, seesRuns) {
  const state = h("span", {}, outcomeBadge({ outcome: "awaiting-confirmation" }));

  /**
   * @param {Confirmation} confirmation
   * @param {boolean} mayAnswer
   * @returns {Child}
   */
  const ask = (confirmation, mayAnswer) => {
    const [writes, place] = [h("div", "stack", writesOf(confirmation)), h("div", "stack")];
    const left = () => Date.parse(confirmation.expires) - Date.now();
    const close = () => {
      const hasExpired = left() <= 0;
      fill(state, hasExpired ? outcomeBadge({ outcome: "", since: "expired" }) : badge("grey", "no longer waits"));
      return notice("grey", h("p", {}, hasExpired ? SINCE.expired : "It has been answered elsewhere, so your answer changed nothing. Its run shows how."));
    };
    const expire = () => left() <= 0 && !place.querySelector("[aria-busy]") && fill(place, close());
    const timer = setTimeout(expire, Math.min(left() + 50, MAX_DELAY));

    const answer = async (/** @type {Consent} */ consent) => {
      /** @type {RunResult & { may_answer: boolean } | null} */
      const result = await api(`inbox/confirmations/${encodeURIComponent(confirmation.id)}`, consent).catch((error) => (isGone(error) ? null : Promise.reject(error)));
      clearTimeout(timer);
      if (!result) return settle(place, close());
      fill(state, outcomeBadge(result));
      fill(writes, writesOf(asResolved(confirmation, consent, result)));
      settle(place, result.confirmation ? [notice("amber", h("p", {}, "The run has paused again, and now asks this.")), ask(result.confirmation, result.may_answer)] : outcome(result));
    };
    const until = h("small", "muted", `It can be answered until ${moment(confirmation.expires)}.`);
    return [writes, fill(place, mayAnswer ? consentForm(confirmation, answer, waiting.obstacle) : forAnother(confirmation), until)];
  };
  return card([waiting.confirmation.approvers ? "Approve this?" : "Confirm this?", state], byline(waiting, seesRuns), ask(waiting.confirmation, waiting.may_answer));
}

/** @param {Write} write */
function unknownWrite(write) {
  const [place, state] = [h("div"), h("span", {}, status(write.status))];
  const note = text("How you found out", "", { optional: true });
  const resolve = async (/** @type {string} */ pressed) => {
    /** @type {Write[]} */
    const resolved = await api(`inbox/unknown/${encodeURIComponent(write.run)}`, { done: pressed === "done", note: note.value() || null }).catch((error) => (isGone(error) ? [] : Promise.reject(error)));
    const [word, words] = resolved.length
      ? [pressed, `Recorded as ${pressed}. Remit never sends it again.`]
      : ["no longer unknown", "It has been resolved elsewhere, so your answer changed nothing. Its run shows how."];
    fill(state, status(word));
    settle(place, notice(resolved.length ? "green" : "grey", h("p", {}, words)));
  };
  // Enter in the note must not pick an answer.
  note.element.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const answers = h("div", "inline", note.element, submit("It took effect", "done", ""), submit("It did not", "failed", ""));
  return card(
    [`Did ${write.tool} take effect?`, state],
    byline(write),
    write.arguments ? members(parseJson(write.arguments), true) : h("p", "muted", "Its arguments have been erased."),
    h("p", {}, "Look it up in the back end, by the idempotency key ", code(write.key), "."),
    fill(place, form(resolve, answers)),
  );
}
