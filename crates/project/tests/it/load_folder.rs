//! A project in a temporary folder, for the tests of loading to change.

use std::path::Path;

use remitrun_project::Project;
use remitrun_project::files::LoadError;
use tempfile::TempDir;

pub(crate) const MAIN: &str = "remit.yaml";
pub(crate) const CONTRACT: &str = "assistants/clerk.yaml";
pub(crate) const STUB: &str = "stubs/answers.yaml";

const FILES: [(&str, &str); 7] = [
    (
        MAIN,
        r#"remit: 1
timezone: UTC
providers:
  local: { api: openai-chat, url: "http://127.0.0.1:9/v1", key: none }
databases:
  shop: { seed: shop.sql }
collections:
  help: { path: help }
mcp_servers:
  crm: { command: [crm-server] }
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments:
      order_id: { type: string, maxLength: 8 }
    bind: { customer: actor.id }
    sql: { database: shop, statement: "select id, status from orders where id = :order_id and customer = :customer" }
    source: { id: "order-{record.id}", about: { order_id: record.id } }
  orders.refund:
    description: Refund an order.
    effect: write
    arguments:
      order_id: { type: string }
      lines: { type: array, items: { type: object, properties: { sku: { type: string } }, required: [sku] } }
    bind: { shop: input.shop }
    grounded: [lines.*.sku]
    origin: { order_id: user }
    changes: "order-{args.order_id}"
    summary: "Refund ${original.total}"
    rules: { ruleset: shop.refunds, entity: Refund, operation: create }
    http:
      method: POST
      url: "https://shop.example/orders/{args.order_id}/refunds"
      headers: { Authorization: "Bearer ${TOKEN:-none}" }
  help.search:
    description: Search the help pages.
    effect: read
    documents: { collection: help, action: search }
  crm.find:
    effect: read
    bind: { tenant: actor.tenant }
    grounded: [name]
    mcp: { server: crm, tool: find }
"#,
    ),
    (
        CONTRACT,
        r#"remit: 1
name: clerk
version: 1
job: Help with orders.
model: anthropic/claude-sonnet-5-6
input: { shop: { type: string } }
tools:
  - orders.lookup
  - help.search
  - { tool: orders.refund, authorize: grant, roles: [customer] }
limits: { tool_calls: 4, cost_usd: "0.25" }
answer:
  status: { type: string }
  days: { type: integer, stated_as: ["{value} days"], optional: true }
reply: "It is {fields.status}."
"#,
    ),
    (
        STUB,
        "remit: 1
name: answers
version: 1
scripts:
  - assistant: clerk
    message: Hello.
    turns:
      - decline: { text: Not today. }
",
    ),
    ("rules/refund.json", r#"{ "Refund": { "properties": { "lines": { "type": "array" } } } }"#),
    ("shop.sql", "create table orders (id text, customer text, status text);"),
    ("help/returns.md", "---\nfacts: { days: 30 }\n---\nReturn it within 30 days.\n"),
    (
        "rules/refunds.ruleset.yaml",
        r#"ruleCascade: 1.0.0
kind: RuleSet
metadata: { id: shop.refunds, version: 1.0.0, title: Refunds }
scope: [{ level: organization, id: shop }]
entities: { Refund: { schema: { $ref: "./refund.json#/Refund" } } }
rules:
  - id: refund.lines
    kind: validation
    target: { entity: Refund }
    operations: [create]
    assert: { expr: "len(data.lines) < 10" }
    severity: error
    finding: { code: SHOP-REF-001, message: lines }
messages:
  en: { lines: Too many lines. }
"#,
    ),
];

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        FILES
            .iter()
            .fold(Self(TempDir::new().unwrap()), |folder, (file, text)| folder.with(file, text))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path().join(file)).unwrap()
    }

    pub(crate) fn with(self, file: &str, text: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub(crate) fn edit(self, file: &str, old: &str, new: &str) -> Self {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no `{old}`");
        self.with(file, text.replacen(old, new, 1))
    }

    pub(crate) fn load_with(&self, variables: &[(&str, &str)]) -> Result<Project, LoadError> {
        let variable = |name: &str| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
        };
        Project::load_with(self.path(), &variable)
    }

    #[track_caller]
    pub(crate) fn load(&self) -> Project {
        self.load_with(&[]).unwrap()
    }
}
