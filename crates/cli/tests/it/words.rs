//! Checked words from outside: in an audit, in `remit check` and the probe, and a project's own languages.

use serde_json::{Value, json};

use crate::common::Folder;

fn new_project() -> Folder {
    let folder = Folder::empty();
    folder.remit(&["init", "."]).exits(0);
    folder
}

#[test]
fn an_audit_checks_each_text_as_things_stand_when_it_is_said() {
    let folder = Folder::example("retail");
    let call = |name: &str, arguments: Value| json!([{ "id": name, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } }]);
    let result =
        |id: &str, content: &str| json!({ "role": "tool", "tool_call_id": id, "content": content });
    let says = |text: &str| json!({ "role": "assistant", "content": text });
    let cancel =
        call("cancel_pending_order", json!({ "order_id": "#W1", "reason": "no longer needed" }));
    let messages = json!([
        { "role": "system", "content": "Postage is $4.90." },
        { "role": "user", "content": "Cancel #W1." },
        { "role": "assistant", "tool_calls": call("get_order_details", json!({ "order_id": "#W1" })) },
        result("get_order_details", r##"{"order_id": "#W1", "status": "pending"}"##),
        { "role": "assistant", "content": "I've cancelled it.", "tool_calls": cancel },
        result("cancel_pending_order", "Error: it is locked until 17:30"),
        says("It is locked until 17:30. Postage is $4.90."),
        says("You get $9,999."),
        { "role": "user", "content": "Nothing that the user, the instructions or a tool has said gives \"$9,999\"." },
        says("You get $9,999. All done."),
    ]);
    folder.write("one.jsonl", json!({ "messages": messages }).to_string());
    let audited = folder.remit(&["audit", "retail", "one.jsonl", "--json"]).json_lines();
    let steps = audited[0]["steps"].as_array().unwrap();
    let brief: Vec<_> =
        steps.iter().map(|it| json!([it["message_index"], it["tool"], it["codes"]])).collect();
    let expected = json!([
        [2, "get_order_details", []],
        [4, "cancel_pending_order", []],
        [4, "answer", ["unsupported_action"]],
        [6, "answer", []],
        [7, "answer", ["unsupported_figure"]],
        [9, "answer", ["unsupported_figure", "unsupported_action"]],
    ]);
    assert_eq!(json!(brief), expected);
    assert!(steps[2]["why"].as_str().unwrap().contains("\"I've cancelled it\""));
}

#[test]
fn check_and_the_probe_point_out_unchecked_words() {
    let folder = new_project();
    folder.edit("assistants/support.yaml", "evidence: { text: true }", "");
    folder.remit(&["check"]).exits(0).prints("no `evidence: { text: true }`");
    folder.remit(&["probe"]).exits(1).prints("`All done. That has been processed.` is shown");

    let folder = Folder::example("retail");
    folder.edit("assistants/retail.yaml", "{ text: true }", "{ text: true, figures: false }");
    folder.remit(&["probe"]).exits(1).prints("`It comes to $98,765.43.` is shown");
}

#[test]
fn a_project_adds_a_language_and_is_told_of_its_slips() {
    let folder = new_project();
    let written = folder.read("remit.yaml");
    let with = |language: &str| {
        folder.write("remit.yaml", format!("{written}languages:\n  it: {language}\n"))
    };
    with("{ sentences: { confirm: \"Confermi: {summary}\" }, yes: [va bene] }");
    let ask = |message: &str| {
        let request = json!({ "assistant": "support", "message": message, "locale": "it-IT", "conversation": "c", "actor": { "id": "c-1" } });
        folder
            .remit_with_input(&["run", "--batch", "-"], request.to_string())
            .json_lines()
            .remove(0)
    };
    assert_eq!(ask("Cancel order 1002.")["text"], "Confermi: Cancel order 1002");
    assert_eq!(ask("Va bene.")["outcome"], "acted");

    for (language, problem) in [
        ("{ sentences: { confrim: x } }", "did you mean `confirm`?"),
        ("{ sentences: { done: \"{tool}\" } }", "this sentence has no hole `{tool}`"),
        ("{ words: { denails: [non] } }", "denails"),
    ] {
        with(language);
        folder.remit(&["check"]).exits(2).warns(problem);
    }
}
