//! The gate in front of a tool, and the tools that show the rules.

use remitrun_referee::{Authorize, Call, Consent, Contract, Fate, Tool};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{computation, from, gate, optional, validation};

fn gated(rules: &[Value]) -> impl FnOnce(&mut Contract) {
    |contract| {
        never_ask(contract);
        contract.tools["refund"].gate = Some(gate(rules));
    }
}

fn acknowledged() -> Value {
    json!([{ "rule": "ref-large", "type": "acknowledge" }])
}

fn evaluate(amount: u32, further: Value) -> Call {
    let data = json!({ "amount": amount, "total": 500 }).to_string();
    let mut arguments =
        json!({ "ruleset": "shop", "entity": "Order", "operation": "refund", "data_json": data });
    arguments.as_object_mut().unwrap().extend(further.as_object().unwrap().clone());
    call("evaluate_rules", arguments)
}

#[test]
fn the_gate_sees_the_arguments_the_original_the_actor_and_the_context() {
    let truths = [
        "data.amount == 5 && data.customer == 'ida' && data.status == 'shipped'",
        "original.total == 129.5 && original.amount == 1 && actor.id == 'ida'",
        "ctx.now == '2026-03-06T10:00:00Z' && ctx.today == '2026-03-06'",
        "ctx.input.order_id == '8841' && len(ctx.sources) == 2",
        "ctx.sources.0.id == 'order-8841' && ctx.sources.0.tool == 'list' && ctx.sources.0.current",
        "ctx.sources.0.arguments.customer == 'ida' && ctx.sources.1.record.total == 40",
        "ctx.sources.1.current == false && len(ctx.actions) == 1 && ctx.actions.0.tool == 'cancel'",
        "ctx.actions.0.arguments.id == '9002' && ctx.actions.0.original.status == 'open'",
        "ctx.actions.0.result == null",
    ];
    let rules = truths.iter().enumerate();
    let rules: Vec<_> =
        rules.map(|(n, expr)| validation(&format!("T-{n}"), &expr.replace('\'', "\""))).collect();
    let mut desk = Desk::new(gated(&rules));
    desk.orders[0]["amount"] = json!(1);
    desk.calls([list(), call("calc", json!({ "echo": { "id": "1" } })), cancel("9002")]);
    desk.then(json!({ "input": { "order_id": "8841" } }));
    desk.calls([refund(5)]);
    assert_eq!(
        (desk.result().actions[0].findings.clone(), desk.actions()),
        (vec![], "done".into())
    );
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies() {
    let mut desk = Desk::new(gated(&[validation("A-1", "data.missing < 3")]));
    assert_eq!(desk.calls([list(), refund(5)]), "allowed rule_denied");
}

#[test]
fn a_read_has_a_gate_too() {
    let closed = gate(&[validation("A-1", "false")]);
    let mut desk = Desk::new(|contract| contract.tools["list"].gate = Some(closed));
    assert_eq!((desk.calls([list()]), desk.reached()), ("rule_denied".into(), String::new()));
}

#[test]
fn computed_values_lie_over_the_arguments_but_not_over_bound_ones() {
    let rules = [computation("amount", "7"), computation("fee", "2"), computation("customer", "1")];
    let mut desk = Desk::new(gated(&rules));
    assert_eq!(desk.calls([list(), refund(5)]), "allowed allowed");
    assert_eq!(
        desk.last_sent(),
        &json!({ "id": "8841", "amount": 7, "fee": 2, "customer": "ida" })
    );
    assert_eq!(desk.calls([refund(6)]), "duplicate");
}

#[test]
fn a_grant_does_not_cover_a_value_that_the_rules_replace() {
    let edit = |contract: &mut Contract| {
        gated(&[computation("amount", "7")])(contract);
        contract.tools["refund"].authorize = Authorize::Grant;
    };
    let grants = json!([{ "tool": "refund", "arguments": { "amount": 5 } }]);
    let mut desk = Desk::with(edit, json!({ "grants": grants }));
    assert_eq!(desk.calls([list(), refund(5)]), "allowed not_authorized");
}

#[test]
fn changed_computed_arguments_pause_anew() {
    let dated = gate(&[computation("day", "ctx.today")]);
    let mut desk = Desk::new(|contract| contract.tools["refund"].gate = Some(dated));
    desk.calls([list(), refund(5)]);
    desk.wait(20 * 60 * 60);
    assert_eq!(desk.confirm(Consent::yes()), "awaiting");
    assert_eq!(desk.confirm(Consent::yes()), "allowed");
    assert_eq!(desk.last_sent()["day"], "2026-03-07");
}

#[test]
fn resolutions_come_from_a_grant() {
    for (resolutions, verdict) in [(json!([]), "rule_denied"), (acknowledged(), "allowed")] {
        let grants = json!([{ "tool": "refund", "resolutions": resolutions }]);
        let mut desk = Desk::with(unchanged, json!({ "grants": grants }));
        assert_eq!(desk.calls([list(), refund(120)]), format!("allowed {verdict}"));
    }
}

#[test]
fn findings_that_the_actor_may_resolve_pause_and_are_shown() {
    for (resolutions, verdict) in [(json!([]), "rule_denied"), (acknowledged(), "allowed")] {
        let mut desk = Desk::new(unchanged);
        assert_eq!(desk.calls([list(), refund(130), refund(120)]), "allowed rule_denied awaiting");
        assert_eq!(desk.run.confirmation().unwrap().calls[0].findings[0].code, "REF-LARGE");
        assert_eq!(
            desk.confirm(from(json!({ "confirm": true, "resolutions": resolutions }))),
            verdict
        );
    }
}

#[test]
fn a_risk_is_offered_only_to_a_role_that_may_accept_it() {
    let mut rule = validation("A-1", "false");
    rule["acceptance"] = json!({ "allowed": true, "roles": ["manager"] });
    for (role, verdict) in [("clerk", "rule_denied"), ("manager", "awaiting")] {
        let gate = gate(std::slice::from_ref(&rule));
        let request = json!({ "actor": { "id": "ida", "roles": [role] } });
        let mut desk = Desk::with(|contract| contract.tools["refund"].gate = Some(gate), request);
        assert_eq!(desk.calls([list(), refund(5)]), format!("allowed {verdict}"));
    }
}

#[test]
fn commands_are_listed_for_a_done_write_alone() {
    let rule = json!({
        "id": "notify", "kind": "action", "enforcement": "server", "target": { "entity": "Order" },
        "operations": ["refund"],
        "commands": [{ "name": "notify", "type": "event", "idempotencyKey": [{ "var": "data.id" }] }],
    });
    let mut desk = Desk::new(gated(&[rule]));
    desk.writes.push_back(Fate::Failed("busy".into()));
    desk.calls([list(), refund(5), refund(5)]);
    let counts: Vec<_> = desk.result().actions.iter().map(|action| action.commands.len()).collect();
    assert_eq!(counts, [0, 1]);
}

#[test]
fn rule_tools_know_only_the_contract_s_names() {
    for further in [
        json!({ "ruleset": "bank" }),
        json!({ "entity": "Ordre" }),
        json!({ "operation": "delete" }),
        json!({ "data_json": "{" }),
        json!({ "actor": { "roles": ["manager"] } }),
    ] {
        assert_eq!(Desk::new(unchanged).calls([evaluate(5, further)]), "bad_arguments");
    }
    let mut desk = Desk::new(|contract| {
        let names = ["list_rules", "explain_rule"];
        contract.tools.extend(names.map(|name| (name.into(), Tool::rule_tool(name).unwrap())));
    });
    let explain = |id| call("explain_rule", json!({ "ruleset": "shop", "rule_id": id }));
    let rules = call("list_rules", json!({ "ruleset": "shop", "entity": "Order" }));
    let verdicts = desk.calls([rules, explain("ref-cap"), explain("other")]);
    assert_eq!(verdicts, "allowed allowed bad_arguments");
    assert_eq!((desk.result().spent.tool_calls, desk.result().spent.reads), (2, 0));
}

#[test]
fn advice_never_opens_the_gate() {
    let mut desk = Desk::new(never_ask);
    let advice = evaluate(120, json!({ "resolutions": acknowledged() }));
    assert_eq!(desk.calls([list(), advice, refund(120)]), "allowed allowed rule_denied");
}

#[test]
fn only_a_plain_evaluation_supports_a_claim() {
    for (further, verdict) in [
        (json!({}), "allowed"),
        (json!({ "view": { "page": "other" } }), "unsupported"),
        (json!({ "resolutions": acknowledged() }), "unsupported"),
    ] {
        let mut desk = Desk::new(|contract| {
            contract.answer.as_mut().unwrap().insert("decision".into(), optional("string"));
        });
        desk.calls([evaluate(5, further)]);
        assert_eq!(desk.calls([claim("decision", "allow", "rules:shop:Order:refund")]), verdict);
    }
}

#[test]
fn denying_advice_withholds_the_words_until_a_write_or_a_plain_consent() {
    for (later, withheld) in [
        (list(), true),
        (evaluate(120, json!({ "resolutions": acknowledged() })), true),
        (evaluate(5, json!({})), false),
        (mail("ida@example.com"), false),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.calls([list(), evaluate(120, json!({})), later]);
        desk.calls([shipped()]);
        let text = desk.result().text;
        assert_eq!(
            (text.contains("Not within 14 days."), text == "My words."),
            (withheld, !withheld)
        );
    }
}
