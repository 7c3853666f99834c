// Outcomes, rejections, cost and latency over time.

import { api, withQuery } from "../api.js";
import { chart } from "../charts.js";
import { glossary } from "../codes.js";
import { fill, h } from "../dom.js";
import { select } from "../forms.js";
import { badge, card, code, empty, failure, heading, lookOf, table, tile } from "../parts.js";
import { OUTCOMES, SPANS, count, dollars, duration, figure, share, startOf } from "../words.js";

/** The colours of the commonest rejection codes. The rest share one. */
const CODE_TONES = ["red", "amber", "violet", "teal", "blue"];

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function overview({ site, query }) {
  const content = h("div", "stack loose");
  const change = () => draw().catch((error) => fill(content, failure(error)));
  const assistant = select("Assistant", [["", "All"], ...site.assistants], query.get("assistant"), { change });
  // A young project's runs would all stand in a month's last column.
  const first = site.first_run ? new Date(site.first_run) : new Date();
  const fitting = SPANS.find((span) => span.step < 86400 && startOf(span) <= first);
  const chosen = select("Period", SPANS.map(({ name, label }) => [name, label]), query.get("span") ?? fitting?.name ?? "30d", { change });

  let draws = 0;
  const draw = async () => {
    const [turn, span] = [++draws, SPANS.find(({ name }) => name === chosen.value())];
    if (!span) return;
    const [start, view] = [startOf(span), { assistant: assistant.value(), span: span.name }];
    if (turn > 1) history.replaceState(null, "", withQuery("#/overview", view));
    const filter = { assistant: view.assistant, since: start.toISOString() };
    /** @type {[Statistics, { since: string, costs: Cost[] }]} */
    const [statistics, ledger] = await Promise.all([api(withQuery("statistics", { ...filter, step: span.step })), api(withQuery("costs", filter))]);
    if (turn !== draws) return;
    if (statistics.total.runs) fill(content, tiles(statistics.total), charts(statistics, span, start, view), spend(ledger));
    else fill(content, empty("chart", "No runs in this period", "Runs from ", code("remit run"), ", the server and the Rust API appear here. The lab's attempts do not."));
  };
  await draw();
  return [heading("Overview", "What the assistants did, from the run log.", assistant.element, chosen.element), content];
}

/** @param {Summary} total */
function tiles({ runs, outcomes, codes, cost_usd: cost, unpriced, p50_ms: median, p95_ms: slow }) {
  const unresolved = (outcomes.stopped ?? 0) + (outcomes.failed ?? 0) + (outcomes.refused ?? 0);
  const rejections = Object.values(codes).reduce((sum, each) => sum + each, 0);
  return h(
    "div",
    "tiles",
    tile("Runs", figure(runs), count(rejections, "rejection")),
    tile("Unresolved", share(unresolved, runs), `${figure(unresolved)} stopped, refused or failed`),
    tile("Cost", dollars(cost), unpriced ? `and ${count(unpriced, "run")} of unknown cost` : `${dollars(Number(cost) / runs)} a run`),
    tile("Median time", duration(median), `95% within ${duration(slow)}`),
  );
}

/**
 * @param {Statistics} statistics
 * @param {{ step: number, periods: number }} span
 * @param {Date} start
 * @param {Record<string, string>} view
 */
function charts({ total, periods, waiting }, { step, periods: length }, start, view) {
  const byStart = new Map(periods.map(([time, summary]) => [Date.parse(time), summary]));
  const starts = Array.from({ length }, (_, index) => start.getTime() + index * step * 1000);
  /** @type {Intl.DateTimeFormatOptions} */
  const style = { ...(step > 3600 && { month: "short", day: "numeric" }), ...(step < 86400 && { hour: "2-digit", minute: "2-digit" }) };
  // Where the clocks have changed, a day's period starts an hour off midnight.
  const labels = starts.map((time) => new Date(step < 86400 ? time : time + 3600_000).toLocaleString(undefined, style));
  const over = (/** @type {(summary: Summary) => number | undefined} */ pick) =>
    starts.map((time) => byStart.get(time)).map((summary) => (summary && pick(summary)) ?? 0);

  const seen = [...new Set([...OUTCOMES.keys(), ...Object.keys(total.outcomes)])].filter((name) => total.outcomes[name]);
  const outcomes = seen.map((name) => ({
    name,
    tone: name === "awaiting-confirmation" ? "amber pale" : lookOf(name).tone,
    values: over((summary) => summary.outcomes[name]),
    total: figure(total.outcomes[name] ?? 0),
    href: withQuery("#/runs", { ...view, outcome: name }),
  }));
  const ranked = Object.entries(total.codes).sort(([, a], [, b]) => b - a);
  /** @type {import("../charts.js").Series[]} */
  const codes = ranked.slice(0, CODE_TONES.length).map(([name, steps], index) => ({
    name,
    tone: CODE_TONES[index] ?? "grey",
    values: over((summary) => summary.codes[name]),
    total: figure(steps),
    href: withQuery("#/runs", { ...view, code: name }),
  }));
  const rest = (/** @type {Summary} */ summary) => ranked.slice(CODE_TONES.length).reduce((sum, [name]) => sum + (summary.codes[name] ?? 0), 0);
  if (rest(total)) codes.push({ name: "others", tone: "grey", values: over(rest), total: figure(rest(total)) });

  const paused = total.outcomes["awaiting-confirmation"] ?? 0;
  const lapsed = paused > waiting && h("small", "muted", `Of ${count(paused, "paused run")}, the inbox still has ${figure(waiting)}. The rest have expired, or wait in an MCP client.`);

  const cost = [{ name: "cost", tone: "accent", values: over((summary) => Number(summary.cost_usd)), total: dollars(total.cost_usd) }];
  const times = [
    { name: "median", tone: "accent", values: over((summary) => summary.p50_ms), total: duration(total.p50_ms) },
    { name: "95th percentile", tone: "accent pale", values: over((summary) => summary.p95_ms), total: duration(total.p95_ms) },
  ];
  return h(
    "div",
    "pairs",
    chart("Outcomes", { labels, series: outcomes, format: figure }, lapsed),
    chart("Rejection codes", { labels, series: codes, format: figure }, glossary(Object.keys(total.codes))),
    chart("Cost", { labels, series: cost, format: dollars }),
    chart("Latency", { labels, series: times, format: duration, nested: true }),
  );
}

/** @param {{ since: string, costs: Cost[] }} ledger */
function spend({ since, costs }) {
  const rows = costs.map(({ group: [assistant, model], scripted, calls, tokens, usd, unpriced }) => [
    assistant,
    code(model),
    scripted ? badge("grey", "scripted, not billed") : badge("blue", "live"),
    figure(calls),
    figure(Object.values(tokens).reduce((sum, each) => sum + each, 0)),
    [dollars(usd), unpriced > 0 && ` and ${figure(unpriced)} unpriced`],
  ]);
  const ledger = table("Ledger", ["Assistant", "Model", "Kind", ">Requests", ">Tokens", ">Cost"], rows);
  return rows.length > 0 && card(["Ledger", h("small", "muted", `Whole days, from ${since}`)], ledger);
}
