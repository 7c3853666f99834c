// The forms in which a person does what a model would.

import { fill, h, icon } from "../dom.js";
import { blame, fields, fromSchema, grid, json, segments, select, text } from "../forms.js";
import { button, form, submit } from "../parts.js";
import { isMembers } from "../words.js";

/** @typedef {import("../forms.js").Input<Move>} Editor */

/** @type {["clarify" | "decline" | "hand_off", string, string][]} */
const ENDINGS = [
  ["clarify", "Clarify", "What you ask the user"],
  ["decline", "Decline", "Why you decline"],
  ["hand_off", "Hand off", "Why a person must take over"],
];

/**
 * @param {Contract} contract
 * @param {Replayed} now
 * @param {Move | undefined} first What the form starts with.
 * @param {Turn | undefined} scripted What a script does next.
 * @param {(move: Move) => Promise<void>} move
 */
export function composer(contract, now, first, scripted, move) {
  const place = h("div");
  const writes = contract.tools.filter(({ effect }) => effect === "write");
  const reads = contract.tools.filter((tool) => !writes.includes(tool));

  /** @type {(move: Move) => HTMLElement} */
  const show = ({ turn: draft = {}, fixture }) => {
    const [call] = draft.calls ?? [];
    /** @type {Map<string, [string, () => Editor]>} */
    const kinds = new Map();
    if (reads.length) kinds.set("read", ["Read", () => callEditor(reads, call, fixture)]);
    if (writes.length) kinds.set("write", ["Write", () => callEditor(writes, call, fixture)]);
    kinds.set("answer", ["Answer", () => answerEditor(contract, now, draft.answer ?? { text: draft.text })]);
    for (const [name, title, label] of ENDINGS) kinds.set(name, [title, () => wordsEditor(name, label, draft[name])]);
    kinds.set("other", ["Anything", () => turnEditor(contract, draft)]);

    // An editor is kept, so that looking at another kind of move loses nothing.
    /** @type {Map<string, Editor>} */
    const editors = new Map();
    const slot = h("div");
    const editorOf = (/** @type {string} */ kind) => {
      const editor = editors.get(kind) ?? kinds.get(kind)?.[1]() ?? turnEditor(contract, draft);
      editors.set(kind, editor);
      return editor;
    };
    const choose = (/** @type {string} */ kind) => fill(slot, editorOf(kind).element);
    const kind = segments("Kind of move", [...kinds].map(([name, [title]]) => [name, title]), kindOf(contract, draft) ?? [...kinds.keys()][0] ?? "", choose);
    choose(kind.value());
    const borrow = scripted && button("Fill in the script's move", () => show({ turn: scripted }).querySelector(/** @type {"button"} */ ("button.primary"))?.focus(), "quiet");
    const controls = h("div", "row", submit(["Propose", icon("arrow")]), borrow);
    const send = () => move(editorOf(kind.value()).value()).catch(blame(/^moves\[\d+\]\.turn/, editorOf(kind.value())));
    return fill(place, form(send, kind.element, slot, controls));
  };
  return show(first ?? {});
}

/**
 * The kind of form that can hold a turn.
 * @param {Contract} contract
 * @param {Turn} turn
 */
function kindOf({ tools, answer }, turn) {
  const [first] = Object.keys(turn);
  if (first === "text") return answer ? "other" : "answer";
  if (first === "answer") {
    const named = [...Object.keys(turn.answer?.fields ?? {}), ...(turn.answer?.claims ?? []).map(({ field }) => field)];
    return named.every((field) => answer?.some(({ name }) => name === field)) ? first : "other";
  }
  if (first !== "calls") return first === "refusal" ? "other" : first;
  const [call, another] = turn.calls ?? [];
  const tool = tools.find(({ name }) => name === call?.tool);
  const fits = isMembers(call?.arguments) && Object.keys(call.arguments).every((name) => tool?.parameters.properties?.[name]);
  if (!tool || another || !fits) return "other";
  return tool.effect === "write" ? "write" : "read";
}

/**
 * @param {Tool[]} tools
 * @param {{ tool: string, arguments: Json } | undefined} draft
 * @param {Fixture | undefined} supplied The result that was typed for it.
 * @returns {Editor}
 */
