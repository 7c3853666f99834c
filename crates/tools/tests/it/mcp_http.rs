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
async fn links_are_shown_and_encoded_bytes_are_left_out_with_a_note() {
    const NOTE: &str = "[binary content left out]";
    let (server, _) = current(one_page).await;
    let png = format!("iVBORw0KGgo{}", "A".repeat(200));
    let text = |text: &str| json!({ "type": "text", "text": text });
    let link = json!({ "type": "resource_link", "uri": "file:///a.pdf", "name": "a" });
    let media = |kind: &str, data: &str| json!({ "type": kind, "mimeType": "x/y", "data": data });
    let file = json!({ "type": "resource", "resource": { "uri": "file:///b", "blob": "AAEC" } });
    let file_note = json!({ "type": "resource", "uri": "file:///b", "data": NOTE });
    let null = Value::Null;
    for (content, structured, expected) in [
        (json!([link]), &null, link.clone()),
        (json!([text("See"), link]), &null, json!(["See", link])),
        (json!([text(r#"{"id":1}"#), link]), &null, json!({ "id": 1, "attachments": [link] })),
        (json!([link]), &json!({ "id": 1 }), json!({ "id": 1, "attachments": [link] })),
        (json!([link]), &json!({ "attachments": 2 }), json!([{ "attachments": 2 }, link])),
        (json!([link]), &json!({ "result": [1] }), json!([1, link])),
        (json!([link]), &json!({ "see": link }), json!({ "see": link })),
        (json!([media("image", "AAEC")]), &null, media("image", NOTE)),
        (json!([media("audio", "AAEC"), file]), &null, json!([media("audio", NOTE), file_note])),
        (
            json!([]),
            &json!({ "a": [media("image", "AAEC")] }),
            json!({ "a": [media("image", NOTE)] }),
        ),
        (json!([text(&media("image", "AAEC").to_string())]), &null, media("image", NOTE)),
        (
            json!([]),
            &json!({ "id": "R0lGOD", "shot": png }),
            json!({ "id": "R0lGOD", "shot": NOTE }),
        ),
        (
            json!([media("image", "AAEC")]),
            &json!({ "scan": "AAEC" }),
            json!({ "scan": NOTE, "attachments": [media("image", NOTE)] }),
        ),
        (
            json!([text(&format!("![a](data:image/png;base64,{png}) ok"))]),
            &null,
            json!(format!("![a](data:image/png;base64,{NOTE}) ok")),
        ),
        (
            json!([]),
            &json!({ "type": "order", "data": "AAEC" }),
            json!({ "type": "order", "data": "AAEC" }),
        ),
    ] {
        let result = json!({ "content": content, "structuredContent": structured });
        assert_eq!(server.call("t", read(result)).await, Ok(expected));
    }
    let error = json!({ "isError": true, "content": [text("See"), link] });
    assert_failed(server.call("t", read(error)).await, "See file:///a.pdf");
}

/// A server that closes a call's stream after one event, and gives each GET the next of `resumed`.
/// It notes the `Last-Event-ID` of each GET.
async fn resuming(resumed: &'static [(u16, &'static str)]) -> (McpServer, Seen) {
    const EVENTS: [(&str, &str); 1] = [("content-type", "text/event-stream")];
    let seen = Seen::default();
    let (posts, gets) = (Arc::clone(&seen), Arc::clone(&seen));
    let post = move |Json(message): Json<Value>| async move {
        posts.lock().unwrap().push(message.clone());
        match message["method"].as_str().unwrap() {
            "initialize" => {
                let chosen = reply(&message, json!({ "protocolVersion": "2025-11-25" }));
                ([("mcp-session-id", "s")], chosen).into_response()
            }
            "notifications/initialized" => StatusCode::ACCEPTED.into_response(),
            "tools/call" => (EVENTS, "id: a\nretry: 1\ndata:\n\n").into_response(),
            _ => StatusCode::BAD_REQUEST.into_response(),
        }
    };
    let get = move |headers: HeaderMap| async move {
        assert_eq!(headers["mcp-session-id"], "s");
        assert_eq!(headers["authorization"], "Bearer secret-token");
        let (status, events) = resumed[count(&gets, "GET").min(resumed.len() - 1)];
        let mut seen = gets.lock().unwrap();
        seen.push(json!({ "method": "GET", "after": headers["last-event-id"].to_str().unwrap() }));
        let id = &seen.iter().rfind(|message| message["method"] == "tools/call").unwrap()["id"];
        let done = json!({ "jsonrpc": "2.0", "id": id, "result": { "structuredContent": 7 } });
        let events = events.replace("DONE", &done.to_string());
        (StatusCode::from_u16(status).unwrap(), EVENTS, events).into_response()
    };
    let url = serve(Router::new().route("/", axum::routing::post(post).get(get))).await;
    (McpServer::url(&url, &[("Authorization".into(), "Bearer secret-token".into())]).unwrap(), seen)
}

#[tokio::test]
async fn a_stream_is_resumed_after_its_last_whole_event() {
    let (server, seen) = resuming(&[
        (503, ""),
        (200, ""),
        (200, "id: b\ndata: {}\n\nid: c\ndata: {"),
        (409, ""),
        (200, "id: c\ndata: DONE\n\n"),
    ])
    .await;
    assert_eq!(server.call("t", write(json!({}))).await, Ok(json!(7)));
    assert_eq!(count(&seen, "tools/call"), 1);
    let seen = seen.lock().unwrap();
    let after: Vec<_> = seen.iter().filter_map(|message| message["after"].as_str()).collect();
    assert_eq!(after, ["a", "a", "a", "b", "b"]);
}

#[tokio::test]
async fn a_write_whose_stream_cannot_be_resumed_is_unknown_and_never_sent_again() {
    let refusals: [(&[_], _); 3] = [(&[(404, "")], 1), (&[(405, "")], 1), (&[(503, "")], 5)];
    for (resumed, tries) in refusals {
        let (server, seen) = resuming(resumed).await;
        assert_unknown(server.call("t", write(json!({}))).await, "could not be resumed");
        assert_eq!((count(&seen, "tools/call"), count(&seen, "GET")), (1, tries));
        assert_failed(server.call("t", read(json!({}))).await, "could not be resumed");
        assert_eq!(count(&seen, "tools/call"), 2);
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
