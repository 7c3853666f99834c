//! Replies that others have misread, and those that the recordings lack.

use remitrun_models::Api::{AnthropicMessages, OpenaiChat, OpenaiResponses};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::server::{Server, ask, events, read, replay, user};

fn delta(delta: Value, finish: Value) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": finish }] })
}

fn piece(call: Value) -> Value {
    delta(json!({ "tool_calls": [call] }), Value::Null)
}

fn get(id: &str, arguments: Value) -> Call {
    Call::new(id, "catalog.get", Arguments::Json(arguments))
}

fn anthropic_stream(arguments: &str, stop: &str) -> String {
    events(&[
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 9, "output_tokens": 1 } } }),
        json!({ "type": "content_block_start", "index": 0,
                "content_block": { "type": "tool_use", "id": "t1", "name": "catalog_get", "input": {} } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "input_json_delta", "partial_json": arguments } }),
        json!({ "type": "an_event_of_the_future" }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "input_tokens": null, "output_tokens": 15 } }),
        json!({ "type": "message_stop" }),
    ])
}

#[tokio::test]
async fn cut_arguments_are_neither_repaired_nor_sent_back() {
    let cut = r#"{"target":"x""#;
    let call =
        json!({ "index": 0, "id": "c", "function": { "name": "catalog_get", "arguments": cut } });
    let item =
        json!({ "type": "function_call", "call_id": "c", "name": "catalog_get", "arguments": cut });
    for (api, body) in [
        (AnthropicMessages, anthropic_stream(cut, "max_tokens")),
        (AnthropicMessages, anthropic_stream(cut, "tool_use")),
        (OpenaiChat, events(&[piece(call), delta(json!({}), json!("tool_calls"))])),
        (OpenaiResponses, json!({ "status": "completed", "output": [item] }).to_string()),
    ] {
        let (reply, sent) = replay(api, body).await;
        assert!(reply.cut_off, "{api}");
        assert_eq!(reply.calls[0].arguments, Arguments::Malformed(cut.into()));
        let sent = sent.to_string();
        assert!(!sent.contains("target") && sent.contains("[remit] found"), "{sent}");
    }
}

