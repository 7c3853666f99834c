// A form to try a ruleset, and its findings.

import { api } from "../api.js";
import { resolutions } from "../consent.js";
import { fill, h, icon, reveal } from "../dom.js";
import { fields, grid, json, names, segments, select, text } from "../forms.js";
import { Mistake, badge, card, code, empty, failure, folded, form, heading, submit, table } from "../parts.js";
import { finding, whoMayAccept } from "../steps.js";
import { count, isMembers, plain } from "../words.js";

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
  const data = dataEditor(schema);

  /**
   * @param {Resolution[]} given
   * @returns {Promise<Evaluation>}
   */
  const evaluate = (given) => {
    const actor = { id: id.value() || undefined, roles: names(roles.value()) };
    const request = { entity: name, operation: operation.value(), data: data.value(), original: object(original), ctx: object(ctx), actor, locale: locale.value() || undefined, resolutions: given };
    return api("rules", { ruleset, request });
  };

  /**
   * @param {Evaluation} evaluation
   * @param {Resolution[]} given Those that it was made with.
   */
  const show = (evaluation, given) => {
    const shown = h("div", "stack", report(evaluation));
    const resolved = resolutions(evaluation.findings);
    const resolve = async () => {
      const all = [...given, ...resolved.value()];
      if (all.length === given.length) throw new Error("tick a finding to resolve it");
      fill(shown);
      const next = await evaluate(all);
      const refused = resolved.inputs.filter((each) => each.agreed.value() && next.findings.some(({ rule, blocking }) => blocking && rule === each.finding.rule));
      if (!refused.length) return show(next, all);
      fill(shown, report(next));
      throw new AggregateError(refused.map((each) => whyRefused(each, names(roles.value()))));
    };
    reveal(fill(found, shown, resolved.inputs.length > 0 && form(resolve, resolved.element, h("div", {}, submit("Evaluate with these", "", "")))));
  };
  const send = async () => {
    fill(found, h("p", "muted", "There is no result for this data."));
    show(await evaluate([]), []);
  };
  return form(send, grid(operation, id, roles), data.element, folded("More", grid(original, ctx, locale)), h("div", {}, submit("Evaluate")));
}

/**
 * Why the rules did not take a resolution.
 * @param {ReturnType<typeof resolutions>["inputs"][number]} input
 * @param {string[]} roles The actor's.
 */
function whyRefused({ finding: { acceptableBy = [] }, agreed, why }, roles) {
  if (acceptableBy.length && !acceptableBy.some((role) => roles.includes(role))) {
    return new Mistake(agreed, `${whoMayAccept(acceptableBy)} Add it under Roles to try that.`);
  }
  return why && !why.value().trim() ? new Mistake(why, "The rule wants a reason.") : new Mistake(agreed, "The rules did not take this.");
}

/** @param {import("../forms.js").Input<Json | undefined>} input */
function object(input) {
  const value = input.value();
  if (value === undefined || isMembers(value)) return value;
  throw new Mistake(input, "Write an object, in braces.");
}

/**
 * The data as a form or as JSON. A switch takes it along.
 * @param {Schema | null} schema
 * @returns {import("../forms.js").Input<Members | undefined>}
 */
function dataEditor(schema) {
  const raw = (/** @type {Members | undefined} */ value) => {
    const input = json("data", value ?? {}, { rows: 8 });
    return { element: input.element, value: () => object(input) };
  };
  if (!schema) return raw({});
  const element = h("div", "stack");
  /** @type {import("../forms.js").Input<Members | undefined>} */
  let editor = fields(schema);

  /** @type {(way: string, problem?: unknown) => HTMLElement} */
  const draw = (way, problem) => {
    const change = (/** @type {string} */ wanted) => {
      try {
        const value = editor.value() ?? {};
        const other = wanted === "form" ? fields(schema, value) : raw(value);
        if (sorted(other.value()) !== sorted(value)) throw new Error("the form cannot hold all of this data, so it stays as JSON");
        editor = other;
        draw(wanted);
      } catch (error) {
        draw(way, error);
      }
      /** @type {HTMLElement | null} */ (element.querySelector(".segments :checked"))?.focus();
    };
    return fill(element, segments("How to give the data", [["form", "Form"], ["json", "JSON"]], way, change).element, problem ? failure(problem) : null, editor.element);
  };
  return { element: draw("form"), value: () => editor.value() };
}

/**
 * JSON in which the order of members makes no difference.
 * @param {Json | undefined} value
 */
const sorted = (value) => JSON.stringify(value, (_, each) => (isMembers(each) ? Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)) : each));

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
