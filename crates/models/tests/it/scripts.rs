//! Stubs as files have them.

use std::time::Duration;

use remitrun_models::*;
use serde_json::{Value, json};

pub(crate) fn stub(scripts: Value) -> Stub {
    serde_json::from_value(json!({ "remit": 1, "name": "s", "version": 4, "scripts": scripts }))
        .unwrap()
}

/// One turn of each kind that is a reply.
pub(crate) fn replies() -> Vec<Value> {
    let usage = json!({ "input": 200, "output": 60, "cache_read": 900, "cache_write": 7 });
    let kinds = [
        json!({ "calls": [{ "tool": "catalog.get", "arguments": { "id": "a rather long \"id\", with ü and 語" } },
                          { "tool": "catalog.get", "arguments": "{not json}" }] }),
        json!({ "calls": [{ "tool": "catalog.get", "arguments": "{\"id\":" }], "cut_off": true }),
        json!({ "text": "Words that fill more than one piece of a stream: 語語語語語語語語語." }),
        json!({ "refusal": "No." }),
        json!({ "clarify": { "text": "Which?" } }),
        json!({ "decline": { "text": "No." } }),
        json!({ "hand_off": { "text": "Ask a person." } }),
        json!({ "answer": { "text": "Shipped.", "fields": { "status": "shipped" }, "claims": [] } }),
    ];
    let with_usage = |mut turn: Value| {
        turn["usage"] = usage.clone();
        turn
    };
    kinds.map(with_usage).into()
}

#[test]
fn a_turn_survives_being_played_recorded_and_written() {
    for written in replies() {
        let turn: Turn = serde_json::from_value(written.clone()).unwrap();
        assert_eq!(json!(Turn::from(&turn.reply(0).unwrap())), written);
    }
    let turn = Turn::new(Move::HandOff(json!({ "text": "Bye." }))).reply(2).unwrap();
    assert_eq!(
        turn.calls,
        [Call::new("call_2_0", "hand_off", Arguments::Json(json!({ "text": "Bye." })))]
    );
    assert_eq!(turn.usage, Some(Usage::default()));
}

#[test]
fn scripted_errors_are_classed_as_real_ones() {
    for (error, wait) in [
        (json!(529), Some(Duration::ZERO)),
        (json!({ "status": 429, "retry_after": "2s" }), Some(Duration::from_secs(2))),
        (json!({ "status": 429, "code": "insufficient_quota" }), None),
        (json!("the prompt is too long"), None),
    ] {
        let turn: Turn =
            serde_json::from_value(json!({ "error": error, "delay": "1.5s" })).unwrap();
        assert_eq!(turn.reply(0).unwrap_err().retry_after(1), wait);
        assert_eq!(turn.delay, Some(Duration::from_millis(1500)));
        assert_eq!(serde_json::from_value::<Turn>(json!(turn)).unwrap(), turn);
    }
}

#[test]
fn a_wrong_turn_says_what_is_wrong() {
    for (turn, words) in [
        (json!({}), "exactly one of `calls`"),
        (json!({ "text": "a", "clarify": "b" }), "exactly one of `calls`"),
        (json!({ "txet": "a" }), "`txet`"),
        (json!({ "text": "a", "usage": { "cached": 1 } }), "`cached`"),
        (json!({ "text": "a", "delay": 5 }), "`5` is not a duration"),
        (json!({ "error": 200 }), "`200` is not an error status"),
    ] {
        let error = serde_json::from_value::<Turn>(turn).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_script_is_chosen_by_assistant_message_and_what_came_before() {
    let mut stub = stub(json!([
        { "assistant": "a", "message": "Yes", "turns": [] },
        { "assistant": "a", "message": "Yes\n", "after": "Cancel it", "turns": [] },
        { "assistant": "b", "message": "Where is order 8841?", "turns": [] },
        { "assistant": "b", "message": "Hello", "turns": [] },
    ]));
    assert_eq!(stub.script("a", " Yes", Some("Cancel it")), stub.scripts.get(1));
    assert_eq!(stub.script("a", "Yes", Some("Other")), stub.scripts.first());
    assert_eq!(stub.script("b", "Yes", None), None);
    assert_eq!(stub.nearest(Some("b"), "where's order 8814"), stub.scripts.get(2));
    assert_eq!((stub.id().as_str(), stub.duplicate()), ("s@4", None));
    stub.scripts.push(Script::new("a", "Yes ", Vec::new()));
    assert_eq!(stub.duplicate(), Some(4));
    assert_eq!(serde_json::from_value::<Stub>(json!(stub)).unwrap(), stub);
}
