// Builds elements. A string always becomes a text node, so nobody's words are ever read as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class. A function listens to the event of its name.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (typeof value === "string" || typeof value === "number") element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces what an element holds.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
  return parent;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [inOrder(String(child))] : [];
}

/**
 * Spells out the characters that turn text round, or a person could confirm other than what they read.
 * @param {string} text
 */
const inOrder = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`);

/**
 * Moves the keyboard, and a screen reader, to something that has just appeared.
 * @param {Element | null | undefined} element
 */
export function reveal(element) {
  if (!(element instanceof HTMLElement)) return;
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}

let ids = 0;

/** An id that no other element has. */
export const freshId = () => `id-${++ids}`;

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";

/** Strokes on a grid of 16. */
const ICONS = {
  tick: "m3.5 8.5 3 3 6-7",
  cross: "m4 4 8 8m0-8-8 8",
  dash: "M4.5 8h7",
  quote: "M6.5 8H3V4.5h3.5V8c0 2-1 3-2.5 3.5M13 8H9.5V4.5H13V8c0 2-1 3-2.5 3.5",
  bolt: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z",
  ask: "M5.5 6a2.5 2.5 0 1 1 3.7 2.2C8.4 8.7 8 9 8 10m0 2.7v.1",
  ban: `${RING}M3.8 12.2l8.4-8.4`,
  person: "M10.5 5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M3 14c0-5.5 10-5.5 10 0",
  stop: "M4 4h8v8H4z",
  shield: "M8 1.8 3 3.5V8c0 3 2 5 5 6.2 3-1.2 5-3.2 5-6.2V3.5z",
  clock: `${RING}M8 4.5V8l2.5 1.5`,
  alert: "M8 2 1.8 13.5h12.4zM8 6.5v3m0 2v.1",
  flask: "M5.5 2h5m-4 0v4.5L2.8 13a.7.7 0 0 0 .6 1h9.2a.7.7 0 0 0 .6-1L9.5 6.5V2M4.6 10h6.8",
  compass: `${RING}M10.5 5.5 9.2 9.2 5.5 10.5 6.8 6.8z`,
  chart: "M2 14h12M4 11V8m4 3V3m4 8V6",
  list: "M5.5 4H14M5.5 8H14m-8.5 4H14M2.3 4h.1m-.1 4h.1m-.1 4h.1",
  inbox: "M2 9l2-6h8l2 6v4H2zm0 0h3.5l1 1.8h3l1-1.8H14",
  page: "M3.5 2h6l3 3v9h-9zM6 9.5l1.5 1.5 2.5-3",
  sliders: "M2 5h6m3 0h3M2 11h3m3 0h6M9.5 3v4m-3 2v4",
  theme: `${RING}M8 2v12M8 5h4.8M8 8h6m-6 3h4.8`,
  chat: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  eye: "M1.5 8c3-6 10-6 13 0-3 6-10 6-13 0M9.8 8a1.8 1.8 0 1 1-3.6 0 1.8 1.8 0 0 1 3.6 0",
  undo: "M5.5 3 2.5 6l3 3m-3-3H10a3.5 3.5 0 0 1 0 7H7",
  arrow: "M3 8h10M9 4l4 4-4 4",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const [svg, path] = [document.createElementNS(space, "svg"), document.createElementNS(space, "path")];
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}
