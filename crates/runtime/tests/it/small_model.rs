//! What a small model is sent, and what becomes of its schema-only last turn.

use remitrun_runtime::{Grant, RunResult};
use serde_json::{Value, json};

use crate::live::reply;
use crate::shop::{Shop, ask, codes, ending};

fn calls(tool: &str, id: &str) -> (u16, Value) {
    reply(tool, &json!({ "id": id }).to_string(), "tool_calls", 9)
}

fn says(words: impl ToString) -> (u16, Value) {
    let message = json!({ "role": "assistant", "content": words.to_string() });
    (200, json!({ "choices": [{ "finish_reason": "stop", "message": message }] }))
}

/// The result, and the bodies that reached the model.
async fn run(replies: Vec<(u16, Value)>) -> (RunResult, Vec<Value>) {
    let shop = Shop::new(&[("Hello.", json!([{ "decline": { "text": "No." } }]))]).await;
    shop.edit("remit.yaml", "key: none", "key: none, small_model: true");
    shop.world.lock().unwrap().replies = replies;
    let request = ask("Order 1 or 2?").grant(Grant::new("orders.cancel"));
    let result = shop.live().await.run(request).await.unwrap();
    (result, shop.seen("/v1").into_iter().map(|seen| seen.body).collect())
}

fn offers_tools(sent: &[Value]) -> Vec<bool> {
    let has = |body: &Value, name| body.get(name).is_some();
    assert!(sent.iter().all(|body| has(body, "tools") != has(body, "response_format")));
    sent.iter().map(|body| has(body, "tools")).collect()
}

fn first_form(body: &Value) -> &Value {
    &body["response_format"]["json_schema"]["schema"]["anyOf"][0]["properties"]
}

#[tokio::test]
async fn a_repeated_call_leads_to_a_last_turn_that_the_referee_judges() {
    let answer = |status| says(json!({ "answer": { "status": status }, "text": "Here." }));
    let lookup = || calls("orders_lookup", "1");
    let (result, sent) = run(vec![lookup(), lookup(), answer("lost"), answer("open")]).await;
    assert_eq!((ending(&result), codes(&result)), ("answered".into(), vec!["unsupported"]));
    assert_eq!((&result.fields["status"], &*result.claims[0].source), (&json!("open"), "order-1"));
    assert_eq!(offers_tools(&sent), [true, true, false, false]);
    assert_eq!(sent[0]["parallel_tool_calls"], false);

    let told = sent[3]["messages"].to_string();
    assert_eq!(told.matches("results\\\":").count(), 1, "a repeated result is shown once");
    assert!(told.contains("Order 1 or 2?") && told.contains("unsupported"));
    assert!(!told.contains("tool_calls"));
}

#[tokio::test]
async fn with_several_sources_each_field_names_one_that_was_read() {
    let cites = |source| {
        says(
            json!({ "answer": { "status": { "source": source, "value": "open" } }, "text": "Here." }),
        )
    };
    let (first, second) = (calls("orders_lookup", "1"), calls("orders_lookup", "2"));
    let (result, sent) =
        run(vec![first, second, says("Open."), cites("order-3"), cites("order-2")]).await;
    assert_eq!(offers_tools(&sent), [true, true, true, false, false]);
    assert_eq!(
        first_form(&sent[3])["answer"]["properties"]["status"]["anyOf"][0]["properties"]["source"],
        json!({ "enum": ["order-2", "order-1"] })
    );
    assert_eq!(codes(&result), ["no_finish", "not_read"]);
    assert_eq!(result.claims[0].source, "order-2");
}

#[tokio::test]
async fn no_answer_is_offered_after_rejected_calls_alone_or_the_same_failure_twice() {
    let (lookup, cancel) = (|| calls("orders_lookup", "1"), || calls("orders_cancel", "1"));
    let wrong = || says(json!({ "answer": { "status": "lost" }, "text": "Lost." }));
    for mut replies in [vec![cancel(), cancel()], vec![lookup(), lookup(), wrong(), wrong()]] {
        replies.push(says(json!({ "hand_off": "Sorry." })));
        let (result, sent) = run(replies).await;
        assert_eq!(ending(&result), "handed-off");
        assert!(first_form(sent.last().unwrap()).get("clarify").is_some());
    }
}

#[tokio::test]
async fn a_model_that_makes_progress_keeps_its_tools() {
    let (lookup, cancel) = (|| calls("orders_lookup", "1"), || calls("orders_cancel", "1"));
    let done = reply("answer", r#"{"text":"Done."}"#, "tool_calls", 9);
    let (result, sent) = run(vec![cancel(), lookup(), cancel(), lookup(), done]).await;
    assert_eq!((ending(&result), codes(&result)), ("acted".into(), vec!["not_read"]));
    assert_eq!(offers_tools(&sent), [true; 5]);
}

#[tokio::test]
async fn with_nothing_read_the_last_turn_offers_no_answer_and_runs_no_tool() {
    let (write, question) = (json!({ "mail.send": { "to": "x" } }), json!({ "clarify": "Which?" }));
    let (result, sent) = run(vec![says("Hm."), says("Hm."), says(write), says(question)]).await;
    assert_eq!(offers_tools(&sent), [true, true, false, false]);
    assert!(first_form(&sent[2]).get("clarify").is_some());
    assert_eq!((ending(&result), &*result.text), ("clarified".into(), "Which?"));
    assert_eq!(codes(&result), ["no_finish"; 3]);
}
