// The run log: a list with filters.

import { api, withQuery } from "../api.js";
import { codeChip, glossary } from "../codes.js";
import { h } from "../dom.js";
import { grid, text } from "../forms.js";
import { choice, commonFilters, paged } from "../paged.js";
import { code, empty, folded, form, heading, outcomeBadge, runAddress, submit, table } from "../parts.js";
import { OUTCOMES, dollars, duration, moment, since } from "../words.js";
import { run } from "./run.js";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export const runs = (visit) => (visit.path[0] ? run(visit.path[0]) : list(visit));

/** @param {Visit} visit */
async function list(visit) {
  const { site, query } = visit;
  const typed = (/** @type {string} */ label, /** @type {string} */ name) => text(label, query.get(name));
  const { assistant, span } = commonFilters(visit);
  const suggestions = [...new Set([...site.findings, ...site.codes].map(([name]) => name))];
  const inputs = {
    assistant,
    outcome: choice("Outcome", [["", "Any"], ...OUTCOMES.keys()], query.get("outcome")),
    span,
    code: text("Rejection code", query.get("code"), { suggestions, placeholder: "or a finding's" }),
    actor: typed("Actor", "actor"),
  };
  const rarer = { reason: typed("Reason", "reason"), tenant: typed("Tenant", "tenant"), conversation: typed("Conversation", "conversation"), model: typed("Model", "model") };
  const id = text("Run's id");

  const { element, filter } = await paged("#/runs", query, { ...inputs, ...rarer }, async (view, after) => {
    /** @type {{ runs: LogEntry[], next: number | null }} */
    const { runs: entries, next } = await api(withQuery("runs", { ...view, span: null, since: since(view.span), after }));
    const columns = ["Time", "Outcome", "Rejections", "Assistant", "Actor", ">Steps", ">Cost", ">Took"];
    const advice = Object.values(view).some(Boolean) ? "No run matches these filters." : ["Runs from ", code("remit run"), ", the server and the Rust API appear here."];
    const named = entries.flatMap((entry) => [...codesOf(entry), entry.reason ?? []].flat());
    return { next, content: entries.length ? [h("div", "card flush", table("Runs", columns, entries.map(row))), glossary(named)] : empty("list", "No runs", advice) };
  });
  const more = folded("More filters", grid(...Object.values(rarer), id));
  more.open = Object.keys(rarer).some((name) => query.has(name));
  const apply = () => (id.value().trim() ? location.assign(runAddress(id.value().trim())) : filter());
  const filters = form(apply, h("div", "inline", grid(...Object.values(inputs)), submit("Filter", "", "")), more);
  return [heading("Runs", "Newest first. The log holds no prompt, answer, argument or tool result."), filters, element];
}

/** @param {LogEntry} entry */
const codesOf = ({ steps, findings = [] }) => [...new Set([...steps.flatMap((step) => step.codes), ...findings])];

/** @param {LogEntry} entry */
function row(entry) {
  const { time, assistant, actor, reason, steps, spent } = entry;
  const why = entry.since === "done" || entry.since === "failed" ? `write found ${entry.since}` : reason;
  return [
    h("a", { class: "time", href: runAddress(entry.run) }, moment(time)),
    h("div", "row", outcomeBadge(entry), why && h("small", "muted", why)),
    h("div", "row", codesOf(entry).map(codeChip)),
    assistant,
    actor ?? h("span", "muted", "—"),
    steps.length,
    dollars(spent.cost_usd),
    duration(spent.ms),
  ];
}
