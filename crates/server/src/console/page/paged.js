// A list with filters and pages. Both are kept in the address, so that Back and a reload find it as it was.

import { withQuery } from "./api.js";
import { fill, h, reveal } from "./dom.js";
import { select } from "./forms.js";
import { form, submit } from "./parts.js";
import { SPANS } from "./words.js";

/** @typedef {{ content: Child, next: string | number | null }} Page */

/** @type {Map<string, string>} */
const lastSeen = new Map();

/**
 * The address of a list, with the filters and the page at which it was left.
 * @param {string} address
 */
export const asLeft = (address) => lastSeen.get(address) ?? address;

/**
 * @param {string} address
 * @param {URLSearchParams} query
 * @param {Record<string, import("./forms.js").Input<string>>} inputs
 * @param {(view: Record<string, string>, after: string | undefined) => Promise<Page>} load
 * @param {[string, string]} [turns] The names of the buttons that go back and on.
 */
export async function paged(address, query, inputs, load, [back, on] = ["Newer", "Older"]) {
  const element = h("div", "stack loose");
  const read = () => Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value().trim()]));

  /**
   * @param {Record<string, string>} view
   * @param {string[]} trail Where each page after the first starts.
   */
  const draw = async (view, trail) => {
    const { content, next } = await load(view, trail.at(-1));
    const here = withQuery(address, { ...view, pages: trail.join(" ") });
    lastSeen.set(address, here);
    if (element.isConnected) history.replaceState(null, "", here);
    const turn = async (/** @type {string} */ pressed) => {
      await draw(view, pressed === "on" ? [...trail, String(next)] : trail.slice(0, -1));
      reveal(element);
      scrollTo(0, 0);
    };
    const buttons = [trail.length > 0 && submit(back, "back", ""), next !== null && submit(on, "on", "")];
    fill(element, content, buttons.some(Boolean) && form(turn, h("div", "row", h("span", "muted", `Page ${trail.length + 1}`), h("span", "push"), buttons)));
  };
  await draw(read(), query.get("pages")?.split(" ") ?? []);

  // What the old filters found must not stand under the new ones.
  const filter = () =>
    draw(read(), []).catch((error) => {
      fill(element);
      throw error;
    });
  return { element, filter };
}

/**
 * The choices that most lists offer. Each applies its form as soon as it changes.
 * @param {Visit} visit
 */
export function commonFilters({ site, query }) {
  /** @type {[string, string][]} */
  const spans = SPANS.map(({ name, label }) => [name, label]);
  return {
    assistant: choice("Assistant", [["", "All"], ...site.assistants], query.get("assistant")),
    span: choice("Period", [["", "Any time"], ...spans], query.get("span")),
  };
}

/**
 * @param {string} label
 * @param {(string | [string, string])[]} choices
 * @param {string | null} value
 */
export function choice(label, choices, value) {
  /** @type {import("./forms.js").Input<string>} */
  const input = select(label, choices, value, { change: () => input.element.closest("form")?.requestSubmit() });
  return input;
}
