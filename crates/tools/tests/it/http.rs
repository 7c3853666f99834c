//! The `http` back end, against a server that notes what reaches it.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use remitrun_tools::{Http, UrlPart};
use serde_json::{Value, json};

use crate::support::{
    BRIEF, assert_failed, assert_unknown, closed_port, hang_up, read, serve, write,
};

/// `{a.b}` is a hole.
fn parts(template: &str) -> Vec<UrlPart> {
    let part = |(index, piece): (usize, &str)| match index % 2 {
        0 => UrlPart::Text(piece.to_owned()),
        _ => UrlPart::Hole(piece.split('.').map(str::to_owned).collect()),
    };
    template.split(['{', '}']).enumerate().map(part).collect()
}

struct Server {
    url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start() -> Self {
        let seen = Arc::<Mutex<Vec<String>>>::default();
        let noted = Arc::clone(&seen);
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            noted.lock().unwrap().push(format!("{method} {uri} {body}").trim().to_owned());
            answer(uri, headers)
        };
        Self { url: serve(Router::new().fallback(handle)).await, seen }
    }

    fn tool(&self, method: &str, path: &str) -> Http {
        Http::new(method, parts(&format!("{}{path}", self.url))).unwrap()
    }

    fn seen(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

async fn answer(uri: Uri, headers: HeaderMap) -> Response {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
    match uri.path() {
        "/409" => (StatusCode::CONFLICT, "already\n\u{1b}shipped").into_response(),
        "/503" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        "/401" => (StatusCode::UNAUTHORIZED, format!("{uri} {:?}", header("authorization")))
            .into_response(),
        "/moved" => Redirect::temporary("/orders").into_response(),
        "/away" => Redirect::temporary(uri.query().unwrap()).into_response(),
        "/drop" => hang_up(),
        "/slow" => std::future::pending().await,
        "/huge" => format!("\"{}\"", "x".repeat(16 << 20)).into_response(),
        "/text" => "OK".into_response(),
        "/empty" => StatusCode::NO_CONTENT.into_response(),
        _ => {
            axum::Json(json!([header("idempotency-key"), header("authorization")])).into_response()
        }
    }
}

#[tokio::test]
async fn holes_are_encoded_and_other_arguments_go_in_the_query_or_the_body() {
    let server = Server::start().await;
    let arguments = json!({ "id": "a/../b?c#é", "q": "x&y=1", "tags": [1, "b c"], "none": null });
    server.tool("get", "/orders/{id}?q={q}").call(read(arguments)).await.unwrap();
    assert_eq!(server.seen(), ["GET /orders/a%2F..%2Fb%3Fc%23%C3%A9?q=x%26y%3D1&tags=1&tags=b+c"]);

    let tool =
        server.tool("POST", "/orders/{id}/{to.zip}").header("Authorization", "Bearer t").unwrap();
    let reply = tool.call(write(json!({ "id": 7, "to": { "zip": "%2e" } }))).await;
    assert_eq!(reply, Ok(json!(["key-1", "Bearer t"])));
    assert_eq!(server.seen(), [r#"POST /orders/7/%252e {"to":{"zip":"%2e"}}"#]);
}

#[tokio::test]
async fn a_hole_cannot_leave_its_place_in_the_path() {
    let server = Server::start().await;
    for (path, id) in [
        ("/a/{id}", json!("..")),
        ("/a/{id}/b", json!(".")),
        ("/a/.{id}", json!(".")),
        ("/a/{id}", json!("")),
        ("/a/{id}", Value::Null),
    ] {
        let result = server.tool("DELETE", path).call(write(json!({ "id": id }))).await;
        assert_failed(result, "`id` cannot be empty, `.` or `..`");
    }
    assert_eq!(server.seen(), [""; 0]);
}

#[test]
fn a_hole_cannot_choose_the_server() {
    for url in [
        "{u}",
        "http://{h}/a",
        "http://localhost{rest}",
        "http://localhost:{p}/",
        "http://{u}@localhost/",
        "file:///{p}",
    ] {
        assert!(Http::new("GET", parts(url)).is_err(), "{url}");
    }
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_becomes_of_it() {
    let server = Server::start().await;
    for (path, words) in
        [("/503", "503"), ("/drop", "lost"), ("/moved", "307"), ("/huge", "16 MiB")]
    {
        assert_unknown(server.tool("PUT", path).call(write(json!({}))).await, words);
        assert_eq!(server.seen(), [format!("PUT {path} {{}}")]);
    }
    assert_failed(
        server.tool("PUT", "/409").call(write(json!({}))).await,
        "409 Conflict: already shipped",
    );
    assert_eq!(server.tool("PUT", "/text").call(write(json!({}))).await, Ok(json!("OK")));
    assert_eq!(server.tool("DELETE", "/empty").call(write(json!({}))).await, Ok(Value::Null));
    assert_eq!(server.seen(), ["PUT /409 {}", "PUT /text {}", "DELETE /empty"]);
    assert_unknown(
        server.tool("PUT", "/slow").timeout(BRIEF).call(write(json!({}))).await,
        "time limit",
    );
}

#[tokio::test]
async fn a_write_after_others_is_not_sent_again_when_its_connection_drops() {
    let server = Server::start().await;
    let tool = server.tool("PUT", "/{path}");
    tool.call(write(json!({ "path": "orders" }))).await.unwrap();
    assert_unknown(tool.call(write(json!({ "path": "drop" }))).await, "lost");
    assert_eq!(server.seen(), ["PUT /orders {}", "PUT /drop {}"]);
}

#[tokio::test]
async fn a_read_only_ever_fails() {
    let server = Server::start().await;
    for (path, words) in
        [("/503", "503"), ("/drop", "lost"), ("/text", "not JSON"), ("/huge", "16 MiB")]
    {
        assert_failed(server.tool("GET", path).call(read(json!({}))).await, words);
    }
}

#[tokio::test]
async fn a_read_is_redirected_only_within_its_server() {
    let (server, other) = (Server::start().await, Server::start().await);
    server.tool("GET", "/moved").call(read(json!({}))).await.unwrap();
    assert_eq!(server.seen(), ["GET /moved", "GET /orders"]);
    let away = server.tool("GET", &format!("/away?{}", other.url));
    assert_failed(away.call(read(json!({}))).await, "not followed");
    assert_eq!(other.seen(), [""; 0]);
}

#[tokio::test]
async fn secrets_are_never_printed() {
    let server = Server::start().await;
    let tool = server.tool("GET", "/401?key=secret-in-url");
    let tool = tool.header("Authorization", "Bearer secret-in-header").unwrap();
    let echoed = tool.call(read(json!({}))).await;
    let (_socket, address) = closed_port();
    let closed =
        Http::new("POST", parts(&format!("http://u:secret@{address}/?key=secret"))).unwrap();
    let refused = closed.call(write(json!({}))).await;
    let bad_header = server.tool("GET", "/").header("X-Key", "secret\r\nHost: other").unwrap_err();
    let printed = format!("{tool:?} {echoed:?} {closed:?} {refused:?} {bad_header:?}");
    assert!(!printed.contains("secret"), "{printed}");
    assert_failed(echoed, "key=[redacted]");
    assert_failed(refused, "cannot connect");
}
