//! The `mcp` back end over HTTP, against servers that misbehave.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use remitrun_tools::McpServer;
use serde_json::{Value, json};

use crate::support::{assert_failed, assert_unknown, closed_port, hang_up, read, serve, write};

type Seen = Arc<Mutex<Vec<Value>>>;

async fn server(
    answer: impl Fn(&Value, &HeaderMap) -> Response + Clone + Send + Sync + 'static,
) -> (McpServer, Seen) {
    let seen = Seen::default();
    let noted = Arc::clone(&seen);
    let handle = move |headers: HeaderMap, Json(message): Json<Value>| async move {
        noted.lock().unwrap().push(message.clone());
        answer(&message, &headers)
    };
    let url = serve(Router::new().fallback(handle)).await;
    (McpServer::url(&url, &[("Authorization".into(), "Bearer secret-token".into())]).unwrap(), seen)
}

fn reply(to: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": to["id"], "result": result })).into_response()
}

fn count(seen: &Seen, method: &str) -> usize {
    seen.lock().unwrap().iter().filter(|message| message["method"] == method).count()
}

/// A server of the current revision, whose tool does as its arguments say.
async fn current(pages: fn(&Value) -> Value) -> (McpServer, Seen) {
    server(move |message, _| {
        let arguments = &message["params"]["arguments"];
        match (message["method"].as_str().unwrap(), arguments["do"].as_str()) {
            ("server/discover", _) => {
                reply(message, json!({ "supportedVersions": ["2026-07-28"] }))
            }
            ("tools/list", _) => reply(message, pages(&message["params"]["cursor"])),
            (_, Some("drop")) => hang_up(),
            (_, Some("500")) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            (_, Some("cut")) => {
                ([("content-type", "text/event-stream")], "id: 1\ndata: {").into_response()
            }
            (_, Some("error")) => {
                Json(json!({ "id": message["id"], "error": arguments })).into_response()
            }
            _ => reply(message, arguments.clone()),
        }
    })
    .await
}

fn one_page(_: &Value) -> Value {
    json!({ "tools": [{ "name": "t" }] })
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_unknown_and_never_sent_again() {
    let (server, seen) = current(one_page).await;
    assert_eq!(seen.lock().unwrap().len(), 0, "connected before the first use");
    for (sent, (arguments, words)) in (1..).zip([
        (json!({ "do": "drop" }), "connection was lost"),
        (json!({ "do": "cut" }), "without a result"),
        (json!({ "do": "500" }), "500"),
        (json!({ "do": "error", "code": -32603 }), "-32603"),
        (json!({ "resultType": "task" }), "not finished"),
        (json!({}), "not a tool's result"),
    ]) {
        assert_unknown(server.call("t", write(arguments)).await, words);
        assert_eq!(count(&seen, "tools/call"), sent);
    }
}

#[tokio::test]
async fn a_tools_own_error_is_a_failure_with_its_text() {
    let (server, _) = current(one_page).await;
    let text = json!([{ "type": "text", "text": "no funds for secret-token" }]);
    let error = json!({ "isError": true, "content": text, "structuredContent": { "ok": true } });
    assert_failed(server.call("t", write(error.clone())).await, "no funds for [redacted]");
    assert_failed(server.call("t", read(error)).await, "no funds");
    let unknown_tool = json!({ "do": "error", "code": -32602, "message": "no such tool" });
    assert_failed(server.call("t", write(unknown_tool)).await, "no such tool");
    let asks = json!({ "resultType": "input_required", "content": [] });
    assert_failed(server.call("t", write(asks)).await, "asked for input");
}

#[tokio::test]
async fn a_result_is_its_structured_content_or_else_its_text() {
    let (server, _) = current(one_page).await;
    for (texts, structured, expected) in [
        (vec!["words"], json!({ "id": 1 }), json!({ "id": 1 })),
        (vec!["1", "2"], json!({ "result": [1, 2] }), json!([1, 2])),
        (vec![r#"{"result": "won"}"#], json!({ "result": "won" }), json!({ "result": "won" })),
        (vec![r#"{"id": 1}"#, "8841"], Value::Null, json!([{ "id": 1 }, "8841"])),
        (vec!["words"], Value::Null, json!("words")),
        (vec![], Value::Null, Value::Null),
    ] {
        let content: Value =
            texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
        let result = json!({ "content": content, "structuredContent": structured });
        assert_eq!(server.call("t", read(result)).await, Ok(expected));
    }
}

#[tokio::test]
async fn every_page_of_tools_is_read_once() {
    let (server, seen) = current(|cursor| match cursor.as_str() {
        None => json!({ "tools": [{ "name": "first" }], "nextCursor": "" }),
        Some("") => json!({ "tools": [], "nextCursor": "3" }),
        _ => json!({ "tools": [{ "name": "last", "description": "Found." }] }),
    })
    .await;
    assert_eq!(server.describe("last").await.unwrap().description.as_deref(), Some("Found."));
    assert_eq!(server.describe("frist").await.unwrap_err().help(), Some("the nearest is `first`"));
    assert_eq!(count(&seen, "tools/list"), 3);
}

#[tokio::test]
async fn a_repeated_cursor_is_an_error() {
    let (server, seen) =
        current(|_| json!({ "tools": [{ "name": "t" }], "nextCursor": "a" })).await;
    assert!(server.describe("t").await.unwrap_err().to_string().ends_with("repeats a cursor"));
    assert_eq!(count(&seen, "tools/list"), 2);
}

#[tokio::test]
async fn when_a_session_ends_a_read_is_sent_again_and_a_write_is_not() {
    let live = Arc::new(Mutex::new(0));
    let session = Arc::clone(&live);
    let (server, seen) = server(move |message, headers| {
        let id = session.lock().unwrap().to_string();
        match message["method"].as_str().unwrap() {
            "server/discover" => StatusCode::BAD_REQUEST.into_response(),
            "initialize" => {
                let chosen = reply(message, json!({ "protocolVersion": "2025-03-26" }));
                ([("mcp-session-id", id)], chosen).into_response()
            }
            _ if headers["mcp-session-id"] != id => StatusCode::NOT_FOUND.into_response(),
            "notifications/initialized" => StatusCode::ACCEPTED.into_response(),
            _ => reply(
                message,
                json!({ "structuredContent": headers["mcp-protocol-version"].to_str().ok() }),
            ),
        }
    })
    .await;
    for _ in 0..2 {
        assert_eq!(server.call("t", read(json!({}))).await, Ok(json!("2025-03-26")));
        *live.lock().unwrap() += 1;
    }
    assert_eq!(count(&seen, "tools/call"), 3);
    assert_failed(server.call("t", write(json!({}))).await, "session");
    assert_eq!(count(&seen, "tools/call"), 4);
    assert!(server.call("t", write(json!({}))).await.is_ok());
}

#[tokio::test]
async fn a_server_that_cannot_be_reached_leaves_no_doubt() {
    let (_socket, address) = closed_port();
    let closed = McpServer::url(&format!("http://{address}/mcp?key=secret"), &[]).unwrap();
    assert_failed(closed.call("t", write(json!({}))).await, "cannot connect");
    assert!(!format!("{closed:?}").contains("secret"));
    let (down, seen) = server(|_, _| StatusCode::BAD_GATEWAY.into_response()).await;
    assert_failed(down.call("t", write(json!({}))).await, "502");
    assert_eq!(count(&seen, "tools/call"), 0);
}
