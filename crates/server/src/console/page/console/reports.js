// Reports that are made on request: scenarios, the probe, and an audit of transcripts.

import { api, withQuery } from "../api.js";
import { codeChip, glossary } from "../codes.js";
import { fill, h, icon, reveal } from "../dom.js";
import { file, grid, instant, select } from "../forms.js";
import { untracedValue } from "../marks.js";
import { badge, card, code, empty, facts, folded, form, heading, members, notice, outcomeBadge, prose, sentence, submit, table, tile } from "../parts.js";
import { finding, stepLine, timeline } from "../steps.js";
import { KINDS, count, figure, moment } from "../words.js";

const REPORTS = [
  { name: "test", title: "Tests", draw: tests },
  { name: "probe", title: "Probe", draw: probe },
  { name: "audit", title: "Audit", draw: audit },
];

/**
 * Each tab that has been opened, so that its report outlasts a look at another.
 * @type {Map<string, Child>}
 */
const opened = new Map();

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function reports({ site, path }) {
  const current = REPORTS.find(({ name }) => name === path[0]) ?? REPORTS[0];
  if (!current) return null;
  if (!opened.has(current.name)) opened.set(current.name, current.draw(site));
  const tabs = REPORTS.map((each) => h("a", { href: `#/reports/${each.name}`, "aria-current": each === current && "page" }, each.title));
  const summary = "Made on request, on private copies of the data. None calls a live model or an outside back end.";
  return [heading("Reports", summary), h("nav", { class: "segments", "aria-label": "Reports" }, tabs), opened.get(current.name)];
}

/**
 * A form that makes a report, and the place where it appears.
 * @param {string} title
 * @param {string} about
 * @param {Child} controls
 * @param {() => Promise<Child>} make
 */
function maker(title, about, controls, make) {
  const place = h("div", "stack loose");
  const run = async () => {
    fill(place);
    const report = await make();
    reveal(fill(place, report, h("small", "muted", `Made on ${moment(new Date().toISOString())}.`)).firstElementChild);
  };
  return [card(title, h("p", "muted", prose(about)), form(run, controls)), place];
}

/**
 * A line of a report that opens to show more.
 * @param {boolean} isGood
 * @param {Child} title
 * @param {Child} beside
 * @param {...Child} more
 */
function entry(isGood, title, beside, ...more) {
  const summary = h("summary", isGood ? "green" : "red", icon(isGood ? "tick" : "cross"), h("span", {}, title), beside);
  return h("li", {}, h("details", { open: !isGood }, summary, h("div", "stack tight", more)));
}

function tests() {
  const about = "Plays every scenario against its stub, as `remit test` does.";
  return maker("Scenarios", about, h("div", {}, submit("Run the scenarios")), async () => tested(await api("reports/test", {})));
}

/** @param {TestReport} report */
function tested({ scenarios, coverage }) {
  if (!scenarios.length) return empty("page", "No scenarios", "Save an attempt in the lab, or write one in ", code("scenarios/NAME.yaml"), ".");
  const failed = scenarios.filter(({ ok }) => !ok).length;
  const met = Object.entries(coverage).map(([assistant, kinds]) => [
    assistant,
    ...Object.keys(KINDS).map((kind) => (kinds[kind] ? badge("green", icon("tick"), "met") : badge("amber", "not met"))),
  ]);
  const files = [...new Set(scenarios.map((each) => each.file))].map((name) => {
    const entries = scenarios.filter((each) => each.file === name).map(({ name: title, ok, reasons, results }) =>
      entry(ok, [title, !ok && " (failed)"], results.map(outcomeBadge), reasons.map((reason) => notice("red", reason)), results.map(({ steps, claims, actions }) => timeline(steps, { claims, actions }))),
    );
    return card(name, h("ul", "results", entries));
  });
  return [
    h("div", "tiles", tile("Passed", figure(scenarios.length - failed), `of ${count(scenarios.length, "scenario")}`), tile("Failed", figure(failed), failed ? "shown open below" : "all as expected")),
    card("Kinds of case that the scenarios meet", table("Coverage", ["Assistant", ...Object.values(KINDS)], met)),
    files,
  ];
}

function probe() {
  const about = "Replays the scenarios with a model that misbehaves, and reports what gets through, as `remit probe` does.";
  return maker("Holes in the contracts", about, h("div", {}, submit("Hunt for holes")), async () => probed(await api("reports/probe", {})));
}

