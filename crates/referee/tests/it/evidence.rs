//! The four checks on a claim, and the figures in the text.

use std::time::Duration;

use remitrun_referee::{Call, Contract, Fate};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{catalog, optional, parse};

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The codes of a rejected answer, or else `current relevant supported` of its first claim.
fn judge(desk: &mut Desk, answer: Call) -> String {
    let verdict = desk.calls([answer]);
    let checks = desk.result().claims.into_iter().next();
    checks.map_or(verdict, |claim| {
        format!("{} {} {}", claim.current, claim.relevant, claim.supported)
    })
}

fn having_read(edit: impl FnOnce(&mut Contract), request: Value) -> Desk {
    let mut desk = Desk::with(edit, request);
    desk.calls([list()]);
    desk
}

/// Has read the document `returns`.
fn library(documents: Value, edit: impl FnOnce(&mut Contract)) -> Desk {
    let mut desk = Desk::with(edit, json!({ "message": "Can I return my shoes?" }));
    desk.contract.catalogs.insert("help".into(), catalog(documents));
    desk.calls([call("help", json!({ "id": "returns" }))]);
    desk
}

fn quoting(field: &str, value: u32, quote: &str) -> Call {
    let mut answer = claim(field, value, "returns");
    answer.arguments["claims"][0]["quote"] = json!(quote);
    answer
}

#[test]
fn an_answer_must_fit_and_claim_every_field() {
    let status = json!([{ "field": "status", "source": "order-8841" }]);
    for (fields, claims, verdict) in [
        (json!({ "status": "shipped", "remark": "Free words." }), status.clone(), "allowed"),
        (json!({ "status": "shipped", "total": 129.5 }), status.clone(), "unclaimed"),
        (json!({ "status": "shipped" }), json!([]), "unclaimed+no_evidence"),
        (json!({ "status": 1 }), status.clone(), "bad_arguments"),
        (json!({ "status": "shipped", "other": 1 }), status.clone(), "bad_arguments"),
        (json!({}), status, "no_evidence"),
        (
            json!({ "total": 129.5 }),
            json!([{ "field": "total", "source": "order-8841" }]),
            "bad_arguments",
        ),
    ] {
        let require = |contract: &mut Contract| {
            contract.answer.as_mut().unwrap()["status"].optional = false;
        };
        let answer = call("answer", json!({ "text": "", "fields": fields, "claims": claims }));
        assert_eq!(having_read(require, json!({})).calls([answer]), verdict, "{fields}");
    }
}

#[test]
fn a_claim_on_prose_or_on_no_value_is_no_evidence() {
    let mut desk = having_read(unchanged, json!({}));
    assert_eq!(desk.calls([claim("remark", "shipped", "order-8841")]), "no_evidence");
    assert_eq!(desk.calls([claim("status", Value::Null, "order-8841")]), "no_evidence");
}

#[test]
fn an_unread_source_leaves_the_other_checks_unchecked() {
    let mut desk = having_read(unchanged, json!({}));
    assert_eq!(desk.calls([claim("status", "shipped", "order-1")]), "not_read");
    assert_eq!(
        json!(desk.result().steps[1].detail.claims),
        json!([{ "field": "status", "source": "order-1", "read": "fail",
                 "current": "unchecked", "relevant": "unchecked", "supported": "unchecked" }])
    );
}

#[test]
fn a_rejected_answer_lists_each_code_once_and_in_order() {
    let mut desk = Desk::new(unchanged);
    desk.orders[1]["live"] = json!(false);
    desk.calls([list()]);
    let sources = ["order-9002", "order-1", "order-8841", "order-2"];
    let claims = sources.map(|source| json!({ "field": "status", "source": source }));
    let answer =
        json!({ "text": "77", "fields": { "status": "lost", "days": 1 }, "claims": claims });
    assert_eq!(
        desk.calls([call("answer", answer)]),
        "unclaimed+not_read+outdated+irrelevant+unsupported"
    );
}

