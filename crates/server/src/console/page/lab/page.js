// The lab: choose a request, then play it.

import { api } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { button, empty, heading } from "../parts.js";
import { parseJson } from "../words.js";
import { play, replay } from "./attempt.js";
import { setUp } from "./setup.js";

const KEPT = "remit.attempt";

/** @returns {Promise<Child>} */
export async function lab() {
  /** @type {LabProject} */
  const project = await api("lab");
  const page = h("div", "stack loose");
  if (!project.assistants.length) {
    return [heading("Lab", "Play the model yourself."), empty("flask", "This project has no assistant", "Write a contract in assistants/, or ", h("a", { href: "#/tour" }, "take the tour"), ".")];
  }

  /** @param {Attempt} [last] */
  const choose = (last) => {
    sessionStorage.removeItem(KEPT);
    const tour = h("a", { class: "button", href: "#/tour" }, "Take the tour");
    fill(page, heading("Lab", "Play the model yourself. The real referee judges each step, on a throw-away copy of the data.", tour), setUp(project, start, last));
    reveal(page.querySelector("h1"));
  };

  /** @param {Attempt} attempt */
  const start = async (attempt) => {
    const contract = project.assistants.find(({ name }) => name === attempt.request.assistant);
    if (!contract) return choose();
    const keep = (/** @type {Attempt} */ latest) => sessionStorage.setItem(KEPT, JSON.stringify(latest));
    const board = play(contract, attempt, await replay(attempt), { keep });
    fill(page, heading(`You are ${contract.name}`, contract.job, button("New request", () => choose(attempt))), board);
    reveal(page.querySelector("h1"));
  };

  const kept = sessionStorage.getItem(KEPT);
  // The project may have changed under an attempt that was left open.
  if (kept) await start(parseJson(kept)).catch(() => choose());
  else choose();
  return page;
}
