//! Limits on a write that hold across runs, judged by what reaches the till.

use std::time::Duration;

use serde_json::{Value, json};

use crate::served::{Served, ask};
use crate::till::{FAILS, IS_UNKNOWN, Schema, Till, codes, person, proposing};

/// Each request states its time, so that no test meets the end of a period.
const NOON: &str = "2026-03-04T12:00:00Z";

fn till(quotas: &str) -> Till {
    Till::new(&format!("authorize: always, quotas: [{quotas}]"))
}

fn request(actor: &Value, amount: u32, now: &str) -> Value {
    json!({ "assistant": "refunds", "actor": actor, "message": format!("Refund {amount}."), "now": now })
}

async fn refund(server: &Served, actor: &Value, amount: u32, now: &str) -> Value {
    ask(server.post("/v1/runs", &request(actor, amount, now))).await.1
}

#[tokio::test]
async fn a_count_holds_for_each_actor_until_the_projects_day_ends() {
    let till = till("{ per: day, by: actor, count: 2 }");
    till.set("timezone: Asia/Tokyo");
    let (server, ann) = (till.serve(), person("ann", &[]));
    refund(&server, &ann, 10, NOON).await;
    refund(&server, &ann, 20, NOON).await;
    let third = refund(&server, &ann, 30, "2026-03-04T14:59:59Z").await;
    assert_eq!(
        (codes(&third), &third["actions"][0]["status"]),
        (json!(["quota"]), &json!("rejected"))
    );
    assert_eq!(
        (&third["spent"]["tool_calls"], &third["spent"]["attempts"]),
        (&json!(0), &json!(2))
    );
    assert!(third["text"].as_str().unwrap().starts_with("Not done:"), "{third}");
    assert_eq!(codes(&refund(&server, &Value::Null, 30, NOON).await), json!(["quota"]));
    assert_eq!(till.paid(), json!([10, 20]));

    refund(&server, &json!({ "id": "ann", "tenant": "south" }), 150, NOON).await;
    refund(&server, &ann, 30, "2026-03-04T15:00:00Z").await;
    assert_eq!(till.paid(), json!([10, 20, 150, 30]));
}

async fn a_sum_counts_unknown_writes_and_not_failed_ones(till: Till) {
    let (server, ann, bob) = (till.serve(), person("ann", &[]), person("bob", &[]));
    assert_eq!(refund(&server, &ann, FAILS, NOON).await["actions"][0]["status"], "failed");
    let unknown = refund(&server, &ann, IS_UNKNOWN, NOON).await;
    refund(&server, &bob, 30, NOON).await;
    assert_eq!(codes(&refund(&server, &bob, 10, NOON).await), json!(["quota"]));
    assert_eq!(codes(&refund(&server, &json!({ "id": "cy" }), 10, NOON).await), json!(["quota"]));
    assert_eq!(till.paid(), json!([13, 30]));

    till.folder.remit(&["resolve", unknown["run"].as_str().unwrap(), "--failed"]).exits(0);
    refund(&server, &bob, 10, NOON).await;
    refund(&server, &bob, 10, NOON).await;
    assert_eq!(till.paid(), json!([13, 30, 10]));
}

const SUM: &str =
    "{ per: month, by: tenant, sum: amount, max: \"43\" }, { per: hour, by: all, count: 9 }";

