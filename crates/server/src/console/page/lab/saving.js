// Keeps an attempt as a scenario.

import { Refusal, api } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { text } from "../forms.js";
import { Mistake, card, code, folded, form, notice, submit } from "../parts.js";
import { sent } from "./attempt.js";

const CHANGED = 412;
const NAME_TAKEN = 422;

/**
 * @param {Attempt} attempt
 * @param {Replayed} now
 * @param {string | null} throwAway The project's folder, if it goes when the lab stops.
 * @param {() => Promise<void>} redraw Shows the attempt under the project as it is now.
 */
export function saveForm(attempt, { seen }, throwAway, redraw) {
  const name = text("Scenario's name", attempt.request.message.trim().replace(/\s+/g, " ").slice(0, 80));
  const place = h("div", "stack");
  const save = async () => {
    if (!name.value().trim()) throw new Mistake(name, "Give the scenario a name.");
    /** @type {{ files: { path: string, text: string }[] }} */
    const { files } = await api("lab/save", { name: name.value(), attempt: sent(attempt), seen });
    const then = throwAway ? "Copy these files if you want to keep them." : [code("remit test"), " now plays this attempt, and expects what happened."];
    const done = notice("green", h("p", {}, "Saved. ", then));
    fill(place, done, files.map((file) => folded(file.path, h("pre", {}, file.text))));
    reveal(done);
  };
  const send = () =>
    save().catch((error) => {
      if (error instanceof Refusal && error.status === CHANGED) return redraw();
      throw error instanceof Refusal && error.status === NAME_TAKEN ? new Mistake(name, error.message) : error;
    });
  const warning = throwAway && notice("amber", h("p", {}, "This is a throw-away copy of the example. What you save goes into ", code(throwAway), ", which is deleted when the lab stops."));
  return card("Keep it as a test", warning, fill(place, form(send, h("div", "inline", name.element, submit("Save as a scenario")))));
}
