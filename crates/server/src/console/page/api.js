// Talks to the server that served this page.

import { parseJson } from "./words.js";

const CREDENTIAL = "remit.credential";

/** An answer with an error status. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** What a header can hold. No key or token has anything else. */
const SENDABLE = /^[\x20-\x7e]*$/;

/**
 * Keeps a key or a token until the tab closes. No cookie is used, so no other site can borrow it.
 * @param {string | null} credential
 */
export function signIn(credential) {
  if (credential) sessionStorage.setItem(CREDENTIAL, credential);
  else sessionStorage.removeItem(CREDENTIAL);
}

export const isSignedIn = () => sessionStorage.getItem(CREDENTIAL) !== null;

/**
 * A GET, or with a body a POST. A `Blob` goes as it is, and anything else as JSON.
 * @template Shape
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<Shape>}
 */
export async function api(path, body) {
  const credential = sessionStorage.getItem(CREDENTIAL);
  if (!SENDABLE.test(credential ?? "")) throw new Refusal(401, "it holds a character that none has, such as a curly quote");
  const isRaw = body instanceof Blob;
  const response = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: {
      "Remit-Console": "1",
      "Content-Type": isRaw ? "text/plain" : "application/json",
      ...(credential && { Authorization: `Bearer ${credential}` }),
    },
    body: isRaw ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal(0, "the server does not answer; is it still running?");
  });
  if (response.ok) return parseJson(await response.text());
  if (response.status === 413) throw new Refusal(413, "this is more than the server takes at once");
  const isProblem = response.headers.get("Content-Type")?.includes("json");
  const { detail, help } = isProblem ? await response.json() : { detail: await response.text(), help: null };
  throw new Refusal(response.status, [detail || response.statusText, help].filter(Boolean).join("; "));
}

/**
 * A path with those members of a query that have a value.
 * @param {string} path
 * @param {Record<string, unknown>} query
 */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}