#[test]
fn a_record_s_own_marks_outdate_it() {
    for (member, value, checks) in [
        ("live", json!(true), "pass pass pass"),
        ("live", json!(false), "outdated"),
        ("live", json!(0), "outdated"),
        ("updated", json!("2020-01-01"), "pass pass pass"),
    ] {
        let mut desk = Desk::new(|contract| contract.evidence.max_age = Some(YEAR));
        desk.orders[0][member] = value;
        desk.calls([list()]);
        assert_eq!(judge(&mut desk, shipped()), checks);
    }
}

#[test]
fn an_earlier_run_s_record_lasts_for_reread_after() {
    for (seconds, checks) in [(300, "pass pass pass"), (301, "outdated")] {
        let mut desk = having_read(unchanged, json!({}));
        desk.wait(seconds);
        desk.then(json!({ "message": "And now?" }));
        assert_eq!(judge(&mut desk, shipped()), checks);
    }
}

#[test]
fn a_write_outdates_its_source_until_a_result_supplies_it_anew() {
    let fresh = json!({ "id": "8841", "status": "cancelled" });
    for (written, status, checks) in [
        (Fate::Done(Value::Null), "shipped", "outdated"),
        (Fate::Done(fresh.clone()), "shipped", "unsupported"),
        (Fate::Done(fresh), "cancelled", "pass pass pass"),
        (Fate::Failed("busy".into()), "shipped", "pass pass pass"),
    ] {
        let mut desk = having_read(never_ask, json!({}));
        desk.writes.push_back(written);
        desk.calls([cancel("8841")]);
        assert_eq!(judge(&mut desk, claim("status", status, "order-8841")), checks);
    }
}

#[test]
fn a_document_lapses() {
    let next = |from| json!({ "id": "next", "supersedes": ["returns"], "valid_from": from });
    for (documents, verdict) in [
        (json!([{ "id": "returns", "archived": true }]), "outdated"),
        (json!([{ "id": "returns" }, next("2026-03-06")]), "outdated"),
        (json!([{ "id": "returns" }, next("2026-03-07")]), "allowed"),
        (json!([{ "id": "returns", "valid_from": "2026-03-07" }]), "outdated"),
        (json!([{ "id": "returns", "valid_until": "2026-03-05" }]), "outdated"),
        (json!([{ "id": "returns", "valid_until": "2026-03-06" }]), "allowed"),
        (json!([{ "id": "returns", "updated": "2025-01-01" }]), "outdated"),
    ] {
        let mut desk =
            library(documents.clone(), |contract| contract.evidence.max_age = Some(YEAR));
        assert_eq!(desk.calls([quoting("days", 30, "30 days")]), verdict, "{documents}");
    }
}

#[test]
fn an_unread_document_on_the_same_subject_contradicts() {
    let shoes = json!({ "item": "shoes" });
    for (ours, theirs, days, archived, verdict) in [
        (&shoes, &shoes, 14, false, "contradicted"),
        (&shoes, &shoes, 30, false, "allowed"),
        (&shoes, &shoes, 14, true, "allowed"),
        (&shoes, &json!({ "item": "hats" }), 14, false, "allowed"),
        (&json!({}), &json!({}), 14, false, "allowed"),
    ] {
        let documents = json!([
            { "id": "returns", "about": ours, "facts": { "days": 30 } },
            { "id": "other", "about": theirs, "facts": { "days": days }, "archived": archived },
        ]);
        assert_eq!(library(documents, unchanged).calls([claim("days", 30, "returns")]), verdict);
    }
}

#[test]
fn a_record_must_be_about_what_was_asked() {
    for (request, checks) in [
        (json!({ "message": "9002?", "input": { "order_id": "8841" } }), "pass pass pass"),
        (json!({ "message": "8841?", "input": { "order_id": "9002" } }), "irrelevant"),
        (json!({ "message": "9002 and #8841?" }), "pass pass pass"),
        (json!({ "message": "Order 9002?" }), "irrelevant"),
        (json!({ "message": "Order 5555?" }), "irrelevant"),
        (json!({ "message": "Order 88410?" }), "pass unchecked pass"),
        (json!({ "message": "The one for $5555, of 2026-03-01?" }), "pass unchecked pass"),
    ] {
        let mut desk = having_read(unchanged, request.clone());
        assert_eq!(judge(&mut desk, shipped()), checks, "{request}");
    }
}

