//! The three tools and `rule_draft`.

use remitrun_rules::{Ruleset, rule_draft_format, rule_of_draft, tool_definitions};
use serde_json::{Value, json};

use crate::common::{document, rule, with};

/// Checks every object schema at any depth, and counts them.
fn strict_objects(schema: &Value) -> usize {
    let inner: usize = match schema {
        Value::Object(members) => members.values().map(strict_objects).sum(),
        Value::Array(items) => items.iter().map(strict_objects).sum(),
        _ => 0,
    };
    let is_object = schema["type"] == "object"
        || schema["type"].as_array().is_some_and(|it| it.contains(&json!("object")));
    if !is_object && schema.get("properties").is_none() {
        return inner;
    }
    let names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(
        (&schema["additionalProperties"], &schema["required"]),
        (&json!(false), &json!(names)),
        "{schema}"
    );
    assert!(names.iter().all(|name| !name.contains("actor")));
    inner + 1
}

#[test]
fn all_four_schemas_are_strict_at_every_depth() {
    let mut found = Vec::new();
    for definition in tool_definitions().into_iter().chain([rule_draft_format()]) {
        assert_eq!(definition["strict"], true);
        found.push(json!([definition["name"], strict_objects(&definition)]));
    }
    assert_eq!(
        json!(found),
        json!([["list_rules", 1], ["evaluate_rules", 3], ["explain_rule", 1], ["rule_draft", 8]])
    );
}

fn ruleset() -> Ruleset {
    let mut document = document([
        rule("a", json!({ "expr": "twice(data.n) <= params.limit" })),
        with(rule("off", json!(true)), json!({ "enabled": false })),
        with(
            rule("typed", json!({ "expr": "value > 0" })),
            json!({ "target": { "type": "Money" } }),
        ),
        with(rule("unbound", json!(true)), json!({ "target": { "type": "Day" } })),
        with(rule("other", json!(true)), json!({ "operations": ["update"] })),
    ]);
    document["types"] = json!({ "Money": {}, "Day": {} });
    document["entities"]["T"]["fieldTypes"] = json!({ "/n": "Money" });
    Ruleset::compile(&document).unwrap()
}

#[test]
fn list_rules_has_type_rules_and_no_disabled_ones() {
    let listed = ruleset().list_rules("T", Some("create")).unwrap();
    let common = json!({
        "title": null, "kind": "validation", "severity": "error", "operations": ["create"], "field": null,
        "enforcement": null, "message": "Refused.",
    });
    let wanted = [
        with(common.clone(), json!({ "id": "a", "code": "T-A", "params": { "limit": 100 } })),
        with(
            common,
            json!({ "id": "typed", "code": "T-TYPED", "type": "Money", "fields": ["/n"], "params": {} }),
        ),
    ];
    assert_eq!(listed, json!({ "ruleset": "base", "version": "1.0.0", "rules": wanted }));
    assert_eq!(ruleset().list_rules("T", None).unwrap()["rules"].as_array().unwrap().len(), 3);
    assert!(
        ruleset().list_rules("U", None).is_err()
            && ruleset().list_rules("T", Some("Create")).is_err()
    );
}

#[test]
fn explain_rule_gives_what_the_rule_refers_to() {
    let explained = ruleset().explain_rule("a").unwrap();
    assert_eq!(explained["assert"]["op"], "lte");
    assert_eq!(
        (&explained["message"], &explained["params"]),
        (&json!("Refused."), &json!({ "limit": 100 }))
    );
    assert_eq!(explained["functions"]["twice"]["params"], json!(["n"]));
    assert!(ruleset().explain_rule("off").is_err());
}

#[test]
fn a_draft_becomes_one_validation_rule() {
    let draft = json!({
        "id": "a", "title": "A", "target": { "entity": "T", "field": null, "page": null }, "operations": ["create"],
        "enforcement": "both", "when": null, "assert": false, "severity": "error", "acknowledgement": "none",
        "acceptance": { "roles": ["risk"], "justification": "required" },
        "finding": { "code": "T-A", "message": "refused", "args": [{ "name": "n", "value": null }] },
        "message_text": "No.",
    });
    let mut wanted = with(rule("a", json!(false)), json!({ "title": "A", "enforcement": "both" }));
    wanted["acceptance"] =
        json!({ "roles": ["risk"], "justification": "required", "allowed": true });
    wanted["finding"]["args"] = json!({ "n": null });
    assert_eq!(rule_of_draft(&draft), Ok((wanted, "No.".into())));
    assert!(rule_of_draft(&with(draft, json!({ "kind": "action" }))).is_err());
}
