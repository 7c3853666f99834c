// One run in full: what the log holds of it, and what is still kept besides.

import { api, withQuery } from "../api.js";
import { meaning } from "../codes.js";
import { h } from "../dom.js";
import { asLeft } from "../paged.js";
import { badge, card, code, conversationAddress, facts, heading, members, table, tile } from "../parts.js";
import { finding, outcome, status, timeline } from "../steps.js";
import { count, duration, figure, moment, through } from "../words.js";

/** The codes that reject words, rather than calls. */
const OF_WORDS = ["unsupported_figure", "unsupported_action", "untraced"];

/** @param {string} id */
export async function run(id) {
  /** @type {{ entry: LogEntry, result: RunResult | null, details: Record<number, Detail>, writes: Write[] }} */
  const { entry, result, details, writes } = await api(`runs/${encodeURIComponent(id)}`);
  const waits = (entry.outcome === "awaiting-confirmation" && !entry.since) || writes.some((write) => write.status === "unknown");
  const actions = asTheyStand(result?.actions ?? entry.actions ?? [], writes, entry);
  const steps = entry.steps.map((step, index) => {
    const detail = details[index];
    const verdict = entry.since === "expired" && step.verdict === "awaiting" ? "expired" : step.verdict;
    // A write's findings are shown with its action.
    return { ...step, verdict, detail: detail && { ...detail, findings: actions.some(({ tool }) => tool === step.tool) ? [] : detail.findings } };
  });
  const lacksWords = steps.some(({ codes, detail }) => !detail && codes.some((name) => OF_WORDS.includes(name)));
  const absent = lacksWords && h("small", "muted", "The rejected words cannot be marked. The log never holds them, and this run has no working state left.");
  const { claims } = result ?? entry;
  return [
    heading(
      `A run of ${entry.assistant}`,
      [moment(entry.time), " · ", code(id)],
      waits && h("a", { class: "button primary", href: withQuery("#/inbox", { search: id }) }, "Answer in the inbox"),
      h("a", { class: "button", href: asLeft("#/runs") }, "All runs"),
    ),
    outcome(result ? { ...result, since: entry.since } : entry, !result && h("small", "muted", "The words of this run are not kept.")),
    tiles(entry),
    h(
      "div",
      "split even",
      h(
        "div",
        "stack loose",
        card("Timeline", steps.length ? timeline(steps, { claims, actions, shadow: entry.shadow }) : h("p", "muted", "The run ended before its first step."), absent),
        actions.length > 0 && card("Actions", actions.map(action)),
      ),
      h("div", "stack loose", answers(entry), rules(entry), provenance(entry)),
    ),
    writes.length > 0 && card("Writes sent", table("Writes sent", ["Tool", "Status", "Sent", "Idempotency key"], writes.map(sent))),
  ];
}

/**
 * The journal knows what has been found out since the run ended.
 * @param {Action[]} actions
 * @param {Write[]} writes Newest first.
 * @param {LogEntry} entry
 */
function asTheyStand(actions, writes, { since }) {
  const journal = [...writes];
  return actions.map((each) => {
    if (each.status === "awaiting" && since === "expired") return { ...each, status: since };
    const write = ["done", "failed", "unknown"].includes(each.status) && journal.at(-1)?.tool === each.tool ? journal.pop() : undefined;
    return each.status === "unknown" && write ? { ...each, status: write.status } : each;
  });
}

/** @param {Action} action */
function action({ tool, status: word, arguments: given, findings, approved_by: approver }) {
  const title = h("div", "row", h("strong", "tool", tool), status(word), approver && h("span", "muted", `approved by ${approver}`));
  return h("div", "stack tight action", title, members(given), findings?.map(finding));
}

/** @param {Write} write */
const sent = ({ tool, status: word, time, key, resolved }) => [
  code(tool),
  [status(word), resolved && h("small", "muted", ` found out ${moment(resolved.time)}`, resolved.by && ` by ${resolved.by}`, resolved.note && `: ${resolved.note}`)],
  moment(time),
  code(key),
];

/** @param {LogEntry} entry */
function tiles({ spent, stub }) {
  return h(
    "div",
    "tiles",
    tile("Attempts", spent.attempts, `${count(spent.tool_calls, "tool call")}, ${count(spent.reads, "read")}`),
    tile("Tokens", figure(spent.input_tokens + spent.output_tokens), `${figure(spent.input_tokens)} in, ${figure(spent.output_tokens)} out`),
    tile("Cost", spent.cost_usd === null ? "unknown" : `$${spent.cost_usd}`, stub ? "scripted, not billed" : "at the model's prices"),
    tile("Time", duration(spent.ms), "pauses excluded"),
  );
}

/** @param {LogEntry} entry */
function answers({ answers: given = [] }) {
  const items = given.map(({ by, confirm, resolutions }) => {
    const who = by ? h("strong", {}, by) : h("span", "muted", "Nobody was named: the application, the service key or the lab");
    const resolved = resolutions.map(({ rule, type, justification }) =>
      h("p", {}, type === "acknowledge" ? "Acknowledged " : "Accepted the risk of ", code(rule), justification && [": ", h("q", "words", justification)]),
    );
    return h("li", "stack tight", h("div", "row", confirm ? badge("green", "confirmed") : badge("red", "refused"), who), resolved);
  });
  return items.length > 0 && card("Who answered", h("ul", "stack answers", items));
}

/** @param {LogEntry} entry */
function rules({ findings = [], other_findings: others = [] }) {
  const items = [...new Set([...findings, ...others])].map((name) => {
    const effect = findings.includes(name) ? badge("red", "blocked") : badge("amber", "did not block");
    return h("li", {}, h("div", "row", h("a", { href: withQuery("#/runs", { code: name }) }, name), effect), h("small", "muted", meaning(name)));
  });
  return items.length > 0 && card("What the rules found", h("ul", "stack tight found", items));
}

/** @param {LogEntry} entry */
function provenance(entry) {
  const linked = (/** @type {"actor" | "tenant"} */ name) => entry[name] && h("a", { href: withQuery("#/runs", { [name]: entry[name] }) }, entry[name]);
  const listed = (/** @type {string[]} */ names) => names.length > 0 && h("div", "row", names.map(code));
  return card(
    "Provenance",
    facts([
      ["Assistant", `${entry.assistant}${entry.version ? `, version ${entry.version}` : ""}`],
      ["Through", through(entry)],
      ["Model", entry.model && code(entry.model)],
      ["Played by", entry.stub && ["the stub ", code(entry.stub)]],
      ["Actor", linked("actor")],
      ["Tenant", linked("tenant")],
      ["Conversation", entry.conversation && h("a", { href: conversationAddress(entry.run) }, entry.conversation)],
      ["Tools called", listed(entry.tools)],
      ["Sources read", listed(entry.sources)],
      ["Contract", code(entry.contract)],
      ["Prompt", code(entry.prompt_hash)],
    ]),
  );
}
