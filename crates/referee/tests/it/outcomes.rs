//! How a run ends, and whose words the user is shown.

use remitrun_referee::{Call, Fate, Reply};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::parse;

fn failed() -> Fate {
    Fate::Failed("secret cause".into())
}

fn write() -> Call {
    mail("ida@example.com")
}

#[test]
fn the_result_of_a_plain_run() {
    let mut desk = Desk::new(unchanged);
    desk.calls([lookup("8841"), lookup("8841"), call("track", json!({ "id": "8841" }))]);
    desk.calls([shipped()]);
    let step = |tool| json!({ "tool": tool, "verdict": "allowed", "codes": [] });
    let expected = json!({
        "remit": 1, "run": "r1", "assistant": "shop", "version": 1,
        "outcome": "answered", "reason": null, "label": null, "text": "My words.",
        "fields": { "status": "shipped" },
        "claims": [{ "field": "status", "source": "order-8841",
                     "read": "pass", "current": "pass", "relevant": "pass", "supported": "pass" }],
        "steps": [step("lookup"), step("lookup"), step("track"), step("answer")],
        "actions": [],
        "provenance": { "model": "", "stub": null, "contract": "sha256:shop",
                        "tools": ["lookup", "lookup", "track"], "sources": ["order-8841", "track#1"] },
        "spent": { "attempts": 4, "tool_calls": 3, "reads": 3, "input_tokens": 0, "output_tokens": 0,
                   "cost_usd": "0", "ms": 0 },
    });
    assert_eq!(json!(desk.result()), expected);
}

#[test]
fn the_writes_decide_the_outcome_and_whether_the_words_are_shown() {
    let done = || Fate::Done(Value::Null);
    for (calls, writes, outcome, actions, shown) in [
        (vec![write()], vec![], "acted", "done", true),
        (vec![write(), write()], vec![], "acted", "done rejected", true),
        (vec![write(), write()], vec![failed()], "acted", "failed done", true),
        (vec![refund(999), refund(5)], vec![], "acted partial", "denied done", false),
        (vec![refund(5), refund(999)], vec![], "acted partial", "done denied", false),
        (vec![refund(999), cancel("8841")], vec![], "acted partial", "denied done", false),
        (
            vec![cancel("8841"), cancel("9002")],
            vec![done(), failed()],
            "acted partial",
            "done failed",
            false,
        ),
        (vec![mail("eve@example.com"), write()], vec![], "acted", "rejected done", false),
        (vec![refund(999)], vec![], "declined rule_denied", "denied", false),
        (vec![write()], vec![failed()], "handed-off action_failed", "failed", false),
        (
            vec![refund(999), write()],
            vec![failed()],
            "declined rule_denied",
            "denied failed",
            false,
        ),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.writes.extend(writes);
        desk.calls([list()].into_iter().chain(calls));
        assert_eq!(desk.calls([say("answer")]), "allowed");
        let text = desk.result().text;
        assert_eq!(
            (&*desk.outcome(), &*desk.actions(), text == "My words."),
            (outcome, actions, shown)
        );
        assert!(!text.contains("secret") && !text.contains("eve@"), "{text}");
    }
}

#[test]
fn the_label_is_the_last_done_write_s() {
    let mut desk = Desk::new(never_ask);
    desk.calls([list(), cancel("9002"), refund(5)]);
    desk.calls([say("answer")]);
    assert_eq!(desk.result().label.as_deref(), Some("refund-done"));
}

#[test]
fn a_rejected_write_excuses_no_claim_and_withholds_text_and_prose() {
    let mut desk = Desk::with(unchanged, json!({ "read_only": true }));
    desk.calls([list(), cancel("8841")]);
    assert_eq!(desk.calls([say("answer")]), "no_evidence");
    let mut answer = shipped();
    answer.arguments["fields"]["remark"] = json!("I cancelled it.");
    desk.calls([answer]);
    let result = desk.result();
    assert_eq!(
        (&*desk.outcome(), json!(result.fields)),
        ("answered", json!({ "status": "shipped" }))
    );
    assert_eq!(result.text, "Status: shipped.\nNot done: cancel. It was not authorized.");
}

