//! Malformed rulesets, bundles and requests get an error, on a thread's ordinary stack.

use fastrand::Rng;
use remitrun_rules::{
    Document, Engine, Operators, Request, Ruleset, Sources, compile, parse_json, rule_of_draft,
};
use serde_json::{Map, Value, json};

use crate::common::{ask, codes, computing, document, rule, with};

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}true{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn depth_is_refused_wherever_it_is() {
    let engine = &mut Engine::new(Operators::REMIT);
    let bundle = Ruleset::compile(&document([rule("a", json!("HERE"))])).unwrap().bundle();
    let request = json!({ "entity": "T", "operation": "create", "data": { "a": "HERE" } });
    for deep in [nested("[", "]", 50_000), nested(r#"{"op":"not","args":["#, "]}", 5_000)] {
        for message in [
            json!({ "command": "compile", "document": document([rule("a", json!("HERE"))]) }),
            json!({ "command": "compile", "document": with(document([]), json!({ "x-note": "HERE" })) }),
            json!({ "command": "load", "bundle": bundle }),
            json!({ "command": "evaluate", "ruleset": "base", "request": request }),
            json!({ "command": "expression", "expr": "HERE" }),
        ] {
            assert_eq!(
                ask(engine, message.to_string().replace("\"HERE\"", &deep))["ok"],
                false,
                "{message}"
            );
        }
        assert!(
            parse_json(&deep).is_err()
                && Document::from_json(&deep).is_err()
                && Document::from_yaml(&deep).is_err()
        );
    }
    assert!(Document::from_yaml(&"- ".repeat(50_000)).is_err());
}

#[test]
fn the_deepest_legal_expression_runs() {
    let of_depth = |depth: usize| {
        let assert = parse_json(&nested(r#"{"op":"not","args":["#, "]}", depth - 1)).unwrap();
        Ruleset::compile(&document([rule("a", assert)]))
    };
    let bundle = parse_json(&of_depth(128).unwrap().bundle().unwrap().to_string()).unwrap();
    assert_eq!(
        Ruleset::from_bundle(&bundle).unwrap().judge(&Request::new("T", "create")).findings[0].code,
        "T-A"
    );
    assert_eq!(codes(&of_depth(129).unwrap_err()), ["EXPRESSION_TOO_DEEP"]);
}

#[test]
fn aliases_cannot_multiply_without_end() {
    let levels = (1..40).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1));
    let text = format!("a0: &a0 {}\n{}", "x".repeat(10_000), levels.collect::<String>());
    assert_eq!(
        Document::from_yaml(&text).unwrap_err().message,
        "anchors and aliases repeat too much"
    );
}

#[test]
fn a_rule_that_would_fill_the_memory_denies() {
    let mut document = document([computing("/out", "f0('xxxxxxxxxxxxxxxx')")]);
    for n in 0..30 {
        let body = format!("f{}(concat(arg.s, arg.s, arg.s))", n + 1);
        document["functions"][format!("f{n}")] =
            json!({ "params": ["s"], "body": { "expr": body } });
    }
    document["functions"]["f30"] = json!({ "params": ["s"], "body": 1 });
    let evaluation = Ruleset::compile(&document).unwrap().judge(&Request::new("T", "create"));
    assert_eq!(
        evaluation.findings[0].detail.as_deref(),
        Some("the evaluation takes too many steps")
    );
}

#[test]
fn a_schema_that_refers_to_nothing_or_to_itself_is_an_error() {
    for reference in ["#/Absent", "#/T"] {
        let schemas =
            Map::from_iter([("t.json".to_owned(), json!({ "T": { "$ref": reference } }))]);
        let mut sources = Sources::default();
        sources.schemas = Some(&schemas);
        let problems =
            compile(&document([rule("a", json!({ "var": "data.n" }))]), sources).unwrap_err();
        assert_eq!(codes(&problems), ["SCHEMA_REF_UNRESOLVED"]);
    }
}

#[test]
fn a_manifest_with_a_broken_rule_is_refused_not_skipped() {
    let bundle = Ruleset::compile(&document([rule("a", json!(false))])).unwrap().bundle().unwrap();
    for member in ["id", "kind", "target", "operations", "severity", "finding"] {
        let mut manifest = bundle["manifests"]["server"].clone();
        manifest["rules"][0][member] = json!(7);
        assert_eq!(
            Ruleset::from_manifest(&manifest).unwrap_err().code,
            "MANIFEST_INVALID",
            "{member}"
        );
    }
}

/// Replaces one part of a value, chosen at random, with something odd.
fn damaged(rng: &mut Rng, whole: &Value) -> Value {
    fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
        for (key, member) in value.as_object().into_iter().flatten() {
            pointers(member, format!("{at}/{key}"), all);
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            pointers(item, format!("{at}/{index}"), all);
        }
        all.push(at);
    }
    let odd = json!([null, true, -1, 1e300, "", "é/~", "/", [], [[]], {}, { "expr": "é(" }, { "fn": "twice", "args": [] }]);
    let (mut value, mut all) = (whole.clone(), Vec::new());
    pointers(whole, String::new(), &mut all);
    *value.pointer_mut(&rng.choice(all).unwrap()).unwrap() = odd[rng.usize(..12)].clone();
    value
}

#[test]
fn damage_anywhere_gets_a_reply() {
    let each = with(
        rule("a", json!({ "expr": "twice(item) < params.limit" })),
        json!({ "forEach": "/list" }),
    );
    let document = document([each, computing("/a/b", "data.list")]);
    let bundle = Ruleset::compile(&document).unwrap().bundle();
    let request = json!({ "entity": "T", "operation": "create", "locale": "de-AT", "data": { "list": [1, 99] } });
    let messages = [
        json!({ "command": "compile", "document": document }),
        json!({ "command": "evaluate", "bundle": bundle, "request": request }),
    ];
    let (rng, engine) = (&mut Rng::with_seed(5), &mut Engine::new(Operators::REMIT));
    let mut refused = 0;
    for round in 0..400 {
        let reply = ask(engine, damaged(rng, &messages[round % 2]));
        assert_eq!(reply["ok"] == false, reply["error"]["message"].is_string());
        refused += usize::from(reply["ok"] == false);
        let draft = json!({ "id": "a", "acceptance": {}, "finding": { "args": [{ "name": "n" }] }, "message_text": "No." });
        assert!(
            rule_of_draft(&damaged(rng, &draft))
                .ok()
                .is_none_or(|(rule, _)| rule["kind"] == "validation")
        );
    }
    assert!(refused > 200, "only {refused} were refused");
}
