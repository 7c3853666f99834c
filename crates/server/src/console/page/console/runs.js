// The run log: a list with filters, and one run in full.

import { api, withQuery } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { grid, select, text } from "../forms.js";
import { card, code, empty, facts, folded, form, heading, members, outcomeBadge, runAddress, submit, table, tile } from "../parts.js";
import { finding, outcome, status, timeline } from "../steps.js";
import { OUTCOMES, SPANS, count, dollars, duration, figure, moment, startOf } from "../words.js";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export const runs = (visit) => (visit.path[0] ? one(decodeURIComponent(visit.path[0])) : list(visit));

/** @param {Visit} visit */
async function list({ site, query }) {
  const change = () => filters.requestSubmit();
  const typed = (/** @type {string} */ label, /** @type {string} */ name) => text(label, query.get(name));
  const inputs = {
    assistant: select("Assistant", [["", "All"], ...site.assistants], query.get("assistant"), { change }),
    outcome: select("Outcome", [["", "Any"], ...OUTCOMES.keys()], query.get("outcome"), { change }),
    span: select("Period", [["", "Any time"], ...SPANS.map(({ name, label }) => /** @type {[string, string]} */ ([name, label]))], query.get("span"), { change }),
    code: typed("Rejection code", "code"),
    actor: typed("Actor", "actor"),
  };
  const rarer = { reason: typed("Reason", "reason"), tenant: typed("Tenant", "tenant"), conversation: typed("Conversation", "conversation"), model: typed("Model", "model") };
  const id = text("Run's id");
  const content = h("div", "stack");

  /** @param {(number | null)[]} cursors Where each page so far starts. */
  const draw = async (cursors) => {
    const view = Object.fromEntries(Object.entries({ ...inputs, ...rarer }).map(([name, input]) => [name, input.value().trim()]));
    const span = SPANS.find(({ name }) => name === view.span);
    /** @type {{ runs: LogEntry[], next: number | null }} */
    const page = await api(withQuery("runs", { ...view, span: null, since: span && startOf(span).toISOString(), after: cursors.at(-1) }));
    if (content.isConnected) history.replaceState(null, "", withQuery("#/runs", view));
    const turn = (/** @type {string} */ pressed) => draw(pressed === "older" ? [...cursors, page.next] : cursors.slice(0, -1)).then(() => reveal(content));
    const pager = h("div", "row", h("span", "muted", `Page ${cursors.length}`), h("span", "push"), cursors.length > 1 && submit("Newer", "newer", ""), page.next !== null && submit("Older", "older", ""));
    const columns = ["Time", "Outcome", "Rejections", "Assistant", "Actor", ">Steps", ">Cost", ">Took"];
    const advice = Object.values(view).some(Boolean) ? "No run matches these filters." : ["Runs from ", code("remit run"), ", the server and the Rust API appear here."];
    fill(content, page.runs.length ? [h("div", "card flush", table("Runs", columns, page.runs.map(row))), form(turn, pager)] : empty("list", "No runs", advice));
  };
  const more = folded("More filters", grid(...Object.values(rarer), id));
  more.open = Object.keys(rarer).some((name) => query.has(name));
  const apply = () => (id.value().trim() ? location.assign(runAddress(id.value().trim())) : draw([null]));
  const filters = form(apply, h("div", "inline", grid(...Object.values(inputs)), submit("Filter", "", "")), more);
  await draw([null]);
  return [heading("Runs", "Newest first. The log holds no prompt, answer, argument or tool result."), filters, content];
}

/** @param {LogEntry} entry */
function row(entry) {
  const { run, time, assistant, actor, reason, steps, spent } = entry;
  return [
    h("a", { class: "time", href: runAddress(run) }, moment(time)),
    h("div", "row", outcomeBadge(entry), reason && h("small", "muted", reason)),
    h("div", "row", [...new Set(steps.flatMap((step) => step.codes))].map((each) => h("code", "rejection", each))),
    assistant,
    actor ?? h("span", "muted", "—"),
    steps.length,
    dollars(spent.cost_usd),
    duration(spent.ms),
  ];
}

/** @param {string} run */
async function one(run) {
  /** @type {{ entry: LogEntry, result: RunResult | null, writes: Write[] }} */
  const { entry, result, writes } = await api(`runs/${encodeURIComponent(run)}`);
  const { spent } = entry;
  const linked = (/** @type {"actor" | "tenant" | "conversation"} */ name) => entry[name] && h("a", { href: withQuery("#/runs", { [name]: entry[name] }) }, entry[name]);
  const listed = (/** @type {string[]} */ names) => names.length > 0 && h("div", "row", names.map(code));
  const waits = entry.outcome === "awaiting-confirmation" || writes.some((write) => write.status === "unknown");
  const actions = (result?.actions ?? entry.actions ?? []).map((action) =>
    h("div", "stack tight", h("div", "row", h("strong", "tool", action.tool), status(action.status)), members(action.arguments), action.findings?.map(finding)),
  );
  const journal = writes.map(({ tool, status: word, time, key, resolved }) => [
    code(tool),
    [status(word), resolved && h("small", "muted", ` found out ${moment(resolved.time)}`, resolved.by && ` by ${resolved.by}`, resolved.note && `: ${resolved.note}`)],
    moment(time),
    code(key),
  ]);
  const provenance = facts([
    ["Assistant", `${entry.assistant}${entry.version ? `, version ${entry.version}` : ""}`],
    ["Model", code(entry.model)],
    ["Played by", entry.stub && ["the stub ", code(entry.stub)]],
    ["Actor", linked("actor")],
    ["Tenant", linked("tenant")],
    ["Conversation", linked("conversation")],
    ["Tools called", listed(entry.tools)],
    ["Sources read", listed(entry.sources)],
    ["Contract", code(entry.contract)],
    ["Prompt", code(entry.prompt_hash)],
  ]);
  return [
    heading(`A run of ${entry.assistant}`, [moment(entry.time), " · ", code(run)], waits && h("a", { class: "button primary", href: "#/inbox" }, "Answer in the inbox"), h("a", { class: "button", href: "#/runs" }, "All runs")),
    outcome(result ?? entry, !result && h("small", "muted", "The words of this run are not kept.")),
    h(
      "div",
      "tiles",
      tile("Attempts", spent.attempts, `${count(spent.tool_calls, "tool call")}, ${count(spent.reads, "read")}`),
      tile("Tokens", figure(spent.input_tokens + spent.output_tokens), `${figure(spent.input_tokens)} in, ${figure(spent.output_tokens)} out`),
      tile("Cost", spent.cost_usd === null ? "unknown" : `$${spent.cost_usd}`, entry.stub ? "scripted, not billed" : "at the model's prices"),
      tile("Time", duration(spent.ms), "pauses excluded"),
    ),
    h(
      "div",
      "split even",
      h(
        "div",
        "stack loose",
        card("Timeline", entry.steps.length ? timeline(entry.steps, { claims: result?.claims ?? entry.claims }) : h("p", "muted", "The run ended before its first step.")),
        actions.length > 0 && card("Actions", actions),
      ),
      card("Provenance", provenance),
    ),
    journal.length > 0 && card("Writes sent", table("Writes sent", ["Tool", "Status", "Sent", "Idempotency key"], journal)),
  ];
}
