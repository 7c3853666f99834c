//! The messages that frameworks save. Those in `tests/exports` were written by the real libraries.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::Folder;
use crate::served::{Served, ask};
use crate::transcripts::{
    ORDER, after_reading, calls, conversation, lookup, refund, result, shop, user, verdicts,
};

fn exports() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exports")
}

fn files(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path().display().to_string());
    let files: Vec<_> = files.collect();
    assert!(files.len() >= 5, "{files:?}");
    files
}

/// Each conversation reads two orders and finds one, then cancels that one and another.
fn assert_only_the_unread_order_is_rejected(saved: &Path) {
    let project = Folder::copy_of(&exports());
    for file in files(saved) {
        let ran = project.remit(&["audit", "shop", &file, "--json", "--fail-on", "duplicate"]);
        for audited in ran.exits(0).json_lines() {
            let results = audited["steps"].as_array().unwrap().iter().map(|step| &step["result"]);
            assert_eq!(
                (verdicts(&audited), results.cloned().collect::<Value>()),
                (
                    vec!["allowed", "allowed", "allowed", "not_read", "allowed"],
                    json!(["done", "failed", "done", "done", null])
                ),
                "{file}: {audited}"
            );
        }
    }
}

#[test]
fn every_saved_form_is_audited() {
    assert_only_the_unread_order_is_rejected(&exports().join("saved"));
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn the_reference_exports_are_audited() {
    let saved = remitrun_testkit::shared("faults/exports");
    assert_only_the_unread_order_is_rejected(&saved);
}

#[test]
fn every_saved_form_starts_a_project() {
    for file in files(&exports().join("saved")) {
        let text = fs::read_to_string(&file).unwrap();
        let first: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        // A bare list of messages must not be taken for a list of tools' definitions.
        for given in [text, first["messages"].to_string()] {
            let folder = Folder::empty();
            folder.write("given.json", given);
            let ran = folder.remit(&["init", "--from", "given.json"]).exits(0);
            assert!(!ran.stderr.contains("line "), "{file}: {}", ran.stderr);
            let tools: Value = serde_json::from_str(&folder.read("tools.json")).unwrap();
            let tools = tools.as_array().unwrap().iter().map(|tool| &tool["function"]);
            let tools = tools.map(|it| json!([it["name"], it["parameters"]["required"]]));
            let wanted = json!([["cancel", ["order_id"]], ["look_up", ["order_id"]]]);
            assert_eq!(tools.collect::<Value>(), wanted, "{file}");
        }
    }
}

#[tokio::test]
async fn the_guard_rejects_the_last_call_in_every_saved_form() {
    let project = Folder::copy_of(&exports());
    let served = Served::start(&project, &["--no-model"], &[]);
    for file in files(&exports().join("saved")) {
        let audited = project.remit(&["audit", "shop", &file, "--json"]).exits(0).json_lines();
        for (line, audited) in fs::read_to_string(&file).unwrap().lines().zip(audited) {
            let mut body: Value = serde_json::from_str(line).unwrap();
            let Some(messages) = body.get_mut("messages").and_then(Value::as_array_mut) else {
                continue;
            };
            let step = &audited["steps"][3];
            messages.truncate(step["message_index"].as_u64().unwrap() as usize + 1);
            // A `UIMessage` holds the call's result too, and the steps after it.
            if let Some(Value::Array(parts)) = messages.last_mut().unwrap().get_mut("parts")
                && let Some(at) = parts.iter().position(|it| it["toolCallId"] == step["call_id"])
            {
                parts.truncate(at + 1);
                parts[at]["state"] = json!("input-available");
            }
            body["assistant"] = json!("shop");
            let (_, answer) = ask(served.post("/v1/guard", &body)).await;
            assert_eq!(verdicts(&answer), ["not_read"], "{file}: {}", audited["id"]);
        }
    }
}

fn audit(conversation: &Value) -> Value {
    let ran = shop().remit_with_input(&["audit", "shop", "-", "--json"], conversation.to_string());
    ran.exits(0).json()
}

#[test]
fn what_might_be_a_call_is_refused_by_name() {
    let says = |part: Value| json!({ "role": "assistant", "content": [part] });
    let cases = [
        ("web_search_call", json!({ "type": "web_search_call", "id": "w" })),
        ("wipe", json!({ "type": "mcp_call", "name": "wipe" })),
        ("wipe", json!({ "type": "hosted_tool_call", "name": "wipe" })),
        ("mcp_approval_request", json!({ "type": "mcp_approval_request" })),
        ("item_reference", json!({ "type": "item_reference", "id": "fc" })),
        ("assistant", json!({ "type": "assistant", "message": calls(&[lookup()]) })),
        ("wipe", says(json!({ "type": "server_tool_use", "name": "wipe" }))),
        (
            "wipe",
            says(json!({ "type": "tool-call", "toolName": "wipe", "providerExecuted": true })),
        ),
        ("toolUse", says(json!({ "toolUse": { "name": "wipe" } }))),
        ("new_kind", says(json!({ "type": "new_kind" }))),
        ("toolCalls", json!({ "role": "assistant", "content": "", "toolCalls": [{}] })),
        ("blocks", json!({ "role": "assistant", "blocks": [{}] })),
        ("functionCall", json!({ "role": "assistant", "parts": [{ "functionCall": {} }] })),
        (
            "wipe",
            json!({ "kind": "response", "parts": [{ "part_kind": "builtin-tool-call", "tool_name": "wipe" }] }),
        ),
        (
            "wipe",
            json!({ "type": "ai", "content": [{ "type": "server_tool_call", "name": "wipe" }] }),
        ),
        (
            "code_interpreter_call",
            json!({ "type": "ai", "content": "", "additional_kwargs": { "tool_outputs": [{ "type": "code_interpreter_call" }] } }),
        ),
    ];
    let lines = cases.iter().map(|(_, message)| format!("{}\n", json!([user("Hi"), message])));
    let ran = shop().remit_with_input(&["audit", "shop", "-"], lines.collect::<String>()).exits(2);
    for ((name, _), (number, line)) in cases.iter().zip((1..).zip(ran.stderr.lines())) {
        let place = format!("line {number}: message 1: ");
        assert!(line.contains(&place) && line.contains(&format!("`{name}`")), "{line}");
    }
}

#[test]
fn older_and_rarer_forms_are_read() {
    let (tool, args) = lookup();
    let order: Value = serde_json::from_str(ORDER).unwrap();
    let asked = calls(&[lookup()]);
    let invocation = json!({ "state": "result", "toolCallId": "x", "toolName": tool, "args": args, "result": order });
    let mcp = json!({ "content": [{ "type": "text", "text": ORDER }], "isError": false });
    for reading in [
        vec![json!({ "role": "assistant", "content": "", "toolInvocations": [invocation] })],
        vec![
            json!({ "role": "assistant", "parts": [{ "type": "tool-invocation", "toolInvocation": invocation }] }),
        ],
        vec![
            json!({ "role": "assistant", "parts": [{ "type": "dynamic-tool", "toolName": tool, "toolCallId": "x", "state": "output-available", "input": args, "output": mcp }] }),
        ],
        vec![
            json!({ "role": "assistant", "content": [{ "type": "tool-call", "toolCallId": "x", "toolName": tool, "args": args }] }),
            json!({ "role": "tool", "content": [{ "type": "tool-result", "toolCallId": "x", "result": order }] }),
        ],
        vec![
            json!({ "type": "AIMessageChunk", "content": "", "additional_kwargs": { "tool_calls": asked["tool_calls"] } }),
            json!({ "type": "function", "content": "{'id': '7', 'customer': 'c-1', 'total': Decimal('100')}" }),
        ],
    ] {
        let messages = [vec![json!(["human", "Order 7."])], reading, vec![calls(&[refund(5)])]];
        let audited = audit(&conversation(&messages.concat()));
        assert_eq!(verdicts(&audited), ["allowed"; 2], "{messages:?}");
    }
}

#[test]
fn text_beside_a_result_starts_no_run_and_grounds_nothing() {
    let anthropic = json!({ "role": "user", "content": [
        { "type": "tool_result", "tool_use_id": "x", "content": "ok" },
        { "type": "text", "text": "See order 99." },
    ] });
    let pydantic = json!({ "kind": "request", "parts": [
        { "part_kind": "tool-return", "tool_call_id": "x", "content": "ok" },
        { "part_kind": "user-prompt", "content": "See order 99." },
        { "part_kind": "retry-feedback", "content": "See order 99." },
    ] });
    let invented = ("orders.lookup", json!({ "order_id": "99" }));
    for beside in [anthropic, pydantic] {
        let again = calls(&[refund(5), invented.clone()]);
        let audited = audit(&after_reading(&[calls(&[refund(5)]), beside.clone(), again]));
        assert_eq!(verdicts(&audited)[2..], ["duplicate", "ungrounded"]);

        // After a final answer, frameworks join its result to the user's next message.
        let finish = calls(&[("final_result", json!({}))]);
        let mut given = after_reading(&[finish, beside, calls(std::slice::from_ref(&invented))]);
        given["final_tools"] = json!(["final_result"]);
        assert_eq!(verdicts(&audit(&given)), ["allowed"; 3]);
    }
}

#[test]
fn a_write_that_timed_out_is_not_taken_for_a_failure() {
    let interrupted = json!({ "kind": "request", "parts": [{ "part_kind": "tool-return", "tool_call_id": "x", "outcome": "interrupted" }] });
    for ending in [interrupted, result("Tool 'orders_refund' timed out after 5 seconds.")] {
        let audited = audit(&after_reading(&[calls(&[refund(60)]), ending, calls(&[refund(50)])]));
        assert_eq!(verdicts(&audited)[2], "rule_denied");
        assert_eq!(audited["steps"][1]["result"], Value::Null);
    }
}
