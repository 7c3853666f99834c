//! Conversations and messages that outgrow the model's context window, or the run's budget.

use std::sync::{Arc, Mutex};

use remitrun_runtime::{Grant, Request};
use serde_json::{Value, json};

use crate::shop::{Shop, ask, call, codes, ending, lookup, says_done, says_status};

const APIS: [&str; 3] = ["anthropic-messages", "openai-responses", "openai-chat"];

const ONE_MAIL: &str = r#"
ruleCascade: "1.0.0"
kind: RuleSet
metadata: { id: shop.mail, version: "1.0.0", title: Mail }
scope: [{ level: organization, id: shop }]
entities: { Mail: { schema: { $ref: "mail.json#/Mail" } } }
rules:
  - id: mail.once
    kind: validation
    target: { entity: Mail }
    operations: [create]
    assert: { expr: "len(ctx.actions) == 0" }
    severity: error
    finding: { code: MAIL-001, message: once }
messages: { en: { once: One mail is enough. } }
"#;

/// A shop whose rules allow one mail in a conversation.
async fn shop(api: &str) -> Shop {
    let shop = Shop::new(&[
        ("Hello.", json!([{ "clarify": { "text": "Yes?" } }])),
        ("Order 1?", json!([lookup("1"), says_status("1")])),
        ("Mail.", json!([{ "calls": [call("mail.send", json!({ "to": "a" }))] }, says_done()])),
    ])
    .await;
    shop.edit("remit.yaml", "openai-chat", api);
    shop.edit("remit.yaml", "input: 1000, output: 1000", "input: 3, output: 15");
    let rules = "Send a mail.\n    rules: { ruleset: shop.mail, entity: Mail, operation: create }";
    shop.edit("remit.yaml", "Send a mail.", rules);
    let folder = shop.folder.path().join("rules");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("mail.ruleset.yaml"), ONE_MAIL).unwrap();
    std::fs::write(folder.join("mail.json"), r#"{"Mail":{"type":"object"}}"#).unwrap();
    shop
}

fn say(message: &str) -> Request {
    ask(message).conversation("c").grant(Grant::new("mail.send"))
}

/// How each API's own provider refuses a request that is too long.
fn refusal(api: &str, tokens: usize, window: usize) -> Value {
    let (code, message) = match api {
        "anthropic-messages" => {
            (None, format!("prompt is too long: {tokens} tokens > {window} maximum"))
        }
        "openai-responses" => (
            Some("context_length_exceeded"),
            "Your input exceeds the context window of this model.".to_owned(),
        ),
        _ => (None, format!("This model's maximum context length is {window} tokens.")),
    };
    json!({ "error": { "type": "invalid_request_error", "code": code, "message": message } })
}

/// Makes the provider bill a token for so many bytes, and refuse what is past its window.
/// Gives the count of its refusals.
fn limit(shop: &Shop, api: &'static str, bytes_a_token: usize, window: usize) -> Arc<Mutex<u32>> {
    let refusals = Arc::new(Mutex::new(0));
    let counted = refusals.clone();
    shop.provide(move |_, request, (status, mut reply)| {
        let tokens = request.len() / bytes_a_token;
        if tokens > window {
            *counted.lock().unwrap() += 1;
            return (400, refusal(api, tokens, window));
        }
        reply["usage"] = match api {
            "openai-chat" => json!({ "prompt_tokens": tokens, "completion_tokens": 20 }),
            _ => json!({ "input_tokens": tokens, "output_tokens": 20 }),
        };
        (status, reply)
    });
    refusals
}

/// Sends a mail, talks on, and tries a second mail in the last turn.
async fn talk(shop: &Shop, turns: usize) {
    let runtime = shop.live().await;
    assert_eq!(ending(&runtime.run(say("Mail.")).await.unwrap()), "acted");
    for turn in 2..turns {
        let result = runtime.run(say("Order 1?")).await.unwrap();
        assert_eq!(ending(&result), "answered", "turn {turn}: {}", result.text);
    }
    let before = shop.seen("/v1").pop().unwrap().body.to_string();
    assert!(!before.contains("Mail."), "the first turn is no longer sent");
    let last = runtime.run(say("Mail.")).await.unwrap();
    assert_eq!((ending(&last).as_str(), shop.seen("/mail").len()), ("declined rule_denied", 1));
}

#[tokio::test]
async fn five_hundred_turns_are_answered_and_the_first_write_still_counts() {
    let shop = shop("openai-chat").await;
    shop.edit("assistants/shop.yaml", "output_tokens: 100", "cost_usd: \"0.25\"");
    let refusals = limit(&shop, "openai-chat", 4, 5000);
    talk(&shop, 500).await;
    assert!((1..=3).contains(&*refusals.lock().unwrap()), "a refusal teaches the window");

    let sent = shop.seen("/v1");
    let messages = |at: usize| sent[at].body["messages"].as_array().unwrap();
    let cuts = (1..sent.len()).filter(|at| !messages(*at).starts_with(messages(at - 1))).count();
    assert!(cuts * 10 < sent.len(), "{cuts} of {} requests miss the cache", sent.len());
    let last = messages(sent.len() - 1);
    assert_eq!((&last[1]["role"], last.len() > 10), (&json!("user"), true));
}

#[tokio::test]
async fn each_api_goes_on_past_its_window() {
    for api in APIS {
        let shop = shop(api).await;
        let refusals = limit(&shop, api, 4, 3000);
        talk(&shop, 30).await;
        assert_ne!(*refusals.lock().unwrap(), 0, "{api}");
    }
}

