//! `remit audit` and `remit init --from`.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::common::Folder;
use crate::transcripts::{
    ORDER, after_reading, calls, conversation, lookup, refund, result, shop, user, verdicts,
};

fn audit_in(folder: &Folder, conversation: &Value) -> Value {
    folder
        .remit_with_input(&["audit", "shop", "-", "--json"], conversation.to_string())
        .exits(0)
        .json()
}

fn audit(conversation: &Value) -> Value {
    audit_in(&shop(), conversation)
}

#[test]
fn a_rejected_write_that_took_effect_counts_against_later_ones() {
    let rest = [
        calls(&[refund(150)]),
        result("ok"),
        calls(&[refund(1)]),
        result("Error: no"),
        json!({ "role": "assistant", "content": "Done." }),
    ];
    let audited = audit(&after_reading(&rest));
    assert_eq!(verdicts(&audited), ["allowed", "rule_denied", "rule_denied", "allowed"]);
    let each = |name: &str| {
        audited["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step[name].clone())
            .collect::<Value>()
    };
    assert_eq!(each("message_index"), json!([1, 3, 5, 7]));
    assert_eq!(each("tool"), json!(["orders.lookup", "orders.refund", "orders.refund", "answer"]));
    assert_eq!(each("result"), json!(["done", "done", "failed", null]));
    assert_eq!(audited["steps"][1]["findings"][0]["code"], "REF-1");
}

#[test]
fn a_failed_or_missing_result_is_no_source() {
    let flagged =
        json!({ "role": "tool", "tool_call_id": "x", "content": ORDER, "is_error": true });
    for answer in [vec![], vec![result("Error: down")], vec![flagged]] {
        let messages =
            [vec![user("Refund order 7."), calls(&[lookup()])], answer, vec![calls(&[refund(5)])]];
        assert_eq!(verdicts(&audit(&conversation(&messages.concat()))), ["allowed", "not_read"]);
    }
}

#[test]
fn a_result_goes_to_the_latest_reply_that_waits_for_its_id() {
    let lost = calls(&[("orders.close", json!({}))]);
    let audited = audit(&conversation(&[
        user("Order 7."),
        lost,
        calls(&[lookup()]),
        result(ORDER),
        calls(&[refund(5)]),
    ]));
    assert_eq!(verdicts(&audited), ["awaiting", "allowed", "allowed"]);
}

#[test]
fn calls_side_by_side_see_each_others_writes_but_not_results() {
    let both = calls(&[refund(60), refund(60), refund(61), refund(40)]);
    assert_eq!(
        verdicts(&audit(&after_reading(&[both]))),
        ["allowed", "allowed", "duplicate", "rule_denied", "allowed"]
    );
    let hasty = conversation(&[
        user("Order 7."),
        calls(&[lookup(), refund(5)]),
        result(ORDER),
        result("ok"),
    ]);
    assert_eq!(verdicts(&audit(&hasty)), ["allowed", "not_read"]);
}

#[test]
fn a_write_may_be_repeated_only_if_it_is_known_to_have_failed() {
    let again = |between: &[Value]| {
        let rest = [&[calls(&[refund(5)])], between, &[calls(&[refund(5)])]].concat();
        verdicts(&audit(&after_reading(&rest)))[2].to_owned()
    };
    assert_eq!(again(&[]), "duplicate");
    assert_eq!(again(&[result("ok")]), "duplicate");
    assert_eq!(again(&[result("Error: busy")]), "allowed");
    assert_eq!(again(&[result("ok"), user("Once more.")]), "allowed");
}

#[test]
fn limits_count_for_each_message_of_the_user_and_grants_for_the_conversation() {
    let audited = audit(&conversation(&[
        user("7"),
        calls(&vec![lookup(); 7]),
        user("7"),
        calls(&[lookup()]),
    ]));
    assert_eq!(
        verdicts(&audited)[3..],
        ["allowed", "tool_call_limit", "tool_call_limit", "attempt_limit", "allowed"]
    );

    let close = calls(&[("orders.close", json!({}))]);
    let mut twice = conversation(&[
        user("Hello."),
        user("Close it."),
        close.clone(),
        result("ok"),
        user("Again."),
        close,
    ]);
    twice["grants"] = json!(["orders.close"]);
    assert_eq!(verdicts(&audit(&twice)), ["allowed", "awaiting"]);
}

#[test]
fn a_tool_outside_the_closed_set_refuses_its_whole_reply() {
    let reply = calls(&[lookup(), ("orders_purge", json!({})), ("final_result", json!({}))]);
    let mut given = conversation(&[user("7"), reply, calls(&[("final_result", json!({}))])]);
    assert_eq!(
        verdicts(&audit(&given)),
        ["reply_refused", "not_permitted", "unknown_tool", "unknown_tool"]
    );
    given["final_tools"] = json!(["final_result", "orders_purge"]);
    assert_eq!(
        verdicts(&audit(&given)),
        ["reply_refused", "not_permitted", "reply_refused", "allowed"]
    );
}

#[test]
fn only_the_users_words_and_results_ground_a_value() {
    let system = json!({ "role": "system", "content": "Order 7." });
    let said = json!({ "role": "assistant", "content": "Is it order 7?" });
    let asked = calls(&[("orders.close", json!({}))]);
    let messages = [
        system,
        user("Hello."),
        said,
        calls(&[lookup()]),
        asked,
        result("Closed, with order 7 open."),
        calls(&[lookup()]),
    ];
    assert_eq!(
        verdicts(&audit(&conversation(&messages))),
        ["allowed", "ungrounded", "awaiting", "allowed"]
    );
}

#[test]
fn with_no_actor_what_needs_one_is_unchecked_and_the_rest_is_checked() {
    let as_another = ("orders.lookup", json!({ "order_id": "7", "customer": "c-2" }));
    let mut given = conversation(&[
        user("7"),
        calls(&[as_another]),
        result(ORDER),
        calls(&[refund(5), refund(500)]),
    ]);
    given["actor"] = json!({ "id": "c-3", "roles": ["customer"] });
    assert_eq!(verdicts(&audit(&given)), ["bad_arguments", "rule_denied", "rule_denied"]);
    given["actor"] = Value::Null;
    let audited = audit(&given);
    assert_eq!(verdicts(&audited), ["allowed", "allowed", "rule_denied"]);
    assert_eq!(audited["steps"][0]["unchecked"], json!(["bind"]));
    assert_eq!(audited["steps"][1]["unchecked"], json!(["roles", "rule:own"]));
}

#[test]
fn answers_are_checked_where_the_contract_has_fields() {
    let folder = shop();
    folder.edit("assistants/shop.yaml", "limits:", "answer: { total: { type: number } }\nlimits:");
    let answer = |total: u32| {
        let claims = json!([{ "field": "total", "source": "order-7" }]);
        calls(&[(
            "answer",
            json!({ "text": "Here.", "fields": { "total": total }, "claims": claims }),
        )])
    };
    let given = after_reading(&[
        json!({ "role": "assistant", "content": "100." }),
        answer(90),
        answer(100),
    ]);
    assert_eq!(
        verdicts(&audit_in(&folder, &given)),
        ["allowed", "no_finish", "unsupported", "allowed"]
    );
}

#[test]
fn anthropic_and_responses_messages_get_the_same_verdicts() {
    let blocks = |role: &str, content: Value| json!({ "role": role, "content": content });
    let uses = |(name, input): (&str, Value)| {
        blocks(
            "assistant",
            json!([{ "type": "text", "text": "So." }, { "type": "tool_use", "id": "t", "name": name, "input": input }]),
        )
    };
    let gave = |text: &str| {
        blocks(
            "user",
            json!([{ "type": "tool_result", "tool_use_id": "t", "content": [{ "type": "text", "text": text }] }]),
        )
    };
    let asked = blocks("user", json!([{ "type": "text", "text": "Order 7." }]));
    let anthropic =
        [asked, uses(lookup()), gave(ORDER), uses(refund(5)), gave("ok"), uses(refund(5))];

    let item = |(name, arguments): (&str, Value)| json!({ "type": "function_call", "id": "fc", "call_id": "t", "name": name, "arguments": arguments.to_string() });
    let output =
        |text: &str| json!({ "type": "function_call_output", "call_id": "t", "output": text });
    let responses = [
        user("Order 7."),
        json!({ "type": "reasoning" }),
        item(lookup()),
        output(ORDER),
        item(refund(5)),
        item(refund(5)),
    ];
    for messages in [anthropic, responses] {
        assert_eq!(verdicts(&audit(&conversation(&messages))), ["allowed", "allowed", "duplicate"]);
    }
}

#[test]
fn a_bad_line_is_reported_by_number_and_the_rest_go_on() {
    let (folder, good) = (shop(), after_reading(&[]));
    let text = format!(
        "\u{feff}{good}\r\n\r\n{{oops\n{{\"messages\":[{{\"role\":\"robot\"}}]}}\n{}\n{}",
        "[".repeat(9999),
        good["messages"]
    );
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(text.as_bytes()).unwrap();
    let zipped = zipped.finish().unwrap();
    folder.write("calls", &zipped);
    let ran = folder.remit(&["audit", "shop", "calls", "--json"]);
    let ran = ran
        .exits(0)
        .warns("line 3: it is not JSON")
        .warns("line 4: message 0: unknown role `robot`")
        .warns("line 5");
    assert_eq!(
        ran.json_lines().iter().map(|line| line["id"].clone()).collect::<Value>(),
        json!(["c", 6])
    );
    folder
        .remit(&["audit", "shop", "calls", "--fail-on", "duplicate"])
        .exits(1)
        .prints("3 bad lines");

    folder.write("calls", &zipped[..zipped.len() - 9]);
    folder.remit(&["audit", "shop", "calls"]).exits(2).warns("cannot read");
    folder.write("calls", "\n");
    folder.remit(&["audit", "shop", "calls"]).exits(2).warns("no conversation");
}

#[test]
fn the_report_shows_the_message_at_fault_and_fail_on_serves_ci() {
    let folder = shop();
    let mut given = after_reading(&[calls(&[refund(150)]), result("ok")]);
    given["id"] = json!("evil\u{1b}[2J");
    folder.write("calls.jsonl", given.to_string());
    let ran = folder.remit(&["audit", "shop", "calls.jsonl"]);
    let ran = ran
        .exits(0)
        .prints("message 3: orders.refund")
        .prints("Refunds are at most the total. (REF-1)");
    assert!(!ran.stdout.contains('\u{1b}'));
    for (code, status) in
        [("rule_denied", 1), ("REF-1", 1), ("any", 1), ("REF-2,duplicate", 0), ("rule_denid", 2)]
    {
        folder.remit(&["audit", "shop", "calls.jsonl", "--fail-on", code]).exits(status);
    }
}

#[test]
fn a_project_from_transcripts_loads_and_takes_every_tool_for_a_write() {
    let folder = Folder::empty();
    let odd =
        calls(&[("orders_lookup", json!({ "order_id": 7, "${X}": true })), ("null", json!({}))]);
    let (given, unusable) =
        (after_reading(&[odd, calls(&[refund(5)])]), conversation(&[calls(&[("a b", json!({}))])]));
    folder.write("calls.jsonl", format!("{given}\n{unusable}"));
    folder.remit(&["init", "new", "--from", "calls.jsonl"]).exits(0).warns("`a b` is left out");
    folder.remit(&["check", "--project", "new"]).exits(0);
    let ran = folder.remit(&["audit", "agent", "calls.jsonl", "--project", "new", "--json"]);
    assert_eq!(verdicts(&ran.exits(0).json_lines()[0]), ["awaiting"; 4]);
    folder.remit(&["init", "new", "--from", "calls.jsonl"]).exits(2).warns("exists already");
}

#[test]
fn a_project_from_definitions_keeps_their_schemas() {
    let folder = Folder::empty();
    let schema = json!({ "type": "object", "properties": { "order_id": { "type": "integer" } } });
    let tools = json!([{ "type": "function", "function": { "name": "orders_lookup", "parameters": schema } }, { "name": "ping", "input_schema": {} }]);
    folder.write("given.json", format!("{tools:#}"));
    folder.remit(&["init", "--from", "given.json"]).exits(0);
    let given = conversation(&[calls(&[lookup(), ("ping", json!({}))])]).to_string();
    let ran = folder.remit_with_input(&["audit", "agent", "-", "--json"], given);
    assert_eq!(verdicts(&ran.exits(0).json()), ["bad_arguments", "awaiting"]);
}

#[test]
fn a_project_from_transcripts_takes_their_input() {
    let folder = Folder::empty();
    let with = |input| {
        let mut given = after_reading(&[]);
        given["input"] = input;
        format!("{given}\n")
    };
    let inputs = [json!({ "plan": "gold", "seats": 2, "true": {} }), json!({ "seats": "two" })];
    folder.write("calls.jsonl", inputs.map(with).concat());
    folder.remit(&["init", "new", "--from", "calls.jsonl"]).exits(0);
    let ran = folder.remit(&["audit", "agent", "calls.jsonl", "--project", "new", "--json"]);
    assert_eq!(ran.exits(0).json_lines().len(), 2);
}

#[test]
fn an_actor_is_read_as_an_application_records_it() {
    let folder = shop();
    let audit = |actor| {
        let mut given = conversation(&[user("7"), calls(&[lookup()])]);
        given["actor"] = actor;
        folder.remit_with_input(&["audit", "shop", "-", "--json"], given.to_string())
    };
    for actor in [json!(17), json!({ "id": 17, "tenant": 3, "name": "Ann" })] {
        let judged = audit(actor).exits(0).json();
        assert_eq!(verdicts(&judged), ["allowed"]);
        assert!(judged["steps"][0]["unchecked"].is_null(), "{judged}");
    }
    audit(json!({ "id": "c-1", "role": "customer" })).exits(2).warns("did you mean `roles`?");
    audit(json!({ "user": "c-1" })).exits(2).warns("no `id`");
}

#[test]
fn a_list_of_conversations_is_named_as_the_cause() {
    let given = json!([after_reading(&[])]).to_string();
    let ran = shop().remit_with_input(&["audit", "shop", "-"], given);
    ran.exits(2).warns("it is a list of conversations");
}
