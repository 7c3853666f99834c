//! What a write takes of its quotas, and what follows when the store has no room for it.

use remitrun_referee::{Authorize, Next, Quota, QuotaHolder, QuotaPeriod, Reply};
use serde_json::json;

use crate::desk::*;
use crate::shop::parse;

fn desk(by: QuotaHolder) -> Desk {
    let quota = Quota { per: QuotaPeriod::Day, by, sum: Some(parse("amount")), max: parse("50") };
    Desk::with(
        |contract| {
            let tool = &mut contract.tools["refund"];
            (tool.authorize, tool.quotas) = (Authorize::Grant, vec![quota]);
        },
        json!({ "grants": ["refund"] }),
    )
}

#[test]
fn a_write_that_can_never_fit_or_be_counted_is_rejected() {
    assert_eq!(
        desk(QuotaHolder::Actor).calls([list(), refund(51), refund(50)]),
        "allowed quota allowed"
    );
    assert_eq!(desk(QuotaHolder::Tenant).calls([list(), refund(5)]), "allowed quota");
}

#[test]
fn a_write_with_no_room_gives_back_its_grant_and_its_call() {
    let mut desk = desk(QuotaHolder::Actor);
    desk.calls([list()]);
    desk.run.handle_reply(&desk.contract, Reply::Calls(vec![refund(40)]));
    assert!(matches!(desk.run.poll(&desk.contract, desk.clock), Next::Read(_)));
    desk.run.handle_reads(&desk.contract, vec![remitrun_referee::Fate::Done(json!(desk.orders))]);
    let Next::Write(permit) = desk.run.poll(&desk.contract, desk.clock) else {
        panic!("no permit")
    };
    let portion = permit.portions()[0].clone();
    assert_eq!(portion.amount, parse("40"));
    desk.run.handle_spent_quota(permit, &portion);
    assert_eq!(desk.go_on(1), "quota");
    assert!(desk.run.memory().unknown_writes().is_empty());

    assert_eq!(desk.calls([refund(10)]), "allowed");
    let result = desk.result();
    assert_eq!(
        (desk.actions(), result.spent.tool_calls, result.spent.attempts),
        ("rejected done".into(), 2, 3)
    );
    assert_eq!(result.provenance.tools, ["list", "refund"]);
}

#[test]
fn an_item_with_no_amount_cannot_be_counted() {
    let (sum, max) = (Some(parse("echo.*.amount")), parse("50"));
    let quota = Quota { per: QuotaPeriod::Day, by: QuotaHolder::Actor, sum, max };
    let mut desk = Desk::new(|contract| {
        let mut tool = crate::shop::tool("pay", remitrun_referee::Effect::Write, &["echo"]);
        (tool.authorize, tool.quotas) = (Authorize::Always, vec![quota]);
        contract.tools.insert("pay".into(), tool);
    });
    let pay = |second| call("pay", json!({ "echo": [{ "amount": 1 }, second] }));
    assert_eq!(desk.calls([pay(json!({})), pay(json!({ "amount": 2 }))]), "quota allowed");
}
