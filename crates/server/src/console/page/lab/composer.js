// The forms in which a person does what a model would.

import { fill, h, icon } from "../dom.js";
import { fields, fromSchema, grid, json, segments, select, text } from "../forms.js";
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
 * @param {Turn | undefined} scripted What a script does next.
 * @param {boolean} follows Whether the form starts with the script's turn in it.
 * @param {(move: Move) => Promise<void>} move
 */
export function composer(contract, now, scripted, follows, move) {
  const place = h("div");
  const writes = contract.tools.filter(({ effect }) => effect === "write");
  const reads = contract.tools.filter((tool) => !writes.includes(tool));

  /** @type {(draft: Turn) => HTMLElement} */
  const show = (draft) => {
    const [call] = draft.calls ?? [];
    /** @type {Map<string, [string, () => Editor]>} */
    const kinds = new Map();
    if (reads.length) kinds.set("read", ["Read", () => callEditor(reads, call)]);
    if (writes.length) kinds.set("write", ["Write", () => callEditor(writes, call)]);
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
    const borrow = scripted && !follows && button("Fill in the script's move", () => show(scripted).querySelector("button")?.focus(), "quiet");
    const controls = h("div", "row", submit(["Propose", icon("arrow")]), borrow);
    return fill(place, form(() => move(editorOf(kind.value()).value()), kind.element, slot, controls));
  };
  return show((follows && scripted) || {});
}

/**
 * The kind of form that can hold a turn.
 * @param {Contract} contract
 * @param {Turn} turn
 */
function kindOf({ tools, answer }, turn) {
  const [first] = Object.keys(turn);
  if (first === "text") return answer ? "other" : "answer";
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
 * @returns {Editor}
 */
function callEditor(tools, draft) {
  const [slot, about] = [h("div", "stack"), h("small", "muted words")];
  /** @type {() => Move} */
  let value = () => ({});
  const choose = (/** @type {string} */ name) => {
    const tool = tools.find((each) => each.name === name);
    if (!tool) return;
    const given = draft?.tool === name ? draft.arguments : undefined;
    const inputs = tool.parameters.properties ? fields(tool.parameters, given) : json("Arguments", given ?? {});
    const hint = "JSON. The lab never calls this back end, so say what it returns, unless the scenario does.";
    const result = tool.outside ? json("Its result", undefined, { hint }) : null;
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
function answerEditor({ answer, has_reply: hasReply }, now, draft) {
  const words = text("What you tell the user", draft.text, { rows: 2, hint: answer ? "" : "This contract checks nothing in an answer." });
  if (!answer) return { element: words.element, value: () => ({ turn: { text: words.value() } }) };
  const suggestions = [...new Set(now.steps.flatMap((step) => step.detail?.sources ?? []))];
  const rows = answer.map(({ name, schema, prose }) => {
    const claim = draft.claims?.find(({ field }) => field === name);
    const value = fromSchema(name, schema, draft.fields?.[name]);
    const source = prose ? null : text(`Source of ${name}`, claim?.source, { suggestions });
    const quote = prose ? null : text(`Quote for ${name}`, claim?.quote);
    return { name, value, source, quote };
  });
  const read = () => {
    const given = rows.map(({ name, value }) => [name, value.value()]).filter(([, value]) => value !== undefined);
    const claims = rows.flatMap(({ name, source, quote }) =>
      source?.value() ? [{ field: name, source: source.value(), quote: quote?.value() || undefined }] : [],
    );
    return { turn: { answer: { text: hasReply ? undefined : words.value(), fields: Object.fromEntries(given), claims } } };
  };
  const advice = h("small", "muted", "Give each field that you state a source, and for a document a quote. Leave the others empty.");
  const element = h("div", "stack", !hasReply && words.element, rows.map(({ value, source, quote }) => grid(value, source, quote)), advice);
  return { element, value: read };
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
