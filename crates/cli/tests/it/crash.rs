//! A process that is killed while a write is under way.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::json;

use crate::common::Folder;

const CONTRACT: &str = "
remit: 1
name: payer
version: 1
job: Pay.
model: anthropic/claude-haiku-4-5
tools: [pay]
limits: { tool_calls: 2 }
";

const STUB: &str = "
remit: 1
name: payer
version: 1
scripts:
  - assistant: payer
    message: Pay.
    turns: [{ calls: [{ tool: pay, arguments: {} }] }, { text: Paid. }]
";

/// Kills `remit` once its write has reached the bank, which never replies.
fn kill_during_write(request: &serde_json::Value) -> (Folder, TcpListener) {
    let bank = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = Folder::empty();
    let http =
        json!({ "method": "POST", "url": format!("http://{}/pay", bank.local_addr().unwrap()) });
    let project = json!({ "remit": 1, "tools": { "pay": { "description": "Pay.", "effect": "write", "http": http } } });
    folder.write("remit.yaml", project.to_string());
    folder.write("assistants/payer.yaml", CONTRACT);
    folder.write("stubs/payer.yaml", STUB);
    folder.write("requests.jsonl", format!("{request}\n"));

    let mut child = folder
        .command(&["run", "--batch", "requests.jsonl"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    bank.set_nonblocking(true).unwrap();
    let stream: TcpStream = loop {
        assert!(child.try_wait().unwrap().is_none(), "it ended before its write");
        match bank.accept() {
            Ok((stream, _)) => break stream,
            Err(_) => std::thread::sleep(std::time::Duration::from_millis(5)),
        }
    };
    stream.set_nonblocking(false).unwrap();
    let line = BufReader::new(&stream).lines().next().unwrap().unwrap();
    assert!(line.starts_with("POST /pay"), "{line}");
    child.kill().unwrap();
    child.wait().unwrap();
    (folder, bank)
}

#[test]
fn a_repeated_key_does_not_send_the_write_again() {
    let (folder, bank) = kill_during_write(
        &json!({ "assistant": "payer", "message": "Pay.", "grants": ["pay"], "key": "k" }),
    );
    for _ in 0..2 {
        let result = folder.remit(&["run", "--batch", "requests.jsonl"]).exits(0).json();
        assert_eq!(
            (&result["outcome"], &result["reason"]),
            (&json!("handed-off"), &json!("action_unknown"))
        );
        assert_eq!(result["actions"][0]["status"], "unknown");
    }
    assert!(bank.accept().is_err(), "the write was sent again");
}

#[test]
fn the_log_has_the_run_and_a_person_can_resolve_it() {
    let (folder, bank) =
        kill_during_write(&json!({ "assistant": "payer", "message": "Pay.", "grants": ["pay"] }));
    let entry = folder.remit(&["log", "--json"]).exits(0).json();
    assert_eq!(entry["reason"], "action_unknown");
    folder.remit(&["resolve", entry["run"].as_str().unwrap(), "--done"]).exits(0);
    assert!(bank.accept().is_err(), "the write was sent again");
}
