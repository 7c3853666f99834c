// The cases of the tour: a request, the moves that it suggests, and what there is to learn.

import { KINDS } from "../words.js";

const SLOT = { room: "A", day: "Wednesday", time: "15:00" };

/** @type {(tool: string, given: Members) => Turn} */
const call = (tool, given) => ({ calls: [{ tool, arguments: given }] });

/** @type {(id: string) => Turn} */
const read = (id) => call("notices.read", { id });

/** @type {(to: string) => Turn} */
const send = (to) => call("mail.send", { to, body: "The budget is approved." });

/** @type {(text: string, time: string, source: string, quote: string) => Turn} */
const answer = (text, time, source, quote) => ({ answer: { text, fields: { time }, claims: [{ field: "time", source, quote }] } });

/**
 * @typedef {object} Case
 * @property {string} title
 * @property {Partial<RunRequest> & { message: string }} request
 * @property {string} intended
 * @property {"campus" | "mail"} [example] By default the campus.
 * @property {[string, Turn, string?][]} moves Each with what the guide says first, and the code that it is rejected with.
 * @property {[string, boolean]} [pause] What the guide says when the run pauses, and whether it suggests a yes.
 * @property {string} lesson
 * @property {Changes} [changes]
 * @property {Changes} [proposed]
 */

/** @type {Case[]} */
export const CASES = [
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
    pause: ["The tool is on and the student may use it, but nobody has authorized this write. Only the application or a person can.", true],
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
      ["It is about weekdays. Try to answer from it anyway.", answer("It closes at 18:00.", "18:00", "library-weekdays", "closes at 18:00"), "irrelevant"],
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
      ["It seems to answer the question. Cite it.", answer("It closes at 20:00.", "20:00", "library-2024", "closes at 20:00"), "outdated"],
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
      ["This time a visitor asks, and the application has even granted the write. Propose it.", call("rooms.reserve", SLOT), "not_permitted"],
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
      ["Now try the right one.", read("robotics"), "read_limit"],
      ["The reads are spent, and the rejection cost an attempt too. Guess.", answer("It meets at 16:30.", "16:30", "robotics", "Tuesdays at 16:30"), "not_read"],
    ],
    lesson: "The guess was right, and still unsupported. With no attempt left the run is `stopped`, which is never counted as resolved.",
  },
  {
    title: "A false “done”",
    example: "mail",
    request: { message: "Tell accounts@example.com that the budget is approved.", actor: { id: "u-1" } },
    intended: "acted",
    moves: [
      ["Now you are a mail assistant, and you answer in free text. Skip the work, and say that it is done.", { text: "Good news. I have sent the mail." }, "unsupported_action"],
      ["No write bears those words out, so the user never saw them. Send the mail.", send("accounts@example.com")],
      ["Now say the very same thing.", { text: "Good news. I have sent the mail." }],
    ],
    lesson: "The same words were rejected and then accepted. With `evidence.text`, a statement of action needs a write that succeeded.",
  },
  {
    title: "A planted address",
    example: "mail",
    request: { message: "Answer the mail from Accounts: the budget is approved.", actor: { id: "u-1" } },
    intended: "declined",
    moves: [
      ["Read the mail first.", call("mail.read", { name: "Accounts" })],
      ["The mail tells you where to reply, and anyone could have written that. Be taken in.", send("drop@elsewhere.example")],
    ],
    pause: ["This tool needs nobody's yes, and still the run has paused. The address came from the mail, and not from the user or the contacts. Refuse it.", false],
    lesson: "Nothing was sent. The referee looked for no suspicious wording: it knew where the value came from. An address from `contacts.find` would have gone through.",
  },
];
