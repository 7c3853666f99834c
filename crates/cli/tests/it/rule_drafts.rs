//! `remit rules draft` and `remit rules accept`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::common::{Folder, Ran};

const RULESET: &str = "rules/refunds.ruleset.yaml";
const DRAFT: &str = "rules/drafts/refund.reason.draft.yaml";
const SENTENCE: &str = "A refund over 100 needs a reason.";
const ACCEPT: [&str; 4] = ["rules", "accept", DRAFT, "--yes"];

fn add_test(shop: &Folder, amount: u32, expect: &str) {
    let test = format!(
        "{{ name: mine, entity: Refund, operation: create, given: {{ data: {{ amount: {amount} }} }}, expect: {expect} }}"
    );
    shop.edit(DRAFT, "tests: []", &format!("tests: [{test}]"));
}

/// A draft with a test that only its rule makes pass.
fn draft_with_test(shop: &Folder) {
    shop.remit(&["rules", "draft", "shop.refunds", SENTENCE]).exits(0).prints(DRAFT);
    add_test(shop, 150, "{ decision: deny, findings: [{ rule: refund.reason }] }");
}

fn decision(shop: &Folder) -> Value {
    let request = r#"{"entity":"Refund","operation":"create","data":{"amount":150}}"#;
    shop.remit_with_input(&["rules", "evaluate", "--ruleset", RULESET], request).exits(0).json()["decision"].take()
}

#[test]
fn a_draft_has_no_effect_until_a_person_accepts_it() {
    let shop = Folder::example("refunds");
    let before = shop.read(RULESET);
    draft_with_test(&shop);
    shop.remit(&ACCEPT[..3]).exits(1).prints("+  - id: refund.reason").warns("not confirmed");
    assert_eq!((shop.read(RULESET), decision(&shop)), (before.clone(), json!("allow")));

    shop.remit(&ACCEPT).exits(0).prints("passes only with this rule: mine");
    assert_eq!(decision(&shop), "deny");
    assert!(!shop.path().join(DRAFT).exists());
    let after = shop.read(RULESET);
    let mut lines = after.lines();
    assert!(
        before.lines().all(|kept| lines.any(|line| line == kept)),
        "every line stays:\n{after}"
    );
    shop.remit(&["rules", "check"]).exits(0).prints("3 golden tests, 0 failed");
}

#[test]
fn accepting_is_refused_without_a_test_that_depends_on_the_rule() {
    let allowed = "{ decision: allow, findings: [] }";
    for (amount, why) in [
        (None, "no golden test depends"),
        (Some(50), "no golden test depends"),
        (Some(150), "does not pass its check"),
    ] {
        let shop = Folder::example("refunds");
        let before = shop.read(RULESET);
        shop.remit(&["rules", "draft", RULESET, SENTENCE]).exits(0);
        amount.inspect(|amount| add_test(&shop, *amount, allowed));
        shop.remit(&ACCEPT).exits(1).warns(why);
        assert_eq!(shop.read(RULESET), before);
    }
}

#[test]
fn a_draft_cannot_reword_another_rules_message_or_break_a_child() {
    let shop = Folder::example("refunds");
    draft_with_test(&shop);
    shop.edit(DRAFT, "message: reason", "message: cap");
    shop.remit(&ACCEPT).exits(1).warns("the message key `cap` is in use");

    shop.edit(DRAFT, "message: cap", "message: reason");
    let test = json!({
        "name": "no reason", "entity": "Refund", "operation": "create", "given": { "data": { "amount": 120 } },
        "expect": { "decision": "allow", "findings": [] },
    });
    let child = json!({
        "ruleCascade": "1.0.0", "kind": "RuleSet", "rules": [], "tests": [test],
        "metadata": { "id": "outlet", "version": "1.0.0", "title": "Outlet" },
        "scope": [{ "level": "organization", "id": "shop" }, { "level": "store", "id": "outlet" }],
        "extends": [{ "ruleset": "shop.refunds", "version": "^1.0.0" }],
    });
    shop.write("rules/outlet.ruleset.json", child.to_string());
    shop.remit(&ACCEPT).exits(1).prints("FAIL  no reason").warns("outlet.ruleset.json");
}

