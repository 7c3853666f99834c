//! The checks that only a recorded conversation needs.

use remitrun_referee::Request;
use remitrun_referee::transcript::{Auditor, Entry, Transcript};
use serde_json::json;

use crate::desk::*;
use crate::shop::{NOW, parse, shop};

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
