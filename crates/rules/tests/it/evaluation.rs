//! Evaluating, as the gate does it.

use remitrun_rules::{Effect, Finding, Request, Resolution, ResolutionKind, Ruleset, may_resolve};
use serde_json::{Value, json};

use crate::common::{computing, document, rule, with};

/// The value of a short expression, or `None` for an evaluation error.
fn value_of(expr: &str, data: &Value) -> Option<Value> {
    let ruleset = Ruleset::compile(&document([computing("/out", expr)])).unwrap();
    match ruleset.judge(&Request::new("T", "create").data(data)).effects.pop()? {
        Effect::Value { value, .. } => Some(value),
        _ => None,
    }
}

#[test]
fn operators_give_these_values() {
    let data = json!({ "list": [1, [2, null, [3]], "z"], "map": { "a b": 5 }, "key": "a b" });
    for (expr, wanted) in [
        ("0.1 + 0.2 == 0.3", Some(json!(true))),
        ("round(2.665, 2)", Some(json!(2.66))),
        ("1 / 3 * 3 == 1", Some(json!(false))),
        ("1 / 0", None),
        ("data.absent < 1", None),
        ("x-get(data.map, data.key)", Some(json!(5))),
        ("data.list[-1]", Some(json!("z"))),
        ("[data.list[-4], x-get(data.list, 3), x-get(null, 0)]", Some(json!([null, null, null]))),
        ("x-get(data.list, 0.5)", None),
        ("x-get(7, 0)", None),
        ("x-flatten(data.list)", Some(json!([1, 2, 3, "z"]))),
        ("x-hours-between('2026-01-01T12:00:00+02:00', '2026-01-02T10:30:00Z')", Some(json!(24.5))),
        ("x-hours-between('2026-01-02', '2026-01-01')", Some(json!(-24))),
        ("x-hours-between('2026-02-30', '2026-01-01')", None),
        (r"matches('A-12', '^[A-Z]-\d+$')", Some(json!(true))),
    ] {
        assert_eq!(value_of(expr, &data), wanted, "{expr}");
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies_whatever_its_severity() {
    let hint = with(rule("a", json!({ "expr": "data.n > 0" })), json!({ "severity": "info" }));
    let evaluation =
        Ruleset::compile(&document([hint])).unwrap().judge(&Request::new("T", "create"));
    assert!(!evaluation.is_allowed());
    assert_eq!(evaluation.findings[0].code, "RULE-EVALUATION-ERROR");
    assert!(!may_resolve(&evaluation.findings[0], &["admin".into()]));
}

#[test]
fn acceptance_needs_the_role_and_a_real_justification() {
    let acceptable = with(
        rule("a", json!(false)),
        json!({ "acceptance": { "allowed": true, "roles": ["risk"] } }),
    );
    let ruleset = Ruleset::compile(&document([acceptable])).unwrap();
    let judge = |role: &str, why: &str| {
        let (actor, given) = (
            json!({ "roles": [role] }),
            [Resolution::new("a", ResolutionKind::AcceptRisk).because(why)],
        );
        ruleset.judge(&Request::new("T", "create").actor(&actor).resolutions(&given))
    };
    assert!(judge("risk", "known customer").is_allowed());
    assert!(!judge("risk", " ").is_allowed());
    let finding = &judge("teller", "known customer").findings[0];
    assert!(
        finding.blocking
            && may_resolve(finding, &["risk".into()])
            && !may_resolve(finding, &["teller".into()])
    );
    assert_eq!(&serde_json::from_value::<Finding>(json!(finding)).unwrap(), finding);
}

#[test]
fn computed_values_are_laid_over_the_arguments() {
    let nested = with(computing("/price/tax", "data.price.net / 10"), json!({ "id": "tax" }));
    let ruleset =
        Ruleset::compile(&document([computing("/fee", "twice(data.n)"), nested])).unwrap();
    let data = json!({ "n": 4, "fee": 0, "price": { "net": 50 }, "stored": true });
    let mut arguments = json!({ "n": 4, "fee": 0 });
    ruleset
        .judge(&Request::new("T", "create").data(&data))
        .apply_computed(arguments.as_object_mut().unwrap(), &data);
    assert_eq!(arguments, json!({ "n": 4, "fee": 8, "price": { "net": 50, "tax": 5 } }));
}

#[test]
fn an_operation_with_no_rule_on_the_server_is_unknown() {
    let in_form =
        with(rule("b", json!(true)), json!({ "operations": ["update"], "enforcement": "client" }));
    let ruleset = Ruleset::compile(&document([rule("a", json!(true)), in_form])).unwrap();
    assert_eq!((ruleset.entities(), ruleset.operations("T")), (vec!["T"], vec!["create"]));
    assert!(ruleset.knows("T", "update").is_err() && ruleset.knows("t", "create").is_err());
    assert_eq!(
        ruleset.knows("T", "Create").unwrap_err().to_string(),
        "`base` has no rule for the operation `Create` of `T`; did you mean `create`?"
    );
}

#[test]
fn rules_that_test_the_same_path_fire_as_each_would_alone() {
    let refusing =
        |id, when: &str| with(rule(id, json!(false)), json!({ "when": { "expr": when } }));
    let rules = [
        computing("/team", "lower(data.team)"),
        refusing("a", "data.team == 'sales' && data.kind == 'taxi'"),
        refusing("b", "data.team == 'legal'"),
        with(refusing("c", "data.team == 'sales'"), json!({ "operations": ["update"] })),
        refusing("d", "'sales' == data.team && data.absent < 1"),
        refusing("e", "data.absent < 1 && data.team == 'legal'"),
        with(refusing("f", "data.team == 'legal'"), json!({ "forEach": "/kind" })),
    ];
    let ruleset = Ruleset::compile(&document(rules)).unwrap();
    let data = json!({ "team": "SALES", "kind": "taxi" });
    let found = |operation| {
        let findings = ruleset.judge(&Request::new("T", operation).data(&data)).findings;
        json!(findings.iter().map(|it| (&it.rule, it.detail.is_some())).collect::<Vec<_>>())
    };
    assert_eq!(found("create"), json!([["a", false], ["d", true], ["e", true], ["f", true]]));
    assert_eq!(found("update"), json!([]));
}
