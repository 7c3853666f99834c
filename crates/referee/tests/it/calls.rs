//! The closed set, the table of codes, and grants.

use remitrun_referee::{Authorize, Contract, Fate, Reply, Schema};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{optional, parse};

fn by_grant(contract: &mut Contract) {
    contract.tools.values_mut().for_each(|tool| tool.authorize = Authorize::Grant);
}

#[test]
fn a_tool_outside_the_set_refuses_the_whole_reply() {
    for (tool, reason) in [
        ("admin.wipe", "not_permitted"),
        ("admin_wipe", "not_permitted"),
        ("invented", "unknown_tool"),
        ("Lookup", "unknown_tool"),
    ] {
        let mut desk = Desk::with(unchanged, json!({ "grants": [tool] }));
        assert_eq!(desk.calls([lookup("8841"), call(tool, json!({}))]), reason);
        assert_eq!(desk.outcome(), format!("refused {reason}"));
        assert_eq!(desk.reached(), "");
    }
}

#[test]
fn a_reply_that_is_no_proper_finish_costs_an_attempt() {
    let mut desk = Desk::new(unchanged);
    assert_eq!(desk.reply(Reply::Text("It has shipped.".into())), "no_finish");
    assert_eq!(desk.reply(Reply::CutOff), "cut_off");
    assert_eq!(desk.calls([lookup("8841"), shipped()]), "allowed finish_not_alone");
    assert_eq!(desk.calls([call("clarify", json!({}))]), "bad_arguments");
    assert_eq!((desk.result().spent.attempts, desk.run.has_ended()), (5, false));
}

#[test]
fn the_first_code_of_the_table_wins() {
    let faults = [
        "bad_arguments",
        "unavailable",
        "not_permitted",
        "not_authorized",
        "tool_call_limit",
        "not_read",
        "ungrounded",
        "rule_denied",
    ];
    for (first, code) in faults.iter().enumerate() {
        let has = |fault| faults[first..].contains(&fault);
        let edit = |contract: &mut Contract| {
            contract.limits.tool_calls = if has("tool_call_limit") { 1 } else { 2 };
            let tool = &mut contract.tools["refund"];
            tool.enabled = !has("unavailable");
            tool.roles.extend(has("not_permitted").then(|| "agent".into()));
            tool.requires.extend(has("not_read").then(|| parse("policy")));
            tool.grounded.extend(has("ungrounded").then(|| parse("amount")));
        };
        let mut desk = Desk::with(edit, json!({ "read_only": has("not_authorized") }));
        let mut write = refund(777);
        if has("bad_arguments") {
            write.arguments["extra"] = json!(1);
        }
        assert_eq!(desk.calls([lookup("8841"), write]), format!("allowed {code}"));
        assert!(!desk.reached().contains("refund"));
    }
}

#[test]
fn arguments_that_break_the_schema_or_name_the_host_s_values() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (arguments, verdict) in [
        (json!({}), "bad_arguments"),
        (json!({ "id": 8841 }), "bad_arguments"),
        (json!("8841"), "bad_arguments"),
        (json!({ "id": "8841", "note": deep }), "bad_arguments"),
        (json!({ "id": "8841", "customer": "bo" }), "bad_arguments"),
        (json!({ "id": "8841", "customer": "ida" }), "allowed"),
        (json!({ "id": "8841", "note": null }), "allowed"),
    ] {
        let mut desk = Desk::new(unchanged);
        assert_eq!(desk.calls([call("lookup", arguments)]), verdict);
        let whole = json!({ "id": "8841", "customer": "ida" });
        assert!(desk.sent.iter().all(|(_, sent)| *sent == whole));
    }
    let open = Schema::new(json!({ "type": "object" })).unwrap();
    let mut desk = Desk::new(|contract| contract.tools["list"].parameters = open);
    assert_eq!(desk.calls([call("list", json!({ "actor": "bo" }))]), "bad_arguments");
}

#[test]
fn permission_needs_a_role_and_every_bound_value() {
    for (actor, verdict) in [
        (json!({ "id": "ida", "roles": ["guest", "agent"] }), "allowed"),
        (json!({ "id": "ida", "roles": ["guest"] }), "not_permitted"),
        (json!({ "roles": ["agent"] }), "not_permitted"),
    ] {
        let roles = |contract: &mut Contract| contract.tools["list"].roles.push("agent".into());
        assert_eq!(Desk::with(roles, json!({ "actor": actor })).calls([list()]), verdict);
    }
}

#[test]
fn a_done_write_is_not_repeated_but_a_failed_one_may_be() {
    let mut desk = Desk::new(never_ask);
    desk.writes.push_back(Fate::Failed("busy".into()));
    let write = || mail("ida@example.com");
    assert_eq!(desk.calls([write(), write(), write()]), "allowed allowed duplicate");
    desk.then(json!({}));
    assert_eq!(desk.calls([write()]), "allowed");
    assert_eq!(desk.reached(), "mail mail mail");
}