#[test]
fn a_document_must_be_about_what_was_asked() {
    for (ours, theirs, checks) in [
        (json!({ "item": ["hats", "shoes"] }), "bags", "pass pass pass"),
        (json!({ "item": "hats" }), "shoes", "irrelevant"),
        (json!({ "item": "hats" }), "bags", "pass unchecked pass"),
        (json!({}), "shoes", "pass unchecked pass"),
    ] {
        let documents = json!([{ "id": "returns", "about": ours }, { "id": "other", "about": { "item": theirs } }]);
        assert_eq!(
            judge(&mut library(documents, unchanged), quoting("days", 30, "30 days")),
            checks
        );
    }
}

#[test]
fn a_record_must_hold_the_value_at_the_field_s_path() {
    for (from, value, checks) in [
        ("status", " SHIPPED", "pass pass pass"),
        ("status", "ship", "unsupported"),
        ("status", "open", "unsupported"),
        ("status", "8841", "unsupported"),
        ("total", "$129.50", "pass pass pass"),
        ("missing", "shipped", "unsupported"),
    ] {
        let edit = |contract: &mut Contract| {
            contract.answer.as_mut().unwrap()["status"].from = Some(parse(from));
        };
        let answer = claim("status", value, "order-8841");
        assert_eq!(judge(&mut having_read(edit, json!({})), answer), checks, "{value}");
    }
}

#[test]
fn every_element_of_a_list_needs_a_source() {
    for (ids, verdict) in
        [(json!(["8841", "9002"]), "allowed"), (json!(["8841", "9002", "1"]), "unsupported")]
    {
        let edit = |contract: &mut Contract| {
            contract.answer.as_mut().unwrap().insert("id".into(), optional("array"));
        };
        let mut answer = claim("id", ids, "order-8841");
        let second = json!({ "field": "id", "source": "order-9002" });
        answer.arguments["claims"].as_array_mut().unwrap().push(second);
        assert_eq!(having_read(edit, json!({ "message": "All?" })).calls([answer]), verdict);
    }
}

#[test]
fn a_quote_must_be_shown_and_hold_the_whole_value_in_its_form() {
    for (field, value, quote, checks) in [
        ("days", 30, "within 30 days", "pass unchecked pass"),
        ("days", 30, "", "unsupported"),
        ("days", 60, "within 60 days", "unsupported"),
        ("days", 300, "Above 300 dollars", "unsupported"),
        ("total", 300, "Above 300 dollars", "pass unchecked quoted"),
        ("total", 30, "Above 30", "unsupported"),
    ] {
        let mut desk = library(json!([{ "id": "returns" }]), unchanged);
        assert_eq!(judge(&mut desk, quoting(field, value, quote)), checks, "{quote}");
    }
}

#[test]
fn a_fact_outranks_a_quote() {
    let mut desk = library(json!([{ "id": "returns", "facts": { "days": 14 } }]), unchanged);
    assert_eq!(judge(&mut desk, quoting("days", 30, "30 days")), "unsupported");
    assert_eq!(judge(&mut desk, claim("days", 14, "returns")), "pass unchecked pass");
}

#[test]
fn what_the_model_shaped_is_unchecked_at_best_and_replaces_nothing() {
    for tool in ["calc", "query"] {
        let forge = || call(tool, json!({ "echo": { "id": "8841", "status": "lost" } }));
        let mut desk = Desk::new(unchanged);
        desk.calls([forge()]);
        assert_eq!(judge(&mut desk, shipped()), "unsupported");
        assert_eq!(judge(&mut desk, claim("status", "lost", "order-8841")), "pass pass unchecked");

        let mut desk = having_read(unchanged, json!({}));
        desk.calls([forge()]);
        assert_eq!(judge(&mut desk, shipped()), "pass pass pass");
    }
}

