// The run log by conversation: a list, and one conversation from its first request on.

import { api, withQuery } from "../api.js";
import { explained } from "../codes.js";
import { h } from "../dom.js";
import { grid, text } from "../forms.js";
import { asLeft, commonFilters, paged } from "../paged.js";
import { badge, card, conversationAddress, empty, form, heading, outcomeBadge, runAddress, submit, table } from "../parts.js";
import { timeline } from "../steps.js";
import { count, dollars, duration, figure, moment, since, through } from "../words.js";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export const conversations = (visit) => (visit.path[0] ? one(visit.path[0], visit.query) : list(visit));

/** @param {Visit} visit */
async function list(visit) {
  const { query } = visit;
  const inputs = { ...commonFilters(visit), actor: text("Actor", query.get("actor")), conversation: text("Name", query.get("conversation")) };
  const { element, filter } = await paged("#/conversations", query, inputs, async (view, after) => {
    /** @type {{ conversations: Thread[], next: number | null }} */
    const { conversations: found, next } = await api(withQuery("conversations", { ...view, span: null, since: since(view.span), after }));
    const columns = ["Conversation", "Assistant", "Actor", "Last request", ">Requests", ">With rejections"];
    const advice = "Requests through the proxy appear here. So do runs and the guard's answers, if they name their conversation.";
    return { next, content: found.length ? h("div", "card flush", table("Conversations", columns, found.map(row))) : empty("chat", "No conversations", advice) };
  });
  const filters = form(filter, h("div", "inline", grid(...Object.values(inputs)), submit("Filter", "", "")));
  return [heading("Conversations", "Runs, and requests to the guard and the proxy, by conversation. The latest comes first."), filters, element];
}

/** @param {Thread} thread */
const row = ({ conversation, run, assistant, actor, last, entries, with_codes: rejected }) => [
  h("a", { class: "name", href: conversationAddress(run) }, conversation),
  assistant,
  actor ?? h("span", "muted", "—"),
  h("span", "time", moment(last)),
  figure(entries),
  rejected ? badge("red", figure(rejected)) : h("span", "muted", "0"),
];

/**
 * @param {string} run One of its runs.
 * @param {URLSearchParams} query
 */
async function one(run, query) {
  const load = async (/** @type {unknown} */ _, /** @type {string | undefined} */ after) => {
    /** @type {{ of: LogEntry, runs: LogEntry[], next: number | null }} */
    const { of, runs, next } = await api(withQuery(`conversations/${encodeURIComponent(run)}`, { after }));
    const all = h("a", { class: "button", href: asLeft("#/conversations") }, "All conversations");
    const about = [of.conversation, of.actor && `for ${of.actor}`, "The log holds none of its words."].filter(Boolean).join(" · ");
    return { next, content: [heading(`A conversation with ${of.assistant}`, about, all), runs.map(request)] };
  };
  return (await paged(conversationAddress(run), query, {}, load, ["Earlier", "Later"])).element;
}

/** @param {LogEntry} entry */
function request(entry) {
  const { steps, spent, actions, shadow, findings = [] } = entry;
  const title = through(entry) ? `Through ${through(entry)}` : "A run";
  const used = [count(spent.input_tokens + spent.output_tokens, "token"), dollars(spent.cost_usd), duration(spent.ms)];
  const ended = entry.reason && !steps.some(({ codes }) => codes.includes(entry.reason ?? "")) ? [entry.reason] : [];
  const byline = h("p", "muted", h("a", { href: runAddress(entry.run) }, moment(entry.time)), used.map((each) => ` · ${each}`));
  return card([title, outcomeBadge(entry)], byline, steps.length > 0 && timeline(steps, { actions, shadow }), explained([...findings, ...ended]));
}