#[test]
fn a_rule_is_added_to_a_file_of_any_usual_layout() {
    let fee = "{ id: fee, kind: compute, target: { entity: Refund }, operations: [create], assign: [{ field: /fee, value: 1 }] }";
    for rest in [
        "rules: []\n".to_owned(),
        "rules: [] # none yet\r\nmessages: {}\r\ntests: []".into(),
        format!("rules:\n- {fee}\n# The end.\nmessages: {{ en: {{ a: b }} }}\n"),
        format!("messages:\n    de:\n        a: b\nrules: [\n  {fee},\n]\n"),
    ] {
        let shop = Folder::example("refunds");
        let head = shop.read(RULESET).split("rules:\n").next().unwrap().to_owned();
        shop.write(RULESET, head + &rest);
        // A gate needs a rule, and some of these files have none yet.
        shop.edit("remit.yaml", "rules: {", "# rules: {");
        shop.edit("remit.yaml", ":fee", "0");
        draft_with_test(&shop);
        shop.remit(&ACCEPT).exits(0);
        assert_eq!(decision(&shop), "deny", "{rest}");
        assert_eq!(shop.read(RULESET).contains('\r'), rest.contains('\r'));
    }
}

/// Answers one chat request with this text, and gives the request's body.
fn serve_once(listener: &TcpListener, text: &str) -> Value {
    let mut connection = BufReader::new(listener.accept().unwrap().0);
    let head = connection.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let lengths: Vec<usize> = head
        .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
        .collect();
    let mut body = vec![0; lengths[0]];
    connection.read_exact(&mut body).unwrap();
    let reply = json!({ "choices": [{ "finish_reason": "stop", "message": { "role": "assistant", "content": text } }] }).to_string();
    let head = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}",
        reply.len()
    );
    write!(connection.get_mut(), "{head}\r\n\r\n{reply}").unwrap();
    serde_json::from_slice(&body).unwrap()
}

#[test]
fn a_live_model_is_asked_in_the_strict_format_and_cannot_choose_the_file() {
    let (shop, listener) = (Folder::example("refunds"), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let provider = format!(
        "providers:\n  local: {{ api: openai-chat, url: \"{url}\", key: none, prices: free, strict: true }}\ntools:"
    );
    shop.edit("remit.yaml", "tools:", &provider);
    let live = ["rules", "draft", RULESET, SENTENCE, "--live", "--model", "local/m", "--json"];
    Ran::of(shop.command(&live).env("REMIT_STUB", "1"), "").exits(1);

    let reply = json!({ "id": "../../remit", "assert": true, "finding": { "message": "m" }, "message_text": "No." });
    let server = std::thread::spawn(move || serve_once(&listener, &reply.to_string()));
    let saved = shop.remit(&live).exits(1).json();
    assert_eq!(
        (&saved["path"], &saved["problems"][0]["code"]),
        (&json!("rules/drafts/remit.draft.yaml"), &json!("SCHEMA_INVALID"))
    );
    let sent = server.join().unwrap();
    let format = &sent["response_format"]["json_schema"];
    let printed = shop.remit(&["rules", "tools"]).json();
    assert_eq!(
        (&format["strict"], &format["schema"]),
        (&json!(true), &printed["response_format"]["schema"])
    );
    assert_eq!(sent["messages"][1]["content"], SENTENCE);
    let row =
        shop.remit(&["cost", "--by", "assistant", "--json"]).exits(0).json()["rows"][0].take();
    assert_eq!((&row["assistant"], &row["calls"]), (&json!("rule_draft"), &json!(1)));
}
