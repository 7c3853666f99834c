//! Warnings for what the format allows and an author is unlikely to mean.

use remitrun_rules::{Sources, compile};
use serde_json::{Value, json};

use crate::common::{child, codes, computing, document, rule, with};

#[test]
fn a_ruleset_is_warned_of_its_own_traps() {
    for (members, wanted) in [
        (json!({}), &[][..]),
        (json!({ "target": { "entity": "T", "component": "panel" } }), &["HIDDEN_BY_VIEW"]),
        (json!({ "target": { "entity": "T", "component": "panel" }, "severity": "info" }), &[]),
        (json!({ "acceptance": { "allowed": true } }), &["ACCEPTABLE_BY_ANYONE"]),
        (
            json!({ "acceptance": { "allowed": true, "roles": ["a"], "expiresAfter": "P1D" } }),
            &["RESOLUTION_UNBOUND"],
        ),
        (json!({ "when": { "expr": "len(1, 2)" } }), &["ARGUMENT_COUNT"]),
        (json!({ "operations": ["update"] }), &["SELECTS_NO_RULE"]),
    ] {
        let mut document = document([with(rule("a", json!(true)), members)]);
        let expect = json!({ "decision": "allow", "findings": [] });
        document["tests"] = json!([{ "name": "t", "entity": "T", "operation": "create", "given": { "data": {} }, "expect": expect }]);
        assert_eq!(codes(&compile(&document, Sources::default()).unwrap().warnings), wanted);
    }
}

#[test]
fn a_child_is_warned_when_it_gets_round_its_parent() {
    let parent = document([
        with(
            rule("a", json!({ "expr": "data.price.net < 9" })),
            json!({ "overridePolicy": "locked" }),
        ),
        with(
            rule("b", json!(true)),
            json!({ "acceptance": { "allowed": true, "roles": ["risk", "board"] } }),
        ),
    ]);
    let accepting = |acceptance: Value| {
        let set = json!({ "acceptance": with(json!({ "allowed": true }), acceptance) });
        json!({ "overrides": { "rules": [{ "rule": "b", "reason": "why", "set": set }] } })
    };
    for (members, wanted) in [
        (accepting(json!({ "roles": ["board"] })), &[][..]),
        (accepting(json!({})), &["ACCEPTANCE_WIDENED"]),
        (accepting(json!({ "roles": ["risk"], "justification": "none" })), &["ACCEPTANCE_WIDENED"]),
        (json!({ "messages": { "en": { "refused": "Fine." } } }), &["LOCKED_MESSAGE_REWORDED"]),
        (json!({ "messages": { "de": { "refused": "Abgelehnt." } } }), &[]),
        (json!({ "rules": [computing("/price", "0")] }), &["TESTED_FIELD_OVERWRITTEN"]),
        (json!({ "rules": [computing("/price/netted", "0")] }), &[]),
    ] {
        assert_eq!(
            codes(&child(parent.clone(), members.clone()).unwrap().warnings),
            wanted,
            "{members}"
        );
    }
}
