// Choosing an assistant, a request, and the outcome that one intends.

import { fill, h, icon } from "../dom.js";
import { blame, checkbox, fields, grid, instant, json, names, segments, select, text } from "../forms.js";
import { Mistake, button, card, code, failure, folded, form, outcomeBadge, submit } from "../parts.js";
import { OUTCOMES, isMembers } from "../words.js";

/**
 * @param {LabProject} project
 * @param {(attempt: Attempt) => Promise<void>} start
 * @param {Attempt} [last] The attempt before, whose request is offered again.
 */
export function setUp({ assistants, scenarios, problems }, start, last) {
  const [editor, list] = [h("div"), h("div", "choices")];

  /** @param {string | undefined} name */
  const chooseAssistant = (name) => {
    const contract = assistants.find((each) => each.name === name) ?? assistants[0];
    if (!contract) return;
    const own = scenarios.filter(({ request }) => request.assistant === contract.name);
    // Most tools need an actor, so a request of one's own begins with that of a scenario.
    const request = { assistant: contract.name, message: "", actor: own[0]?.request.actor };
    const blank = { name: "A request of your own", request, results: [], outcome: "answered", script: [] };
    const choices = [blank, ...own].map((scenario) => {
      const summary = scenario === blank ? "Write the user's message yourself" : scenario.request.message;
      const choice = button([h("strong", {}, scenario.name), h("small", "muted", summary)], () => {
        choices.forEach((each) => (each.ariaPressed = String(each === choice)));
        fill(editor, requestForm(contract, scenario, start)).querySelector("textarea")?.focus();
      }, "choice");
      choice.ariaPressed = String(scenario === blank);
      return choice;
    });
    fill(list, choices);
    const again = last?.request.assistant === contract.name && { ...blank, ...last, outcome: last.intended };
    fill(editor, requestForm(contract, again || blank, start));
  };

  const assistant = select("Assistant", assistants.map(({ name }) => name), last?.request.assistant, { change: chooseAssistant });
  chooseAssistant(assistant.value());
  return h("div", "split setup", card("Start from", assistant.element, problems && failure(problems), list), editor);
}

/**
 * @param {Contract} contract
 * @param {Scenario} scenario
 * @param {(attempt: Attempt) => Promise<void>} start
 */
function requestForm(contract, { request, results, outcome, script }, start) {
  const message = text("The user's message", request.message, { rows: 2 });
  const input = fields(contract.input, request.input);
  const id = text("Actor", request.actor?.id);
  const roles = text("Roles", request.actor?.roles?.join(", "), { suggestions: [...new Set(contract.tools.flatMap((tool) => tool.roles))] });
  const tenant = text("Tenant", request.actor?.tenant, { optional: true });
  const grants = contract.tools.filter(({ effect }) => effect === "write").map((tool) => grantBox(tool, request.grants ?? []));
  const readOnly = checkbox("Read only: rule out every write", request.read_only);
  // Fixed, so that a replay and a saved scenario see the evidence as this attempt does.
  const now = instant("Now", request.now ?? new Date().toISOString().replace(/\.\d+/, ""), { hint: "The time that dates evidence and rules" });
  const locale = text("Locale", request.locale, { optional: true });
  const fixtures = json("Results of outside back ends", results, { hint: "JSON, as a scenario's results" });
  const offered = [...OUTCOMES.keys()].filter((each) => each === outcome || !["failed", "refused", "awaiting-confirmation", "guarded"].includes(each));
  const intended = segments("The outcome you intend", offered.map((each) => [each, outcomeBadge({ outcome: each })]), outcome);
  intended.element.className = "intentions";

  const send = () => {
    if (!message.value().trim()) throw new Mistake(message, "Write what the user asks.");
    return start({
      request: {
        assistant: contract.name,
        message: message.value(),
        input: input.value(),
        actor: { id: id.value() || null, roles: names(roles.value()), tenant: tenant.value() || null },
        grants: grants.flatMap((grant) => grant.value()),
        read_only: readOnly.value(),
        locale: locale.value() || null,
        now: now.value() ?? null,
      },
      results: /** @type {Fixture[]} */ (/** @type {unknown} */ (fixtures.value() ?? [])),
      changes: {},
      moves: [],
      intended: intended.value(),
      script: message.value() === request.message ? script : [],
    }).catch(blame(/^results/, fixtures));
  };
  const part = (/** @type {string} */ title, /** @type {Child} */ content) => h("div", "stack tight part", h("h3", {}, title), content);
  return card(
    "The request",
    form(
      send,
      message.element,
      input.element.hasChildNodes() && part("Input from the application", input.element),
      part("Who asks", grid(id, roles, tenant)),
      grants.length > 0 && part("What the application authorizes", [grants.map((grant) => grant.element), readOnly.element]),
      folded("More", grid(now, locale, fixtures)),
      part("The outcome you intend", intended.element),
      h("div", {}, submit(["Start", icon("arrow")])),
    ),
  );
}

/**
 * Keeps a scenario's own grants of the tool, or else gives one for any arguments.
 * @param {Tool} tool
 * @param {Grant[]} grants
 */
function grantBox({ name }, grants) {
  const own = grants.filter(({ tool }) => tool === name);
  const narrowed = own.flatMap((grant) => (isMembers(grant.arguments) && Object.keys(grant.arguments).length ? [JSON.stringify(grant.arguments)] : []));
  const box = checkbox(["Grant ", code(name), narrowed.length > 0 && [" for ", code(narrowed.join(", "))]], own.length > 0);
  return { element: box.element, value: () => (box.value() ? (own.length ? own : [{ tool: name }]) : []) };
}