#[tokio::test]
async fn the_budget_alone_leaves_turns_out() {
    for bytes_a_token in [1, 4] {
        let shop = shop("anthropic-messages").await;
        shop.edit("assistants/shop.yaml", "output_tokens: 100", "cost_usd: \"0.15\"");
        limit(&shop, "anthropic-messages", bytes_a_token, usize::MAX);
        talk(&shop, 50).await;
    }
}

#[tokio::test]
async fn a_stated_window_is_never_overfilled() {
    for bytes_a_token in [2, 4] {
        let shop = shop("openai-chat").await;
        shop.edit("remit.yaml", "key: none", "key: none, context_window: 6000");
        let refusals = limit(&shop, "openai-chat", bytes_a_token, 6000);
        talk(&shop, 50).await;
        let result = shop.live().await.run(say(&"word ".repeat(8000))).await.unwrap();
        assert_eq!((ending(&result), *refusals.lock().unwrap()), ("failed bad_request".into(), 0));
    }
}

#[tokio::test]
async fn a_message_that_cannot_be_sent_is_not_kept() {
    let huge = "word ".repeat(120_000);
    let cases = APIS.map(|api| (api, "output_tokens: 100", huge.as_str(), "failed bad_request"));
    let others = [
        ("openai-chat", "cost_usd: \"0.25\"", huge.as_str(), "stopped cost_limit"),
        // The provider has no script for it, and answers 400.
        ("openai-chat", "output_tokens: 100", "word word", "failed provider_error"),
    ];
    for (api, limits, message, outcome) in cases.into_iter().chain(others) {
        let shop = shop(api).await;
        shop.edit("assistants/shop.yaml", "output_tokens: 100", limits);
        limit(&shop, api, 4, 100_000);
        let runtime = shop.live().await;
        runtime.run(say("Order 1?")).await.unwrap();
        assert_eq!(ending(&runtime.run(say(message).key("k")).await.unwrap()), outcome);
        assert_eq!(ending(&runtime.run(say("Hello.")).await.unwrap()), "clarified");
        let last = shop.seen("/v1").pop().unwrap().body.to_string();
        assert!(last.contains("Order 1?") && !last.contains("word word"), "{api} {outcome}");
    }
}

#[tokio::test]
async fn a_run_that_fills_the_window_itself_stops_and_its_write_is_kept() {
    let shop = shop("openai-chat").await;
    shop.provide(|_, request, reply| {
        let has_result = String::from_utf8_lossy(request).contains(r#""role":"tool""#);
        if has_result { (400, refusal("openai-chat", 9, 8)) } else { reply }
    });
    let runtime = shop.live().await;
    let result = runtime.run(say("Mail.")).await.unwrap();
    assert_eq!((ending(&result).as_str(), shop.seen("/v1").len()), ("stopped context_limit", 2));
    assert_eq!(ending(&runtime.run(say("Hello.")).await.unwrap()), "clarified");
    assert_eq!(codes(&runtime.run(say("Mail.")).await.unwrap()), ["rule_denied"]);
}

fn stops_with(reason: &str) -> (u16, Value) {
    let content = json!([{ "type": "text", "text": "Let me see." }]);
    let usage = json!({ "input_tokens": 1000, "output_tokens": 1000 });
    (200, json!({ "content": content, "stop_reason": reason, "usage": usage }))
}

#[tokio::test]
async fn a_reply_that_fills_the_window_is_asked_for_again_with_less_history() {
    let shop = shop("anthropic-messages").await;
    let runtime = shop.live().await;
    runtime.run(say("Order 1?")).await.unwrap();
    shop.world.lock().unwrap().replies = vec![stops_with("model_context_window_exceeded")];
    let result = runtime.run(say("Hello.")).await.unwrap();
    assert_eq!((ending(&result).as_str(), result.spent.attempts), ("clarified", 1));
    assert_eq!(result.spent.cost_usd.unwrap().to_string(), "0.018", "the lost reply is paid for");
    assert_eq!(shop.seen("/v1").pop().unwrap().body["messages"].as_array().unwrap().len(), 1);

    shop.world.lock().unwrap().replies = vec![stops_with("model_context_window_exceeded"); 12];
    assert_eq!(ending(&runtime.run(ask("Hello.")).await.unwrap()), "failed bad_request");
    assert_eq!(shop.seen("/v1").len(), 5);
}

#[tokio::test]
async fn a_paused_reply_goes_back_as_it_is_but_not_for_ever() {
    let shop = shop("anthropic-messages").await;
    let runtime = shop.live().await;
    let (_, mut paused) = stops_with("pause_turn");
    let search =
        json!({ "type": "server_tool_use", "id": "s1", "name": "web_search", "input": {} });
    paused["content"].as_array_mut().unwrap().push(search);
    let (_, mut ends) = stops_with("tool_use");
    ends["usage"]["output_tokens"] = 9.into();
    ends["content"] =
        json!([{ "type": "tool_use", "id": "t1", "name": "clarify", "input": { "text": "Yes?" } }]);
    shop.world.lock().unwrap().replies = vec![(200, paused.clone()), (200, ends)];
    let result = runtime.run(ask("Hello.")).await.unwrap();
    assert_eq!((ending(&result).as_str(), result.spent.attempts), ("clarified", 1));
    let last = shop.seen("/v1")[1].body["messages"].as_array().unwrap().last().cloned();
    assert_eq!(last, Some(json!({ "role": "assistant", "content": paused["content"] })));

    shop.world.lock().unwrap().replies = vec![stops_with("pause_turn"); 12];
    assert_eq!(ending(&runtime.run(ask("Hello.")).await.unwrap()), "failed provider_error");
    assert_eq!(shop.seen("/v1").len(), 2 + 6);
}
