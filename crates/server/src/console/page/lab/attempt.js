// An attempt under way: the steps so far, the next move, and what is left.

import { api, withQuery } from "../api.js";
import { consentForm, writesOf } from "../consent.js";
import { fill, h, icon, reveal } from "../dom.js";
import { badge, card, code, folded, form, members, notice, outcomeBadge, submit } from "../parts.js";
import { outcome, timeline } from "../steps.js";
import { LIMITS, count } from "../words.js";
import { comparison, describeChanges, describeLeft } from "./compare.js";
import { composer } from "./composer.js";

/** @type {Record<string, string>} */
const ORIGINS = { user: "must come from the user", trusted: "must come from the user or a trusted source", links: "may hold only trusted links" };

/**
 * An attempt as the server takes it.
 * @param {Attempt} attempt
 */
export const sent = ({ request, results, changes, moves }) => ({ request, results, changes, moves });

/**
 * Has the referee judge every move, from the start.
 * @param {Attempt} attempt
 * @returns {Promise<Replayed>}
 */
export const replay = (attempt) => api(withQuery("lab/replay", { example: attempt.example }), sent(attempt));

/**
 * @typedef {object} Options
 * @property {(attempt: Attempt) => void} [keep] Is told of each change.
 * @property {(attempt: Attempt, now: Replayed) => { words: Child, suggests?: Turn }} [guide] What to say before the next move, and to fill in.
 * @property {(now: Replayed) => Child} [save] Offers to keep an attempt that has an outcome.
 * @property {Changes} [proposed] A change to offer for comparison.
 */

/**
 * @param {Contract} contract
 * @param {Attempt} attempt
 * @param {Replayed} first
 * @param {Options} options
 */
export function play(contract, attempt, first, { keep, guide, save, proposed }) {
  const board = h("div", "split board");

  /** @param {Partial<Attempt>} change */
  const go = async (change) => {
    const [now, before] = [await replay({ ...attempt, ...change }), attempt.moves.length];
    Object.assign(attempt, change);
    draw(now, (change.moves?.length ?? 0) > before ? change.moves?.at(-1) : undefined);
    reveal(board.querySelector(".step:last-child") ?? board.querySelector(".request"));
    board.querySelector(".next")?.scrollIntoView({ block: "nearest" });
  };
  const move = (/** @type {Move} */ next) => go({ moves: [...attempt.moves, next] });

  /**
   * @param {Replayed} now
   * @param {Move} [made] The move that has just been made.
   */
  const draw = (now, made) => {
    // Moves that the run did not take are not on screen, and later ones would queue behind them.
    const dropped = attempt.moves.length - now.played.length;
    attempt.moves = attempt.moves.filter((_, index) => now.played.includes(index));
    keep?.(attempt);
    const undo = attempt.moves.length > 0 && form(() => go({ moves: attempt.moves.slice(0, -1) }), submit([icon("undo"), "Undo"], "", "quiet"));
    const loss = dropped > 0 && notice("amber", h("p", {}, `${count(dropped, "move")} did not fit this contract, and ${dropped > 1 ? "are" : "is"} dropped.`));
    const run = card(["The run", undo], request(attempt), steps(contract, attempt, now), loss);
    const advice = guide?.(attempt, now);
    const scripted = attempt.script[now.turns];
    // A rejected move comes back to be mended, unless the tour has its own next one.
    const rejected = now.steps.at(-1)?.verdict === "rejected" && made?.turn ? made : undefined;
    const draft = advice?.suggests ? { turn: advice.suggests } : rejected;
    const { confirmation } = now.result ?? {};
    const next = confirmation
      ? pause(confirmation, attempt.request, advice?.words, move)
      : now.result
        ? [verdict(now.result, attempt.intended), advice?.words]
        : card(["Your move", h("small", "muted narrow-only", `Left: ${describeLeft(now)}`)], advice?.words, composer(contract, now, draft, guide ? undefined : scripted, move));
    const changed = describeChanges(attempt.changes);
    const restore = !guide && form(() => go({ changes: {} }), h("div", {}, submit("Go back to the contract", "", "")));
    const variant = changed && notice("amber", h("p", {}, `The contract is changed here: ${changed}.`), restore);
    const compared = now.steps.length > 0 && (now.state === "ended" || !guide) && comparison(contract, attempt, now, proposed, replay, guide ? null : (changes) => go({ changes }));
    const saving = now.result && !changed && save?.(now);
    fill(
      board,
      h("div", "stack loose", run, h("div", "stack next", next), compared, saving),
      h("aside", { class: "stack loose", "aria-label": "The contract" }, card("Left in this run", meters(now), variant), terms(contract, attempt)),
    );
  };
  draw(first);
  return board;
}

/**
 * The person answers as whoever the run waits for.
 * @param {Confirmation} confirmation
 * @param {RunRequest} request
 * @param {Child} advice
 * @param {(move: Move) => Promise<void>} move
 */
function pause(confirmation, { actor: user }, advice, move) {
  const roles = confirmation.approvers;
  const actor = roles && { id: user?.id === "approver" ? "another-approver" : "approver", roles, tenant: user?.tenant };
  const title = `You are now ${roles ? `an approver (${roles.join(", ")})` : "the user"}: confirm this?`;
  return card(title, advice, writesOf(confirmation), consentForm(confirmation, (consent) => move({ consent: { ...consent, actor } })));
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
  return now.steps.length > 0 && timeline(now.steps, { isWrite, said, claims: now.result?.claims, actions: now.actions });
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
    const origins = tool.origin.map(([path, mark]) => h("div", {}, h("small", "muted", code(path), ` ${ORIGINS[mark] ?? mark}`)));
    return h("li", {}, title, tool.roles.length > 0 && h("small", "muted", `Needs the role ${tool.roles.join(" or ")}`), origins);
  });
  return card(["Contract", h("small", "muted", `${name}, version ${version}`)], h("ul", "stack tight", listed), folded("What the model is told", h("p", "words muted", instructions)));
}
