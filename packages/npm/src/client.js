// A client of `remit serve`. It needs only `fetch`. The server's `/openapi.json` describes each member.

/** @typedef {Record<string, unknown>} Json */
/** @typedef {{ id?: string, roles?: string[], tenant?: string }} Actor */
/** @typedef {{ rule: string, type: "acknowledge" | "accept-risk", justification?: string }} Resolution */
/** @typedef {string | { tool: string, arguments?: Json, resolutions?: Resolution[] }} Grant */
/** @typedef {{ input?: Json, actor?: Actor, grants?: Grant[], read_only?: boolean, locale?: string, now?: string }} Setting */
/** @typedef {Setting & { assistant: string, message: string, conversation?: string, key?: string }} Request */
/** @typedef {{ confirm: boolean, resolutions?: Resolution[], actor?: Actor }} Consent */
/** @typedef {{ tool: string, verdict: "allowed" | "rejected" | "awaiting", codes: string[] }} Step */
/** @typedef {{ rule: string, code: string, message: string, severity: string, blocking: boolean }} Finding */
/** @typedef {{ tool: string, arguments: Json, summary: string, findings: Finding[], for_approver?: string[] }} Call */
/** @typedef {{ id: string, calls: Call[], expires: string, approvers?: string[] }} Confirmation */

/**
 * @typedef {Confirmation & {
 *   run: string, assistant: string, actor: string | null, tenant: string | null, conversation: string | null, time: string,
 * }} Pause
 */

/**
 * @typedef {{
 *   remit: number, run: string, assistant: string, version: number,
 *   outcome: "answered" | "acted" | "clarified" | "declined" | "handed-off" | "stopped" | "refused" | "awaiting-confirmation" | "failed",
 *   reason: string | null, label: string | null, text: string, fields: Json,
 *   claims: Json[], steps: Step[], actions: Json[], provenance: Json, spent: Json,
 *   confirmation?: Confirmation, detail?: string, request_differs?: boolean,
 * }} Result
 */

/**
 * @typedef {{
 *   messages: { role: "user" | "assistant", text: string, run: string, time: string }[],
 *   confirmation: Confirmation | null, waiting: Confirmation[],
 * }} Conversation
 */

/**
 * @typedef {Step & {
 *   call_id?: string, arguments: unknown, findings: Finding[], idempotency_key: string | null, message: string | null,
 *   summary?: string, commands?: Json[],
 * }} GuardStep
 */

/**
 * @typedef {{ name: "run", data: { run: string } } | { name: "call", data: { tool: string } } | { name: "step", data: Step }
 *   | { name: "text", data: { text: string } } | { name: "retract", data: Json }} RunEvent
 */

/** @typedef {{ signal?: AbortSignal }} Options */
/** @typedef {Options & { actor?: Actor }} ReadOptions */
/** @typedef {Options & { onStep?: (step: Step) => void, onEvent?: (event: RunEvent) => void }} RunOptions */

/** The server has no result. After a 409, 429 or 503, repeat the request with the same key. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {string} [help]
   * @param {number} [retryAfter] The seconds to wait.
   */
  constructor(status, detail, help, retryAfter) {
    super(`${status}: ${detail}`);
    this.name = "Problem";
    this.status = status;
    this.detail = detail;
    this.help = help;
    this.retryAfter = retryAfter;
  }
}

export class Remit {
  #url;
  #serviceKey;

  /**
   * @param {string} [url] By default `REMIT_URL`.
   * @param {string} [serviceKey] By default `REMIT_SERVICE_KEY`. A user's token may take its place.
   */
  constructor(url, serviceKey) {
    const environment = globalThis.process?.env ?? {};
    this.#url = (url ?? environment.REMIT_URL ?? "http://127.0.0.1:8080").replace(/\/$/, "");
    this.#serviceKey = serviceKey ?? environment.REMIT_SERVICE_KEY;
  }

  /**
   * Runs a request until it ends or pauses. The run goes on if `signal` aborts.
   * @param {Request} request
   * @param {RunOptions} [options]
   * @returns {Promise<Result>}
   */
  run(request, options = {}) {
    return this.#stream("/v1/runs", request, options);
  }

  /**
   * Answers a pause, and goes on with its run.
   * @param {string} confirmation
   * @param {Consent} consent
   * @param {RunOptions} [options]
   * @returns {Promise<Result>}
   */
  confirm(confirmation, consent, options = {}) {
    return this.#stream(`/v1/confirmations/${encodeURIComponent(confirmation)}`, consent, options);
  }

  /**
   * The result of a run that has ended or is paused.
   * @param {string} run
   * @param {ReadOptions} [options]
   * @returns {Promise<Result>}
   */
  result(run, options = {}) {
    return this.#json(`/v1/runs/${encodeURIComponent(run)}`, undefined, options);
  }

