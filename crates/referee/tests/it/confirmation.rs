//! Pauses, and what a person's answer does and does not allow.

use remitrun_referee::{Consent, Fate, Next, Reply, Run};
use serde_json::json;

use crate::desk::*;
use crate::shop::from;

fn paused() -> Desk {
    let mut desk = Desk::new(unchanged);
    assert_eq!(desk.calls([list(), cancel("8841")]), "allowed awaiting");
    desk
}

#[test]
fn a_write_waits_and_goes_on_at_no_further_attempt() {
    let mut desk = paused();
    let result = json!(desk.result());
    assert_eq!(result["outcome"], "awaiting-confirmation");
    assert_eq!(result["confirmation"]["expires"], "2026-03-07T10:00:00Z");
    let arguments = json!({ "id": "8841", "customer": "ida" });
    assert_eq!(
        result["confirmation"]["calls"],
        json!([{ "tool": "cancel", "arguments": arguments, "summary": "shipped 129.5", "findings": [] }])
    );
    assert_eq!((desk.actions(), desk.reached()), ("awaiting".into(), "list list".into()));
    assert_eq!(desk.confirm(Consent::yes()), "allowed");
    assert_eq!((desk.reached(), desk.last_sent()), ("list list list cancel".into(), &arguments));
    assert_eq!(json!(desk.result().spent.attempts), result["spent"]["attempts"]);
}

#[test]
fn one_pause_shows_all_the_writes_and_later_calls_wait() {
    let mut desk = paused();
    desk.then(json!({}));
    desk.sent.clear();
    let calls = [mail("ida@example.com"), lookup("9002"), cancel("9002"), cancel("9002")];
    assert_eq!(desk.calls(calls), "awaiting awaiting");
    assert_eq!(desk.reached(), "");
    assert_eq!(desk.confirm(Consent::yes()), "allowed allowed allowed duplicate");
    assert_eq!(desk.reached(), "mail lookup lookup cancel");
}

#[test]
fn a_write_before_the_pause_is_not_repeated_on_resume() {
    let mut desk = Desk::with(unchanged, json!({ "grants": ["mail"] }));
    desk.calls([list(), mail("ida@example.com"), cancel("8841")]);
    desk.run.resume(&desk.contract, desk.clock);
    desk.confirm(Consent::yes());
    assert_eq!(desk.reached(), "list mail list list cancel");
}

#[test]
fn an_answer_reaches_only_the_calls_that_were_shown() {
    let mut desk = Desk::new(unchanged);
    assert_eq!(desk.calls([mail("ida@example.com"), list(), cancel("8841")]), "awaiting");
    let first = desk.pending();
    assert_eq!(desk.confirm(Consent::yes()), "allowed allowed awaiting");
    assert_ne!(desk.pending(), first);
    assert!(!desk.try_confirm(&first, Consent::yes()));
    assert_eq!(desk.reached(), "mail list list");
}

#[test]
fn an_approval_does_not_carry_over_to_a_reused_call_id() {
    for next in [cancel("9002"), cancel("8841")] {
        let mut desk = paused();
        let id = desk.pending();
        desk.writes.push_back(Fate::Failed("busy".into()));
        desk.confirm(Consent::yes());
        assert!(!desk.try_confirm(&id, Consent::yes()));
        assert_eq!(desk.calls([next]), "awaiting");
    }
}

#[test]
fn a_changed_original_pauses_anew() {
    let mut desk = paused();
    desk.orders[0]["status"] = json!("delivered");
    assert_eq!(desk.confirm(Consent::yes()), "awaiting");
    assert_eq!(desk.run.confirmation().unwrap().calls[0].summary, "delivered 129.5");
    assert_eq!(desk.confirm(Consent::yes()), "allowed");
    assert_eq!(desk.actions(), "done");
}

#[test]
fn the_checks_run_again_after_the_answer() {
    let mut desk = paused();
    desk.orders.clear();
    assert_eq!(desk.confirm(Consent::yes()), "not_read");
}

