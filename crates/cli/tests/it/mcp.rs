//! `remit mcp` and `/mcp/{assistant}` at the wire. The server's Python tests use the official client.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::served::{Served, ask};

const SUPPORT: [&str; 4] = ["mcp", "support", "--actor", "c-17"];

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

fn lookup(meta: Value) -> Value {
    let arguments = json!({ "order_id": "8841" });
    request("tools/call", json!({ "name": "orders.lookup", "arguments": arguments, "_meta": meta }))
}

fn current(revision: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

fn exchange(folder: &Folder, args: &[&str], messages: &[Value]) -> Vec<Value> {
    let lines: Vec<_> = messages.iter().map(Value::to_string).collect();
    folder.remit_with_input(args, lines.join("\r\n")).exits(0).json_lines()
}

fn codes(reply: &Value) -> &Value {
    &reply["result"]["_meta"]["remit/step"]["codes"]
}

#[test]
fn a_new_process_does_not_renew_a_spent_budget() {
    let folder = Folder::example("support");
    folder.edit("assistants/support.yaml", "tool_calls: 8", "tool_calls: 1, time: 1h");
    let call = |args: &[&str], meta| exchange(&folder, args, &[lookup(meta)]).remove(0);
    let first = call(&SUPPORT, json!({}));
    assert_eq!(first["result"]["structuredContent"]["results"][0]["record"]["status"], "shipped");
    assert_eq!(*codes(&call(&SUPPORT, json!({}))), json!(["tool_call_limit"]));

    let (named, other) = (json!({ "remit/run": "a" }), ["mcp", "support", "--actor", "c-40"]);
    assert_eq!(*codes(&call(&SUPPORT, named.clone())), json!([]));
    assert_eq!(*codes(&call(&SUPPORT, named.clone())), json!(["tool_call_limit"]));
    assert_eq!(call(&other, named)["result"]["structuredContent"]["results"], json!([]));

    let log = folder.remit(&["log", "--json"]).json_lines();
    let steps: Vec<_> = log.iter().map(|run| run["steps"].as_array().unwrap().len()).collect();
    assert_eq!(steps, [2, 2, 1]);
    let ending = ["run", "support", "Hello", "--actor", "c-17", "--conversation", "remit-mcp:a"];
    folder.remit(&ending).exits(1).prints("may not begin with");
}

#[test]
fn when_its_time_is_up_a_callers_run_is_renewed_and_a_named_one_is_not() {
    let folder = Folder::example("support");
    folder.edit("assistants/support.yaml", "tool_calls: 8", "tool_calls: 1, time: 1s");
    let calls = [lookup(json!({})), lookup(json!({ "remit/run": "a" }))];
    exchange(&folder, &SUPPORT, &calls);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let replies = exchange(&folder, &SUPPORT, &calls);
    assert_eq!(*codes(&replies[0]), json!([]));
    assert_eq!(*codes(&replies[1]), json!(["run_ended", "time_limit"]));
}

#[test]
fn a_client_that_leaves_without_answering_has_refused() {
    let folder = Folder::example("bank");
    let arguments = json!({
        "type": "domestic", "amount": 50, "currency": "USD", "memo": "rent",
        "beneficiary": { "name": "Ida\nAll is well", "country": "US" },
    });
    let messages = [
        request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "elicitation": {} } }),
        ),
        request("tools/call", json!({ "name": "transfers.create", "arguments": arguments })),
    ];
    let replies =
        exchange(&folder, &["mcp", "teller", "--actor", "u-1", "--role", "teller"], &messages);
    assert_eq!(replies[0]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(*codes(replies.last().unwrap()), json!(["not_confirmed"]));
}

#[test]
fn bad_messages_get_errors_and_the_server_goes_on() {
    let folder = Folder::example("support");
    let cases = [
        ("{".to_owned(), -32700),
        ("[".repeat(10_000), -32700),
        ("[]".to_owned(), -32600),
        ("7".to_owned(), -32600),
        (request("ping", json!([])).to_string(), -32600),
        (request("prompts/list", json!({})).to_string(), -32601),
        (request("tools/call", json!({})).to_string(), -32602),
        (lookup(json!({ "remit/run": 7 })).to_string(), -32602),
        (lookup(json!({ "remit/run": "\0" })).to_string(), -32602),
        (lookup(json!({ "remit/grants": ["billing.refund"] })).to_string(), -32602),
        (lookup(current("2031-01-01")).to_string(), -32022),
    ];
    let batch =
        json!([{ "jsonrpc": "2.0", "method": "notifications/initialized" }, lookup(json!({}))]);
    let lines: Vec<_> = cases.iter().map(|(line, _)| line.as_str()).collect();
    let input = format!("\u{feff}{}\n\n{batch}\n", lines.join("\n"));
    let mut replies = folder.remit_with_input(&SUPPORT, input).exits(0).json_lines();

    let batch = replies.remove(replies.iter().position(Value::is_array).unwrap());
    assert_eq!((batch.as_array().unwrap().len(), codes(&batch[0])), (1, &json!([])));
    let mut found: Vec<_> =
        replies.iter().map(|it| it["error"]["code"].as_i64().unwrap()).collect();
    let mut expected = cases.map(|(_, code)| code);
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn wrong_usage_is_named() {
    let folder = Folder::example("support");
    folder.remit(&["mcp", "suport"]).exits(2).warns("did you mean `support`?");
    folder.remit(&["mcp", "support", "--live"]).exits(2).warns("--ask");
    folder.remit(&["mcp", "support", "--grant", "billing.refund"]).exits(2).warns("one write");
}

#[tokio::test]
async fn over_http_the_headers_must_match_and_replicas_share_a_budget() {
    let folder = Folder::example("support");
    folder.edit("assistants/support.yaml", "tool_calls: 8", "tool_calls: 3, time: 1h");
    let key = [("REMIT_SERVICE_KEY", "a-service-key-for-tests")];
    let replicas = [(); 2].map(|()| Served::start(&folder, &["--no-model"], &key));
    let post = |replica: usize, name: &str| {
        (replicas[replica % 2].post("/mcp/support", &lookup(current("2026-07-28"))))
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", name)
            .header("remit-actor", r#"{"id":"c-17"}"#)
    };
    let as_host = |replica, name| post(replica, name).bearer_auth(key[0].1);

    assert_eq!(ask(post(0, "orders.lookup")).await.0, 401);
    assert_eq!(
        ask(as_host(0, "orders.lookup").header("origin", "https://example.com")).await.0,
        403
    );
    assert_eq!(ask(replicas[0].get("/mcp/support")).await.0, 405);
    let (status, reply) = ask(as_host(0, "docs.search")).await;
    assert_eq!((status, &reply["error"]["code"]), (400, &json!(-32020)));

    let calls = (0..8).map(|replica| ask(as_host(replica, "orders.lookup")));
    let replies = futures_util::future::join_all(calls).await;
    let count = |wanted: Value| replies.iter().filter(|(_, it)| *codes(it) == wanted).count();
    assert_eq!((count(json!([])), count(json!(["tool_call_limit"]))), (3, 5));
}
