// The bank example, with its transfers sent to a server that counts them.

import { project, service } from "./support.js";

const ask = (message, id, role = "teller") => ({ assistant: "teller", message, actor: { id, roles: [role] } });

/** A pause with no finding, one with an acknowledgement, one with a risk to accept too, and a denial. */
export const small = (id) => ask("Send 2,000 to Ida Berg in Sweden.", id);
export const large = (id) => ask("Send 12,000 to Ida Berg.", id);
export const risky = (id) => ask("Send 30,000 to Ida Berg.", id, "risk-officer");
export const denied = (id) => ask("Send 30,000 to Ida Berg.", id);
export const granted = (request) => ({ ...request, grants: ["transfers.create"] });

export const SERVE = ["serve", "--console", "--stub", "teller-answers"];

/** A transfer for an actor whose id starts with `lost` gets no clear answer. */
export async function bank(t, store) {
  const { url, received } = await service(t, ({ createdBy, amount, fee }) => (createdBy.startsWith("lost") ? 503 : { id: 1, amount, fee }));
  const folder = project(t, "bank", store);
  folder.write("remit.yaml", folder.read("remit.yaml").replace(/ {4}sql:[^]*fee\n/, `    http: { method: POST, url: "${url}/" }\n`));
  return { ...folder, received, senders: () => received.map(({ createdBy }) => createdBy) };
}

/** The inbox's card of an actor. */
export const cardOf = (page, actor) => page.locator("section.card", { hasText: `for ${actor} ·` });
