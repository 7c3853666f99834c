// The pieces that every page is made of.

import { fill, freshId, h, icon } from "./dom.js";
import { OUTCOMES, isMembers, plain } from "./words.js";

/** A list or an object of more characters than this is folded away. */
const LONG = 160;

/**
 * @param {string} title
 * @param {Child} summary
 * @param {...Child} controls
 */
export function heading(title, summary, ...controls) {
  const words = h("div", {}, h("h1", {}, title), h("p", "muted", summary));
  return h("header", "heading", words, h("div", "row", controls));
}

/**
 * @param {string | [string, Child]} title With what stands beside it, if anything does.
 * @param {...Child} children
 */
export function card(title, ...children) {
  const [words, beside] = typeof title === "string" ? [title] : title;
  return h("section", "card", h("div", "card-head", h("h2", {}, words), beside), children);
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export const badge = (tone, ...children) => h("span", `badge ${tone}`, children);

/** @param {Child} text */
export const code = (text) => h("code", {}, text);

/**
 * One of Remit's messages, whose backticks mark names.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? code(part) : part));

/**
 * The same as a paragraph. It starts with a capital, unless it starts with a name.
 * @param {string} text
 * @param {string} [kind]
 */
export const sentence = (text, kind = "") => h("p", kind, prose(text.charAt(0).toUpperCase() + text.slice(1)));

/** @param {string} outcome */
export const lookOf = (outcome) => OUTCOMES.get(outcome) ?? { tone: "grey", icon: "dash", means: "" };

/** @param {Ending} ending */
export function outcomeBadge({ outcome, label, since, shadow }) {
  if (since === "expired") return badge("grey", icon("clock"), "expired");
  const look = lookOf(outcome);
  const shown = badge(look.tone, icon(look.icon), label ?? outcome, outcome === "stopped" && " · unresolved", shadow && " · shadow");
  shown.dataset.outcome = outcome;
  return shown;
}

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export const notice = (tone, ...children) => h("div", `notice ${tone}`, children);

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Error ? error.message : String(error);
  const words = text.includes("\n") ? h("pre", {}, text) : sentence(text);
  return h("div", { class: "notice red failure", role: "alert" }, icon("alert"), words);
}

/**
 * @param {import("./dom.js").IconName} name
 * @param {string} title
 * @param {...Child} advice
 */
export const empty = (name, title, ...advice) => h("div", "empty", icon(name), h("h2", {}, title), h("p", "muted", advice));

/**
 * A table that scrolls sideways where it must. A column whose name starts with `>` holds figures.
 * @param {string} label
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(label, columns, rows) {
  const kind = (/** @type {number} */ index) => (columns[index]?.startsWith(">") ? "figures" : "");
  const head = columns.map((name, index) => h("th", { scope: "col", class: kind(index) }, name.replace(">", "")));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell, index) => h("td", kind(index), cell))));
  const whole = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, whole);
}

/**
 * Names with their values. Those with no value are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h("dl", "facts", given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/**
 * The members of an object in a row.
 * @param {Json | undefined} value
 * @param {boolean} [inFull] Nothing is folded away, as when a person must agree to it.
 */
export function members(value, inFull) {
  if (!isMembers(value)) return value !== null && value !== undefined && h("div", "members", code(plain(value)));
  const shown = Object.entries(value).map(([name, each]) =>
    !inFull && typeof each === "object" && plain(each).length > LONG
      ? folded(name, h("pre", {}, JSON.stringify(each, null, 2)))
      : h("span", "member", h("span", "muted", name), " ", plain(each)),
  );
  return shown.length > 0 && h("div", "members", shown);
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [note]
 */
export const tile = (label, value, note) => h("div", "card tile", h("span", "muted", label), h("strong", {}, value), h("small", "muted", note));

/**
 * @param {string} summary
 * @param {...Child} children
 */
export const folded = (summary, ...children) => h("details", {}, h("summary", {}, summary), h("div", "stack", children));

/**
 * @param {Child} label
 * @param {(event: Event) => unknown} click
 * @param {string} [kind]
 */
export const button = (label, click, kind = "") => h("button", { type: "button", class: `button ${kind}`, click }, label);

/**
 * @param {Child} label
 * @param {string} [value] Tells a form's handler which button was pressed.
 * @param {string} [kind]
 */
export const submit = (label, value, kind = "primary") => h("button", { class: `button ${kind}`, value }, label);

/** Something that a person must put right in one field. Its form says so there. */
export class Mistake extends Error {
  /**
   * @param {{ element: HTMLElement }} input
   * @param {string} message
   */
  constructor({ element }, message) {
    super(message);
    this.field = element;
  }

  /** Says it at the field, and gives a way to take that back. */
  show() {
    const control = this.field.querySelector("input, select, textarea");
    const note = h("div", { class: "mistake", role: "alert", id: freshId() }, sentence(this.message));
    const hint = control?.getAttribute("aria-describedby") ?? "";
    this.field.closest("details")?.setAttribute("open", "");
    // Within a label, it would become part of the control's name.
    if (this.field instanceof HTMLLabelElement) this.field.after(note);
    else this.field.append(note);
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-describedby", `${note.id} ${hint}`);
    return () => {
      note.remove();
      control?.removeAttribute("aria-invalid");
      control?.setAttribute("aria-describedby", hint);
    };
  }
}

/**
 * A form that is sent once at a time, and shows why when that fails.
 * @param {(pressed: string) => unknown} send It may throw a `Mistake`, or several as an `AggregateError`.
 * @param {...Child} children
 */
export function form(send, ...children) {
  const problem = h("div", "problem");
  const element = h("form", { class: "stack", novalidate: true }, children, problem);
  /** @type {(() => void)[]} */
  let shown = [];
  // The second half of a double click was aimed at whatever stood here before the first.
  element.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target instanceof Element && event.target.closest("button:not(.quiet)")) event.preventDefault();
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    shown.splice(0).forEach((takeBack) => takeBack());
    try {
      await send(event.submitter?.getAttribute("value") ?? "");
    } catch (error) {
      const mistakes = (error instanceof AggregateError ? error.errors : [error]).filter((each) => each instanceof Mistake);
      shown = mistakes.map((each) => each.show());
      if (mistakes.length) /** @type {HTMLElement | null} */ (element.querySelector("[aria-invalid]"))?.focus();
      else fill(problem, failure(error));
    }
    element.ariaBusy = null;
  });
  return element;
}

/** @param {string} run */
export const runAddress = (run) => `#/runs/${encodeURIComponent(run)}`;

/** @param {string} run One of its runs. */
export const conversationAddress = (run) => `#/conversations/${encodeURIComponent(run)}`;
