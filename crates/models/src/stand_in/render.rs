//! Writes a reply or an error as each API's response.

use serde_json::{Value, json};

use super::request::Request;
use super::{Response, events};
use crate::{Api, Call, Reply, ScriptedError, Usage};

pub(super) fn error(api: Api, error: &ScriptedError) -> Response {
    let kind = match error.status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let mut body = json!({ "error": { "type": kind, "message": error.words(), "code": error.code, "param": null } });
    if api == Api::AnthropicMessages {
        body["type"] = "error".into();
    }
    let mut headers = vec![("content-type", "application/json".into())];
    if error.to_model_error().retry_after(1).is_some() {
        // The SDKs take a wait of nothing as none given, and choose their own.
        let milliseconds = error.retry_after.unwrap_or_default().as_millis().max(1);
        headers.push(("retry-after-ms", milliseconds.to_string()));
        headers.extend(
            error.retry_after.map(|_| ("retry-after", milliseconds.div_ceil(1000).to_string())),
        );
    } else {
        headers.push(("x-should-retry", "false".into()));
    }
    Response { status: error.status, headers, body: body.to_string(), ..Response::default() }
}

pub(super) fn reply(request: &Request<'_>, id: &str, reply: &Reply) -> Response {
    let (usage, model) = (reply.usage.unwrap_or_default(), request.model);
    let whole = match request.api {
        Api::AnthropicMessages => message(id, model, reply, &usage),
        Api::OpenaiResponses => response(id, model, reply, &usage),
        Api::OpenaiChat => completion(id, model, reply, &usage),
    };
    let (content_type, body) = if request.stream {
        ("text/event-stream", events::stream(request, &whole, reply))
    } else {
        ("application/json", whole.to_string())
    };
    Response {
        status: 200,
        headers: vec![("content-type", content_type.into())],
        body,
        ..Response::default()
    }
}

fn has_words(reply: &Reply) -> bool {
    reply.calls.is_empty() && reply.refusal.is_none()
}

fn message(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then(|| json!({ "type": "text", "text": reply.text }));
    let calls = reply.calls.iter().map(|call| {
        let input = call.arguments.json().cloned().unwrap_or_else(|| call.arguments.text().into());
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
    });
    let stop = match reply {
        Reply { refusal: Some(_), .. } => "refusal",
        Reply { cut_off: true, .. } => "max_tokens",
        Reply { calls, .. } if calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
        "content": words.into_iter().chain(calls).collect::<Value>(),
        "stop_reason": stop, "stop_sequence": null,
        "stop_details": reply.refusal.as_ref().map(|words| json!({ "type": "refusal", "explanation": words })),
        "usage": {
            "input_tokens": usage.input.saturating_add(usage.audio_input),
            "output_tokens": usage.output,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write.saturating_add(usage.cache_write_1h),
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write,
                "ephemeral_1h_input_tokens": usage.cache_write_1h,
            },
        },
    })
}

/// OpenAI's usage, whose two APIs differ only in what they call input and output.
fn openai_usage(usage: &Usage, input: &str, output: &str) -> Value {
    json!({
        format!("{input}_tokens"): usage.total_input(),
        format!("{input}_tokens_details"): {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write.saturating_add(usage.cache_write_1h),
        },
        format!("{output}_tokens"): usage.output,
        format!("{output}_tokens_details"): { "reasoning_tokens": 0 },
        "total_tokens": usage.total_input().saturating_add(usage.output),
    })
}

/// A fixed time keeps a script's bytes the same in every run. Some clients take 0 as missing.
const CREATED: u64 = 1_767_225_600;

fn response(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let status = if reply.cut_off { "incomplete" } else { "completed" };
    let words = reply.calls.is_empty().then(|| {
        let part = match &reply.refusal {
            Some(words) => json!({ "type": "refusal", "refusal": words }),
            None => json!({ "type": "output_text", "text": reply.text, "annotations": [], "logprobs": [] }),
        };
        json!({ "type": "message", "id": format!("msg_{id}"), "status": status, "role": "assistant", "content": [part] })
    });
    let calls = reply.calls.iter().map(|call| {
        json!({
            "type": "function_call", "id": format!("fc_{}", call.id), "status": status,
            "call_id": call.id, "name": call.name, "arguments": call.arguments.text(),
        })
    });
    json!({
        "id": format!("resp_{id}"), "object": "response", "created_at": CREATED, "model": model,
        "status": status, "error": null,
        "incomplete_details": reply.cut_off.then(|| json!({ "reason": "max_output_tokens" })),
        "output": words.into_iter().chain(calls).collect::<Value>(),
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": openai_usage(usage, "input", "output"),
    })
}

fn completion(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then_some(&reply.text);
    let mut message = json!({ "role": "assistant", "content": words, "refusal": reply.refusal });
    let mut stop = "stop";
    if !reply.calls.is_empty() {
        let call = |call: &Call| json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments.text() } });
        message["tool_calls"] = reply.calls.iter().map(call).collect();
        stop = "tool_calls";
    }
    let stop = if reply.cut_off { "length" } else { stop };
    json!({
        "id": format!("chatcmpl-{id}"), "object": "chat.completion", "created": CREATED, "model": model,
        "choices": [{ "index": 0, "message": message, "finish_reason": stop, "logprobs": null }],
        "usage": openai_usage(usage, "prompt", "completion"),
    })
}
