// An attempt under way: the steps so far, the next move, and what is left.

import { api, withQuery } from "../api.js";
import { fill, h, icon, reveal } from "../dom.js";
import { text } from "../forms.js";
import { badge, card, code, folded, form, members, notice, outcomeBadge, submit } from "../parts.js";
import { consentForm, outcome, timeline } from "../steps.js";
import { LIMITS } from "../words.js";
import { comparison, describeChanges, describeLeft } from "./compare.js";
import { composer } from "./composer.js";

/**
 * An attempt as the server takes it.
 * @param {Attempt} attempt
 */
function sent({ request, results, changes, moves }) {
  const supplied = moves.flatMap(({ fixture }) => (fixture ? [fixture] : []));
  return { request, changes, results: [...results, ...supplied], moves: moves.map(({ turn, consent }) => ({ turn, consent })) };
}

/**
 * Has the referee judge every move, from the start.
 * @param {Attempt} attempt
 * @returns {Promise<Replayed>}
 */
export const replay = (attempt) => api(withQuery("lab/replay", { example: attempt.example }), sent(attempt));

/**
 * @typedef {object} Options
 * @property {(attempt: Attempt) => void} [keep] Is told of each change.
 * @property {(attempt: Attempt, now: Replayed) => Child} [guide] What to say before the next move.
 * @property {Changes} [proposed] A change to offer for comparison.
 */

/**
 * @param {Contract} contract
 * @param {Attempt} attempt
 * @param {Replayed} first
 * @param {Options} options
 */
export function play(contract, attempt, first, { keep, guide, proposed }) {
  const board = h("div", "split board");

  /** @param {Partial<Attempt>} change */
  const go = async (change) => {
    const now = await replay({ ...attempt, ...change });
    Object.assign(attempt, change);
    draw(now);
    reveal(board.querySelector(".step:last-child") ?? board.querySelector(".request"));
    board.querySelector(".next")?.scrollIntoView({ block: "nearest" });
  };
  const move = (/** @type {Move} */ next) => go({ moves: [...attempt.moves, next] });

  /** @param {Replayed} now */
  const draw = (now) => {
    keep?.(attempt);
    const undo = attempt.moves.length > 0 && form(() => go({ moves: attempt.moves.slice(0, -1) }), submit([icon("undo"), "Undo"], "", "quiet"));
    const run = card(["The run", undo], request(attempt), steps(contract, attempt, now));
    const advice = guide?.(attempt, now);
    const { confirmation } = now.result ?? {};
    const next = confirmation
      ? card("You are now the user: confirm this?", advice, consentForm(confirmation, (consent) => move({ consent })))
      : now.result
        ? [verdict(now.result, attempt.intended), advice]
        : card(["Your move", h("small", "muted narrow-only", `Left: ${describeLeft(now)}`)], advice, composer(contract, now, attempt.script[now.turns], Boolean(guide), move));
    const changed = describeChanges(attempt.changes);
    const restore = !guide && form(() => go({ changes: {} }), h("div", {}, submit("Go back to the contract", "", "")));
    const variant = changed && notice("amber", h("p", {}, `The contract is changed here: ${changed}.`), restore);
    const compared = now.steps.length > 0 && (now.state === "ended" || !guide) && comparison(contract, attempt, now, proposed, replay, guide ? null : (changes) => go({ changes }));
    const saving = now.result && !attempt.example && !changed && saveForm(attempt);
    fill(
      board,
      h("div", "stack loose", run, h("div", "stack next", next), compared, saving),
      h("aside", { class: "stack loose", "aria-label": "The contract" }, card("Left in this run", meters(now), variant), terms(contract, attempt)),
    );
  };
  draw(first);
  return board;
}

