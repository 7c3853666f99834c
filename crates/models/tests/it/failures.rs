//! What is retried, when, and what a failure costs.

use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use remitrun_models::Api::{AnthropicMessages, OpenaiChat, OpenaiResponses};
use remitrun_models::*;
use serde_json::{Value, json};

use crate::server::{Server, ask, events, hello, live, read, response, user};

async fn failure(status: u16, headers: &[(&'static str, &str)], body: Value) -> ModelError {
    let headers: Vec<_> =
        headers.iter().map(|(name, value)| (*name, value.parse().unwrap())).collect();
    let server = Server::start(move |_| {
        let mut response = response(status, &body);
        for (name, value) in headers.clone() {
            response.headers_mut().insert(name, value);
        }
        response
    })
    .await;
    let error = ask(&server.model(OpenaiChat), &[user("hi")]).await.unwrap_err();
    assert_eq!(
        (server.seen().len(), error.status, error.charge()),
        (1, Some(status), Charge::Nothing)
    );
    error
}

#[tokio::test]
async fn passing_failures_are_retried_three_times_with_growing_waits() {
    for status in [408, 409, 429, 500, 503, 529] {
        let error = failure(status, &[], json!({ "error": { "type": "overloaded_error" } })).await;
        let waits: Vec<_> = (1..9).map_while(|attempt| error.retry_after(attempt)).collect();
        assert!(
            waits.len() == 3 && waits.is_sorted() && waits[2] <= Duration::from_secs(2),
            "{waits:?}"
        );
    }
    for status in [400, 401, 403, 404, 413, 422] {
        assert_eq!(failure(status, &[], json!({})).await.retry_after(1), None);
    }
}

#[tokio::test]
async fn the_providers_advice_on_retrying_is_taken() {
    for (headers, wait) in [
        (&[("retry-after", "7")][..], Some(7000)),
        (&[("retry-after", "7"), ("retry-after-ms", "250")], Some(250)),
        (&[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")], Some(0)),
        (&[("retry-after", "1e300")], Some(86_400_000)),
        (&[("x-should-retry", "false")], None),
    ] {
        assert_eq!(
            failure(429, headers, json!({})).await.retry_after(1),
            wait.map(Duration::from_millis)
        );
    }
}

#[tokio::test]
async fn a_money_error_is_never_retried() {
    for (status, error) in [
        (429, json!({ "code": "insufficient_quota" })),
        (429, json!({ "type": "insufficient_quota", "code": null })),
        (429, json!({ "code": "credit_balance_exhausted" })),
        (429, json!({ "code": "billing_not_active" })),
        (429, json!({ "code": "project_spend_limit_exceeded" })),
        (
            429,
            json!({ "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } }),
        ),
        (402, json!({})),
        (400, json!({ "message": "You have reached your specified API usage limits." })),
    ] {
        let error = failure(status, &[("x-should-retry", "true")], json!({ "error": error })).await;
        assert_eq!((error.kind, error.retry_after(1)), (ErrorKind::Money, None));
    }
}

#[tokio::test]
async fn an_error_inside_status_200_is_classed_by_its_type() {
    let start = json!({ "type": "message_start", "message": {}, "choices": [{ "delta": { "content": "half" } }] });
    let failed = |code: &str| json!({ "type": "response.failed", "response": { "error": { "code": code } } });
    let error = |kind: &str| json!({ "type": "error", "error": { "type": kind } });
    for (api, event, kind) in [
        (AnthropicMessages, error("overloaded_error"), ErrorKind::Unavailable),
        (AnthropicMessages, error("invalid_request_error"), ErrorKind::Rejected),
        (OpenaiChat, json!({ "error": { "code": 502 } }), ErrorKind::Unavailable),
        (OpenaiResponses, failed("server_error"), ErrorKind::Unavailable),
        (OpenaiResponses, failed("insufficient_quota"), ErrorKind::Money),
    ] {
        let error = read(api, events(&[start.clone(), event])).await.unwrap_err();
        assert_eq!((error.kind, error.charge()), (kind, Charge::Unknown));
        assert_eq!(error.retry_after(1).is_some(), kind == ErrorKind::Unavailable);
    }
}

#[tokio::test]
async fn what_is_not_a_reply_is_an_error() {
    let deep = "[".repeat(100_000);
    let bodies = [
        "",
        "<html>Welcome</html>",
        "{}",
        "[1]",
        r#"{"choices":7,"content":7,"output":7}"#,
        "data: {}\n\n",
        "data: 7\n\n",
        &deep,
    ];
    for api in Api::ALL {
        for body in bodies {
            assert_eq!(read(api, body).await.unwrap_err().charge(), Charge::Unknown);
        }
    }
    let huge = read(OpenaiChat, format!("{{{}", " ".repeat(33 << 20))).await.unwrap_err();
    assert_eq!(huge.to_string(), "cannot read the provider's reply: it is larger than 32 MiB");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::always(200, hello()).await;
    let error = failure(307, &[("location", &elsewhere.url)], json!({})).await;
    assert_eq!((error.retry_after(1), elsewhere.seen().len()), (None, 0));
}

async fn stalls_after(start: &'static str) -> Server {
    let chunks = move || stream::iter([std::io::Result::Ok(start)]).chain(stream::pending());
    Server::start(move |_| Body::from_stream(chunks()).into_response()).await
}

#[tokio::test]
async fn a_stalled_stream_ends_with_the_time() {
    let model = stalls_after(": wait\n\n").await.model(OpenaiChat);
    let prepared = model.prepare(&Prompt::new("", &[], &[user("hi")], 9));
    let error = model.send(&prepared, Duration::from_millis(50)).await.unwrap_err();
    assert_eq!(
        (error.kind, error.charge(), error.retry_after(1)),
        (ErrorKind::Timeout, Charge::Unknown, None)
    );
    assert_eq!(model.send(&prepared, Duration::ZERO).await.unwrap_err().charge(), Charge::Nothing);
}

#[tokio::test]
async fn a_finished_stream_need_not_close() {
    let server =
        stalls_after("data: {\"choices\":[{\"delta\":{\"content\":\"hi\"}}]}\n\ndata: [DONE]\n\n")
            .await;
    assert_eq!(ask(&server.model(OpenaiChat), &[user("hi")]).await.unwrap().text, "hi");
}

#[tokio::test]
async fn a_refused_connection_costs_nothing_and_shows_no_key() {
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://me:hunter22@{}/v1?key=hunter22", socket.local_addr().unwrap());
    let provider = Provider::new("local", OpenaiChat, url.parse().unwrap());
    let model = live(&provider);
    let error = ask(&model, &[user("hi")]).await.unwrap_err();
    assert_eq!((error.kind, error.charge()), (ErrorKind::Connection, Charge::Nothing));
    assert!(error.retry_after(1).is_some());
    assert!(!format!("{error} {error:?} {provider:?} {model:?}").contains("hunter22"));
}

#[tokio::test]
async fn a_full_context_window_is_known_in_each_providers_words() {
    let says = |message: &str| json!({ "error": { "message": message } });
    let too_long = [
        (400, says("prompt is too long: 213462 tokens > 200000 maximum")),
        (400, says("input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000")),
        (400, json!({ "error": { "code": "context_length_exceeded", "message": "Too much." } })),
        (400, says("This endpoint's maximum context length is 8192 tokens.")),
        (400, json!([says("The input token count (1196265) exceeds the maximum allowed.")])),
        (400, says("This model's maximum prompt length is 131072.")),
        (400, says("Please reduce the length of the messages or completion.")),
        (400, json!({ "message": "Input is too long for requested model." })),
        (413, json!({ "error": { "type": "request_too_large" } })),
        (413, json!("<html>Request Entity Too Large</html>")),
        (429, says("Request too large for this model on tokens per min (TPM).")),
        (500, says("the request exceeds the available context size, try increasing it")),
    ];
    for (status, body) in too_long {
        let error = failure(status, &[], body).await;
        assert_eq!((error.kind, error.retry_after(1)), (ErrorKind::TooLong, None), "{error}");
    }
    for (status, words) in [(400, "max_tokens is too large"), (429, "input token count per min")] {
        assert_ne!(failure(status, &[], says(words)).await.kind, ErrorKind::TooLong);
    }
}

#[tokio::test]
async fn a_policy_block_is_never_sent_again() {
    for code in ["cyber_policy", "bio_policy", "misalignment_policy_violation", "content_filter"] {
        let error = json!({ "code": code, "message": "Blocked." });
        let failed = json!({ "status": "failed", "output": [], "error": error });
        let relayed =
            json!({ "code": 502, "metadata": { "raw": json!({ "error": error }).to_string() } });
        let errors = [
            read(OpenaiResponses, &failed).await,
            read(
                OpenaiResponses,
                events(&[json!({ "type": "response.failed", "response": failed })]),
            )
            .await,
            read(
                OpenaiResponses,
                events(&[json!({ "type": "error", "code": code, "message": "Blocked." })]),
            )
            .await,
            read(OpenaiChat, events(&[json!({ "choices": [{ "error": error }] })])).await,
            Err(failure(500, &[("x-should-retry", "true")], json!({ "error": error })).await),
            Err(failure(502, &[], json!({ "error": relayed })).await),
        ];
        for error in errors.map(Result::unwrap_err) {
            assert_eq!((error.kind, error.retry_after(1)), (ErrorKind::Rejected, None), "{error}");
            assert!(error.to_string().contains("Blocked."), "{error}");
        }
    }
}

#[tokio::test]
async fn the_words_that_openrouter_passes_on_are_shown() {
    let inner = json!({ "error": { "message": "Slow down." } });
    for raw in
        [json!("Slow down."), json!(inner.to_string()), json!(json!([inner]).to_string()), inner]
    {
        let metadata = json!({ "provider_name": "Google", "raw": raw });
        let body = json!({ "error": { "code": 429, "message": "Provider returned error", "metadata": metadata } });
        for error in [read(OpenaiChat, &body).await.unwrap_err(), failure(429, &[], body).await] {
            assert!(
                error.to_string().ends_with(": Provider returned error (Google: Slow down.)"),
                "{error}"
            );
            assert!(error.retry_after(1).is_some());
        }
    }
}
