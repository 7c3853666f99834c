// Inputs, and forms made from JSON Schemas. They pass on what is typed, right or wrong: the referee judges it.

import { freshId, h } from "./dom.js";
import { isMembers, parseJson, plain } from "./words.js";

const MAX_FILE_BYTES = 16 << 20;

/**
 * @template Value
 * @typedef {{ element: HTMLElement, value: () => Value }} Input
 */

/** @typedef {{ hint?: string, optional?: boolean, rows?: number, suggestions?: string[], type?: string }} Options */

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Options} options
 */
function labelled(label, control, { hint, optional, rows }) {
  control.id = freshId();
  const note = hint ? h("small", { class: "muted", id: freshId() }, hint) : null;
  if (note) control.setAttribute("aria-describedby", note.id);
  const title = h("div", "label", h("label", { for: control.id }, label), optional && h("small", "muted", "optional"));
  return h("div", rows ? "field wide" : "field", title, control, note);
}

/**
 * @param {string} label
 * @param {string | null} [value]
 * @param {Options} [options]
 * @returns {Input<string>}
 */
export function text(label, value, options = {}) {
  const { rows, suggestions = [], type } = options;
  const list = suggestions.length ? h("datalist", { id: freshId() }, suggestions.map((each) => h("option", { value: each }))) : null;
  const control = rows ? h("textarea", { rows }) : h("input", { type, list: list?.id, autocomplete: "off" });
  control.value = value ?? "";
  const element = labelled(label, control, options);
  if (list) element.append(list);
  return { element, value: () => control.value };
}

/**
 * @param {string} label
 * @param {(string | [string, string])[]} choices Each a value, or a value and its words.
 * @param {string | null} [value]
 * @param {Options & { change?: (value: string) => unknown }} [options]
 * @returns {Input<string>}
 */
export function select(label, choices, value, options = {}) {
  const control = h("select");
  control.addEventListener("change", () => options.change?.(control.value));
  for (const choice of choices) {
    const [name, words] = typeof choice === "string" ? [choice, choice] : choice;
    control.add(new Option(words, name, false, name === value));
  }
  return { element: labelled(label, control, options), value: () => control.value };
}

/**
 * @param {Child} label
 * @param {boolean} [checked]
 * @returns {Input<boolean>}
 */
export function checkbox(label, checked) {
  const control = h("input", { type: "checkbox", checked });
  return { element: h("label", "checkbox", control, h("span", {}, label)), value: () => control.checked };
}

/**
 * The text of a file, gzipped or not, in UTF-8 or UTF-16.
 * @param {string} label
 * @param {Options} options
 * @returns {Input<Promise<string>>}
 */
export function file(label, options) {
  const control = h("input", { type: "file" });
  const value = async () => {
    const chosen = control.files?.[0];
    if (!chosen) throw new Error("choose a file first");
    const isPacked = (await markOf(chosen)) === "31,139";
    const whole = await bounded(isPacked ? chosen.stream().pipeThrough(new DecompressionStream("gzip")) : chosen.stream());
    const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[await markOf(whole)] ?? "utf-8";
    return new TextDecoder(encoding).decode(await whole.arrayBuffer());
  };
  return { element: labelled(label, control, options), value };
}

/**
 * A file's first two bytes, which tell its packing or its encoding.
 * @param {Blob} blob
 */
const markOf = async (blob) => new Uint8Array(await blob.slice(0, 2).arrayBuffer()).join();

/**
 * All that a stream holds, within the limit. A small file may unpack to any size.
 * @param {ReadableStream<Uint8Array<ArrayBuffer>>} stream
 */
async function bounded(stream) {
  const reader = stream.getReader();
  const chunks = [];
  const next = () => reader.read().catch(() => Promise.reject(new Error("the file is cut short or damaged")));
  for (let size = 0, read = await next(); !read.done; read = await next()) {
    size += read.value.length;
    if (size > MAX_FILE_BYTES) throw new Error("the file has more than 16 MiB; use the command line for it");
    chunks.push(read.value);
  }
  return new Blob(chunks);
}

