// The lab: choose a request, then play it.

import { api } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { button, empty, heading } from "../parts.js";
import { parseJson } from "../words.js";
import { play, replay } from "./attempt.js";
import { saveForm } from "./saving.js";
import { setUp } from "./setup.js";

const KEPT = "remit.attempt";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function lab({ site }) {
  /** @type {LabProject} */
  let project = await api("lab");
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

  /**
   * @param {Attempt} attempt
   * @param {string} [news] Why it is drawn anew.
   */
  const start = async (attempt, news) => {
    const contract = project.assistants.find(({ name }) => name === attempt.request.assistant);
    if (!contract) return choose();
    const keep = (/** @type {Attempt} */ latest) => sessionStorage.setItem(KEPT, JSON.stringify(latest));
    const redraw = async () => {
      project = await api("lab");
      await start(attempt, "The project has changed, so nothing was saved. This is the attempt as it goes now: look it over, and save it again.");
    };
    const save = (/** @type {Replayed} */ now) => saveForm(attempt, now, site.throw_away, redraw);
    const board = play(contract, attempt, await replay(attempt), { keep, save });
    fill(page, heading(`You are ${contract.name}`, contract.job, button("New request", () => choose(attempt))), news && h("div", { class: "notice amber", role: "alert" }, news), board);
    reveal(page.querySelector("h1"));
  };

  const kept = sessionStorage.getItem(KEPT);
  // The project may have changed under an attempt that was left open.
  if (kept) await start(parseJson(kept)).catch(() => choose());
  else choose();
  return page;
}
