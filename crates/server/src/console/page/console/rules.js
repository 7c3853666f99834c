// A form to try a ruleset, and its findings.

import { api } from "../api.js";
import { fill, h, icon, reveal } from "../dom.js";
import { fields, grid, json, names, segments, select, text } from "../forms.js";
import { badge, card, code, empty, folded, form, heading, submit, table } from "../parts.js";
import { finding, resolutions } from "../steps.js";
import { count, plain } from "../words.js";

/** @returns {Promise<Child>} */
export async function rules() {
  /** @type {Ruleset[]} */
  const rulesets = await api("rules");
  const summary = "Try a ruleset on data of your own. Nothing is written.";
  if (!rulesets.length) return [heading("Rules", summary), empty("sliders", "This project has no ruleset", "Write one in ", code("rules/NAME.ruleset.yaml"), ".")];
  const content = h("div", "stack loose");
  const change = (/** @type {string} */ id) => fill(content, rulesets.filter((each) => each.id === id).map(bench));
  const inUse = rulesets.find(({ entities }) => entities.some(({ schema }) => schema));
  const chosen = select("Ruleset", rulesets.map(({ id, version }) => [id, `${id} ${version}`]), inUse?.id, { change });
  change(chosen.value());
  return [heading("Rules", summary, chosen.element), content];
}

/** @param {Ruleset} ruleset */
function bench({ id, entities, rules: listed }) {
  const [trial, found] = [h("div"), h("div", "stack")];
  const change = (/** @type {string} */ name) => {
    fill(found, h("p", "muted", "Evaluate some data to see what the rules find."));
    fill(trial, entities.filter((each) => each.name === name).map((each) => trialForm(id, each, found)));
  };
  const entity = select("Entity", entities.map(({ name }) => name), null, { change });
  change(entity.value());
  const rows = listed.map((rule) => [[code(rule.id), h("div", "muted", rule.title)], rule.kind, rule.severity, rule.code && h("span", "nowrap", rule.code)]);
  return [
    h("div", "split halves", card("Data", entity.element, trial), card("Findings", found)),
    card(count(listed.length, "rule"), table("Rules", ["Rule", "Kind", "Severity", "Code"], rows)),
  ];
}

/**
 * @param {string} ruleset
 * @param {Ruleset["entities"][number]} entity
 * @param {HTMLElement} found
 */
function trialForm(ruleset, { name, operations, schema }, found) {
  const operation = select("Operation", operations);
  const [id, roles] = [text("Actor"), text("Roles")];
  const [original, ctx, locale] = [json("original"), json("ctx"), text("Locale")];
  const slot = h("div");
  const [formed, raw] = [schema && fields(schema), json("data", {}, { rows: 8 })];
  const editor = () => (formed && way.value() === "form" ? formed : raw);
  const way = segments("How to give the data", [["form", "Form"], ["json", "JSON"]], "form", () => fill(slot, editor().element));

  /** @param {Resolution[]} given */
  const evaluate = async (given) => {
    const actor = { id: id.value() || undefined, roles: names(roles.value()) };
    const request = { entity: name, operation: operation.value(), data: editor().value(), original: original.value(), ctx: ctx.value(), actor, locale: locale.value() || undefined, resolutions: given };
    /** @type {Evaluation} */
    const evaluation = await api("rules", { ruleset, request });
    const resolved = resolutions(evaluation.findings);
    const again = resolved.element.hasChildNodes() && form(() => evaluate([...given, ...resolved.value()]), resolved.element, h("div", {}, submit("Evaluate with these", "", "")));
    reveal(fill(found, report(evaluation), again));
  };
  return form(
    () => evaluate([]),
    grid(operation, id, roles),
    formed && way.element,
    fill(slot, editor().element),
    folded("More", grid(original, ctx, locale)),
    h("div", {}, submit("Evaluate")),
  );
}

/** @param {Evaluation} evaluation */
function report({ decision, findings, effects, commands }) {
  const verdict = decision === "allow" ? badge("green", icon("tick"), "allow") : badge("red", icon("cross"), "deny");
  const rows = effects.map(({ field, value, set, rule }) => [code(field), plain(set ?? value), code(rule)]);
  return [
    h("div", "row decision", verdict, h("span", "muted", count(findings.length, "finding"))),
    findings.map(finding),
    rows.length > 0 && table("Effects", ["Field", "Becomes", "By the rule"], rows),
    commands.length > 0 && folded(`${count(commands.length, "command")} for the application`, h("pre", {}, JSON.stringify(commands, null, 2))),
  ];
}