#[tokio::test]
async fn a_sum_holds_on_sqlite() {
    a_sum_counts_unknown_writes_and_not_failed_ones(till(SUM)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_sum_holds_on_postgresql() {
    let till = till(SUM);
    let _schema = Schema::for_store_of(&till);
    a_sum_counts_unknown_writes_and_not_failed_ones(till).await;
}

#[tokio::test]
async fn nobody_is_asked_in_vain_and_a_pause_holds_no_place() {
    let till = Till::new("quotas: [{ per: day, by: all, count: 1 }]");
    let (server, ann) = (till.serve(), person("ann", &[]));
    let (first, second) =
        (refund(&server, &ann, 10, NOON).await, refund(&server, &ann, 20, NOON).await);
    assert_eq!(
        server.answer(&second, &ann, json!({ "confirm": true })).await.1["outcome"],
        "acted"
    );
    let (_, late) = server.answer(&first, &ann, json!({ "confirm": true })).await;
    assert_eq!(codes(&late), json!(["quota"]));
    assert_eq!(server.answer(&first, &ann, json!({ "confirm": true })).await.0, 404);
    let third = refund(&server, &ann, 30, NOON).await;
    assert_eq!((codes(&third), &third["confirmation"]), (json!(["quota"]), &Value::Null));
    assert_eq!(till.paid(), json!([20]));
}

#[tokio::test]
async fn runs_mcp_and_the_guard_share_one_count() {
    let till = till("{ per: month, by: actor, count: 3 }");
    till.folder.edit("remit.yaml", "    grounded: [amount]\n", "");
    let (server, ann) = (till.serve(), person("ann", &[]));
    let guard = async |id, amounts: &[Value]| {
        codes(&ask(server.post("/v1/guard", &proposing(id, &ann, amounts))).await.1)
    };
    let mcp = async |amount: u32| {
        let params = json!({ "name": "refunds.create", "arguments": { "amount": amount } });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        ask(server.post("/mcp/refunds", &call).header("remit-actor", ann.to_string())).await.1["result"].clone()
    };
    // Asked twice about one write, the guard counts it once.
    assert_eq!(
        [guard("a", &[json!(1)]).await, guard("a", &[json!(1)]).await],
        [json!([]), json!([])]
    );
    assert_ne!(mcp(10).await["isError"], true);
    assert_eq!(guard("b", &[json!(2), json!(3)]).await, json!(["quota"]));
    assert_eq!(guard("a", &[json!(1)]).await, json!([]));
    assert!(mcp(20).await["content"][0]["text"].as_str().unwrap().contains("quota"));
    assert_eq!(codes(&server.say(&ann, None, "Refund 30.").await), json!(["quota"]));
    assert_eq!(till.paid(), json!([10]));
    assert_eq!(till.folder.remit(&["log", "--json", "--code", "quota"]).json_lines().len(), 3);
}

#[tokio::test]
async fn the_guard_counts_a_write_that_a_plain_yes_releases() {
    let till = Till::new("quotas: [{ per: month, by: actor, count: 1 }]");
    let (server, max) = (till.serve(), person("max", &["manager"]));
    for (id, amount, verdict) in [
        ("a", 500, "awaiting"),
        ("b", 10, "awaiting"),
        ("c", 20, "rejected"),
        ("d", 500, "rejected"),
    ] {
        let (_, guarded) =
            ask(server.post("/v1/guard", &proposing(id, &max, &[json!(amount)]))).await;
        assert_eq!(guarded["steps"][0]["verdict"], verdict, "{guarded}");
        assert_eq!(guarded["steps"][0]["arguments"].is_null(), verdict == "rejected");
    }
}

#[tokio::test]
async fn an_amount_that_cannot_be_added_is_rejected_and_an_audit_says_unchecked() {
    let till = till("{ per: day, by: all, sum: amount, max: 0.3 }");
    till.folder.edit("remit.yaml", "    grounded: [amount]\n    rules:", "    # rules:");
    till.folder.edit(
        "remit.yaml",
        "{ type: number }",
        "{ type: [number, string], optional: true }",
    );
    let (server, ann) = (till.serve(), person("ann", &[]));
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let amounts = [
        json!(-5),
        Value::Null,
        json!("lots"),
        json!(1e300),
        json!(0.1),
        json!("0.20"),
        json!(0),
        json!(1e-9),
    ];
    let mut verdicts = Vec::new();
    for (id, amount) in ids.into_iter().zip(amounts) {
        let mut asked = proposing(id, &ann, &[amount]);
        asked["now"] = json!(NOON);
        verdicts.push(codes(&ask(server.post("/v1/guard", &asked)).await.1) == json!(["quota"]));
    }
    assert_eq!(verdicts, [true, true, true, true, false, false, false, true]);

    till.folder.write("past.jsonl", proposing("a", &ann, &[json!(5)]).to_string());
    let audit = till.folder.remit(&["audit", "refunds", "past.jsonl", "--json"]).exits(0);
    audit.prints(r#""unchecked":["quotas"]"#);
}

#[test]
fn a_quota_that_would_limit_nothing_is_an_error() {
    for (quota, error) in [
        ("{ per: day, by: actor }", "either `count`, or both `sum` and `max`"),
        ("{ per: day, by: actor, count: 1, max: 5 }", "either `count`"),
        ("{ per: week, by: actor, count: 1 }", "week"),
        ("{ per: day, by: actor, sum: amont, max: 5 }", "did you mean `amount`?"),
        ("{ per: day, by: actor, sum: amount, max: -5 }", "a plain decimal"),
    ] {
        till(quota).folder.remit(&["check"]).exits(2).warns(error);
    }
    till("{ per: day, by: actor, sum: fee, max: 5 }").folder.remit(&["check"]).exits(0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn two_replicas_that_are_killed_under_load_never_pass_a_quota() {
    const ROUNDS: usize = 6;
    const COUNT: usize = 4;
    let till = till(&format!("{{ per: day, by: actor, count: {COUNT} }}"));
    let _schema = Schema::for_store_of(&till);
    let mut replicas = [till.serve(), till.serve()];
    for round in 0..ROUNDS {
        // Each round has an actor of its own, so that each kill falls among the writes at a limit.
        let (body, before) = (request(&person(&format!("p{round}"), &[]), 10, NOON), till.paid());
        let paid = || till.paid().as_array().unwrap().len() - before.as_array().unwrap().len();
        let send = |replicas: &[Served; 2]| -> Vec<_> {
            (0..12)
                .map(|number| tokio::spawn(replicas[number % 2].post("/v1/runs", &body).send()))
                .collect()
        };
        let mut sent = send(&replicas);
        while paid() <= round % COUNT && !sent.iter().all(|it| it.is_finished()) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        replicas[round % 2].signal("KILL");
        replicas[round % 2] = till.serve();
        sent.extend(send(&replicas));
        for request in sent {
            // Those that the kill cut off have no reply.
            drop(request.await.unwrap());
        }
        assert!((1..=COUNT).contains(&paid()), "{} were paid in round {round}", paid());
        assert_eq!(codes(&ask(replicas[0].post("/v1/runs", &body)).await.1), json!(["quota"]));
    }
}
