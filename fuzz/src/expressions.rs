//! Input: `EXPRESSION | DATA`, in the short form or the long one, or else a whole ruleset in YAML.

use remitrun_rules::{Engine, Operators, Ruleset};
use serde_json::{Value, json};

use crate::{ask, halves};

pub fn run(data: &[u8]) -> bool {
    let Some((text, data)) = halves(data) else { return false };
    let request = request(data);
    let compiled = if text.starts_with("ruleCascade") {
        Ruleset::from_yaml(text).ok()
    } else if text.starts_with('{') {
        serde_json::from_str(text).ok().and_then(|long| from_long(long, &request))
    } else {
        from_short(text)
    };
    compiled.map(|ruleset| evaluates_alike_from_its_bundle(&ruleset, &request)).is_some()
}

fn request(data: &str) -> Value {
    let data = serde_json::from_str(data).unwrap_or_else(|_| {
        json!({ "n": 12.5, "s": "Zoë 7", "day": "2024-02-29", "items": [{ "n": 1 }, [2, null]] })
    });
    json!({ "entity": "T", "operation": "create", "data": data, "actor": { "roles": ["a"] } })
}

fn compile(expression: Value) -> Option<Ruleset> {
    let document = json!({
        "ruleCascade": "1.0.0", "kind": "RuleSet",
        "metadata": { "id": "fuzz", "version": "1.0.0", "title": "Fuzz" },
        "scope": [{ "level": "organization", "id": "fuzz" }],
        "entities": { "T": { "schema": { "$ref": "t.json#/T" } } },
        "params": { "limit": { "type": "number", "default": 100 } },
        "functions": { "twice": { "params": ["n"], "body": { "expr": "arg.n * 2" } } },
        "rules": [{
            "id": "out", "kind": "compute", "target": { "entity": "T" }, "operations": ["create"],
            "assign": [{ "field": "/out", "value": expression, "mode": "always" }],
        }],
    });
    Ruleset::compile(&document).ok()
}

fn from_short(text: &str) -> Option<Ruleset> {
    let ruleset = compile(json!({ "expr": text }))?;
    let long = ruleset.bundle()?["manifests"]["server"]["rules"][0]["assign"][0]["value"].take();
    let again = compile(long).expect("the long form of a short expression compiles");
    assert_eq!(ruleset.checksum(), again.checksum());
    Some(ruleset)
}

fn from_long(long: Value, request: &Value) -> Option<Ruleset> {
    // The engine also evaluates what the compiler would refuse.
    let command = json!({ "command": "expression", "expr": long, "env": request });
    assert!(ask(&mut Engine::new(Operators::IN_TESTS), &command)["ok"].is_boolean());
    compile(long)
}

/// The engine reads a bundle and a request by other code than the library does.
fn evaluates_alike_from_its_bundle(ruleset: &Ruleset, request: &Value) {
    let mut engine = Engine::new(Operators::REMIT);
    let loaded = ask(&mut engine, &json!({ "command": "load", "bundle": ruleset.bundle() }));
    assert_eq!(loaded["ok"], true, "{loaded}");
    let command = json!({ "command": "evaluate", "ruleset": ruleset.id(), "request": request });
    let evaluation = ruleset.evaluate(request).ok();
    assert_eq!(ask(&mut engine, &command)["result"], json!(evaluation));
}
