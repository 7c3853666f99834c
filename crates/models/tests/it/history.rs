//! What of earlier replies is sent back, against servers that check it as the providers do.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::response::Response;
use remitrun_models::Api::{AnthropicMessages, OpenaiChat, OpenaiResponses};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::server::{
    PLENTY, Seen, Server, ask, hello, list, named, refusal, response, tools, user,
};

fn history_of(body: &Value) -> &[Value] {
    list(body.get("input").unwrap_or(&body["messages"]))
}

/// A signature over the model, the instructions, the tools and the first `count` messages.
fn sign(body: &Value, count: usize) -> String {
    let head = ["model", "system", "instructions", "tools"].map(|member| &body[member]);
    let signed = json!([head, history_of(body)[..count]]).to_string();
    let mut hasher = DefaultHasher::new();
    signed.replace(r#","cache_control":{"type":"ephemeral"}"#, "").hash(&mut hasher);
    hasher.finish().to_string()
}

/// Each signature in a request, with the position of its message.
fn signatures(body: &Value) -> Vec<(usize, &Value)> {
    let found = history_of(body).iter().enumerate().flat_map(|(position, message)| {
        let parts = list(&message["content"]).iter().chain(list(&message["reasoning_details"]));
        let signatures = parts.filter_map(|part| part.get("signature"));
        signatures.chain(message.get("encrypted_content")).map(move |it| (position, it))
    });
    found.collect()
}

/// Thinks and then calls a tool, in every API at once, if all the signatures that it is sent hold.
/// Its refusal is not worded as any provider's, so that no second request can hide a wrong first.
fn signing(seen: &Seen) -> Response {
    let body = seen.body();
    if signatures(&body).iter().any(|(position, it)| **it != sign(&body, *position)) {
        return refusal("stale reasoning");
    }
    let count = history_of(&body).len();
    let (signature, id, name) = (sign(&body, count), format!("c{count}"), "catalog_get");
    let call = json!({ "id": id, "function": { "name": name, "arguments": "{}" } });
    let details = json!([{ "type": "reasoning.text", "text": "Hm.", "signature": signature }]);
    let reply = json!({
        "stop_reason": "tool_use",
        "content": [{ "type": "thinking", "thinking": "", "signature": signature },
                    { "type": "tool_use", "id": id, "name": name, "input": {} }],
        "output": [{ "type": "reasoning", "id": "rs", "encrypted_content": signature },
                   { "type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": "{}" }],
        "choices": [{ "message": { "reasoning_details": details, "tool_calls": [call] } }],
    });
    response(200, reply)
}

/// A conversation whose every part can be changed between turns.
struct Conversation {
    provider: Provider,
    model: &'static str,
    system: &'static str,
    tools: Vec<ToolDefinition>,
    messages: Vec<Message>,
}

impl Conversation {
    fn new(server: &Server, api: Api) -> Self {
        let provider = server.provider(api);
        Self { provider, model: "m", system: "Be brief.", tools: tools(), messages: Vec::new() }
    }

    /// Takes a turn as a new process would, with the history from a store.
    async fn turn(&mut self) {
        self.messages = serde_json::from_value(json!(self.messages)).unwrap();
        self.messages.push(user("go on"));
        let model = named(&self.provider, self.model);
        let prepared = model.prepare(&Prompt::new(self.system, &self.tools, &self.messages, 100));
        let reply = model.send(&prepared, PLENTY).await.unwrap();
        self.messages.push(Message::Assistant(reply));
        self.messages.push(Message::Results(vec![ToolResult::ok("found")]));
    }

    async fn turns(&mut self, count: usize) {
        for _ in 0..count {
            self.turn().await;
        }
    }
}

fn signatures_sent(server: &Server) -> Vec<usize> {
    server.bodies().iter().map(|body| signatures(body).len()).collect()
}

#[tokio::test]
async fn signed_reasoning_is_dropped_once_anything_before_it_changes() {
    type Change = fn(&mut Conversation);
    let changes: [(Change, usize); 9] = [
        (|_| (), 2),
        (|it| it.provider.stream = true, 2),
        (|it| it.system = "Be kind.", 0),
        (|it| it.model = "another", 0),
        (|it| it.provider.name = "another".into(), 0),
        (|it| it.tools[0].description.push('!'), 0),
        (|it| drop(it.messages.drain(..3)), 0),
        (|it| it.messages[2] = Message::Results(vec![ToolResult::ok("hidden")]), 1),
        (
            |it| {
                // An earlier version of Remit saved no origin.
                let mut saved = json!(it.messages);
                for at in [1, 4] {
                    saved[at]["assistant"].as_object_mut().unwrap().remove("origin").unwrap();
                }
                it.messages = serde_json::from_value(saved).unwrap();
            },
            0,
        ),
    ];
    for api in Api::ALL {
        for (number, (change, kept)) in changes.into_iter().enumerate() {
            let server = Server::start(signing).await;
            let mut conversation = Conversation::new(&server, api);
            conversation.turns(2).await;
            change(&mut conversation);
            conversation.turns(2).await;
            assert_eq!(signatures_sent(&server), [0, 1, kept, kept + 1], "{api}, change {number}");
            // Responses refuses a call's item id without the reasoning that it belongs to.
            let ids = server.bodies()[2].to_string().matches(r#""id":"fc""#).count();
            assert_eq!(ids, if api == OpenaiResponses { kept } else { 0 });
        }
    }
}

#[tokio::test]
async fn a_model_gets_its_reasoning_back_after_another_has_stood_in() {
    let server = Server::start(signing).await;
    let mut conversation = Conversation::new(&server, AnthropicMessages);
    for model in ["m", "spare", "m", "spare", "m"] {
        conversation.model = model;
        conversation.turn().await;
    }
    assert_eq!(signatures_sent(&server), [0, 0, 1, 1, 2]);
}

#[tokio::test]
async fn reasoning_that_the_provider_refuses_all_the_same_is_left_out_from_then_on() {
    let asked = AtomicUsize::new(0);
    let server = Server::start(move |seen| match asked.fetch_add(1, Ordering::Relaxed) {
        2 => refusal("messages.1.content.0: Invalid `signature` in `thinking` block"),
        _ => signing(seen),
    })
    .await;
    Conversation::new(&server, AnthropicMessages).turns(5).await;
    assert_eq!(signatures_sent(&server), [0, 1, 2, 0, 1, 2]);
}

#[tokio::test]
async fn tools_that_cannot_be_compiled_are_sent_once_more_without_strict() {
    for (api, words) in [
        (
            AnthropicMessages,
            "The compiled grammar is too large, which would cause performance issues.",
        ),
        (AnthropicMessages, "Schema is too complex for compilation."),
        (OpenaiResponses, "Invalid schema for function 'catalog_get'."),
    ] {
        let is_strict = |body: &Value| body["tools"][0]["strict"] == true;
        let answer =
            move |seen: &Seen| if is_strict(&seen.body()) { refusal(words) } else { signing(seen) };
        let server = Server::start(answer).await;
        Conversation::new(&server, api).turns(3).await;
        assert_eq!(signatures_sent(&server), [0, 0, 1, 2]);

        // A process remembers it for its other conversations, too.
        let model = server.model(api);
        for _ in 0..2 {
            ask(&model, &[user("hi")]).await.unwrap();
        }
        let strict: Vec<_> = server.bodies().iter().map(is_strict).collect();
        assert_eq!(strict, [true, false, false, false, true, false, false]);

        let stubborn = Server::start(move |_| refusal(words)).await;
        let error = ask(&stubborn.model(api), &[user("hi")]).await.unwrap_err();
        assert_eq!((stubborn.seen().len(), error.retry_after(1)), (2, None));
    }
}

#[tokio::test]
async fn no_turn_goes_back_that_ends_with_thinking() {
    let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": "c2ln" });
    let redacted = json!({ "type": "redacted_thinking", "data": "b3BhcXVl" });
    let words = |text: &str| json!({ "type": "text", "text": text });
    for (content, stop, sent_back) in [
        (json!([thinking]), "end_turn", Value::Null),
        (json!([thinking]), "max_tokens", Value::Null),
        (json!([redacted, words(" \n")]), "end_turn", Value::Null),
        (json!([thinking, words("So."), redacted]), "end_turn", json!([thinking, words("So.")])),
    ] {
        let server = Server::start(move |seen| {
            let body = seen.body();
            let mut ends = history_of(&body).iter().map(|it| list(&it["content"]).last());
            if ends.any(|end| end.is_none_or(|it| it["type"].to_string().contains("thinking"))) {
                return refusal("The final block in an assistant message cannot be `thinking`.");
            }
            response(200, json!({ "content": content, "stop_reason": stop }))
        })
        .await;
        Conversation::new(&server, AnthropicMessages).turns(2).await;
        let body = server.bodies().remove(1);
        let turn = history_of(&body).iter().find(|message| message["role"] == "assistant");
        assert_eq!(turn.map_or(&Value::Null, |turn| &turn["content"]), &sent_back);
    }
}

fn ids_in(body: &Value) -> Vec<&str> {
    let calls = history_of(body).iter().flat_map(|message| list(&message["tool_calls"]));
    calls.map(|call| call["id"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_unique_id_goes_back_as_it_came_but_only_to_the_model_that_gave_it() {
    let long = format!("tool_catalog_get_{}", "x".repeat(300));
    let given =
        ["functions.catalog_get:0", &long, "", "functions.catalog_get:0"].map(str::to_owned);
    let wanted = given.clone();
    let server = Server::start(move |seen| {
        let body = seen.body();
        let ids = ids_in(&body);
        if body["model"] == "mistral" {
            let is_fit = |id: &&str| id.len() == 9 && id.chars().all(char::is_alphanumeric);
            return if ids.iter().all(is_fit) { response(200, hello()) } else { refusal("id") };
        }
        if !ids.is_empty() && ids[..2] != given[..2] {
            return refusal("unknown tool call id");
        }
        let call =
            |id| json!({ "id": id, "function": { "name": "catalog_get", "arguments": "{}" } });
        let calls: Vec<_> = given.iter().map(call).collect();
        response(200, json!({ "choices": [{ "message": { "tool_calls": calls } }] }))
    })
    .await;
    let mut conversation = Conversation::new(&server, OpenaiChat);
    conversation.turns(2).await;
    conversation.model = "mistral";
    conversation.turn().await;
    let body = server.bodies().remove(1);
    assert_eq!(ids_in(&body), [&wanted[0], &wanted[1], "call00002", "call00003"]);
    let answered = history_of(&body).iter().filter_map(|it| it["tool_call_id"].as_str());
    assert_eq!(answered.collect::<Vec<_>>(), ids_in(&body));
}

#[tokio::test]
async fn models_that_demand_reasoning_with_each_call_get_it_after_a_change() {
    let server = Server::start(|seen| {
        let body = seen.body();
        let lacks = |turn: &Value| match body["model"].as_str() {
            Some("gemini-3-pro") => turn["tool_calls"][0]["extra_content"].is_null(),
            Some("deepseek-v4") => turn["reasoning_content"].is_null(),
            _ => false,
        };
        if history_of(&body).iter().any(|turn| turn["tool_calls"].is_array() && lacks(turn)) {
            return refusal("reasoning is missing");
        }
        let call = json!({ "id": "c", "function": { "name": "catalog_get", "arguments": "{}" } });
        let message = json!({ "reasoning_content": body["model"], "tool_calls": [call] });
        response(200, json!({ "choices": [{ "message": message }] }))
    })
    .await;
    let mut conversation = Conversation::new(&server, OpenaiChat);
    conversation.turn().await;
    conversation.model = "deepseek-v4";
    conversation.turn().await;
    conversation.system = "Be kind.";
    conversation.turn().await;
    conversation.model = "gemini-3-pro";
    conversation.turn().await;
    let bodies = server.bodies();
    let reasoning = history_of(&bodies[2]).iter().filter_map(|it| it["reasoning_content"].as_str());
    assert_eq!(reasoning.collect::<Vec<_>>(), ["", "deepseek-v4"]);
    assert!(!bodies[3].to_string().contains("reasoning_content"));
}