#[tokio::test]
async fn malformed_arguments_go_back_as_an_empty_object() {
    let call = json!({ "id": "c", "function": { "name": "catalog_get", "arguments": "{id: 7}" } });
    let body = json!({ "choices": [{ "message": { "tool_calls": [call] }, "finish_reason": "tool_calls" }] });
    let (reply, sent) = replay(OpenaiChat, body).await;
    assert_eq!((reply.cut_off, reply.calls[0].arguments.json()), (false, None));
    assert_eq!(sent["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn a_vllm_call_that_reached_the_cap_is_cut_off_whatever_its_label() {
    for (output, is_cut) in [(99, false), (100, true)] {
        let body = events(&[
            piece(
                json!({ "index": 0, "id": "c", "function": { "name": "catalog_get", "arguments": "{}" } }),
            ),
            delta(json!({}), json!("tool_calls")),
            json!({ "choices": [], "usage": { "prompt_tokens": 5, "completion_tokens": output } }),
        ]);
        assert_eq!(read(OpenaiChat, body).await.unwrap().cut_off, is_cut);
    }
}

#[tokio::test]
async fn a_gemini_stream_gives_its_calls_and_gets_its_signature_back() {
    let signed = json!({ "google": { "thought_signature": "c2ln" } });
    let function =
        |id: &str| json!({ "name": "catalog_get", "arguments": json!({ "id": id }).to_string() });
    let body = events(&[
        piece(json!({ "id": "", "function": function("1"), "extra_content": signed })),
        piece(json!({ "id": "", "function": function("2") })),
        delta(json!({}), json!("stop")),
    ]);
    let (reply, sent) = replay(OpenaiChat, body).await;
    assert_eq!(reply.calls, [get("", json!({ "id": "1" })), get("", json!({ "id": "2" }))]);
    assert!(!reply.cut_off);
    let calls = &sent["messages"][2]["tool_calls"];
    assert_eq!((&calls[0]["extra_content"], &calls[1]["extra_content"]), (&signed, &Value::Null));
    assert_ne!(calls[0]["id"], calls[1]["id"]);
    assert_eq!(
        sent["messages"][4],
        json!({ "role": "tool", "tool_call_id": calls[1]["id"], "content": "This call was not run." })
    );
}

#[tokio::test]
async fn an_ollama_stream_that_gives_every_call_index_zero_keeps_them_apart() {
    let call = |id: &str, arguments: Value| {
        piece(
            json!({ "index": 0, "id": id, "function": { "name": "catalog_get", "arguments": arguments } }),
        )
    };
    let body = events(&[
        call("a", json!("")),
        call("b", json!({ "id": "2" })),
        delta(json!({}), json!("tool_calls")),
    ]);
    assert_eq!(
        read(OpenaiChat, body).await.unwrap().calls,
        [get("a", json!({})), get("b", json!({ "id": "2" }))]
    );
}

#[tokio::test]
async fn mistral_content_may_be_a_list() {
    let content =
        json!([{ "type": "thinking", "thinking": [] }, { "type": "text", "text": "Yes." }]);
    let body =
        json!({ "choices": [{ "message": { "content": content }, "finish_reason": "stop" }] });
    assert_eq!(read(OpenaiChat, body).await.unwrap().text, "Yes.");
}

#[tokio::test]
async fn anthropic_calls_run_only_on_tool_use() {
    for stop in [
        "tool_use",
        "max_tokens",
        "pause_turn",
        "refusal",
        "schema_enforcement_failed",
        "model_context_window_exceeded",
        "unheard_of",
    ] {
        let reply = read(AnthropicMessages, anthropic_stream(r#"{"id":"1"}"#, stop)).await.unwrap();
        assert_eq!(reply.stop.as_deref(), Some(stop));
        assert_eq!(
            (reply.cut_off, reply.refusal.is_some()),
            (stop != "tool_use", stop == "refusal")
        );
    }
}

#[tokio::test]
async fn cumulative_usage_is_overwritten() {
    let reply = read(AnthropicMessages, anthropic_stream("", "tool_use")).await.unwrap();
    assert_eq!((reply.usage, reply.calls), (Some(Usage::new(9, 15)), vec![get("t1", json!({}))]));
}

#[tokio::test]
async fn stream_usage_comes_from_any_chunk_and_is_unknown_if_absent() {
    let words = delta(json!({ "content": "hi" }), json!("stop"));
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109 } });
    let body = events(&[words.clone(), usage, json!({ "choices": [], "usage": null })]);
    assert_eq!(read(OpenaiChat, body).await.unwrap().usage, Some(Usage::new(35, 74)));
    assert_eq!(read(OpenaiChat, events(&[words])).await.unwrap().usage, None);
}

#[tokio::test]
async fn signed_thinking_goes_back_unchanged_after_an_unchanged_prefix() {
    let thinking = json!({ "type": "thinking", "thinking": "", "signature": "c2ln" });
    let redacted = json!({ "type": "redacted_thinking", "data": "b3BhcXVl" });
    let call =
        json!({ "type": "tool_use", "id": "t1", "name": "catalog_get", "input": { "id": "1" } });
    let content = json!([thinking, redacted, call]);
    let server =
        Server::always(200, json!({ "content": content, "stop_reason": "tool_use" })).await;
    let model = server.model(AnthropicMessages);
    let mut history = vec![user("hi")];
    for _ in 0..3 {
        let reply = ask(&model, &history).await.unwrap();
        history
            .extend([Message::Assistant(reply), Message::Results(vec![ToolResult::error("no")])]);
    }
    // Where the cache ends is no part of what is signed.
    let uncached =
        |body: &Value| body.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    let sent: Vec<_> = server.bodies().iter().map(uncached).collect();
    assert!(
        sent.windows(2).all(|pair| pair[1].starts_with(pair[0].strip_suffix("]}").unwrap())),
        "{sent:#?}"
    );
    let messages = &server.bodies()[2]["messages"];
    assert_eq!(messages[1]["content"], content);
    assert_eq!(
        messages[2]["content"],
        json!([{ "type": "tool_result", "tool_use_id": "t1", "content": "no", "is_error": true }])
    );
    assert_ne!(messages[3]["content"][2]["id"], "t1");
    assert_eq!(messages[3]["content"][2]["id"], messages[4]["content"][0]["tool_use_id"]);
}

#[tokio::test]
async fn streamed_citations_go_back_in_their_order() {
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let cite = |number| json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "citations_delta", "citation": { "n": number } } });
    let body = events(&[
        start(0, json!({ "type": "thinking", "thinking": "", "signature": "c2ln" })),
        start(1, json!({ "type": "text", "text": "So.", "citations": null })),
        cite(1),
        cite(2),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        json!({ "type": "message_stop" }),
    ]);
    let (_, sent) = replay(AnthropicMessages, body).await;
    assert_eq!(sent["messages"][1]["content"][1]["citations"], json!([{ "n": 1 }, { "n": 2 }]));
}

#[tokio::test]
async fn responses_reasoning_goes_back_with_its_call() {
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j" });
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "c1", "name": "catalog_get", "arguments": "{}" });
    let body = events(&[
        json!({ "type": "response.output_item.done", "item": reasoning }),
        json!({ "type": "response.completed", "response": { "status": "completed", "output": [{ "type": "reasoning", "id": "rs_1" }, call] } }),
    ]);
    let (_, sent) = replay(OpenaiResponses, body).await;
    let output = json!({ "type": "function_call_output", "call_id": "c1", "output": "found" });
    assert_eq!(
        sent["input"],
        json!([{ "role": "user", "content": "hi" }, reasoning, call, output])
    );
}

#[tokio::test]
async fn streamed_chat_reasoning_is_joined_and_goes_back() {
    let detail = |text: &str, signature: &str| json!([{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }]);
    let body = events(&[
        delta(
            json!({ "reasoning_content": "a", "reasoning_details": detail("a", "") }),
            Value::Null,
        ),
        delta(
            json!({ "reasoning_content": "b", "reasoning_details": detail("b", "c2ln"), "content": "Hi" }),
            json!("stop"),
        ),
    ]);
    let wanted = json!({ "role": "assistant", "content": "Hi", "reasoning_content": "ab", "reasoning_details": detail("ab", "c2ln") });
    assert_eq!(replay(OpenaiChat, body).await.1["messages"][2], wanted);
}

#[tokio::test]
async fn half_an_emoji_is_read_as_a_replacement_character() {
    let body = r#"{"choices":[{"message":{"content":"a\ud83d"},"finish_reason":"stop"}]}"#;
    assert_eq!(read(OpenaiChat, body).await.unwrap().text, "a\u{fffd}");
}
