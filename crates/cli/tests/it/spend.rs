//! Caps on what each actor and each tenant spends.

use serde_json::{Value, json};

use crate::served::{Served, ask};
use crate::till::{Schema, Till, person};

/// Each reply costs a dollar.
fn till() -> Till {
    let till = Till::new("authorize: always");
    let prices = "prices: { m: { input: 0, output: 1000 } }";
    till.set(&format!("providers: {{ own: {{ api: openai-chat, url: \"http://127.0.0.1:9/v1\", key: none, {prices} }} }}"));
    till.set("spend: [{ usd: 2, per: total, by: actor }, { usd: 3, per: total, by: tenant }, { usd: 7, per: total }]");
    till.folder.edit("assistants/refunds.yaml", "anthropic/claude-sonnet-5-6", "own/m");
    till
}

/// How many of five requests at once are answered.
async fn answered(server: &Served, actor: &Value) -> usize {
    let request = json!({ "assistant": "refunds", "actor": actor, "message": "Hello." });
    let sent: Vec<_> =
        (0..5).map(|_| tokio::spawn(ask(server.post("/v1/runs", &request)))).collect();
    let mut count = 0;
    for result in sent {
        let (_, result) = result.await.unwrap();
        assert!(result["outcome"] == "answered" || result["reason"] == "spend_limit", "{result}");
        count += usize::from(result["outcome"] == "answered");
    }
    count
}

async fn each_cap_holds(till: &Till) {
    let server = till.serve();
    assert_eq!(answered(&server, &person("ann", &[])).await, 2);
    assert_eq!(answered(&server, &person("bob", &[])).await, 1);
    assert_eq!(answered(&server, &Value::Null).await, 2);
    let by_actor = || -> Vec<_> {
        let costs = till.folder.remit(&["cost", "--by", "actor", "--json"]).json();
        costs["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["actor"], row["cost_usd"]]))
            .collect()
    };
    assert_eq!(by_actor(), [json!([null, "2"]), json!(["ann", "2"]), json!(["bob", "1"])]);

    // To be forgotten gives nobody a new allowance.
    let south = json!({ "id": "ann", "tenant": "south" });
    till.folder.remit(&["erase", "--actor", "ann", "--yes"]).exits(0);
    assert_eq!(by_actor(), [json!([null, "4"]), json!(["bob", "1"])]);
    assert_eq!(answered(&server, &person("ann", &[])).await, 0);
    assert_eq!(answered(&server, &south).await, 2);
    assert_eq!(answered(&server, &json!({ "id": "cy", "tenant": "west" })).await, 0);
}

#[tokio::test]
async fn each_cap_holds_on_sqlite() {
    each_cap_holds(&till()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn each_cap_holds_on_postgresql() {
    let till = till();
    let _schema = Schema::for_store_of(&till);
    each_cap_holds(&till).await;
}
