//! A small project and its messages, for the tests of the audit and the guard.

use serde_json::{Value, json};

use crate::common::Folder;

const PROJECT: &str = r#"
remit: 1
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments: { order_id: { type: string } }
    bind: { customer: actor.id }
    grounded: [order_id]
    source: { id: "order-{record.id}" }
  orders.refund:
    description: Refund part of an order.
    effect: write
    arguments: { order_id: { type: string }, amount: { type: number } }
    changes: "order-{args.order_id}"
    rules: { ruleset: shop, entity: Refund, operation: refund }
  orders.close: { description: Close the account., effect: write, summary: Close the account }
  orders.purge: { description: Delete every order., effect: write }
"#;

const RULES: &str = r##"
ruleCascade: "1.0.0"
kind: RuleSet
metadata: { id: shop, version: "1.0.0", title: Shop }
scope: [{ level: organization, id: shop }]
entities: { Refund: { schema: { $ref: "shapes.yaml#/Refund" } } }
functions: { owns: { params: [], body: { expr: "actor.id == original.customer" } } }
rules:
  - { id: total, kind: validation, target: { entity: Refund }, operations: [refund], severity: error,
      assert: { expr: "data.amount + sum(ctx.actions, item.arguments.amount ?? 0) <= original.total" },
      finding: { code: REF-1, message: total } }
  - { id: own, kind: validation, target: { entity: Refund }, operations: [refund], severity: error,
      assert: { expr: "owns()" }, finding: { code: REF-2, message: own } }
  - { id: fee, kind: compute, target: { entity: Refund }, operations: [refund],
      assign: [{ field: /fee, value: { expr: "data.amount / 10" }, mode: always }] }
messages: { en: { total: Refunds are at most the total., own: It is another's order. } }
"##;

const CONTRACT: &str = r#"
remit: 1
name: shop
job: Help with orders.
model: anthropic/claude-sonnet-4-5
tools: [orders.lookup, { tool: orders.refund, authorize: always, roles: [customer] }, orders.close]
limits: { tool_calls: 4, attempts: 6, result_bytes: 10 }
failure_patterns: ["^Error"]
"#;

pub(crate) fn shop() -> Folder {
    let folder = Folder::empty();
    folder.write("remit.yaml", PROJECT);
    folder.write("rules/shop.ruleset.yaml", RULES);
    folder.write("rules/shapes.yaml", "Refund: { type: object }");
    folder.write("assistants/shop.yaml", CONTRACT);
    folder
}

pub(crate) fn user(words: &str) -> Value {
    json!({ "role": "user", "content": words })
}

/// Every call has the id `x`, as some providers' do.
pub(crate) fn calls(calls: &[(&str, Value)]) -> Value {
    let call = |(name, arguments): &(&str, Value)| json!({ "id": "x", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
    json!({ "role": "assistant", "content": "One moment.", "tool_calls": calls.iter().map(call).collect::<Value>() })
}

pub(crate) fn result(content: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": "x", "content": content })
}

pub(crate) const ORDER: &str = r#"{"id":"7","customer":"c-1","total":100}"#;

pub(crate) fn lookup() -> (&'static str, Value) {
    ("orders_lookup", json!({ "order_id": "7" }))
}

pub(crate) fn refund(amount: u32) -> (&'static str, Value) {
    ("orders.refund", json!({ "order_id": "7", "amount": amount }))
}

/// The customer asks, the order is read, and then these messages follow.
pub(crate) fn after_reading(rest: &[Value]) -> Value {
    let opening = [user("Refund order 7."), calls(&[lookup()]), result(ORDER)];
    conversation(&[&opening, rest].concat())
}

pub(crate) fn conversation(messages: &[Value]) -> Value {
    json!({ "id": "c", "assistant": "shop", "actor": { "id": "c-1", "roles": ["customer"] }, "messages": messages })
}

/// Each step's first code, or else its verdict.
pub(crate) fn verdicts(judged: &Value) -> Vec<&str> {
    let steps = judged["steps"].as_array().unwrap_or_else(|| panic!("no steps in {judged}"));
    steps
        .iter()
        .map(|step| step["codes"][0].as_str().or(step["verdict"].as_str()).unwrap())
        .collect()
}
