//! The engine protocol, and inheritance. `.ci/checks/rules.sh` compares with recorded replies.

use remitrun_rules::{Channel, Engine, Operators, Ruleset};
use serde_json::{Value, json};

use crate::common::{ask, child, codes, computing, document, rule, with};

#[test]
fn the_plain_engine_has_none_of_remits_additions() {
    let short = json!({ "command": "compile", "document": document([rule("a", json!({ "expr": "true" }))]) });
    let get = json!({ "command": "expression", "expr": { "op": "x-get", "args": [null, 0] } });
    let (plain, extended) = (&mut Engine::new(Operators::NONE), &mut Engine::new(Operators::REMIT));
    assert_eq!(ask(plain, &short)["error"]["problems"][0]["code"], "SCHEMA_INVALID");
    assert_eq!(ask(plain, &get)["error"]["code"], "EVALUATION_ERROR");
    assert_eq!(ask(plain, json!({ "command": "version" }))["result"]["operators"], json!([]));
    assert_eq!(
        (&ask(extended, &short)["ok"], &ask(extended, &get)["ok"]),
        (&json!(true), &json!(true))
    );
}

#[test]
fn a_request_gives_one_result_however_it_is_written() {
    let rules = [
        computing("/copy", "data.a"),
        rule("a", json!({ "expr": "data.a.n == 2 && data.a.s == 'é'" })),
    ];
    let ruleset = Ruleset::compile(&document(rules)).unwrap();
    let engine = &mut Engine::new(Operators::NONE);
    ask(engine, json!({ "command": "load", "bundle": ruleset.bundle() }));
    let wide: String = (0..100).map(|n| format!(r#""k{n}":0,"#)).collect();
    let wanted = ruleset.evaluate(
        &json!({ "entity": "T", "operation": "create", "data": { "a": { "n": 2, "s": "é" } } }),
    );
    let wanted = json!({ "id": 7, "ok": true, "result": wanted.unwrap() });
    assert_eq!(wanted["result"]["decision"], "allow");
    for data in [
        r#""a":{"n":2,"s":"é"}"#,
        r#""a":{"n":1,"n":2.0,"s":"\u00e9"}"#,
        r#""\u0061":{"n":2e0,"s":"é"}"#,
        &format!(r#"{wide}"a":{{"n":2,"s":"é"}}"#),
    ] {
        let request = format!(r#"{{"entity":"T","operation":"create","data":{{{data}}}}}"#);
        let line =
            format!(r#"{{"id":7,"command":"evaluate","ruleset":"base","request":{request}}}"#);
        assert_eq!(ask(engine, line), wanted, "{data}");
    }
}

#[test]
fn a_child_may_tighten_and_not_loosen() {
    let mut parent = document([rule("a", json!({ "expr": "data.n <= params.limit" }))]);
    parent["params"]["limit"] = json!({ "type": "number", "default": 100, "overridePolicy": "tighten-only", "tightenDirection": "lower" });
    let overriding = |overrides: Value| child(parent.clone(), json!({ "overrides": overrides }));

    let tightened = overriding(json!({ "params": { "limit": 50 } })).unwrap().ruleset;
    assert!(
        !tightened
            .evaluate(&json!({ "entity": "T", "operation": "create", "data": { "n": 51 } }))
            .unwrap()
            .is_allowed()
    );
    assert_eq!(
        codes(&overriding(json!({ "params": { "limit": 101 } })).unwrap_err()),
        ["PARAM_LOOSENED"]
    );
    let disabled =
        json!({ "rules": [{ "rule": "a", "reason": "slow", "set": { "enabled": false } }] });
    assert_eq!(codes(&overriding(disabled).unwrap_err()), ["RULE_LOOSENED"]);
}

#[test]
fn the_client_manifest_keeps_the_servers_secrets() {
    let secret = with(
        rule("a", json!({ "expr": "twice(data.n) <= params.limit" })),
        json!({ "enforcement": "server" }),
    );
    let ruleset = Ruleset::compile(&document([secret])).unwrap();
    let client = ruleset.manifest(Channel::Client).unwrap();
    let held = json!([client["rules"], client["params"], client["functions"], client["messages"]]);
    assert_eq!(held, json!([[], {}, {}, { "en": {} }]));
}