  /**
   * A conversation's messages as its user saw them, and its pauses.
   * @param {string} assistant
   * @param {string} name
   * @param {ReadOptions} [options]
   * @returns {Promise<Conversation>}
   */
  conversation(assistant, name, options = {}) {
    return this.#json(`/v1/conversations/${encodeURIComponent(assistant)}/${encodeURIComponent(name)}`, undefined, options);
  }

  /**
   * The pauses that the actor may answer.
   * @param {ReadOptions} [options]
   * @returns {Promise<{ confirmations: Pause[], more: boolean }>}
   */
  confirmations(options = {}) {
    return this.#json("/v1/confirmations", undefined, options);
  }

  /**
   * Judges the last reply in `messages`, for an agent that runs its own tools.
   * @param {Setting & { assistant: string, messages: unknown[], id?: string, final_tools?: string[], shadow?: boolean }} request
   * @param {Options} [options]
   * @returns {Promise<{ remit: number, run: string, assistant: string, version: number, contract: string, steps: GuardStep[] }>}
   */
  guard(request, options = {}) {
    return this.#json("/v1/guard", request, options);
  }

  /**
   * Evaluates a ruleset. The answer is advice, and authorizes no write.
   * @param {Json & { ruleset: string, entity: string, operation: string }} request
   * @param {Options} [options]
   * @returns {Promise<Json & { decision: "allow" | "deny", findings: Finding[], effects: Json[], commands: Json[] }>}
   */
  evaluate(request, options = {}) {
    return this.#json("/evaluations", request, options);
  }

  /**
   * Erases a person, and says how much went.
   * @param {{ actor: string, tenant?: string, all_tenants?: boolean }} request
   * @param {Options} [options]
   * @returns {Promise<{ runs: number, conversations: number, writes: number, mentions: number }>}
   */
  erase(request, options = {}) {
    return this.#json("/v1/erasures", request, options);
  }

  /**
   * @template T
   * @param {string} path
   * @param {object | undefined} body
   * @param {ReadOptions} options
   * @returns {Promise<T>}
   */
  async #json(path, body, { actor, signal }) {
    const response = await this.#fetch(path, body, actor ? { "Remit-Actor": asciiJson(actor) } : {}, signal);
    return /** @type {T} */ (await response.json());
  }

  /**
   * @param {string} path
   * @param {object} body
   * @param {RunOptions} options
   * @returns {Promise<Result>}
   */
  async #stream(path, body, { onStep, onEvent, signal }) {
    const response = await this.#fetch(path, body, { Accept: "text/event-stream" }, signal);
    for await (const [name, text] of events(response)) {
      const data = JSON.parse(text);
      if (name === "result") return data;
      if (name === "problem") throw new Problem(data.status, data.detail, data.help);
      if (name === "step") onStep?.(data);
      onEvent?.(/** @type {RunEvent} */ ({ name, data }));
    }
    signal?.throwIfAborted();
    throw new Problem(503, "the stream ended before the result");
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Record<string, string>} headers
   * @param {AbortSignal | undefined} signal
   * @returns {Promise<Response>}
   */
  async #fetch(path, body, headers, signal) {
    if (body) headers["Content-Type"] = "application/json";
    if (this.#serviceKey) headers.Authorization = `Bearer ${this.#serviceKey}`;
    const response = await fetch(this.#url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    if (!response.ok) throw await problemOf(response);
    return response;
  }
}

/**
 * A header cannot hold other characters, and an actor's id may.
 * @param {object} value
 * @returns {string}
 */
function asciiJson(value) {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @param {Response} response
 * @returns {Promise<Problem>}
 */
async function problemOf(response) {
  const text = await response.text();
  const wait = response.headers.get("Retry-After") ?? "";
  const retryAfter = /^\d+$/.test(wait) ? Number(wait) : undefined;
  try {
    const { detail = text, help } = JSON.parse(text);
    return new Problem(response.status, detail, help, retryAfter);
  } catch {
    // A gateway in front of the server answers in its own way.
    return new Problem(response.status, text, undefined, retryAfter);
  }
}

/**
 * The name and data of each whole event that arrives before the stream ends or breaks.
 * @param {Response} response
 * @returns {AsyncGenerator<[string, string]>}
 */
async function* events(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const whole = (unread + chunk.value).split("\n\n");
      unread = whole.pop() ?? "";
      for (const event of whole) {
        const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
        if (name && data) yield [name, data];
      }
    }
  } catch {
    // The caller finds that no result came.
  } finally {
    reader.cancel().catch(() => {});
  }
}
