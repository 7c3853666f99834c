// The shapes of the JSON that the server sends. Only the type checker reads this file.

type Json = null | boolean | number | string | Json[] | { [name: string]: Json | undefined };
type Members = { [name: string]: Json | undefined };
type Child = Node | string | number | null | undefined | false | Child[];
type Check = "pass" | "quoted" | "unchecked" | "fail";
type Tone = "green" | "blue" | "violet" | "teal" | "amber" | "red" | "pink" | "grey" | "accent";

interface JSON { rawJSON?: (text: string) => unknown }

interface Site {
  name: string | null; lab: boolean; operator: string | null; tenant: string | null; assistants: string[]; first_run: string | null;
  only_approves?: true; throw_away: string | null; max_body: number; codes: [code: string, means: string][]; findings: [code: string, rule: string, title: string | null][];
}
/** What a page is drawn from: the rest of its address, and the project. */
interface Visit { site: Site; path: string[]; query: URLSearchParams }

interface Schema {
  type?: string | string[]; description?: string; enum?: Json[]; examples?: Json[];
  properties?: Record<string, Schema>; required?: string[];
}
interface Limits { attempts: number; tool_calls: number; reads: number | null }
interface Tool { name: string; description: string; effect: string; enabled: boolean; roles: string[]; parameters: Schema; outside: boolean; origin: [path: string, mark: string][] }
interface Contract {
  name: string; version: number; job: string; instructions: string; input: Schema; tools: Tool[]; other_tools: string[];
  answer: { name: string; schema: Schema; prose: boolean }[] | null; has_reply: boolean; checks_text: boolean; checks_links: boolean; limits: Limits;
}
interface Actor { id?: string | null; roles?: string[]; tenant?: string | null }
interface Grant { tool: string; arguments?: Members }
interface RunRequest {
  assistant: string; message: string; input?: Members; actor?: Actor; grants?: Grant[];
  read_only?: boolean; locale?: string | null; now?: string | null;
}
interface Fixture { tool: string; arguments?: Members; result?: Json }
interface Words { text?: string }
interface Cited { field: string; source: string; quote?: string }
interface Answer extends Words { fields?: Members; claims?: Cited[] }
interface Turn { calls?: { tool: string; arguments: Json }[]; answer?: Answer; clarify?: Words; decline?: Words; hand_off?: Words; text?: string }
interface Resolution { rule: string; type: string; justification?: string }
interface Consent { confirm: boolean; resolutions?: Resolution[]; actor?: Actor }
interface Move { turn?: Turn; consent?: Consent; fixture?: Fixture }
interface Changes { attempts?: number; tool_calls?: number; reads?: number; enabled?: Record<string, boolean> }
interface Scenario { name: string; request: RunRequest; results: Fixture[]; outcome: string; script: Turn[] }
interface LabProject { assistants: Contract[]; scenarios: Scenario[]; problems: string | null }
interface Attempt { request: RunRequest; results: Fixture[]; changes: Changes; moves: Move[]; intended: string; script: Turn[]; example?: string }

