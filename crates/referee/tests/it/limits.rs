//! Calls, reads, attempts, bytes, time and cost.

use remitrun_referee::{Charge, Contract};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{catalog, parse};

#[test]
fn parallel_calls_do_not_pass_the_limit() {
    let mut desk = Desk::new(|contract| contract.limits.tool_calls = 6);
    let verdicts = desk.calls(vec![list(); 8]);
    assert_eq!(verdicts, "allowed ".repeat(6) + "tool_call_limit tool_call_limit");
    assert_eq!(desk.sent.len(), 6);
}

#[test]
fn a_read_counts_even_if_it_fails_finds_nothing_or_repeats() {
    let mut desk = Desk::new(|contract| contract.limits.reads = Some(3));
    desk.calls([lookup("1"), lookup("1")]);
    desk.reads_fail = true;
    let calc = call("calc", json!({ "echo": 1 }));
    assert_eq!(desk.calls([list(), list(), calc]), "allowed read_limit allowed");
    let result = desk.result();
    assert_eq!((result.spent.attempts, result.spent.tool_calls, result.spent.reads), (5, 4, 3));
    assert_eq!(result.provenance.sources, [""; 0]);
}

#[test]
fn limits_count_per_run() {
    let mut desk = Desk::new(|contract| contract.limits.tool_calls = 1);
    desk.calls([list()]);
    desk.then(json!({}));
    assert_eq!(desk.calls([list()]), "allowed");
}

#[test]
fn the_last_attempt_may_finish_and_otherwise_stops() {
    let two = |contract: &mut Contract| contract.limits.attempts = 2;
    let mut desk = Desk::new(two);
    assert_eq!(desk.calls([list(), list(), list()]), "allowed allowed");
    assert_eq!((desk.outcome(), desk.sent.len()), ("stopped attempt_limit".into(), 2));

    let mut desk = Desk::new(two);
    desk.calls([list()]);
    desk.calls([shipped()]);
    assert_eq!(desk.outcome(), "answered");
}

#[test]
fn only_whole_records_that_were_shown_become_sources() {
    let mut desk =
        Desk::with(|contract| contract.limits.result_bytes = 190, json!({ "message": "Hi" }));
    desk.calls([list()]);
    let told = desk.run.take_feedback().results.remove(0).content;
    assert!(told.contains("cut at 190 bytes") && !told.contains("9002"), "{told}");
    assert_eq!(desk.calls([claim("status", "open", "order-9002")]), "not_read");
    assert_eq!(desk.result().provenance.sources, ["order-8841"]);
}

#[test]
fn result_bytes_counts_all_that_the_model_is_sent() {
    for limit in [200, 4096, 65536] {
        let mut desk = Desk::new(|contract| contract.limits.result_bytes = limit);
        desk.orders = (0..20_000).map(Value::from).collect();
        desk.calls([list()]);
        desk.contract
            .catalogs
            .insert("help".into(), catalog(json!([{ "id": "a", "title": "T".repeat(limit) }])));
        desk.calls([call("help", json!({ "id": "a" }))]);
        let sent: Vec<_> =
            desk.run.take_feedback().results.iter().map(|told| told.content.len()).collect();
        assert!(sent[0] > limit - 50 && sent.iter().all(|bytes| *bytes <= limit), "{sent:?}");
    }
}

#[test]
fn no_call_starts_after_the_time_is_up() {
    let mut desk = Desk::new(unchanged);
    desk.wait(119);
    assert_eq!(desk.calls([list()]), "allowed");
    desk.wait(1);
    desk.calls([list()]);
    assert_eq!((desk.outcome(), desk.sent.len()), ("stopped time_limit".into(), 1));
}

fn used(cost: &str) -> Charge {
    Charge::Used { input_tokens: 900, output_tokens: 40, cost: Some(parse(cost)) }
}

#[test]
fn a_request_reserves_its_worst_case_and_pays_what_it_used() {
    for (charge, cost, second_fits) in [
        (Some(used("0.050")), json!("0.05"), true),
        (Some(used("0.051")), json!("0.051"), false),
        (Some(Charge::Nothing), json!("0"), true),
        (Some(Charge::Unknown), json!(null), false),
        (None, json!(null), false),
    ] {
        let mut desk = Desk::new(|contract| contract.limits.cost_usd = Some(parse("0.25")));
        assert!(desk.run.reserve(&desk.contract, Some(parse("0.2"))));
        charge.into_iter().for_each(|charge| desk.run.handle_charge(charge));
        assert_eq!(desk.run.reserve(&desk.contract, Some(parse("0.2"))), second_fits);
        assert_eq!(json!(desk.result().spent.cost_usd), cost);
        assert_eq!(desk.outcome() == "stopped cost_limit", !second_fits);
    }
}

#[test]
fn a_cap_admits_no_request_of_unknown_price() {
    let mut desk = Desk::new(|contract| contract.limits.cost_usd = Some(parse("100")));
    assert!(!desk.run.reserve(&desk.contract, None));
}
