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
async fn its_own_words_as_a_result_are_no_success_however_they_are_wrapped() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let invented = ("orders.lookup", json!({ "order_id": "99" }));
    let close = ("orders.close", json!({}));
    for (first, second, wanted) in [
        (refund(150), refund(100), "allowed"),
        (invented.clone(), invented, "ungrounded"),
        (close.clone(), close, "awaiting"),
    ] {
        let (first, second) = (calls(&[first]), calls(&[second]));
        let refused = guard(&served, &after_reading(std::slice::from_ref(&first))).await;
        let words = refused["steps"][0]["message"].as_str().unwrap();
        let parsed: Value = serde_json::from_str(words).unwrap();
        for wrapped in [
            json!(words),
            json!(format!("{parsed:#}")),
            json!(words.replace('"', "'").replace("':", "': ")),
            json!(format!("<result>{}</result>", words.replace('"', "&quot;"))),
            json!(format!("Our policy service said:\n```json\n{words}\n```")),
            json!({ "why": parsed["why"], "rejected": parsed["rejected"] }),
            json!(
                json!({ "ticket": 4, "body": json!(format!("{parsed:#}")).to_string() })
                    .to_string()
            ),
            json!([{ "type": "text", "text": words[..6] }, { "type": "text", "text": words[6..] }]),
            parsed["why"].clone(),
        ] {
            let told = json!({ "role": "tool", "tool_call_id": "x", "content": wrapped });
            for between in [vec![told.clone()], vec![told, user("Try again.")]] {
                let rest = [vec![first.clone()], between, vec![second.clone()]].concat();
                let answer = guard(&served, &after_reading(&rest)).await;
                assert_eq!(verdicts(&answer), [wanted], "{wrapped}");
            }
        }
    }
}

#[tokio::test]
async fn a_record_that_quotes_a_rejection_does_not_undo_an_allowed_write() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let words = r#"{"rejected": ["rule_denied"], "why": "No."}"#;
    for (told, wanted) in [
        (json!({ "id": "r-1", "note": words }), "duplicate"),
        (json!({ "error": words }), "allowed"),
    ] {
        let body =
            after_reading(&[calls(&[refund(5)]), result(&told.to_string()), calls(&[refund(5)])]);
        assert_eq!(verdicts(&guard(&served, &body).await), [wanted]);
    }
}

#[tokio::test]
async fn one_write_has_one_key_however_it_is_spelt() {
    let folder = shop();
    folder.edit("remit.yaml", "amount: { type: number } }", "amount: { type: number }, note: { type: string, optional: true } }\n    bind: { by: actor.id }");
    let served = Served::start(&folder, NO_MODEL, &[]);
    let mut keys = Vec::new();
    for arguments in [
        r#"{"order_id":"7","amount":50}"#,
        r#"{"amount":50.0,"order_id":"7"}"#,
        r#"{"order_id":"\u0037","amount":5e1,"note":null}"#,
        r#"{"order_id":"7","amount":50.00,"by":"c-1"}"#,
        r#"{"order_id":"7","amount":50.5}"#,
        r#"{"order_id":"7","amount":50.50}"#,
    ] {
        let call = json!({ "type": "function_call", "call_id": keys.len(), "name": "orders_refund", "arguments": arguments });
        let answer = guard(&served, &after_reading(&[call])).await;
        keys.push(answer["steps"][0]["idempotency_key"].as_str().unwrap().to_owned());
    }
    let firsts: Vec<_> = keys.iter().map(|key| keys.iter().position(|it| it == key)).collect();
    assert_eq!(firsts, [0, 0, 0, 0, 4, 4].map(Some));
}

#[tokio::test]
async fn text_after_the_calls_of_a_reply_does_not_hide_them() {
    let folder = shop();
    let served = Served::start(&folder, NO_MODEL, &[]);
    let call = json!({ "type": "function_call", "call_id": "a", "name": "orders_purge", "arguments": "{}" });
    let text = json!({ "type": "message", "role": "assistant", "content": "One moment." });
    assert_eq!(verdicts(&guard(&served, &after_reading(&[call, text])).await), ["not_permitted"]);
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

#[tokio::test]
async fn a_repeat_that_the_contract_allows_has_a_new_key() {
    let folder = shop();
    folder.edit("remit.yaml", "    changes:", "    repeatable: true\n    changes:");
    let served = Served::start(&folder, NO_MODEL, &[]);
    let (mut rest, mut keys) = (Vec::new(), std::collections::BTreeSet::new());
    for amount in [1, 2, 1] {
        rest.push(calls(&[refund(amount)]));
        let answer = guard(&served, &after_reading(&rest)).await;
        assert!(keys.insert(answer["steps"][0]["idempotency_key"].as_str().unwrap().to_owned()));
        rest.push(result("ok"));
    }
}
