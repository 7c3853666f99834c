// What shadow mode would have stopped, by rule, so that a team can decide when to enforce.

import { api, withQuery } from "../api.js";
import { codeChip, meaning } from "../codes.js";
import { h } from "../dom.js";
import { grid } from "../forms.js";
import { commonFilters, paged } from "../paged.js";
import { card, code, empty, form, heading, runAddress, table, tile } from "../parts.js";
import { wouldBe } from "../steps.js";
import { count, figure, moment, share, since } from "../words.js";

/**
 * @param {Visit} visit
 * @returns {Promise<Child>}
 */
export async function shadow(visit) {
  const inputs = commonFilters(visit);
  const { element, filter } = await paged("#/shadow", visit.query, inputs, async ({ assistant, span }) => ({
    content: report(await api(withQuery("shadow", { assistant, since: since(span) }))),
    next: null,
  }));
  const summary = "What the contracts would have stopped in requests that were only watched. Nothing here was enforced.";
  return [heading("Shadow mode", summary), form(filter, grid(...Object.values(inputs))), element];
}

/** @param {Shadowed} shadowed */
function report({ requests, rejected, awaiting, conversations, touched, rules }) {
  if (!requests) return empty("eye", "Nothing was watched", "Start ", code("remit proxy"), " with ", code("--shadow"), ", or send the guard ", code("shadow: true"), ".");
  const rows = rules.map((rule) => [
    h("div", "rule", rule.code ? [codeChip(rule.code), h("div", "muted", meaning(rule.code))] : "The write needs a person's yes."),
    [figure(rule.requests), h("div", "muted", share(rule.requests, requests))],
    figure(rule.conversations),
    h("div", "row nowrap", wouldBe(rule.verdict), rule.tools.map(code)),
    rule.latest.map(([time, run]) => h("a", { class: "time example", href: runAddress(run) }, moment(time))),
  ]);
  return [
    h(
      "div",
      "tiles",
      tile("Requests watched", figure(requests), `in ${count(conversations, "conversation")}`),
      tile("Would be rejected", figure(rejected), `${share(rejected, requests)} of requests`),
      tile("Would wait for a person", figure(awaiting), `${share(awaiting, requests)} of requests`),
      tile("Conversations touched", figure(touched), `${share(touched, conversations)} of them`),
    ),
    card(
      "By rule",
      rows.length ? table("By rule", ["Rule", ">Requests", ">Conversations", "Calls", "Latest"], rows) : h("p", {}, "Nothing would have been stopped."),
      rows.length > 0 && h("small", "muted", "A request counts under each rule that it met. Had it been stopped, its conversation would have gone on differently."),
    ),
  ];
}
