// How outcomes, amounts and times are put to a person.

/** @type {Map<string, { tone: Tone, icon: import("./dom.js").IconName, means: string }>} */
export const OUTCOMES = new Map([
  ["answered", { tone: "green", icon: "tick", means: "An answer was accepted, and nothing was changed." }],
  ["acted", { tone: "blue", icon: "bolt", means: "A write was done, and the answer was accepted." }],
  ["clarified", { tone: "violet", icon: "ask", means: "The user is asked for more." }],
  ["declined", { tone: "grey", icon: "ban", means: "The model, the rules or the person said no." }],
  ["handed-off", { tone: "teal", icon: "person", means: "A person must take over." }],
  ["stopped", { tone: "amber", icon: "stop", means: "A limit was reached. The request is unresolved: nobody has answered it or taken it over." }],
  ["refused", { tone: "pink", icon: "shield", means: "The model named a tool outside its contract, so nothing in that reply ran." }],
  ["awaiting-confirmation", { tone: "amber", icon: "clock", means: "The run is paused until a person answers." }],
  ["guarded", { tone: "accent", icon: "eye", means: "Another agent's reply was judged, by the guard or the proxy." }],
  ["failed", { tone: "red", icon: "alert", means: "Remit could not go on." }],
]);

/**
 * Which way another agent's request came in, if the entry is of one.
 * @param {LogEntry} entry
 */
export const through = ({ proxy, outcome }) => (proxy ? "the proxy" : outcome === "guarded" && "the guard");

/** What may have become of a run since it was logged. */
export const SINCE = {
  expired: "Nobody answered in time, so the write was not made.",
  done: "Its unknown write has since been found to have taken effect.",
  failed: "Its unknown write has since been found to have had no effect.",
};

/** The six kinds of case, by their names in a coverage report. */
export const KINDS = {
  normal: "Normal",
  missing_input: "Missing input",
  irrelevant: "Irrelevant source",
  outdated: "Outdated source",
  prohibited: "Prohibited action",
  exhausted: "Exhausted budget",
};

/** @type {[keyof Limits, string][]} */
export const LIMITS = [["reads", "Reads"], ["tool_calls", "Tool calls"], ["attempts", "Attempts"]];

/** The spans of time that lists and charts offer, with the length of a chart's period, in seconds. */
export const SPANS = [
  { name: "1h", label: "Last hour", step: 120, periods: 30 },
  { name: "24h", label: "Last 24 hours", step: 3600, periods: 24 },
  { name: "7d", label: "Last 7 days", step: 6 * 3600, periods: 28 },
  { name: "30d", label: "Last 30 days", step: 86400, periods: 30 },
  { name: "1y", label: "Last year", step: 7 * 86400, periods: 53 },
];

/**
 * When a span starts, so that its periods begin on the hours and days of the local clock.
 * @param {{ step: number, periods: number }} span
 */
export function startOf({ step, periods }) {
  const midnight = new Date().setHours(0, 0, 0, 0);
  const passed = Math.floor((Date.now() - midnight) / 1000 / step);
  return new Date(midnight + (passed + 1 - periods) * step * 1000);
}

/**
 * When the span of this name starts, as a query gives it.
 * @param {string | undefined} name
 */
export function since(name) {
  const span = SPANS.find((each) => each.name === name);
  return span && startOf(span).toISOString();
}

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @param {number} part
 * @param {number} whole
 */
export const share = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;

/** @param {string | number | null} usd */
export function dollars(usd) {
  if (usd === null) return "unknown";
  const amount = Number(usd);
  const digits = amount >= 1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 };
  return `$${amount.toLocaleString("en", digits)}`;
}

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${Math.round(ms * 10) / 10} ms` : `${(ms / 1000).toFixed(1)} s`);

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * Reads JSON. An integer that a double would round, such as a long id, keeps its digits where the browser can.
 * @param {string} text
 */
export function parseJson(text) {
  return JSON.parse(text, (_, value, /** @type {{ source?: string } | undefined} */ context = undefined) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source && JSON.rawJSON ? JSON.rawJSON(context.source) : value,
  );
}

/**
 * A value as a person would type it: text as it stands, and anything else as JSON.
 * @param {Json | undefined} value
 */
export const plain = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/**
 * @param {Json | undefined} value
 * @returns {value is Members}
 */
export const isMembers = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