#[test]
fn of_the_other_finishes_only_a_question_survives_a_standing_write() {
    for (tool, outcome, closing) in [
        ("clarify", "clarified", "My words."),
        ("decline", "declined", "I cannot help with that."),
        ("hand_off", "handed-off", "I am handing this over to a person."),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.calls([say(tool)]);
        assert_eq!((&*desk.outcome(), &*desk.result().text), (outcome, "My words."));
        desk.then(json!({}));
        desk.calls([cancel("1")]);
        desk.calls([say(tool)]);
        let text = format!("Not done: cancel. It did not pass its checks.\n{closing}");
        assert_eq!((&*desk.outcome(), desk.result().text), (outcome, text));
    }
}

#[test]
fn after_an_empty_read_remit_says_that_nothing_was_found() {
    let mut desk =
        Desk::new(|contract| contract.answer.as_mut().unwrap()["status"].optional = false);
    desk.calls([lookup("1")]);
    let invented = call("answer", json!({ "text": "It comes in 77 days." }));
    assert_eq!(desk.calls([invented]), "allowed");
    assert_eq!(desk.result().text, "I looked, and found nothing that matches.");
}

#[test]
fn if_any_read_found_something_remit_does_not_say_that_nothing_was_found() {
    for reads in [[lookup("1"), list()], [list(), lookup("1")]] {
        let mut desk = Desk::new(unchanged);
        desk.calls(reads);
        assert_eq!(desk.calls([say("answer")]), "no_evidence");
    }
    let mut desk =
        Desk::new(|contract| contract.answer.as_mut().unwrap()["total"].optional = false);
    desk.calls([list(), lookup("1")]);
    assert_eq!(desk.calls([shipped()]), "allowed");
    assert_eq!(desk.result().text, "Status: shipped.");
}

#[test]
fn a_failed_read_is_not_an_empty_one() {
    let mut desk = Desk::new(unchanged);
    desk.calls([lookup("1")]);
    desk.reads_fail = true;
    desk.calls([lookup("8841")]);
    assert_eq!(desk.calls([say("answer")]), "no_evidence");
}

#[test]
fn an_unknown_write_ends_the_run_and_outdates_its_source() {
    let mut desk = Desk::new(never_ask);
    desk.writes.push_back(Fate::Unknown("timed out".into()));
    desk.calls([list(), cancel("8841"), write()]);
    assert_eq!(
        (&*desk.outcome(), &*desk.reached()),
        ("handed-off action_unknown", "list list cancel")
    );
    desk.then(json!({}));
    assert_eq!(desk.calls([shipped()]), "outdated");
}

#[test]
fn a_tool_that_ends_the_run_does_so_only_if_it_succeeds() {
    let mut desk = Desk::new(unchanged);
    desk.writes.push_back(failed());
    let escalate = || call("escalate", json!({}));
    desk.calls([escalate(), escalate(), list()]);
    assert_eq!((&*desk.outcome(), &*desk.reached()), ("handed-off", "escalate escalate"));
}

#[test]
fn reply_replaces_the_model_s_text() {
    let mut desk = Desk::new(|contract| contract.reply = Some(parse("It is {fields.status}.")));
    desk.calls([list()]);
    desk.calls([shipped()]);
    assert_eq!(desk.result().text, "It is shipped.");
}

#[test]
fn with_no_answer_fields_plain_text_is_the_answer_unless_a_write_stands() {
    for (calls, text) in
        [(list(), "It costs 77."), (cancel("1"), "Not done: cancel. It did not pass its checks.")]
    {
        let mut desk = Desk::new(|contract| contract.answer = None);
        desk.calls([calls]);
        assert_eq!(desk.reply(Reply::Text("It costs 77.".into())), "allowed");
        assert_eq!((&*desk.outcome(), &*desk.result().text), ("answered", text));
    }
}