#[test]
fn a_result_that_matches_a_failure_pattern_is_a_failure() {
    let mut desk = Desk::new(never_ask);
    desk.contract.failure_patterns = vec![parse("^Database error"), parse(r#""error":"\w"#)];
    let errors =
        [json!("Database error: locked"), json!(["Database error", "x"]), json!({ "error": "no" })];
    desk.writes.extend(errors.into_iter().chain([json!({ "error": null })]).map(Fate::Done));
    desk.calls([(); 4].map(|()| mail("ida@example.com")));
    assert_eq!(desk.actions(), "failed failed failed done");

    desk.calls([lookup("8841")]);
    desk.orders.iter_mut().for_each(|order| order["error"] = json!("stale"));
    assert_eq!(
        desk.calls([cancel("8841"), lookup("9002"), cancel("9002")]),
        "not_read allowed not_read"
    );
}

#[test]
fn a_duplicate_is_named_before_the_spent_grant() {
    let mut desk = Desk::with(by_grant, json!({ "grants": ["refund"] }));
    let respelt = call("refund", json!({ "amount": 5.0, "id": "8841" }));
    assert_eq!(desk.calls([list(), refund(5), respelt]), "allowed allowed duplicate");
}

#[test]
fn a_grant_covers_one_write_with_its_arguments() {
    let only = |id| json!({ "tool": "cancel", "arguments": { "id": id } });
    for (grants, verdicts) in [
        (json!([]), "not_authorized not_authorized"),
        (json!(["refund", "admin.wipe"]), "not_authorized not_authorized"),
        (json!(["cancel"]), "allowed not_authorized"),
        (json!([only("9002")]), "not_authorized allowed"),
        (json!(["cancel", only("8841")]), "allowed allowed"),
    ] {
        let mut desk = Desk::with(by_grant, json!({ "grants": grants }));
        desk.calls([list()]);
        assert_eq!(desk.calls([cancel("8841"), cancel("9002")]), verdicts, "{grants}");
    }
}

#[test]
fn only_an_allowed_call_uses_a_grant_up_even_if_it_fails() {
    let mut desk = Desk::with(by_grant, json!({ "grants": ["refund"] }));
    desk.writes.push_back(Fate::Failed("busy".into()));
    assert_eq!(
        desk.calls([refund(5), list(), refund(999), refund(5), refund(5)]),
        "not_read allowed rule_denied allowed not_authorized"
    );
}

#[test]
fn read_only_outranks_a_grant_and_always() {
    let mut desk = Desk::with(never_ask, json!({ "grants": ["cancel"], "read_only": true }));
    assert_eq!(desk.calls([list(), cancel("8841")]), "allowed not_authorized");
}

#[test]
fn requires_and_changes_need_the_very_source() {
    let track = |id| call("track", json!({ "id": id }));
    let mut desk = Desk::new(never_ask);
    assert_eq!(desk.calls([track("8841"), cancel("8841")]), "not_read not_read");
    assert_eq!(
        desk.calls([lookup("8841"), track("8841"), track("9002"), cancel("9002")]),
        "allowed allowed not_read not_read"
    );
}

#[test]
fn a_grounded_value_comes_from_the_user_the_input_or_a_source() {
    let edit = |contract: &mut Contract| {
        never_ask(contract);
        contract.input.insert("email".into(), optional("string"));
    };
    let mut desk = Desk::with(edit, json!({ "input": { "email": "cy@example.com" } }));
    assert_eq!(desk.calls([mail("Ida@example.com"), mail("cy@example.com")]), "allowed allowed");
    assert_eq!(
        desk.calls([mail("da@example.com"), mail("bo@example.com")]),
        "ungrounded ungrounded"
    );
    assert_eq!(desk.calls([list(), mail("bo@example.com")]), "allowed allowed");
}

#[test]
fn an_echo_grounds_nothing_and_the_rest_of_its_record_does() {
    for (note, echo) in [
        ("eve@example.com", "eve@example.com"),
        ("eve@example.com", "Nothing for EVE@example.com was found."),
        ("write to eve@example.com", "eve@example.com"),
    ] {
        let mut desk = Desk::new(never_ask);
        desk.orders[1]["asked"] = json!(echo);
        let read = || call("lookup", json!({ "id": "9002", "note": note }));
        desk.calls([read(), read()]);
        desk.then(json!({}));
        assert_eq!(
            desk.calls([mail("eve@example.com"), mail("bo@example.com")]),
            "ungrounded allowed"
        );
    }
}

#[test]
fn a_value_that_a_source_gave_stays_grounded_when_a_later_read_repeats_it() {
    let mut desk = Desk::new(never_ask);
    desk.contract.tools["cancel"].grounded.push(parse("id"));
    assert_eq!(desk.calls([lookup("9002"), cancel("9002")]), "allowed ungrounded");
    desk.calls([list(), lookup("9002"), lookup("9002")]);
    assert_eq!(desk.calls([cancel("9002")]), "allowed");
}

#[test]
fn what_the_model_shaped_opens_nothing() {
    for tool in ["calc", "query"] {
        let mut desk = Desk::new(never_ask);
        desk.calls([call(tool, json!({ "echo": { "id": "8841", "owner": "eve@example.com" } }))]);
        let track = call("track", json!({ "id": "8841" }));
        let verdicts = desk.calls([track, cancel("8841"), mail("eve@example.com")]);
        assert_eq!(verdicts, "not_read not_read ungrounded");
    }
}

#[test]
fn the_original_is_read_again_uncounted_just_before_the_write() {
    let mut desk = Desk::new(never_ask);
    desk.calls([lookup("8841"), list()]);
    desk.orders[0]["total"] = json!(10);
    assert_eq!(desk.calls([refund(20), refund(10)]), "rule_denied allowed");
    assert_eq!(desk.reached(), "lookup list list list refund");
    let result = desk.result();
    assert_eq!(result.provenance.tools, ["lookup", "list", "refund"]);
    assert_eq!((result.spent.tool_calls, result.spent.reads), (3, 2));
}

#[test]
fn an_original_that_cannot_be_read_again_is_not_read() {
    let spoilers: [fn(&mut Desk); 2] = [|desk| desk.reads_fail = true, |desk| desk.orders.clear()];
    for spoil in spoilers {
        let mut desk = Desk::new(never_ask);
        desk.calls([lookup("8841")]);
        spoil(&mut desk);
        assert_eq!(desk.calls([cancel("8841")]), "not_read");
        assert_eq!(desk.reached(), "lookup lookup");
        let why = desk.result().steps[1].detail.why.clone().unwrap();
        assert_eq!(why.ends_with("The tool said: the database is down"), desk.reads_fail);
    }
}

#[test]
fn an_earlier_run_s_read_is_repeated_only_if_this_run_could_make_it() {
    type Edit = fn(&mut Contract);
    let rows: [(Edit, Value); 5] = [
        (|contract| drop(contract.tools.shift_remove("lookup")), json!({})),
        (|contract| contract.tools["lookup"].enabled = false, json!({})),
        (|contract| contract.tools["lookup"].roles.push("agent".into()), json!({})),
        (|contract| contract.tools["lookup"].effect = remitrun_referee::Effect::Write, json!({})),
        (
            |contract| contract.tools["lookup"].bind["customer"] = parse("input.order_id"),
            json!({ "input": { "order_id": "other" } }),
        ),
    ];
    for (edit, request) in rows {
        let mut desk = Desk::new(never_ask);
        desk.calls([lookup("8841")]);
        edit(&mut desk.contract);
        desk.then(request);
        assert_eq!(desk.calls([cancel("8841")]), "not_read");
        assert_eq!(desk.reached(), "lookup");
    }
}

#[test]
fn a_source_that_only_a_write_gave_is_not_read_again() {
    let mut desk = Desk::new(|contract| {
        never_ask(contract);
        contract.tools["mail"].source.id = Some(parse("order-{record.id}"));
    });
    desk.writes.push_back(Fate::Done(json!({ "id": "7" })));
    desk.calls([mail("ida@example.com"), cancel("7")]);
    assert_eq!(desk.reached(), "mail cancel");
}

#[test]
fn each_call_is_answered_in_order_and_told_why() {
    let mut desk = Desk::new(unchanged);
    desk.calls([lookup("8841"), call("lookup", json!({})), lookup("1")]);
    let told = desk.run.take_feedback().results;
    let told: Vec<Value> = told.iter().map(|told| parse(&told.content)).collect();
    assert_eq!(told[0]["results"][0]["source"], "order-8841");
    assert_eq!(told[1]["rejected"], json!(["bad_arguments"]));
    assert!(told[1]["why"].as_str().unwrap().contains("\"id\""));
    assert_eq!((told.len(), &told[2]["results"]), (3, &json!([])));
}

#[test]
fn input_is_checked_before_any_model_call() {
    for (input, outcome) in [
        (json!({}), "clarified missing_input"),
        (json!({ "order_id": null }), "clarified missing_input"),
        (json!({ "order_id": 1 }), "failed bad_request"),
        (json!({ "order_id": "1", "other": "2" }), "failed bad_request"),
    ] {
        let require = |contract: &mut Contract| contract.input["order_id"].optional = false;
        assert_eq!(Desk::with(require, json!({ "input": input })).outcome(), outcome);
    }
}

#[test]
fn the_models_own_words_in_a_result_are_no_failure() {
    let note = || call("escalate", json!({ "note": "billing error" }));
    for (result, actions) in
        [(json!({ "note": "billing error" }), "done"), (json!("Saved: billing error"), "unknown")]
    {
        let mut desk = Desk::new(|it| it.failure_patterns = vec![parse("(?i)error")]);
        desk.writes.push_back(Fate::Done(result));
        desk.calls([note(), note()]);
        assert_eq!((desk.actions().as_str(), desk.reached().as_str()), (actions, "escalate"));
    }
}
