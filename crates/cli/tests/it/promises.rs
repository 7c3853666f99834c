//! The referee's promises that reach through the store, the command, HTTP and MCP.

use std::fs;

use serde_json::{Value, json};

use crate::common::Folder;
use crate::served::{Served, ask};

/// Each write adds a line to `sent`. While there is a file `hang`, it then outlasts its time.
const PROJECT: &str = r#"
remit: 1
tools:
  pay:
    description: Pay the bill.
    effect: write
    command: { argv: [sh, -c, "echo >> sent; test -e hang && exec sleep 30; echo {}"], timeout: 1s }
"#;

fn project(entry: &str) -> Folder {
    let folder = Folder::empty();
    folder.write("remit.yaml", PROJECT);
    let contract = format!(
        "{{ remit: 1, name: clerk, job: Pay., model: openai/gpt-4o, tools: [{entry}], limits: {{ tool_calls: 3 }} }}"
    );
    folder.write("assistants/clerk.yaml", contract);
    let turns = json!([{ "calls": [{ "tool": "pay", "arguments": {} }] }, { "text": "Paid." }]);
    let scripts = json!([{ "assistant": "clerk", "message": "Pay.", "turns": turns }]);
    let stub = json!({ "remit": 1, "name": "clerk", "version": 1, "scripts": scripts });
    folder.write("stubs/clerk.yaml", stub.to_string());
    folder
}

fn sent(folder: &Folder) -> usize {
    fs::read_to_string(folder.path().join("sent")).unwrap_or_default().len()
}

fn resolve(folder: &Folder, finding: &str) {
    let unknown = folder.remit(&["resolve", "--json"]).exits(0).json();
    folder.remit(&["resolve", unknown[0]["run"].as_str().unwrap(), finding]).exits(0);
}

#[test]
fn a_conversation_does_not_send_an_unknown_write_again_until_it_is_resolved() {
    let folder = project("{ tool: pay, authorize: always }");
    let pay = || folder.remit(&["run", "clerk", "Pay.", "--conversation", "c", "--json"]).json();
    folder.write("hang", "");
    assert_eq!(pay()["actions"][0]["status"], "unknown");
    fs::remove_file(folder.path().join("hang")).unwrap();
    let barred = pay();
    assert_eq!(barred["steps"][0]["codes"], json!(["duplicate"]));
    assert_eq!((&barred["reason"], sent(&folder)), (&json!("action_unknown"), 1));
    resolve(&folder, "--failed");
    assert_eq!((&pay()["outcome"], sent(&folder)), (&json!("acted"), 2));
}

#[test]
fn over_mcp_no_run_of_the_caller_sends_an_unknown_write_again() {
    let folder = project("{ tool: pay, authorize: always }");
    let pay = |actor: &str, run: &str| {
        let params = json!({ "name": "pay", "_meta": { "remit/run": run } });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let ran = folder.remit_with_input(&["mcp", "clerk", "--actor", actor], call.to_string());
        ran.json()["result"]["_meta"]["remit/step"]["codes"].take()
    };
    folder.write("hang", "");
    pay("ida", "first");
    fs::remove_file(folder.path().join("hang")).unwrap();
    assert_eq!((pay("ida", "second"), sent(&folder)), (json!(["duplicate"]), 1));
    assert_eq!((pay("bo", "second"), sent(&folder)), (json!([]), 2));
    resolve(&folder, "--done");
    assert_eq!((pay("ida", "second"), sent(&folder)), (json!([]), 3));
}

#[test]
fn the_command_confirms_under_the_roles_that_it_is_given() {
    let folder = project("{ tool: pay, roles: [admin] }");
    for (roles, total) in [(&["--no-roles"][..], 0), (&["--role", "guest"], 0), (&[], 1)] {
        let run = ["run", "clerk", "Pay.", "--actor", "ida", "--role", "admin", "--json"];
        let paused = folder.remit(&run).json();
        let id = paused["confirmation"]["id"].as_str().unwrap();
        folder.remit(&[&["confirm", id, "--actor", "ida"], roles].concat()).exits(0);
        assert_eq!(sent(&folder), total, "{roles:?}");
    }
}

#[tokio::test]
async fn the_server_confirms_under_the_roles_of_the_body_or_the_header() {
    let folder = project("{ tool: pay, roles: [admin] }");
    let served = Served::start(&folder, &["--stub", "clerk@1"], &[]);
    let (withdrawn, unsaid) = (json!({ "id": "ida", "roles": [] }), json!({ "id": "ida" }));
    for (body, header, total) in [
        (&withdrawn, &Value::Null, 0),
        (&Value::Null, &withdrawn, 0),
        (&unsaid, &Value::Null, 1),
        (&Value::Null, &unsaid, 2),
    ] {
        let actor = json!({ "id": "ida", "roles": ["admin"] });
        let request = json!({ "assistant": "clerk", "message": "Pay.", "actor": actor });
        let (_, paused) = ask(served.post("/v1/runs", &request)).await;
        let path = format!("/v1/confirmations/{}", paused["confirmation"]["id"].as_str().unwrap());
        let mut answer = served.post(&path, &json!({ "confirm": true, "actor": body }));
        if !header.is_null() {
            answer = answer.header("remit-actor", header.to_string());
        }
        assert_eq!((ask(answer).await.0, sent(&folder)), (200, total), "{body} {header}");
    }
}