/**
 * Radio buttons that look like one bar.
 * @param {string} label
 * @param {[string, Child][]} choices
 * @param {string} value
 * @param {(value: string) => unknown} [change]
 * @returns {Input<string>}
 */
export function segments(label, choices, value, change) {
  const name = freshId();
  const radios = choices.map(([choice, words]) => {
    const choose = () => {
      value = choice;
      change?.(choice);
    };
    return h("label", {}, h("input", { type: "radio", name, checked: choice === value, change: choose }), words);
  });
  return { element: h("div", { class: "segments", role: "radiogroup", "aria-label": label }, radios), value: () => value };
}

/**
 * @param {string} label
 * @param {unknown} [value]
 * @param {Options} [options]
 * @returns {Input<Json | undefined>}
 */
export function json(label, value, options = {}) {
  const input = text(label, JSON.stringify(value, null, 2), { rows: 3, hint: "JSON", ...options });
  input.element.classList.add("mono");
  const read = () => {
    try {
      return input.value().trim() ? parseJson(input.value()) : undefined;
    } catch (cause) {
      throw new Error(`\`${label}\` is not JSON: ${cause instanceof Error ? cause.message : ""}`, { cause });
    }
  };
  return { element: input.element, value: read };
}

/**
 * The input for one value. Left empty, it gives no value.
 * @param {string} label
 * @param {Schema} schema
 * @param {Json | undefined} value
 * @param {boolean} [optional]
 * @returns {Input<Json | undefined>}
 */
export function fromSchema(label, schema, value, optional) {
  const types = [schema.type].flat();
  const type = types.find((each) => each !== "null");
  const options = { hint: schema.description, optional: optional || types.includes("null") };
  const choices = schema.enum?.filter((each) => each !== null) ?? (type === "boolean" ? [true, false] : null);
  if (choices) {
    const input = select(label, [["", "—"], ...choices.map(plain)], plain(value), options);
    return { ...input, value: () => choices.find((each) => plain(each) === input.value()) };
  }
  if (type === "object" && schema.properties) {
    const inner = fields(schema, value);
    const read = () => (Object.keys(inner.value()).length ? inner.value() : undefined);
    return { element: h("fieldset", "wide", h("legend", {}, label), inner.element), value: read };
  }
  if (type !== "string" && type !== "number" && type !== "integer") return json(label, value, { optional });
  const rows = /^sql$|_json$/.test(label) ? 3 : undefined;
  const input = text(label, plain(value ?? undefined), { ...options, rows, suggestions: schema.examples?.map(plain) });
  const read = () => {
    const typed = input.value();
    if (!typed) return undefined;
    return type !== "string" && /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/.test(typed) ? parseJson(typed) : typed;
  };
  return { ...input, value: read };
}

/**
 * The inputs for an object.
 * @param {Schema} schema
 * @param {Json} [value]
 * @returns {Input<Members>}
 */
export function fields(schema, value) {
  const given = new Map(Object.entries(isMembers(value) ? value : {}));
  const inputs = Object.entries(schema.properties ?? {}).map(([name, each]) => ({
    name,
    ...fromSchema(name, each, given.get(name), !schema.required?.includes(name)),
  }));
  const read = () => inputs.map(({ name, value }) => [name, value()]).filter(([, each]) => each !== undefined);
  return { element: grid(...inputs), value: () => Object.fromEntries(read()) };
}

/** @param {...({ element: HTMLElement } | null | false)} inputs */
export const grid = (...inputs) => h("div", "fields", inputs.map((input) => input && input.element));

/**
 * The names in a list with commas.
 * @param {string} typed
 */
export const names = (typed) => typed.split(",").map((name) => name.trim()).filter(Boolean);
