// The same steps under another contract, side by side.

import { fill, h, reveal } from "../dom.js";
import { checkbox, grid, limit } from "../forms.js";
import { badge, card, code, form, outcomeBadge, submit, table } from "../parts.js";
import { stepLine } from "../steps.js";
import { LIMITS, count } from "../words.js";

/** @param {Changes} changes */
export function describeChanges(changes) {
  const limits = LIMITS.filter(([name]) => name in changes).map(([name, label]) => `${label.toLowerCase()} ${changes[name]}`);
  const switches = Object.entries(changes.enabled ?? {}).map(([tool, isOn]) => `${tool} ${isOn ? "on" : "off"}`);
  return [...limits, ...switches].join(", ");
}

/** @param {Replayed} now */
export function describeLeft({ left }) {
  const limited = LIMITS.filter(([name]) => left[name] !== null);
  return limited.map(([name, label]) => count(left[name] ?? 0, label.toLowerCase().slice(0, -1))).join(", ");
}

/**
 * @param {Contract} contract
 * @param {Attempt} attempt
 * @param {Replayed} now
 * @param {Changes | undefined} proposed
 * @param {(attempt: Attempt) => Promise<Replayed>} replay
 * @param {((changes: Changes) => Promise<void>) | null} adopt Goes on under the other contract.
 */
export function comparison(contract, attempt, now, proposed, replay, adopt) {
  const limits = LIMITS.map(([name, label]) => ({ name, ...limit(label, proposed?.[name] ?? now.limits[name]) }));
  const switches = contract.tools.map((tool) => ({ tool, ...checkbox([code(tool.name), " is on"], attempt.changes.enabled?.[tool.name] ?? tool.enabled) }));
  const place = h("div", "stack comparison");

  const compare = async () => {
    fill(place);
    const limited = limits.filter(({ name, value }) => value() !== undefined && value() !== contract.limits[name]);
    const switched = switches.filter(({ tool, value }) => value() !== tool.enabled);
    /** @type {Changes} */
    const changes = {
      ...Object.fromEntries(limited.map(({ name, value }) => [name, value()])),
      enabled: Object.fromEntries(switched.map(({ tool, value }) => [tool.name, value()])),
    };
    const other = await replay({ ...attempt, changes });
    const titles = [attempt.changes, changes].map((each) => (describeChanges(each) ? `With ${describeChanges(each)}` : "As written"));
    const goOn = adopt && form(() => adopt(changes), h("div", {}, submit("Go on under this change", "", "")));
    reveal(fill(place, sideBySide(titles, now, other), goOn));
  };
  const controls = form(compare, grid(...limits), h("div", "row wide-gaps", switches.map((each) => each.element)), h("div", {}, submit("Replay and compare", "", "")));
  return card(["What if the contract were different?", h("small", "muted", "The same steps, replayed")], controls, place);
}

/**
 * @param {string[]} titles
 * @param {...Replayed} both
 */
function sideBySide(titles, ...both) {
  const length = Math.max(...both.map(({ steps }) => steps.length));
  const rows = Array.from({ length }, (_, index) => {
    const steps = both.map((each) => each.steps[index]);
    const [ours, theirs] = steps.map((step) => JSON.stringify([step?.verdict, step?.codes]));
    const number = ours === theirs ? index + 1 : h("strong", { class: "differs", title: "This step differs" }, index + 1);
    return [number, ...steps.map((step) => (step ? stepLine(step) : h("span", "muted", "not reached")))];
  });
  const endings = both.map(({ result }) =>
    result ? h("div", "row", outcomeBadge(result), result.reason && code(result.reason)) : badge("amber", "no outcome yet"),
  );
  return table("Comparison", ["Step", ...titles], [...rows, ["Outcome", ...endings], ["Left", ...both.map(describeLeft)]]);
}