interface Finding {
  rule: string; code: string; severity: string; message: string; fields: string[]; blocking: boolean;
  status: string; resolution: string; acceptableBy?: string[]; detail?: string;
}
interface Claim { field: string; source: string; read: Check; current: Check; relevant: Check; supported: Check; quote?: string }
interface Clearance { capability: Check; permission: Check; authorization: Check }
interface UntracedValue { argument: string; value: string; source: string | null; excerpt: string | null }
interface RejectedText { text: string; words: { code: string; words: string }[] }
interface Detail {
  arguments: Json; why: string | null; sources: string[]; claims: Claim[]; findings: Finding[]; clearance: Clearance;
  untraced_values?: UntracedValue[]; rejected_text?: RejectedText;
}
interface Told { results?: { source: string; text?: string; record?: Json }[]; note?: string }
interface Step { tool: string; verdict: string; codes: string[]; detail?: Detail; told?: Told | null }
interface Action { tool: string; status: string; arguments?: Json; findings?: Finding[]; approved_by?: string }
interface PendingCall { tool: string; arguments: Json; summary: string; findings: Finding[]; untraced_values?: UntracedValue[]; for_approver?: string[] }
interface Confirmation { id: string; expires: string; calls: PendingCall[]; approvers?: string[] }
interface Spent { attempts: number; tool_calls: number; reads: number; input_tokens: number; output_tokens: number; cost_usd: string | null; ms: number }
interface Ending { outcome: string; reason?: string | null; label?: string | null; since?: "expired" | "done" | "failed"; shadow?: boolean }
interface RunResult extends Ending { run: string; text: string; detail?: string; fields: Members; claims: Claim[]; steps: Step[]; actions: Action[]; confirmation?: Confirmation; spent: Spent }
interface Replayed {
  state: "open" | "paused" | "ended"; seen: string; turns: number; played: number[]; steps: Step[]; actions: Action[];
  left: Limits; limits: Limits; result: RunResult | null;
}

interface LogEntry extends Ending {
  run: string; time: string; conversation: string | null; assistant: string; contract: string; model: string;
  actor: string | null; tenant: string | null; prompt_hash: string; tools: string[]; sources: string[]; steps: Step[];
  spent: Spent; version?: number; stub?: string | null; claims?: Claim[]; actions?: Action[];
  findings?: string[]; other_findings?: string[]; proxy?: boolean;
  answers?: { by: string | null; confirm: boolean; resolutions: Resolution[] }[];
}
interface Thread { conversation: string; run: string; assistant: string; actor: string | null; entries: number; with_codes: number; last: string }
interface Shadowed {
  requests: number; rejected: number; awaiting: number; conversations: number; touched: number;
  rules: { verdict: string; code: string | null; tools: string[]; requests: number; conversations: number; latest: [time: string, run: string][] }[];
}
interface Write {
  key: string; run: string; assistant: string; actor: string | null; tool: string; arguments: string | null; status: string; time: string;
  resolved: { time: string; by: string | null; note: string | null } | null;
}
interface Summary {
  runs: number; outcomes: Record<string, number>; codes: Record<string, number>; cost_usd: string; unpriced: number;
  p50_ms: number; p95_ms: number; max_ms: number;
}
interface Statistics { total: Summary; periods: [string, Summary][]; waiting: number }
interface Cost { group: string[]; scripted: boolean; calls: number; tokens: Record<string, number>; usd: string; unpriced: number }
interface Waiting { run: string; time: string; assistant: string; actor: string | null; confirmation: Confirmation; may_answer: boolean; obstacle: string | null }
interface Inbox { confirmations: Waiting[]; unknown: Write[]; total: number; next: string | null }
interface Ruleset {
  id: string; version: string; entities: { name: string; operations: string[]; schema: Schema | null }[];
  rules: { id: string; title: string | null; kind: string; severity: string | null; code: string | null }[];
}
interface Evaluation { decision: string; findings: Finding[]; effects: { type: string; field: string; rule: string; value?: Json; set?: Json }[]; commands: Json[] }
interface TestReport {
  scenarios: { name: string; file: string; ok: boolean; reasons: string[]; results: RunResult[] }[];
  coverage: Record<string, Record<string, boolean>>;
}
interface Count { steps: number; rejected: number; done: number; awaiting: number; unchecked: number }
interface AuditReport {
  conversations: number; with_rejections: number; all: Count; bad_lines: number; faults: string[];
  tools: { tool: string; count: Count }[];
  codes: { tool: string; code: string; finding: string; count: Count }[];
  worst: { id: string; line: number; count: Count; step: Step & { message_index: number; findings: Finding[]; untraced_values?: UntracedValue[] }; arguments: Json; why: string | null }[];
}
interface ProbeReport {
  tried: number; scenarios: number; failing: string[]; unprobed: string[];
  holes: { assistant: string; kind: string; what: string; key: string; advice: string; found_in: string; file: string; scenario: string; script: string }[];
}
