// Inputs, and forms made from JSON Schemas. Asked for its value, an input that cannot be read throws a `Mistake`.

import { freshId, h } from "./dom.js";
import { Mistake } from "./parts.js";
import { readMoment, readNumber } from "./reading.js";
import { figure, isMembers, parseJson, plain } from "./words.js";

/** The highest limit that a contract can have. */
const MAX_COUNT = 2 ** 32 - 1;

/**
 * @template Value
 * @typedef {{ element: HTMLElement, value: () => Value }} Input
 */

/** @typedef {{ hint?: string, optional?: boolean, rows?: number, suggestions?: string[], placeholder?: string, type?: string }} Options */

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
  const { rows, suggestions = [], placeholder, type } = options;
  const list = suggestions.length ? h("datalist", { id: freshId() }, suggestions.map((each) => h("option", { value: each }))) : null;
  const control = rows ? h("textarea", { rows }) : h("input", { type, placeholder, list: list?.id, autocomplete: "off" });
  control.value = value ?? "";
  const element = labelled(label, control, options);
  if (list) element.append(list);
  return { element, value: () => control.value };
}

/**
 * An input whose text is read as something else. Left empty, it gives no value.
 * @template Value
 * @param {Input<string>} input
 * @param {(typed: string) => Value | undefined} read
 * @param {string} advice What to say if that gives nothing.
 * @returns {Input<Value | undefined>}
 */
function readAs(input, read, advice) {
  const value = () => {
    if (!input.value().trim()) return undefined;
    const found = read(input.value());
    if (found === undefined) throw new Mistake(input, advice);
    return found;
  };
  return { element: input.element, value };
}

/**
 * @param {string} label
 * @param {number | null | undefined} value
 */
export function limit(label, value) {
  const read = (/** @type {string} */ typed) => [Number(readNumber(typed))].find((it) => Number.isInteger(it) && it >= 0 && it <= MAX_COUNT);
  return readAs(text(label, String(value ?? "")), read, `Write a whole number, from 0 to ${figure(MAX_COUNT)}.`);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {Options} options
 */
export const instant = (label, value, options) =>
  readAs(text(label, value, options), readMoment, "Write a date, a time and a zone, such as 2026-03-04 10:00 UTC or 2026-03-04T11:00+01:00.");

/**
 * Has a field answer for the server's complaint about the member of the body that it filled.
 * @param {RegExp} place Matches the member's path.
 * @param {{ element: HTMLElement }} input
 * @returns {(error: unknown) => never}
 */
export const blame = (place, input) => (error) => {
  const [, path = "", cause] = /^the body is wrong at `([^`]*)`: (.*)/s.exec(error instanceof Error ? error.message : "") ?? [];
  if (!cause || !place.test(path)) throw error;
  const within = path.replace(place, "").replace(/^\./, "");
  const words = cause.replace("invalid type: ", "it has ").replace(/\ba sequence\b|\bsequence\b/g, "a list").replace(/\ba map\b|\bmap\b|\bstruct \w+/g, "an object");
  throw new Mistake(input, within ? `At \`${within}\`: ${words}` : words);
};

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
 * A file's text in UTF-8. It may be gzipped, or in UTF-16.
 * @param {string} label
 * @param {number} most The bytes that the server takes.
 * @param {Options} options
 * @returns {Input<Promise<Blob>>}
 */
export function file(label, most, options) {
  const control = h("input", { type: "file" });
  const element = labelled(label, control, options);
  const value = async () => {
    const chosen = control.files?.[0];
    if (!chosen) throw new Mistake({ element }, "Choose a file first.");
    const isPacked = (await markOf(chosen)) === "31,139";
    const stream = isPacked ? chosen.stream().pipeThrough(new DecompressionStream("gzip")) : chosen.stream();
    const whole = await bounded(stream, 2 * most + 2).catch(() => Promise.reject(new Mistake({ element }, "The file is cut short or damaged.")));
    const encoding = whole && ({ "255,254": "utf-16le", "254,255": "utf-16be" }[await markOf(whole)] ?? "utf-8");
    const recoded = whole && new Blob([new TextDecoder(encoding).decode(await whole.arrayBuffer())]);
    if (recoded && recoded.size <= most) return recoded;
    const size = most < 2 ** 20 ? `${figure(most)} bytes` : `${figure(most / 2 ** 20)} MiB`;
    throw new Mistake({ element }, `The file has more than ${size}, which is all that this server takes. Split it, or use \`remit audit\`.`);
  };
  return { element, value };
}

/**
 * A file's first two bytes, which tell its packing or its encoding.
 * @param {Blob} blob
 */
const markOf = async (blob) => new Uint8Array(await blob.slice(0, 2).arrayBuffer()).join();

/**
 * All that a stream holds, or nothing if that is too much. A small file may unpack to any size.
 * @param {ReadableStream<Uint8Array<ArrayBuffer>>} stream
 * @param {number} most
 */
async function bounded(stream, most) {
  const reader = stream.getReader();
  const chunks = [];
  for (let size = 0, read = await reader.read(); !read.done; read = await reader.read()) {
    size += read.value.length;
    if (size > most) return undefined;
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
      const hint = /[“”‘’]/.test(input.value()) ? "Its quotes must be straight ones." : cause instanceof Error && cause.message;
      throw new Mistake(input, `This is not JSON. ${hint || ""}`);
    }
  };
  return { element: input.element, value: read };
}

/**
 * The input for one value. Left empty, it gives no value.
 * @param {string} label
 * @param {Schema} schema
 * @param {Json | undefined} value
 * @param {{ optional?: boolean, asModel?: boolean }} [manner] A model may give text for a number, and be told off for it.
 * @returns {Input<Json | undefined>}
 */
export function fromSchema(label, schema, value, { optional, asModel } = {}) {
  const types = [schema.type].flat();
  const type = types.find((each) => each !== "null");
  const options = { hint: schema.description, optional: optional || types.includes("null") };
  const choices = schema.enum?.filter((each) => each !== null) ?? (type === "boolean" ? [true, false] : null);
  if (choices) {
    const input = select(label, [["", "—"], ...choices.map(plain)], plain(value), options);
    return { ...input, value: () => choices.find((each) => plain(each) === input.value()) };
  }
  if (type === "object" && schema.properties) {
    const inner = fields(schema, value, asModel);
    const read = () => (Object.keys(inner.value()).length ? inner.value() : undefined);
    return { element: h("fieldset", "wide", h("legend", {}, label), inner.element), value: read };
  }
  if (type !== "string" && type !== "number" && type !== "integer") return json(label, value, { optional });
  const rows = /^sql$|_json$/.test(label) ? 3 : undefined;
  const input = text(label, plain(value ?? undefined), { ...options, rows, suggestions: schema.examples?.map(plain) });
  if (type === "string") return { ...input, value: () => input.value() || undefined };
  const read = (/** @type {string} */ typed) => readNumber(typed) ?? (asModel || types.includes("string") ? typed : undefined);
  return readAs(input, read, "Write the number with no comma or currency, such as 30000 or 12.5.");
}

/**
 * The inputs for an object.
 * @param {Schema} schema
 * @param {Json} [value]
 * @param {boolean} [asModel]
 * @returns {Input<Members>}
 */
export function fields(schema, value, asModel) {
  const given = new Map(Object.entries(isMembers(value) ? value : {}));
  const inputs = Object.entries(schema.properties ?? {}).map(([name, each]) => ({
    name,
    ...fromSchema(name, each, given.get(name), { optional: !schema.required?.includes(name), asModel }),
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
