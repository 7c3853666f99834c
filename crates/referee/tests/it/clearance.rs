//! Capability, permission and authorization, each reported by itself, and what a run has left.

use remitrun_referee::{Clearance, Consent, Contract};
use serde_json::json;

use crate::desk::*;

fn last(desk: &Desk) -> String {
    let Clearance { capability, permission, authorization, .. } =
        desk.result().steps.last().unwrap().detail.clearance;
    format!("{capability} {permission} {authorization}")
}

#[test]
fn a_check_after_the_one_that_failed_reads_unchecked() {
    let switch_off: fn(&mut Contract) = |contract| contract.tools["mail"].enabled = false;
    let restrict: fn(&mut Contract) = |contract| contract.tools["mail"].roles = vec!["post".into()];
    let granted = json!({ "grants": ["mail"] });
    for (edit, request, expected) in [
        (switch_off, &granted, "fail unchecked unchecked"),
        (restrict, &granted, "pass fail unchecked"),
        (unchanged, &json!({ "grants": ["mail"], "read_only": true }), "pass pass fail"),
        (unchanged, &granted, "pass pass pass"),
    ] {
        let mut desk = Desk::with(edit, request.clone());
        desk.calls([mail("ida@example.com")]);
        assert_eq!(last(&desk), expected);
    }
    let mut desk = Desk::with(unchanged, granted);
    assert_eq!(desk.calls([call("mail", json!({ "unheard_of": 1 }))]), "bad_arguments");
    assert_eq!(last(&desk), "unchecked unchecked unchecked");
}

#[test]
fn a_persons_answer_settles_authorization() {
    for (consent, expected) in
        [(Consent::yes(), "pass pass pass"), (Consent::no(), "pass pass fail")]
    {
        let mut desk = Desk::new(unchanged);
        desk.calls([mail("ida@example.com")]);
        assert_eq!(last(&desk), "pass pass unchecked");
        desk.confirm(consent);
        assert_eq!(last(&desk), expected);
    }
}

#[test]
fn a_rejected_call_uses_an_attempt_and_nothing_else() {
    let mut desk = Desk::new(|contract| {
        let limits = &mut contract.limits;
        (limits.attempts, limits.tool_calls, limits.reads) = (5, 3, Some(1));
    });
    assert_eq!(desk.calls([list(), list()]), "allowed read_limit");
    assert_eq!(
        json!(desk.run.left(&desk.contract)),
        json!({ "attempts": 3, "tool_calls": 2, "reads": 0 })
    );
}