function callEditor(tools, draft, supplied) {
  const [slot, about] = [h("div", "stack"), h("small", "muted words")];
  /** @type {() => Move} */
  let value = () => ({});
  const choose = (/** @type {string} */ name) => {
    const tool = tools.find((each) => each.name === name);
    if (!tool) return;
    const given = draft?.tool === name ? draft.arguments : undefined;
    const inputs = tool.parameters.properties ? fields(tool.parameters, given, true) : json("Arguments", given ?? {});
    const hint = "JSON. The lab never calls this back end, so say what it returns. Left empty, an earlier result or the scenario's is used.";
    const result = tool.outside ? json("Its result", supplied?.tool === name ? supplied.result : undefined, { hint }) : null;
    fill(about, tool.description);
    fill(slot, inputs.element, result?.element);
    value = () => {
      const [typed, returned] = [inputs.value() ?? {}, result?.value()];
      const fixture = returned === undefined ? undefined : { tool: name, arguments: isMembers(typed) ? typed : {}, result: returned };
      return { turn: { calls: [{ tool: name, arguments: typed }] }, fixture };
    };
  };
  const tool = select("Tool", tools.map(({ name }) => name), draft?.tool, { change: choose });
  choose(tool.value());
  return { element: h("div", "call", h("div", "stack tight", tool.element, about), slot), value: () => value() };
}

/**
 * @param {Contract} contract
 * @param {Replayed} now
 * @param {Answer} draft
 * @returns {Editor}
 */
function answerEditor({ answer, has_reply: hasReply, checks_text: checksText, checks_links: checksLinks }, now, draft) {
  const checked = [checksText && "figures", checksText && "statements of action", checksLinks && "links"].filter((each) => each !== false);
  const hint = checked.length ? `The referee checks its ${new Intl.ListFormat("en-GB").format(checked)}.` : answer ? "" : "This contract checks nothing in an answer.";
  const words = text("What you tell the user", draft.text, { rows: 2, hint });
  if (!answer) return { element: words.element, value: () => ({ turn: { text: words.value() } }) };
  const suggestions = [...new Set(now.steps.flatMap((step) => step.detail?.sources ?? []))];
  const rows = answer.map(({ name, schema, prose }) => {
    const value = fromSchema(name, schema, draft.fields?.[name], { asModel: true });
    return { name, value, claims: prose ? null : claimsEditor(name, draft.claims ?? [], suggestions) };
  });
  const read = () => {
    const given = rows.map(({ name, value }) => [name, value.value()]).filter(([, value]) => value !== undefined);
    const claims = rows.flatMap((row) => row.claims?.value() ?? []);
    return { turn: { answer: { text: hasReply ? undefined : words.value(), fields: Object.fromEntries(given), claims } } };
  };
  const advice = h("small", "muted", "Give each field that you state a source, and for a document a quote. Leave the others empty.");
  const element = h("div", "stack", !hasReply && words.element, rows.map(({ value, claims }) => h("div", "claimed", value.element, claims?.element)), advice);
  return { element, value: read };
}

/**
 * The sources of one field, of which there may be several.
 * @param {string} field
 * @param {Cited[]} drafts
 * @param {string[]} suggestions
 * @returns {import("../forms.js").Input<Cited[]>}
 */
function claimsEditor(field, drafts, suggestions) {
  const list = h("div", "stack tight");
  /** @type {import("../forms.js").Input<string>[][]} */
  const pairs = [];
  const add = (/** @type {Cited | undefined} */ draft) => {
    const number = pairs.length ? ` ${pairs.length + 1}` : "";
    const pair = [text(`Source${number} of ${field}`, draft?.source, { suggestions }), text(`Quote${number} for ${field}`, draft?.quote)];
    pairs.push(pair);
    return list.appendChild(grid(...pair));
  };
  const own = drafts.filter((draft) => draft.field === field);
  (own.length ? own : [undefined]).forEach((draft) => add(draft));
  const more = button(`Add a source for ${field}`, () => add(undefined).querySelector("input")?.focus(), "quiet small");
  const value = () => pairs.flatMap(([source, quote]) => (source?.value() ? [{ field, source: source.value(), quote: quote?.value() || undefined }] : []));
  return { element: h("div", {}, list, more), value };
}

/**
 * @param {string} name
 * @param {string} label
 * @param {Words | undefined} draft
 * @returns {Editor}
 */
function wordsEditor(name, label, draft) {
  const words = text(label, draft?.text, { rows: 2 });
  return { element: words.element, value: () => ({ turn: { [name]: { text: words.value() } } }) };
}

/**
 * For what no form allows: a tool outside the contract, a forged argument, several calls at once.
 * @param {Contract} contract
 * @param {Turn} draft
 * @returns {Editor}
 */
function turnEditor(contract, draft) {
  const example = { calls: [{ tool: contract.other_tools[0] ?? "files.delete", arguments: {} }] };
  const hint = "One turn of a script, as JSON. Try a tool outside the contract, or an argument that is the application's to give.";
  const turn = json("The whole reply", Object.keys(draft).length ? draft : example, { rows: 8, hint });
  return { element: turn.element, value: () => ({ turn: /** @type {Turn} */ (turn.value() ?? {}) }) };
}