#[test]
fn a_derived_field_is_unchecked_and_strict_rejects_all_but_pass() {
    for (strict, checks) in [(false, "pass pass unchecked"), (true, "unsupported")] {
        let edit = |contract: &mut Contract| {
            contract.evidence.strict = strict;
            contract.answer.as_mut().unwrap()["total"].derived = true;
        };
        let mut desk = having_read(edit, json!({}));
        assert_eq!(judge(&mut desk, claim("total", 259, "order-8841")), checks);
    }
    let mut desk =
        library(json!([{ "id": "returns" }]), |contract| contract.evidence.strict = true);
    assert_eq!(judge(&mut desk, quoting("total", 300, "300 dollars")), "irrelevant+unsupported");
}

#[test]
fn every_figure_in_the_text_comes_from_somewhere() {
    for (text, figures, verdict) in [
        ("Order 8841, of your 2, cost $129.50.", true, "allowed"),
        ("You waited 17 days, and today is 6 March 2026.", true, "allowed"),
        ("1. Wait.\n2. Ask.\n3. Call.", true, "allowed"),
        ("It has shipped (order-8841).", true, "allowed"),
        ("The other one cost 40.", true, "unsupported_figure"),
        ("It comes in sixty days.", true, "unsupported_figure"),
        ("It comes in 60 days.", false, "allowed"),
    ] {
        let request = json!({ "message": "I have waited 17 days." });
        let mut desk = having_read(|contract| contract.evidence.figures = figures, request);
        let mut answer = shipped();
        answer.arguments["text"] = json!(text);
        assert_eq!(desk.calls([answer]), verdict, "{text}");
    }
}

#[test]
fn figures_may_come_from_an_action_s_result_or_a_finding() {
    let mut desk = having_read(never_ask, json!({}));
    desk.writes.push_back(Fate::Done(json!({ "ticket": 5150 })));
    desk.calls([mail("ida@example.com"), refund(999)]);
    let answer = |text| call("answer", json!({ "text": text }));
    assert_eq!(desk.calls([answer("I refunded 999.")]), "unsupported_figure");
    assert_eq!(desk.calls([answer("Ticket 5150; not within 14 days.")]), "allowed");
}

#[test]
fn figures_are_checked_on_every_way_of_finishing() {
    for tool in ["clarify", "decline", "hand_off"] {
        let mut desk = having_read(unchanged, json!({}));
        let saying = |text: &str| [call(tool, json!({ "text": text }))];
        assert_eq!(desk.calls(saying("I refunded $9,999.")), "unsupported_figure", "{tool}");
        assert_eq!(desk.calls(saying("Order 9002 costs $40.")), "allowed", "{tool}");
    }
}

#[test]
fn an_id_joined_to_its_label_is_still_named() {
    for (message, verdict) in [
        ("Where is order-8850?", "irrelevant"),
        ("Where is Order_8850?", "irrelevant"),
        ("Where is order8850?", "irrelevant"),
        ("Where is order-8841?", "pass pass pass"),
        ("Where is my covid-1919 kit?", "pass unchecked pass"),
    ] {
        let mut desk = having_read(unchanged, json!({ "message": message }));
        assert_eq!(judge(&mut desk, shipped()), verdict, "{message}");
    }
}

#[test]
fn an_id_from_an_earlier_message_is_no_rival() {
    let mut desk = having_read(unchanged, json!({ "message": "Where is order 9002?" }));
    assert_eq!(judge(&mut desk, shipped()), "irrelevant");
    desk.then(json!({ "message": "And my camera order?" }));
    assert_eq!(judge(&mut desk, shipped()), "pass unchecked pass");
    for (message, checks) in [("And 8841?", "pass pass pass"), ("And 9002?", "pass unchecked pass")]
    {
        desk.then(json!({ "message": message }));
        assert_eq!(judge(&mut desk, shipped()), checks);
    }
}
