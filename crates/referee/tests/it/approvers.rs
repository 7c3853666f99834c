//! Findings that are left to a second person.

use remitrun_referee::{Authorize, Consent};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{computation, from, gate, validation};

/// A refund that only a manager may let through has been proposed.
fn desk(authorize: Authorize, further: &[Value]) -> Desk {
    let mut rule = validation("A-1", "false");
    rule["acceptance"] = json!({ "allowed": true, "roles": ["manager"] });
    let mut desk = Desk::new(|contract| {
        let tool = &mut contract.tools["refund"];
        tool.gate = Some(gate(&[&[rule], further].concat()));
        (tool.authorize, tool.approvers) = (authorize, vec!["manager".into()]);
    });
    assert_eq!(desk.calls([list(), refund(5)]), "allowed awaiting");
    desk
}

fn approval(desk: &Desk, actor: Value) -> Consent {
    let rule = &desk.run.confirmation().unwrap().calls[0].findings[0].rule;
    let accepted = json!({ "rule": rule, "type": "accept-risk", "justification": "Broken." });
    from(json!({ "confirm": true, "actor": actor, "resolutions": [accepted] }))
}

fn max() -> Value {
    json!({ "id": "max", "roles": ["manager"] })
}

fn waits_for(desk: &Desk) -> String {
    desk.run.confirmation().unwrap().approvers.concat()
}

#[test]
fn an_answer_that_is_refused_changes_nothing() {
    let mut desk = desk(Authorize::Always, &[]);
    let (before, mut bare) = (json!(desk.run), approval(&desk, max()));
    bare.resolutions.clear();
    let strangers = [
        json!({ "id": "ida", "roles": ["manager"] }),
        json!({ "id": "max", "roles": ["clerk"] }),
        json!({ "id": "max", "roles": ["manager"], "tenant": "other" }),
        Value::Null,
    ];
    let refusals = strangers.clone().map(|actor| from(json!({ "confirm": false, "actor": actor })));
    for answer in
        strangers.map(|actor| approval(&desk, actor)).into_iter().chain(refusals).chain([bare])
    {
        assert!(!desk.try_confirm(&desk.pending(), answer));
    }
    assert_eq!(json!(desk.run), before);
    desk.confirm(approval(&desk, max()));
    assert_eq!((desk.actions(), &desk.last_sent()["customer"]), ("done".into(), &json!("ida")));
    assert!(desk.run.request().actor.roles.is_empty());
}

#[test]
fn a_record_that_has_changed_is_shown_to_both_again() {
    let mut desk = desk(Authorize::Confirm, &[]);
    desk.confirm(Consent::yes());
    desk.orders[0]["total"] = json!(1);
    desk.confirm(approval(&desk, max()));
    assert_eq!(waits_for(&desk), "");
    desk.confirm(Consent::yes());
    assert_eq!((waits_for(&desk), desk.actions()), ("manager".into(), "awaiting".into()));
    desk.confirm(approval(&desk, max()));
    assert_eq!(desk.actions(), "done");
}

#[test]
fn a_value_that_follows_the_clock_does_not_ask_a_slow_approver_for_ever() {
    let mut desk = desk(Authorize::Always, &[computation("at", "ctx.now")]);
    for action in ["awaiting", "done"] {
        desk.wait(60 * 60);
        desk.confirm(approval(&desk, max()));
        assert_eq!(desk.actions(), action);
    }
}

#[test]
fn a_request_that_names_nobody_cannot_wait_for_an_approver() {
    let mut rule = validation("A-1", "false");
    rule["acceptance"] = json!({ "allowed": true, "roles": ["manager"] });
    for (actor, verdict) in [(json!({ "id": "ida" }), "awaiting"), (json!({}), "rule_denied")] {
        let edit = |contract: &mut remitrun_referee::Contract| {
            let tool = &mut contract.tools["escalate"];
            (tool.gate, tool.approvers) = (Some(gate(&[rule.clone()])), vec!["manager".into()]);
        };
        let mut desk = Desk::with(edit, json!({ "actor": actor }));
        assert_eq!(desk.calls([call("escalate", json!({}))]), verdict);
    }
}
