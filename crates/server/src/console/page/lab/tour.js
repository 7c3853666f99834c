// A walk through the kinds of case that every assistant meets, on examples of its own. It suggests moves; the referee still judges them.

import { api } from "../api.js";
import { h, icon } from "../dom.js";
import { heading, prose } from "../parts.js";
import { play, replay } from "./attempt.js";
import { CASES } from "./cases.js";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function tour({ path }) {
  const current = CASES[Number(path[0]) - 1] ?? CASES[0];
  const example = current?.example ?? "campus";
  /** @type {LabProject} */
  const { assistants: [contract] } = await api(`lab?example=${example}`);
  if (!current || !contract) return null;
  const number = CASES.indexOf(current) + 1;
  /** @type {Attempt} */
  const attempt = {
    example,
    request: { assistant: contract.name, actor: { id: "s-1", roles: ["student"] }, now: "2026-03-02T09:00:00Z", ...current.request },
    results: [],
    changes: current.changes ?? {},
    moves: [],
    intended: current.intended,
    script: current.moves.map(([, turn]) => turn),
  };

  /** @type {import("./attempt.js").Options["guide"]} */
  const guide = ({ moves }, { state, turns, steps }) => {
    const isOnPath = follows(current, moves, steps);
    const words = isOnPath && (state === "paused" ? current.pause?.[0] : state === "ended" ? current.lesson : current.moves[turns]?.[0]);
    const [href, label] = number < CASES.length ? [`#/tour/${number + 1}`, "Next case"] : ["#/lab", "Try your own project"];
    const onward = state === "ended" && h("a", { class: "button primary", href }, label, icon("arrow"));
    const said = h("p", {}, words ? prose(words) : "You have left the guided path. Carry on, or undo to come back to it.");
    return { words: h("div", "guide", icon("compass"), said, onward), suggests: isOnPath ? attempt.script[turns] : undefined };
  };

  const stops = CASES.map((each, index) =>
    h("li", {}, h("a", { href: `#/tour/${index + 1}`, "aria-current": each === current && "step" }, h("span", "number", index + 1), each.title)),
  );
  return [
    heading("Tour", "Eight kinds of case that every assistant meets. You play the model, and the real referee judges you."),
    h("nav", { "aria-label": "Cases" }, h("ol", "stops", stops)),
    play(contract, attempt, await replay(attempt), { guide, proposed: current.proposed }),
  ];
}

/**
 * Whether the moves are the suggested ones. Their wording is free, as long as the referee judges it alike.
 * @param {import("./cases.js").Case} suggested
 * @param {Move[]} moves
 * @param {Step[]} steps
 */
function follows(suggested, moves, steps) {
  const values = (/** @type {Json} */ given) => Object.entries(given ?? {}).filter(([name]) => name !== "body").sort();
  const gist = (/** @type {Turn} */ turn) => JSON.stringify(turn.calls?.map((call) => [call.tool, values(call.arguments)]) ?? Object.keys(turn));
  const isAlike = (/** @type {Turn} */ turn, /** @type {number} */ at) => {
    const [, theirs, code] = suggested.moves[at] ?? [];
    const { verdict, codes = [] } = steps[at] ?? {};
    const isJudgedAlike = code ? codes.includes(code) : verdict !== "rejected" || codes.includes("not_confirmed");
    return theirs && gist(turn) === gist(theirs) && isJudgedAlike;
  };
  const played = moves.flatMap(({ turn }) => (turn ? [turn] : []));
  return played.every(isAlike) && moves.every(({ consent }) => !consent || consent.confirm === suggested.pause?.[1]);
}
