//! Runs whose calls come from another application's model.

use std::time::Duration;

use remitrun_referee::{Call, Confirmation, Consent, Contract, Origin, Relay, Request, Run};
use serde_json::{Value, json};

use crate::desk::{Desk, call, cancel, list, lookup, mail, never_ask, say, unchanged};
use crate::shop::{from, parse};

fn request(members: Value) -> Request {
    let mut request = json!({ "assistant": "shop", "message": "", "actor": { "id": "ida" } });
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    from(request)
}

fn desk(relay: Relay, edit: impl FnOnce(&mut Contract)) -> Desk {
    let mut desk = Desk::new(edit);
    let (request, origin) = (request(json!({})), Origin::default());
    desk.run = Run::start_relayed(&desk.contract, request, origin, relay, desk.clock);
    desk
}

impl Desk {
    fn relay(&mut self, call: Call) -> String {
        self.relay_with(json!({}), call)
    }

    fn relay_with(&mut self, members: Value, call: Call) -> String {
        let seen = self.run.steps().len();
        self.run.handle_call(&self.contract, request(members), call, self.clock);
        self.first_verdict(seen)
    }

    fn waits(&mut self, call: Call) -> Confirmation {
        assert_eq!(self.relay(call), "awaiting");
        self.run.set_aside().unwrap()
    }

    fn answer(&mut self, asked: &Confirmation, call: Call, consent: Consent) -> Option<String> {
        let (seen, answer) = (self.run.steps().len(), (asked.id.as_str(), consent));
        let taken =
            self.run.handle_answer(&self.contract, request(json!({})), &call, answer, self.clock);
        taken.then(|| self.first_verdict(seen))
    }

    /// The calls that wait are listed after it.
    fn first_verdict(&mut self, seen: usize) -> String {
        self.go_on(seen).split(' ').next().unwrap().to_owned()
    }
}

#[test]
fn an_untraced_value_needs_a_person_whoever_else_authorizes() {
    let mut desk = desk(Relay::Caller, never_ask);
    let asked = desk.waits(mail("eve@example.com"));
    assert_eq!(asked.calls[0].untraced, ["to"]);
    assert_eq!(desk.relay_with(json!({ "grants": ["mail"] }), mail("al@example.com")), "awaiting");
    desk.run.set_aside();
    assert_eq!(desk.reached(), "");

    assert_eq!(desk.answer(&asked, mail("eve@example.com"), Consent::yes()).unwrap(), "allowed");
    assert_eq!([desk.relay(list()), desk.relay(mail("bo@example.com"))], ["allowed"; 2]);
    assert_eq!(desk.reached(), "mail list mail");
}

#[test]
fn an_untraced_read_waits_too_and_is_no_action() {
    let edit = |contract: &mut Contract| contract.tools["lookup"].grounded.push(parse("id"));
    let mut desk = desk(Relay::Caller, edit);
    let asked = desk.waits(lookup("9002"));
    assert_eq!(desk.answer(&asked, lookup("9002"), Consent::no()).unwrap(), "not_confirmed");
    let asked = desk.waits(lookup("8841"));
    assert_eq!(desk.answer(&asked, lookup("8841"), Consent::yes()).unwrap(), "allowed");
    assert_eq!((desk.reached().as_str(), desk.actions().as_str()), ("lookup", ""));
}

#[test]
fn an_answer_works_once_for_the_call_that_was_shown() {
    let mut desk = desk(Relay::Caller, unchanged);
    desk.relay(list());
    let (first, second) = (desk.waits(cancel("8841")), desk.waits(cancel("9002")));
    assert_eq!(desk.outcome(), "awaiting-confirmation");
    assert_eq!(desk.answer(&first, cancel("9002"), Consent::yes()), None);
    assert_eq!(desk.answer(&second, cancel("9002"), Consent::no()).unwrap(), "not_confirmed");
    // The time that a person takes does not count.
    desk.wait(600);
    assert_eq!(desk.answer(&first, cancel("8841"), Consent::yes()).unwrap(), "allowed");
    assert_eq!(desk.answer(&first, cancel("8841"), Consent::yes()), None);
    assert_eq!(desk.relay(cancel("8841")), "duplicate");
    assert_eq!(desk.sent.iter().filter(|(tool, _)| tool == "cancel").count(), 1);
    assert_eq!(desk.outcome(), "acted");
}

#[test]
fn each_call_brings_its_own_roles_input_and_grants() {
    let edit = |contract: &mut Contract| contract.tools["list"].roles = vec!["clerk".into()];
    let mut desk = desk(Relay::Caller, edit);
    let clerk = json!({ "actor": { "id": "ida", "roles": ["clerk"] }, "grants": ["cancel"] });
    assert_eq!(desk.relay_with(clerk, list()), "allowed");
    assert_eq!(desk.relay(list()), "not_permitted");
    assert_eq!(desk.relay_with(json!({ "input": { "x": 1 } }), lookup("8841")), "bad_request");
    assert_eq!(desk.relay(lookup("8841")), "allowed");
    assert_eq!(desk.relay_with(json!({ "read_only": true }), cancel("8841")), "not_authorized");
    assert_eq!(desk.relay(cancel("8841")), "awaiting");
}

#[test]
fn a_tool_outside_the_set_ends_only_a_run_that_serves_one_request() {
    let mut caller = desk(Relay::Caller, unchanged);
    assert_eq!(caller.relay(call("admin.wipe", json!({}))), "not_permitted");
    assert_eq!(caller.relay(say("decline")), "unknown_tool");
    assert_eq!(caller.relay(list()), "allowed");

    let mut request = desk(Relay::Request, unchanged);
    assert_eq!(request.relay(call("admin.wipe", json!({}))), "not_permitted");
    assert_eq!(request.relay(list()), "run_ended+not_permitted");
    assert_eq!(
        (request.outcome().as_str(), request.reached().as_str()),
        ("refused not_permitted", "")
    );
}

#[test]
fn the_time_between_calls_counts_and_a_call_in_time_may_finish() {
    let mut desk = desk(Relay::Request, unchanged);
    desk.wait(119);
    assert_eq!(desk.relay(list()), "allowed");
    assert_eq!(desk.run.time_left(&desk.contract, desk.clock), Duration::from_secs(120));
    let asked = desk.waits(cancel("8841"));
    desk.wait(1);
    assert_eq!(desk.relay(list()), "run_ended+time_limit");
    assert_eq!(desk.answer(&asked, cancel("8841"), Consent::yes()), None);
    assert_eq!(desk.actions(), "rejected");
}

#[test]
fn calls_that_wait_hold_attempts_and_late_calls_are_recorded_within_bounds() {
    let mut desk = desk(Relay::Caller, |contract| contract.limits.attempts = 2);
    let asked =
        [mail("a@example.com"), mail("b@example.com")].map(|it| (desk.waits(it.clone()), it));
    assert_eq!(desk.relay(mail("c@example.com")), "attempt_limit");
    for (asked, call) in asked {
        assert_eq!(desk.answer(&asked, call, Consent::yes()).unwrap(), "allowed");
    }
    for _ in 0..110 {
        desk.relay(list());
    }
    assert_eq!(
        (desk.outcome().as_str(), desk.reached().as_str()),
        ("stopped attempt_limit", "mail mail")
    );
    assert_eq!((desk.result().steps.len(), desk.result().spent.attempts), (102, 2));
}
