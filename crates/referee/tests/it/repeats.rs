//! Writes that come again: after an unknown fate, after another write, or as a correction.

use remitrun_referee::transcript::{Auditor, Entry, Transcript};
use remitrun_referee::{Call, Consent, Contract, Fate, Request, Schema};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{NOW, computation, gate, parse, shop, validation};

fn one_refund(contract: &mut Contract) {
    contract.tools["refund"].gate = Some(gate(&[validation("REF-ONCE", "len(ctx.actions) == 0")]));
}

/// A refund of 5 has ended unknown, and the user writes again.
fn after_unknown(edit: impl FnOnce(&mut Contract)) -> Desk {
    let mut desk = Desk::new(never_ask);
    edit(&mut desk.contract);
    desk.writes.push_back(Fate::Unknown("timed out".into()));
    desk.calls([list(), refund(5)]);
    desk.wait(60);
    desk.then(json!({}));
    desk
}

#[test]
fn an_unknown_write_is_barred_and_never_told_as_done() {
    let mut desk = after_unknown(|contract| {
        contract.tools["refund"].gate = Some(gate(&[computation("at", "ctx.now")]));
        contract.tools["refund"].repeatable = true;
    });
    assert_eq!(desk.calls([refund(5)]), "duplicate");
    desk.calls([say("answer")]);
    assert_eq!(desk.outcome(), "handed-off action_unknown");
    assert_eq!(desk.result().text, "I do not know yet whether this took effect: refund.");
    desk.then(json!({}));
    assert_eq!(desk.calls([refund(7), refund(5)]), "allowed duplicate");
    assert_eq!(desk.reached().matches("refund").count(), 2);
}

#[test]
fn the_rules_count_an_unknown_write_until_it_is_found_to_have_failed() {
    for (found, verdict) in
        [(Fate::Failed(String::new()), "allowed"), (Fate::Done(Value::Null), "rule_denied")]
    {
        let mut desk = after_unknown(one_refund);
        assert_eq!(desk.calls([refund(6)]), "rule_denied");
        assert_eq!(desk.run.memory().unknown_writes(), ["r1-0"]);
        desk.run.memory_mut().resolve("r1-0", &found);
        assert_eq!(desk.calls([refund(5)]), verdict);
    }
}

#[test]
fn in_a_transcript_a_write_with_no_result_is_barred_until_its_result_comes() {
    let mut contract = shop();
    never_ask(&mut contract);
    let user = || Entry::User("Write to ida@example.com.".into());
    let write =
        |id: &str| Entry::Calls(vec![(0, Call { id: id.into(), ..mail("ida@example.com") })]);
    let late = Entry::Result("a".into(), None);
    let entries = vec![user(), write("a"), user(), write("b"), late, write("c")];
    let transcript =
        Transcript { request: Request::new("shop", ""), entries, ..Transcript::default() };
    let steps = Auditor::new(&contract).audit(transcript, parse(NOW)).unwrap();
    let codes: Vec<_> = steps.iter().map(|step| step.codes.join("+")).collect();
    assert_eq!(codes, ["", "duplicate", ""]);
}

#[test]
fn a_pause_does_not_show_a_write_that_the_one_before_it_rules_out() {
    let mut desk = Desk::new(one_refund);
    assert_eq!(desk.calls([list(), refund(5), refund(6)]), "allowed awaiting");
    assert_eq!(desk.confirm(Consent::yes()), "allowed rule_denied");
}

#[test]
fn a_repeatable_write_may_come_again_once_another_has_altered_its_source() {
    let mut desk = Desk::new(never_ask);
    desk.contract.tools["refund"].repeatable = true;
    let verdicts =
        desk.calls([list(), refund(1), cancel("9002"), refund(1), refund(2), refund(1), refund(1)]);
    assert_eq!(verdicts, "allowed allowed allowed duplicate allowed allowed duplicate");
    desk.calls([say("answer")]);
    assert_eq!((&*desk.result().text, &desk.last_sent()["amount"]), ("My words.", &json!(1)));

    desk.then(json!({}));
    desk.writes.extend([Fate::Done(Value::Null), Fate::Failed("no".into())]);
    assert_eq!(desk.calls([refund(1), refund(2), refund(1)]), "allowed allowed duplicate");
}

#[test]
fn any_other_repeat_after_another_write_is_rejected_and_not_told_as_done() {
    let [ida, bo] = ["ida@example.com", "bo@example.com"].map(mail);
    for (first, between) in [(refund(5), refund(7)), (ida, bo)] {
        let mut desk = Desk::new(never_ask);
        let told = format!("Not done: {}. It was not made a second time.", first.tool);
        assert!(desk.calls([list(), first.clone(), between, first]).ends_with("duplicate"));
        desk.calls([say("answer")]);
        assert!(desk.result().text.ends_with(&told), "{}", desk.result().text);
    }
}

#[test]
fn a_smaller_write_makes_good_no_other() {
    let mut desk = Desk::new(never_ask);
    desk.writes.push_back(Fate::Failed("no".into()));
    desk.calls([list(), refund(50), refund(1)]);
    desk.calls([say("answer")]);
    assert_eq!(desk.result().text, "Done: refund.\nNot done: refund. It did not go through.");
}

#[test]
fn a_corrected_slip_shows_only_as_done() {
    let properties = json!({
        "subject": { "type": "string" }, "priority": { "enum": ["low", "high"] },
        "amount": { "type": "number", "maximum": 100 },
    });
    let schema =
        json!({ "properties": properties, "required": ["subject"], "additionalProperties": false });
    let good = json!({ "subject": "Lamp", "priority": "high", "amount": 5 });
    for (slip, is_corrected) in [
        (json!({ "amount": "5" }), true),
        (json!({ "amount": "some" }), true),
        (json!({ "priority": 1 }), true),
        (json!({ "priority": "urgent" }), true),
        (json!({ "subject": null }), true),
        (json!({ "colour": "red" }), true),
        (json!({ "amount": "50" }), false),
        (json!({ "amount": 500 }), false),
        (json!({ "amount": null, "amout": 50 }), false),
        (json!({ "amount": "5", "subject": "Desk" }), false),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.contract.tools["mail"].parameters = Schema::new(schema.clone()).unwrap();
        let mut bad = good.clone();
        bad.as_object_mut().unwrap().extend(slip.as_object().unwrap().clone());
        assert_eq!(
            desk.calls([call("mail", bad), call("mail", good.clone())]),
            "bad_arguments allowed"
        );
        desk.calls([say("answer")]);
        assert_eq!(desk.result().text == "My words.", is_corrected, "{slip}");
    }
}

#[test]
fn a_lesser_write_or_a_lost_null_is_never_told_as_done() {
    let properties = json!({
        "ids": { "type": "array", "maxItems": 2 }, "price": { "pattern": "^.\\d\\d?$" },
        "due": { "type": ["string", "null"] },
    });
    for (first, second) in [
        (json!({ "ids": ["a", "b", "c"] }), json!({ "ids": ["a"] })),
        (json!({ "price": "$500" }), json!({ "price": "$1" })),
        (json!({ "price": "$1" }), json!({ "price": "$1", "due": null })),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.contract.tools["mail"].parameters =
            Schema::new(json!({ "properties": properties })).unwrap();
        desk.calls([call("mail", first), call("mail", second.clone())]);
        desk.calls([say("answer")]);
        assert_eq!(desk.reached(), "mail", "{second}");
        assert!(desk.result().text.contains("Not done"), "{second}");
    }
}
