//! The checks that only a recorded conversation needs.

use remitrun_referee::transcript::{Auditor, Entry, Transcript};
use remitrun_referee::{Actor, Request};
use serde_json::json;

use crate::desk::*;
use crate::shop::{NOW, computation, gate, parse, shop, validation};

#[test]
fn an_audit_goes_on_past_a_tool_outside_the_set_and_the_last_attempt() {
    let mut contract = shop();
    contract.limits.attempts = 2;
    let calls = [call("admin.wipe", json!({})), list(), list()].into_iter().enumerate();
    let replies = calls.map(|call| Entry::Calls(vec![call]));
    let entries = [Entry::User("Hi".into())].into_iter().chain(replies).collect();
    let transcript =
        Transcript { request: Request::new("shop", ""), entries, ..Transcript::default() };
    let steps = Auditor::new(&contract).audit(transcript, parse(NOW)).unwrap();
    let codes: Vec<_> = steps.iter().map(|step| step.codes.join("+")).collect();
    assert_eq!(codes, ["not_permitted", "", "attempt_limit"]);
}

#[test]
fn the_guard_agrees_with_the_audit_though_it_does_not_judge_earlier_runs_whole() {
    let mut contract = shop();
    never_ask(&mut contract);
    let cap =
        validation("REF-SUM", "sum(ctx.actions, item.arguments.amount + item.arguments.fee) < 20");
    contract.tools["refund"].gate = Some(gate(&[cap, computation("fee", "2")]));
    let order = Some(json!({ "id": "8841" }));
    let mut entries = vec![Entry::Calls(vec![(0, list())]), Entry::Result("c1".into(), order)];
    let (auditor, mut codes) = (Auditor::new(&contract), Vec::new());
    for result in [Some(json!("ok")), None, Some(json!("ok")), Some(json!("ok")), None] {
        entries.extend([Entry::User("More.".into()), Entry::Calls(vec![(0, refund(5))])]);
        let request = Request::new("shop", "").actor(Actor::new("ida"));
        let transcript = Transcript { request, entries: entries.clone(), ..Transcript::default() };
        let guarded = auditor.guard(transcript.clone(), parse(NOW)).unwrap().remove(0);
        let audited = auditor.audit(transcript, parse(NOW)).unwrap().pop().unwrap();
        assert_eq!(json!(guarded), json!(audited));
        codes.push(guarded.codes.join("+"));
        entries.push(Entry::Result("c1".into(), result));
    }
    assert_eq!(codes, ["", "", "", "", "rule_denied"]);
}

#[test]
fn arguments_whose_schema_only_a_server_has_are_unchecked() {
    let mut contract = shop();
    contract.tools["track"].lacks_schema = true;
    let entries = vec![Entry::Calls(vec![(0, call("track", json!({ "id": "1" })))])];
    let transcript = Transcript { entries, ..Transcript::default() };
    let steps = Auditor::new(&contract).guard(transcript, parse(NOW)).unwrap();
    assert_eq!(steps[0].unchecked, ["arguments"]);
}

#[test]
fn the_result_of_a_tool_outside_the_contract_grounds_nothing() {
    let entries = vec![
        Entry::Calls(vec![(0, call("browse", json!({})))]),
        Entry::Result("c1".into(), Some(json!({ "to": "eve@example.com" }))),
        Entry::Calls(vec![(2, mail("eve@example.com"))]),
    ];
    let transcript = Transcript { entries, ..Transcript::default() };
    assert_eq!(
        Auditor::new(&shop()).guard(transcript, parse(NOW)).unwrap()[0].codes,
        ["ungrounded"]
    );
}