#[test]
fn a_wrong_id_another_actor_or_a_late_answer_changes_nothing() {
    let mut desk = paused();
    let (id, before) = (desk.pending(), desk.result());
    let by = |actor| from(json!({ "confirm": true, "actor": actor }));
    assert!(!desk.try_confirm("guess", Consent::yes()));
    assert!(!desk.try_confirm(&id, by(json!({ "id": "bo" }))));
    assert!(!desk.try_confirm(&id, by(json!({ "id": "ida", "tenant": "other" }))));
    desk.wait(24 * 60 * 60);
    assert!(!desk.try_confirm(&id, Consent::yes()));
    assert_eq!(desk.result(), before);
}

#[test]
fn roles_that_come_with_the_answer_take_the_place_of_the_request_s() {
    for (actor, verdict) in [
        (json!({ "id": "ida", "roles": [] }), "not_permitted"),
        (json!({ "id": "ida", "roles": ["guest"] }), "not_permitted"),
        (json!({ "id": "ida", "roles": ["guest", "admin"] }), "allowed"),
        (json!({ "id": "ida", "roles": null }), "allowed"),
        (json!({ "id": "ida" }), "allowed"),
        (json!(null), "allowed"),
    ] {
        let mut desk =
            Desk::with(unchanged, json!({ "actor": { "id": "ida", "roles": ["admin"] } }));
        desk.contract.tools["cancel"].roles.push("admin".into());
        desk.calls([list(), cancel("8841")]);
        let consent: Consent = from(json!({ "confirm": true, "actor": actor }));
        assert_eq!(desk.confirm(from(json!(consent))), verdict, "{actor}");
        assert_eq!(desk.reached().contains("cancel"), verdict == "allowed");
    }
}

#[test]
fn the_model_cannot_talk_during_a_pause() {
    let mut desk = paused();
    assert_eq!(desk.calls([say("decline")]), "awaiting");
}

#[test]
fn a_pause_takes_none_of_the_run_s_time() {
    let mut desk = paused();
    desk.wait(23 * 60 * 60);
    assert_eq!(desk.confirm(from(json!({ "confirm": true, "actor": { "id": "ida" } }))), "allowed");
    assert_eq!(desk.result().spent.ms, 0);
}

#[test]
fn refusing_or_moving_on_declines() {
    let (mut refused, mut left) = (paused(), paused());
    assert_eq!(refused.confirm(Consent::no()), "not_confirmed");
    left.run.abandon();
    for desk in [refused, left] {
        assert_eq!(desk.outcome(), "declined not_confirmed");
        assert_eq!((desk.actions(), desk.reached()), ("rejected".into(), "list list".into()));
    }
}

#[test]
fn a_confirmed_write_that_is_never_sent_stays_in_the_result() {
    let mut desk = Desk::new(unchanged);
    desk.calls([list(), cancel("8841"), cancel("9002")]);
    desk.writes.push_back(Fate::Unknown("timed out".into()));
    assert_eq!(desk.confirm(Consent::yes()), "allowed interrupted");
    assert_eq!(desk.actions(), "unknown rejected");

    let mut desk = Desk::new(unchanged);
    desk.calls([list(), cancel("8841"), cancel("9002")]);
    desk.orders[0]["total"] = json!(1);
    desk.confirm(Consent::yes());
    assert_eq!(desk.confirm(Consent::no()), "not_confirmed not_confirmed");
}

#[test]
fn a_changed_contract_stops_a_saved_run() {
    let mut desk = paused();
    desk.contract.digest = "sha256:other".into();
    assert_eq!(desk.confirm(Consent::yes()), "contract_changed");
    assert_eq!(
        (desk.outcome(), desk.reached()),
        ("stopped contract_changed".into(), "list list".into())
    );
}

#[test]
fn a_run_saved_with_its_permit_out_never_issues_another() {
    let Desk { mut run, contract, clock, .. } = Desk::new(never_ask);
    run.handle_reply(&contract, Reply::Calls(vec![mail("ida@example.com")]));
    assert!(matches!(run.poll(&contract, clock), Next::Write(_)));
    let mut saved: Run = from(json!(run));
    saved.resume(&contract, clock);
    for mut run in [saved, run] {
        assert!(matches!(run.poll(&contract, clock), Next::Ended));
        assert_eq!(run.result().reason.as_deref(), Some("action_unknown"));
    }
}
