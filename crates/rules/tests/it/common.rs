//! Small documents for tests.

use remitrun_rules::{Compiled, Engine, Problem, Sources, compile};
use serde_json::{Map, Value, json};

/// `base` with the members of `more` laid over it.
pub(crate) fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A rule for `create` of `T` that denies unless the expression holds.
pub(crate) fn rule(id: &str, assert: Value) -> Value {
    let mut rule = json!({
        "id": id, "kind": "validation", "target": { "entity": "T" }, "operations": ["create"], "severity": "error",
        "finding": { "code": format!("T-{}", id.to_uppercase()), "message": "refused" },
    });
    rule["assert"] = assert;
    rule
}

pub(crate) fn computing(field: &str, expr: &str) -> Value {
    json!({
        "id": "computed", "kind": "compute", "target": { "entity": "T" }, "operations": ["create"],
        "assign": [{ "field": field, "value": { "expr": expr }, "mode": "always" }],
    })
}

pub(crate) fn document(rules: impl IntoIterator<Item = Value>) -> Value {
    let mut document = json!({
        "ruleCascade": "1.0.0", "kind": "RuleSet",
        "metadata": { "id": "base", "version": "1.0.0", "title": "Base" },
        "scope": [{ "level": "organization", "id": "base" }],
        "entities": { "T": { "schema": { "$ref": "t.json#/T" } } },
        "params": { "limit": { "type": "number", "default": 100 } },
        "functions": { "twice": { "params": ["n"], "body": { "op": "mul", "args": [{ "var": "arg.n" }, 2] } } },
        "messages": { "en": { "refused": "Refused." } },
    });
    document["rules"] = rules.into_iter().collect();
    document
}

/// Compiles a child of `parent` that has these members.
pub(crate) fn child(parent: Value, members: Value) -> Result<Compiled, Vec<Problem>> {
    let bare = json!({
        "ruleCascade": "1.0.0", "kind": "RuleSet", "rules": [],
        "metadata": { "id": "child", "version": "1.0.0", "title": "Child" },
        "scope": [{ "level": "organization", "id": "base" }, { "level": "team", "id": "child" }],
        "extends": [{ "ruleset": "base", "version": "^1.0.0" }],
    });
    let registry = Map::from_iter([("base".to_owned(), parent)]);
    let mut sources = Sources::default();
    sources.registry = Some(&registry);
    compile(&with(bare, members), sources)
}

pub(crate) fn codes(problems: &[Problem]) -> Vec<&str> {
    problems.iter().map(|problem| problem.code).collect()
}

pub(crate) fn ask(engine: &mut Engine, line: impl ToString) -> Value {
    let mut reply = Vec::new();
    engine.answer(line.to_string().as_bytes(), &mut reply);
    remitrun_rules::parse_json(std::str::from_utf8(&reply).unwrap()).unwrap()
}
