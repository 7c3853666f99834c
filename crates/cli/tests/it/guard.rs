//! `POST /v1/guard`.

use serde_json::{Value, json};

use crate::served::{Served, ask};
use crate::transcripts::{
    after_reading, calls, conversation, lookup, refund, result, shop, user, verdicts,
};

const NO_MODEL: &[&str] = &["--no-model"];

async fn guard(served: &Served, body: &Value) -> Value {
    let (status, answer) = ask(served.post("/v1/guard", body)).await;
    assert_eq!(status, 200, "{answer}");
    answer
}

#[tokio::test]
async fn each_call_gets_its_verdict_arguments_key_and_words() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let mut body =
        after_reading(&[calls(&[lookup(), refund(60), refund(70), ("orders.close", json!({}))])]);
    let answer = guard(&served, &body).await;
    assert_eq!(verdicts(&answer), ["allowed", "allowed", "rule_denied", "awaiting"]);
    let steps = &answer["steps"];
    assert_eq!(steps[0]["arguments"], json!({ "order_id": "7", "customer": "c-1" }));
    assert_eq!(steps[1]["arguments"], json!({ "order_id": "7", "amount": 60, "fee": 6 }));
    assert_eq!(
        [&steps[0]["idempotency_key"], &steps[1]["message"], &steps[2]["arguments"]],
        [&Value::Null; 3]
    );
    assert!(steps[2]["message"].as_str().unwrap().contains("Refunds are at most the total."));
    assert_eq!(steps[3]["summary"], "Close the account");

    let key = |answer: &Value| answer["steps"][1]["idempotency_key"].as_str().unwrap().to_owned();
    assert_eq!(key(&guard(&served, &body).await), key(&answer));
    body["id"] = json!("another");
    assert_ne!(key(&guard(&served, &body).await), key(&answer));

    let log = folder.remit(&["log", "--json", "--outcome", "guarded"]).exits(0).json_lines();
    assert_eq!((log.len(), &log[0]["run"], &log[0]["actor"]), (3, &answer["run"], &json!("c-1")));
    assert_eq!(verdicts(&log[0]), verdicts(&answer));
    assert!(!log[0].to_string().contains("order_id"));
}

#[tokio::test]
async fn its_own_words_as_a_result_are_no_success() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let refused = guard(&served, &after_reading(&[calls(&[refund(150)])])).await;
    let words = result(refused["steps"][0]["message"].as_str().unwrap());
    let smaller = after_reading(&[calls(&[refund(150)]), words, calls(&[refund(100)])]);
    assert_eq!(verdicts(&guard(&served, &smaller).await), ["allowed"]);
}

#[tokio::test]
async fn shadow_mode_logs_the_verdict_and_changes_nothing() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let mut body = after_reading(&[calls(&[refund(150)])]);
    body["shadow"] = json!(true);
    let answer = guard(&served, &body).await;
    assert_eq!(verdicts(&answer), ["allowed"]);
    assert_eq!(answer["steps"][0]["arguments"], refund(150).1);
    assert_eq!(
        answer["steps"][0]["shadow"],
        json!({ "verdict": "rejected", "codes": ["rule_denied"] })
    );
    let entry = folder.remit(&["log", "--json"]).exits(0).json();
    assert_eq!((verdicts(&entry), &entry["shadow"]), (vec!["rule_denied"], &json!(true)));
}

#[tokio::test]
async fn it_fails_closed() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[("REMIT_SERVICE_KEY", &"k".repeat(32))]);
    let post = |body: &Value| ask(served.post("/v1/guard", body).bearer_auth("k".repeat(32)));
    let good = conversation(&[user("7"), calls(&[lookup()])]);
    assert_eq!(ask(served.post("/v1/guard", &good)).await.0, 401);
    let with = |name: &str, value: Value| {
        let mut body = good.clone();
        body[name] = value;
        body
    };
    assert_eq!(verdicts(&post(&with("actor", Value::Null)).await.1), ["not_permitted"]);
    assert_eq!(post(&with("assistant", json!("shoe"))).await.0, 404);
    let answered = json!([calls(&[lookup()]), result("ok")]);
    for (name, value) in [
        ("messages", json!([])),
        ("messages", answered),
        ("shadow", json!("yes")),
        ("readOnly", json!(true)),
        ("input", json!({ "a": 1 })),
    ] {
        assert_eq!(post(&with(name, value)).await.0, 400, "{name}");
    }
}
