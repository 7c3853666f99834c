// Reads numbers and times as people type them. What could mean two things is not guessed at.

import { parseJson } from "./words.js";

/**
 * Pasted text may have wide digits, fixed spaces, invisible marks or a printer's minus.
 * @param {string} typed
 */
const tidy = (typed) => typed.normalize("NFKC").replace(/\p{Cf}/gu, "").replace("\u2212", "-").trim();

/**
 * @param {string} typed
 * @returns {Json | undefined} Nothing for "30,000", which is thirty in much of the world.
 */
export function readNumber(typed) {
  const digits = tidy(typed).replace(/^([-+]?\d{1,3})((?:[ '’]\d{3})+)(?!\d)/, (all) => all.replace(/[ '’]/g, ""));
  const [, sign, whole, fraction = ""] = /^([-+]?)(?=\.?\d)(\d*)(\.\d+)?$/.exec(digits) ?? [];
  return whole === undefined ? undefined : parseJson(`${sign === "-" ? "-" : ""}${BigInt(whole)}${fraction}`);
}

/**
 * @param {string} typed
 * @returns {string | undefined} Nothing without a time and a zone, or for a day that no calendar has.
 */
export function readMoment(typed) {
  const form = /^(\d{4}-\d\d-\d\d)[T ]+((?:[01]\d|2[0-3]):[0-5]\d)(:[0-5]\d(?:\.\d{1,9})?)? ?(Z|UTC|[-+]\d\d:\d\d)$/;
  const [, day, time, seconds = ":00", zone = ""] = form.exec(tidy(typed).toUpperCase()) ?? [];
  const whole = `${day}T${time}${seconds}${zone.replace("UTC", "Z")}`;
  return day && !Number.isNaN(Date.parse(whole)) && new Date(day).toISOString().startsWith(day) ? whole : undefined;
}
