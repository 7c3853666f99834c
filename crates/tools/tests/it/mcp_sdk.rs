//! The `mcp` back end against the official Python SDK, on each transport and kind of revision.

use std::path::Path;
use std::process::Stdio;

use remitrun_tools::{Command, McpServer};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{assert_failed, read, write};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk_server.py");

async fn exercise(server: McpServer, revision: &str) {
    let lookup = server.describe("orders.lookup").await.unwrap();
    assert_eq!(lookup.description.as_deref(), Some("Look up an order."));
    assert_eq!(lookup.input_schema["required"], json!(["order_id", "region"]));

    assert_eq!(server.call("revision", read(json!({}))).await, Ok(json!(revision)));
    for region in ["eu", " Zürich\n"] {
        let found = server.call("orders.lookup", read(json!({ "order_id": 7, "region": region })));
        assert_eq!(found.await, Ok(json!([{ "id": 7, "region": region }])));
    }
    for count in 1..=2 {
        let cancelled = server.call("orders.cancel", write(json!({ "order_id": 7 }))).await;
        assert_eq!(cancelled, Ok(json!({ "cancelled": count })));
    }
    assert_failed(
        server.call("orders.cancel", write(json!({ "order_id": 0 }))).await,
        "has shipped",
    );
    assert_failed(server.call("orders.cancel", write(json!({}))).await, "order_id");
    assert_failed(server.call("missing", write(json!({}))).await, "missing");

    let receipt = server.call("receipt", read(json!({}))).await.unwrap();
    assert_eq!(receipt.as_array().unwrap().len(), 3, "{receipt}");
    assert_eq!(receipt[0], "Paid.");
    assert_eq!(receipt[1]["data"], "[binary content left out]");
    assert_eq!(receipt[2]["uri"], "https://shop.example/receipts/7");
    let scan = server.call("scan", read(json!({}))).await.unwrap();
    assert_eq!(scan["page"]["data"], "[binary content left out]");
}

async fn on_standard_input(mode: &str, revision: &str) {
    let python = remitrun_testkit::provided("REMIT_TEST_MCP_PYTHON");
    let argv = vec![python, SERVER.into(), "stdio".into(), mode.into()];
    exercise(McpServer::command(Command::new(argv, Path::new(".")).unwrap()), revision).await;
}

/// The server's process, which ends when it is dropped, and its URL.
async fn listening(mode: &str) -> (tokio::process::Child, String) {
    let python = remitrun_testkit::provided("REMIT_TEST_MCP_PYTHON");
    let mut command = tokio::process::Command::new(python);
    command.args([SERVER, "http", mode]).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await;
    (child, url.unwrap().unwrap())
}

async fn over_http(mode: &str, suffix: &str, revision: &str) {
    let (_child, url) = listening(mode).await;
    exercise(McpServer::url(&(url + suffix), &[]).unwrap(), revision).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn a_stream_that_the_server_closes_is_resumed_and_the_write_is_made_once() {
    let (_child, url) = listening("resuming").await;
    let server = McpServer::url(&url, &[]).unwrap();
    for count in 1..=2 {
        let cancelled = server.call("orders.cancel_slowly", write(json!({ "order_id": 7 }))).await;
        assert_eq!(cancelled, Ok(json!({ "cancelled": count })));
    }
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn current_revision_on_standard_input() {
    on_standard_input("current", "2026-07-28").await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn current_revision_from_a_server_that_is_slow_to_start() {
    on_standard_input("slow", "2026-07-28").await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn handshake_on_standard_input() {
    on_standard_input("handshake", "2025-11-25").await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn current_revision_over_http() {
    over_http("current", "", "2026-07-28").await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK, in the Python at REMIT_TEST_MCP_PYTHON"]
async fn handshake_over_http_from_a_url_that_redirects() {
    over_http("handshake", "/", "2025-11-25").await;
}