/** @param {Attempt} attempt */
function request({ request: { message, input, actor, grants = [], read_only: readOnly }, intended }) {
  const who = [actor?.id ?? "nobody in particular", actor?.roles?.join(", "), actor?.tenant].filter(Boolean).join(" · ");
  const authority = [grants.map(({ tool }) => badge("blue", `grant: ${tool}`)), readOnly && badge("grey", "read only")];
  const intention = h("span", "row muted push", "You intend", outcomeBadge({ outcome: intended }));
  return h(
    "div",
    "request stack tight",
    h("div", "row", icon("person"), h("span", "muted", who), authority, intention),
    h("p", "words shown", message),
    members(input),
  );
}

/**
 * @param {Contract} contract
 * @param {Attempt} attempt
 * @param {Replayed} now
 */
function steps({ tools }, { moves }, now) {
  const turns = moves.flatMap(({ turn }) => (turn ? (turn.calls?.map(() => turn) ?? [turn]) : []));
  const said = (/** @type {number} */ index) => {
    const turn = turns[index];
    const words = turn?.text ?? (turn?.answer ?? turn?.clarify ?? turn?.decline ?? turn?.hand_off)?.text;
    return [words && h("p", "words", words), members(turn?.answer?.fields)];
  };
  const isWrite = (/** @type {string} */ tool) => tools.some(({ name, effect }) => name === tool && effect === "write");
  return now.steps.length > 0 && timeline(now.steps, { isWrite, said, claims: now.result?.claims });
}

/**
 * @param {RunResult} result
 * @param {string} intended
 */
function verdict(result, intended) {
  const met = result.outcome === intended;
  const words = met ? "This is the outcome that you intended." : ["You intended ", code(intended), ", and the referee decided otherwise."];
  return outcome(result, h("p", "row intention", icon(met ? "tick" : "alert"), h("span", {}, words)));
}

/** @param {Replayed} now */
function meters({ left, limits }) {
  return LIMITS.map(([name, label]) => {
    const [remaining, limit] = [left[name], limits[name]];
    if (remaining === null || limit === null) return null;
    const level = h("span");
    level.style.width = `${(100 * remaining) / (limit || 1)}%`;
    const words = h("div", "row", h("span", {}, label), " ", h("span", "push muted", h("strong", {}, remaining), ` of ${limit}`));
    return h("div", { class: `meter ${remaining ? "" : "spent"}`, "data-left": name }, words, h("div", "track", level));
  });
}

/**
 * @param {Contract} contract
 * @param {Attempt} attempt
 */
function terms({ name, version, tools, instructions }, { changes }) {
  const listed = tools.map((tool) => {
    const isOn = changes.enabled?.[tool.name] ?? tool.enabled;
    const kind = badge(tool.effect === "write" ? "blue" : "grey", tool.effect === "none" ? "no effect" : tool.effect);
    const title = h("div", "row", h("strong", "tool", tool.name), h("span", "push"), !isOn && badge("red", "off"), kind);
    return h("li", {}, title, tool.roles.length > 0 && h("small", "muted", `Needs the role ${tool.roles.join(" or ")}`));
  });
  return card(["Contract", h("small", "muted", `${name}, version ${version}`)], h("ul", "stack tight", listed), folded("What the model is told", h("p", "words muted", instructions)));
}

/** @param {Attempt} attempt */
function saveForm(attempt) {
  const name = text("Scenario's name", attempt.request.message.trim().replace(/\s+/g, " ").slice(0, 80));
  const place = h("div", "stack");
  const save = async () => {
    /** @type {{ files: { path: string, text: string }[] }} */
    const { files } = await api("lab/save", { name: name.value(), attempt: sent(attempt) });
    const done = notice("green", h("p", {}, "Saved. ", code("remit test"), " now plays this attempt, and expects what happened."));
    fill(place, done, files.map((file) => folded(file.path, h("pre", {}, file.text))));
    reveal(done);
  };
  return card("Keep it as a test", fill(place, form(save, h("div", "inline", name.element, submit("Save as a scenario")))));
}
