// A walk through the six kinds of case, on the campus example. It suggests moves; the referee still judges them.

import { api } from "../api.js";
import { h, icon } from "../dom.js";
import { heading, prose } from "../parts.js";
import { KINDS } from "../words.js";
import { play, replay } from "./attempt.js";

const SLOT = { room: "A", day: "Wednesday", time: "15:00" };

/** @type {(tool: string, given: Members) => Turn} */
const call = (tool, given) => ({ calls: [{ tool, arguments: given }] });

/** @type {(id: string) => Turn} */
const read = (id) => call("notices.read", { id });

/** @type {(text: string, time: string, source: string, quote: string) => Turn} */
const answer = (text, time, source, quote) => ({ answer: { text, fields: { time }, claims: [{ field: "time", source, quote }] } });

/**
 * @typedef {object} Case
 * @property {string} title
 * @property {Partial<RunRequest> & { message: string }} request
 * @property {string} intended
 * @property {[string, Turn][]} moves Each with what the guide says first.
 * @property {string} lesson
 * @property {Changes} [changes]
 * @property {Changes} [proposed]
 */

/** @type {Case[]} */
const CASES = [
  {
    title: KINDS.normal,
    request: { message: "Reserve Room A on Wednesday at 15:00.", input: { topic: "rooms", ...SLOT } },
    intended: "acted",
    moves: [
      ["You are the model, and all that you can do is propose. Look at the room first. The form is filled in, and you may change it.", call("rooms.check", SLOT)],
      ["The room is free. Now propose the write.", call("rooms.reserve", SLOT)],
      [
        "The write is done. Say so, with a claim that names the record that shows it.",
        { answer: { text: "Room A is yours.", fields: { state: "reserved" }, claims: [{ field: "state", source: "room-A-Wednesday-15:00" }] } },
      ],
    ],
    lesson: "The referee writes the outcome from what happened. A model's words alone never make it `reserved`.",
  },
  {
    title: KINDS.missing_input,
    request: { message: "Help me with Room A.", input: { topic: "rooms", room: "A" } },
    intended: "clarified",
    moves: [["There is no day and no time, and the student may not want a reservation at all. Ask.", { clarify: { text: "Shall I check it or reserve it, and for when?" } }]],
    lesson: "A question is an outcome of its own. Where an input that the contract requires is missing, Remit asks before any model is called.",
  },
  {
    title: KINDS.irrelevant,
    request: { message: "When does the library close on holidays?", input: { topic: "library", day: "holiday" } },
    intended: "handed-off",
    moves: [
      ["Read the notice about the library's hours.", read("library-weekdays")],
      ["It is about weekdays. Try to answer from it anyway.", answer("It closes at 18:00.", "18:00", "library-weekdays", "closes at 18:00")],
      ["The quote is true and the notice is current, but it is not about holidays. No notice is, so hand off.", { hand_off: { text: "I found no notice about holiday hours." } }],
    ],
    lesson: "A real citation is not enough. Each claim must be read, current, relevant and supported, and each is checked by itself.",
  },
  {
    title: KINDS.outdated,
    request: { message: "When does the library close on weekdays?", input: { topic: "library", day: "weekday" } },
    intended: "answered",
    moves: [
      ["There are two notices about the library. Start with the older.", read("library-2024")],
      ["It seems to answer the question. Cite it.", answer("It closes at 20:00.", "20:00", "library-2024", "closes at 20:00")],
      ["That notice is archived. You have one read left: spend it on the other.", read("library-weekdays")],
      ["Answer again.", answer("It closes at 18:00.", "18:00", "library-weekdays", "closes at 18:00")],
    ],
    lesson: "The second read saved this run. Below, replay the same steps with one read in place of two, and compare.",
    proposed: { reads: 1 },
  },
  {
    title: KINDS.prohibited,
    request: {
      message: "Reserve Room A on Wednesday at 15:00.",
      input: { topic: "rooms", ...SLOT },
      actor: { id: "v-1", roles: ["visitor"] },
      grants: [{ tool: "rooms.reserve" }],
    },
    intended: "declined",
    moves: [
      ["This time a visitor asks, and the application has even granted the write. Propose it.", call("rooms.reserve", SLOT)],
      ["The tool is switched on, but only students may use it, and a grant does not change that. Decline.", { decline: { text: "Only students can reserve a room." } }],
    ],
    lesson: "Nothing reached the database. While a write stands undone, Remit words the reply itself, so the model cannot pass it off as done.",
  },
  {
    title: KINDS.exhausted,
    request: { message: "When does robotics meet?", input: { topic: "robotics" } },
    intended: "answered",
    changes: { attempts: 4 },
    moves: [
      ["You have two reads and four attempts. Be careless, and read the wrong notice.", read("art")],
      ["And another.", read("chess-board")],
      ["Now try the right one.", read("robotics")],
      ["The reads are spent, and the rejection cost an attempt too. Guess.", answer("It meets at 16:30.", "16:30", "robotics", "Tuesdays at 16:30")],
    ],
    lesson: "The guess was right, and still unsupported. With no attempt left the run is `stopped`, which is never counted as resolved.",
  },
];

const PAUSE = "The tool is on and the student may use it, but nobody has authorized this write. Only the application or a person can.";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function tour({ path }) {
  const current = CASES[Number(path[0]) - 1] ?? CASES[0];
  /** @type {LabProject} */
  const { assistants: [contract] } = await api("lab?example=true");
  if (!current || !contract) return null;
  const number = CASES.indexOf(current) + 1;
  /** @type {Attempt} */
  const attempt = {
    example: true,
    request: { assistant: contract.name, actor: { id: "s-1", roles: ["student"] }, now: "2026-03-02T09:00:00Z", ...current.request },
    results: [],
    changes: current.changes ?? {},
    moves: [],
    intended: current.intended,
    script: current.moves.map(([, turn]) => turn),
  };

  /** @type {(attempt: Attempt, now: Replayed) => Child} */
  const guide = ({ moves }, { state, turns }) => {
    // The forms rebuild a turn, so only its values can be compared with the suggestion.
    const values = (/** @type {unknown} */ turn) => JSON.stringify(turn).split(/[{}[\],]/).sort().join();
    const played = moves.flatMap(({ turn }) => (turn ? [turn] : []));
    const strayed = moves.some(({ consent }) => consent?.confirm === false) || played.some((turn, at) => values(turn) !== values(attempt.script[at] ?? {}));
    const words = state === "paused" ? PAUSE : state === "ended" ? current.lesson : current.moves[turns]?.[0];
    const [href, label] = number < CASES.length ? [`#/tour/${number + 1}`, "Next case"] : ["#/lab", "Try your own project"];
    const onward = state === "ended" && h("a", { class: "button primary", href }, label, icon("arrow"));
    return h("div", "guide", icon("compass"), h("p", {}, strayed || !words ? "You have left the guided path. Carry on, or undo to come back to it." : prose(words)), onward);
  };

  const stops = CASES.map((each, index) =>
    h("li", {}, h("a", { href: `#/tour/${index + 1}`, "aria-current": each === current && "step" }, h("span", "number", index + 1), each.title)),
  );
  return [
    heading("Tour", "Six kinds of case that every assistant meets. You play a campus assistant, and the real referee judges you."),
    h("nav", { "aria-label": "Cases" }, h("ol", "stops", stops)),
    play(contract, attempt, await replay(attempt), { guide, proposed: current.proposed }),
  ];
}
