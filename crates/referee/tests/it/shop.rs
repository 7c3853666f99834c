//! A contract with one tool of each kind. Tests change what they need.

use std::sync::{Arc, LazyLock};

use remitrun_referee::{
    Authorize, Catalog, Contract, Effect, Field, Gate, Limits, Schema, Tool, Yields,
};
use remitrun_rules::Ruleset;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) const NOW: &str = "2026-03-06T10:00:00Z";

pub(crate) fn shop() -> Contract {
    static SHOP: LazyLock<Contract> = LazyLock::new(build);
    SHOP.clone()
}

pub(crate) fn from<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

pub(crate) fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

pub(crate) fn catalog(documents: Value) -> Arc<Catalog> {
    Arc::new(Catalog::new(from(documents)))
}

pub(crate) fn optional(kind: &str) -> Field {
    let mut field = Field::new(Schema::new(json!({ "type": kind })).unwrap());
    field.optional = true;
    field
}

/// A rule on refunds that fails with `code` unless `expr` holds.
pub(crate) fn validation(code: &str, expr: &str) -> Value {
    json!({
        "id": code.to_lowercase(), "kind": "validation", "target": { "entity": "Order" },
        "operations": ["refund"], "assert": { "expr": expr }, "severity": "error",
        "finding": { "code": code, "message": "no" },
    })
}

pub(crate) fn computation(field: &str, expr: &str) -> Value {
    json!({
        "id": format!("compute.{field}"), "kind": "compute", "target": { "entity": "Order" },
        "operations": ["refund"],
        "assign": [{ "field": format!("/{field}"), "value": { "expr": expr }, "mode": "always" }],
    })
}

pub(crate) fn gate(rules: &[Value]) -> Gate {
    let document = json!({
        "ruleCascade": "1.0.0", "kind": "RuleSet",
        "metadata": { "id": "shop", "version": "1.0.0", "title": "Shop" },
        "scope": [{ "level": "application", "id": "shop" }],
        "entities": { "Order": { "schema": { "$ref": "order.json#/Order" } } },
        "rules": rules,
        "messages": { "en": { "no": "Not within 14 days." } },
    });
    Gate::new(Arc::new(Ruleset::compile(&document).unwrap()), "Order", "refund")
}

/// `id`, `amount` and `to` are required where they are taken.
pub(crate) fn tool(name: &str, effect: Effect, required: &[&str]) -> Tool {
    let mut properties = json!({ "note": { "type": "string" } });
    for name in required {
        properties[name] = match *name {
            "amount" | "account" => json!({ "type": "number" }),
            "echo" => json!({}),
            _ => json!({ "type": "string" }),
        };
    }
    let schema = json!({
        "type": "object", "properties": properties, "required": required,
        "additionalProperties": false,
    });
    Tool::new(name, effect, Schema::new(schema).unwrap())
}

fn giving_orders(mut tool: Tool) -> Tool {
    tool.source.id = Some(parse("order-{record.id}"));
    tool.source.about.insert("order_id".into(), parse("record.id"));
    tool.source.current = Some(parse("record.live"));
    tool.source.updated = Some(parse("record.updated"));
    tool
}

fn on_orders(name: &str, effect: Effect, required: &[&str]) -> Tool {
    let mut tool = giving_orders(tool(name, effect, required));
    tool.bind.insert("customer".into(), parse("actor.id"));
    if effect == Effect::Write {
        tool.changes = Some(parse("order-{args.id}"));
        tool.summary = Some(parse("{original.status} {original.total}"));
        tool.label = Some(format!("{name}-done"));
    }
    tool
}

pub(crate) fn refund_rules() -> Vec<Value> {
    let mut large = validation("REF-LARGE", "data.amount < 100");
    large["severity"] = json!("warning");
    large["acknowledgement"] = json!("required");
    vec![validation("REF-CAP", "data.amount <= data.total"), large, computation("fee", "2")]
}

fn build() -> Contract {
    let mut contract = Contract::new("shop", Limits::new(8));
    contract.digest = "sha256:shop".into();
    contract.other_tools.insert("admin.wipe".into());
    contract.input.insert("order_id".into(), optional("string"));

    let tools = [
        on_orders("lookup", Effect::Read, &["id"]),
        on_orders("list", Effect::Read, &[]),
        tool("track", Effect::Read, &["id"]),
        tool("help", Effect::Read, &["id"]),
        giving_orders(tool("query", Effect::Read, &["echo"])),
        giving_orders(tool("calc", Effect::None, &["echo"])),
        on_orders("cancel", Effect::Write, &["id"]),
        on_orders("refund", Effect::Write, &["id", "amount"]),
        tool("mail", Effect::Write, &["to"]),
        tool("escalate", Effect::Write, &[]),
        Tool::rule_tool("evaluate_rules").unwrap(),
    ];
    contract.tools = tools.into_iter().map(|tool| (tool.name.clone(), tool)).collect();
    contract.tools["track"].requires.push(parse("order-{args.id}"));
    contract.tools["help"].yields = Yields::Passages("help".into());
    contract.tools["query"].yields = Yields::Query;
    contract.tools["mail"].grounded.push(parse("to"));
    contract.tools["escalate"].authorize = Authorize::Always;
    contract.tools["escalate"].hands_off = true;
    let rules = gate(&refund_rules());
    contract.rulesets.insert("shop".into(), rules.ruleset.clone());
    contract.tools["refund"].gate = Some(rules);

    let (mut days, mut remark) = (optional("integer"), optional("string"));
    days.stated_as.push(parse("{value} days"));
    remark.prose = true;
    let fields = [
        ("status", optional("string")),
        ("total", optional("number")),
        ("days", days),
        ("remark", remark),
    ];
    contract.answer = Some(fields.into_iter().map(|(name, field)| (name.into(), field)).collect());
    contract
}
