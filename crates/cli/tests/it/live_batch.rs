//! `remit run --batch --live`, against a provider that the test plays by hand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::common::Folder;

const REQUEST: &str = r#"{"assistant":"support","message":"Order 8841?","actor":{"id":"c-17"}}"#;

/// A token costs a cent.
fn start() -> (Folder, TcpListener, Child) {
    let provider = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = Folder::example("support");
    folder.edit(
        "remit.yaml",
        "prices: free",
        r#"prices: { m: { input: "10000", output: "10000" } }"#,
    );
    let mut command = folder.command(&["run", "--batch", "-", "--live", "--model", "local/m"]);
    command.env("LOCAL_MODEL_URL", format!("http://{}/v1", provider.local_addr().unwrap()));
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    (folder, provider, child)
}

/// Gives the request's head.
fn receive(connection: &TcpStream) -> String {
    let (mut reader, mut head) = (BufReader::new(connection), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert!(reader.read_line(&mut head).unwrap() > 0, "no request came");
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    reader.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
    head
}

fn call(mut connection: &TcpStream, name: &str, arguments: &Value) {
    let call = json!({ "id": "c", "function": { "name": name, "arguments": arguments } });
    let choice = json!({ "finish_reason": "tool_calls", "message": { "tool_calls": [call] } });
    let usage = json!({ "prompt_tokens": 20, "completion_tokens": 5 });
    let body = json!({ "choices": [choice], "usage": usage }).to_string();
    write!(connection, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
}

#[test]
fn a_connection_that_closed_between_two_lines_is_not_used() {
    let (_folder, provider, mut child) = start();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in 0..3 {
        writeln!(child.stdin.as_ref().unwrap(), "{REQUEST}").unwrap();
        let (connection, _) = provider.accept().unwrap();
        assert!(!receive(&connection).contains("remit-retry-count"));
        call(&connection, "decline", &json!({ "text": "No." }));
        let result: Value = serde_json::from_str(&results.next().unwrap().unwrap()).unwrap();
        assert_eq!(result["spent"]["cost_usd"], "0.25");
        // Unlike a drop, this closes it even if another test's child has a copy for a moment.
        connection.shutdown(std::net::Shutdown::Both).unwrap();
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_ledger_has_each_request_of_a_process_that_was_killed() {
    let (folder, provider, mut child) = start();
    writeln!(child.stdin.as_ref().unwrap(), "{REQUEST}").unwrap();
    let (connection, _) = provider.accept().unwrap();
    receive(&connection);
    call(&connection, "orders_lookup", &json!({ "order_id": "8841" }));
    receive(&connection);
    child.kill().unwrap();
    child.wait().unwrap();

    let cost = folder.remit(&["cost", "--json"]).exits(0).json();
    let cost = &cost["rows"][0];
    let amount = |name: &str| cost[name].as_str().unwrap().parse::<f64>().unwrap();
    assert_eq!([&cost["calls"], &cost["input_tokens"]], [2, 20]);
    assert!(amount("estimated_usd") > 40.96, "at least its `output_tokens`: {cost}");
    assert!((amount("cost_usd") - amount("estimated_usd") - 0.25).abs() < 1e-6, "{cost}");
}