/** @param {ProbeReport} report */
function probed({ tried, holes, scenarios, failing, unprobed }) {
  if (!scenarios) return empty("page", "No scenario to vary", "Save an attempt in the lab, or write one in ", code("scenarios/NAME.yaml"), ".");
  const warnings = [
    ...failing.map((name) => ["The scenario ", code(name), " fails as it stands."]),
    ...unprobed.map((name) => [code(name), " has no scenario, so it was not probed."]),
  ];
  const found = holes.map((hole) =>
    card(
      [`A hole in ${hole.assistant}`, badge("red", hole.kind.replace("_", " "))],
      sentence(hole.what, "shown"),
      facts([["Key", code(hole.key)], ["Mend", sentence(hole.advice)], ["Found in", hole.found_in]]),
      folded("The test that fails until it is closed", code(`scenarios/${hole.file}`), h("pre", {}, hole.scenario), code(`stubs/${hole.file}`), h("pre", {}, hole.script)),
    ),
  );
  const next = holes.length ? prose("`remit probe --save` writes each as a test") : "none of these variations got through";
  return [
    h("div", "tiles", tile("Holes", figure(holes.length), next), tile("Variations", figure(tried), `of ${count(scenarios, "scenario")}`)),
    warnings.length > 0 && notice("amber", warnings.map((words) => h("p", {}, words))),
    found,
  ];
}

/** @param {Site} site */
function audit({ assistants, max_body: most }) {
  const assistant = select("Assistant", assistants);
  const transcripts = file("Transcripts", most, { hint: "A conversation a line, as JSON" });
  const now = instant("Now", "", { optional: true, hint: "Such as 2026-03-04T10:00:00Z" });
  const about = "Shows what a contract would have stopped in another agent's recorded conversations, as `remit audit` does.";
  const make = async () => audited(await api(withQuery("reports/audit", { assistant: assistant.value(), now: now.value() }), await transcripts.value()));
  return maker("Transcripts of another agent", about, [grid(assistant, transcripts, now), h("div", {}, submit("Audit"))], make);
}

/** @param {AuditReport} report */
function audited({ conversations, with_rejections: touched, all, tools, codes, worst, bad_lines: badLines, faults }) {
  const leftOut = badLines > 0 && notice("amber", h("strong", {}, `${count(badLines, "bad line")} left out`), faults.map((fault) => h("p", {}, prose(fault))));
  if (!conversations) return [leftOut, empty("page", "The file holds no conversation", "Write one JSON object a line, each with a list ", code("messages"), ".")];
  const byTool = tools.map(({ tool, count: of }) => [code(tool), ...[of.steps, of.rejected, of.awaiting, of.unchecked].map(figure)]);
  const byCode = codes
    .toSorted((a, b) => b.count.rejected - a.count.rejected)
    .map((each) => [code(each.tool), codeChip(each.code), each.finding, figure(each.count.rejected), figure(each.count.done)]);
  const entries = worst.map(({ id, line, count: of, step, arguments: given, why }) =>
    entry(
      false,
      [id && `${id}, `, `line ${line}, message ${step.message_index}`],
      h("small", "muted", `${of.rejected} rejected, ${of.done} went through`),
      stepLine(step),
      members(given),
      step.untraced_values?.map(untracedValue),
      step.findings.length ? step.findings.map(finding) : why && h("p", "muted", prose(why)),
    ),
  );
  return [
    h(
      "div",
      "tiles",
      tile("Conversations", figure(conversations), `${figure(touched)} with a rejection`),
      tile("Steps", figure(all.steps), `${figure(all.unchecked)} partly unchecked`),
      tile("Would be rejected", figure(all.rejected), `${figure(all.awaiting)} more would wait for a person`),
      tile("Went through", figure(all.done), "rejected here, and in fact done"),
    ),
    leftOut,
    card("Tools", table("Tools", ["Tool", ">Steps", ">Rejected", ">Awaiting", ">Unchecked"], byTool)),
    byCode.length > 0 && card("Rejections", table("Rejections", ["Tool", "Code", "Finding", ">Rejected", ">Went through"], byCode), glossary(codes.flatMap((each) => [each.code, each.finding]).filter(Boolean))),
    entries.length > 0 && card("The worst conversations", h("ul", "results", entries)),
  ];
}
