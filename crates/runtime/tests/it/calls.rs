//! What reaches a tool, and what does not.

use remitrun_runtime::{Fixture, Grant, ToolError};
use serde_json::json;

use crate::shop::{Shop, ask, call, cancels, codes, ending, lookup, says_done, says_status};

#[tokio::test]
async fn parallel_calls_do_not_get_past_the_limit() {
    let calls: Vec<_> =
        (1..=8).map(|id| call("orders.lookup", json!({ "id": id.to_string() }))).collect();
    let shop = Shop::new(&[("Order 1?", json!([{ "calls": calls }, says_status("1")]))]).await;
    let result = shop.live().await.run(ask("Order 1?")).await.unwrap();
    assert_eq!((ending(&result), codes(&result)), ("answered".into(), vec!["tool_call_limit"; 2]));
    assert_eq!(shop.seen("/orders").len(), 6);
}

#[tokio::test]
async fn a_tool_outside_the_set_stops_the_calls_before_it_too() {
    let calls = [
        call("mail.send", json!({ "to": "a" })),
        call("orders.lookup", json!({ "id": "1" })),
        call("billing.refund", json!({})),
    ];
    let shop = Shop::new(&[("Refund.", json!([{ "calls": calls }]))]).await;
    let request = ask("Refund.").grant(Grant::new("mail.send")).grant(Grant::new("billing.refund"));
    let result = shop.live().await.run(request).await.unwrap();
    assert_eq!(ending(&result), "refused not_permitted");
    assert_eq!(
        shop.seen("/").iter().map(|seen| seen.path.as_str()).collect::<Vec<_>>(),
        ["/v1/chat/completions"]
    );
}

#[tokio::test]
async fn a_request_that_fails_its_checks_reaches_neither_model_nor_tool() {
    let shop = Shop::new(&[("Cancel 1.", cancels("1"))]).await;
    shop.edit("assistants/shop.yaml", "answer:", "input: { till: { type: integer } }\nanswer:");
    let runtime = shop.live().await;
    let granted = || ask("Cancel 1.").grant(Grant::new("orders.cancel"));
    assert_eq!(ending(&runtime.run(granted()).await.unwrap()), "clarified missing_input");
    assert_eq!(
        ending(&runtime.run(granted().input("till", "x")).await.unwrap()),
        "failed bad_request"
    );
    assert_eq!(
        ending(&runtime.run(ask(" ").input("till", 1)).await.unwrap()),
        "failed bad_request"
    );
    assert!(shop.seen("/").is_empty());
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_comes_back() {
    for (id, outcome, status) in [
        ("1", "acted", "done"),
        ("409", "handed-off action_failed", "failed"),
        ("503", "handed-off action_unknown", "unknown"),
        ("slow", "handed-off action_unknown", "unknown"),
    ] {
        let shop = Shop::new(&[("Cancel.", cancels(id))]).await;
        let result = shop
            .scripted()
            .await
            .run(ask("Cancel.").grant(Grant::new("orders.cancel")))
            .await
            .unwrap();
        assert_eq!(
            (ending(&result).as_str(), result.actions[0].status.as_str()),
            (outcome, status)
        );
        assert_eq!(result.text == "All done.", status == "done", "{}", result.text);
        let sent = shop.seen("/cancel");
        assert!(sent.len() == 1 && sent[0].key.is_some(), "{sent:?}");
        assert_eq!(
            (shop.seen("/orders").len(), result.spent.reads),
            (2, 1),
            "the read is repeated, uncounted"
        );
    }
}

#[tokio::test]
async fn a_sandbox_reaches_nothing_outside() {
    let shop = Shop::new(&[("Order 1?", json!([lookup("1"), says_status("1")]))]).await;
    let bare = shop.builder().sandbox(Vec::new()).build().await.unwrap();
    assert_eq!(ending(&bare.run(ask("Order 1?")).await.unwrap()), "failed no_fixture");

    let order = |status| Fixture::new("orders.lookup", json!({ "id": "1", "status": status }));
    let runtime = shop.builder().sandbox(vec![order("lost"), order("open")]).build().await.unwrap();
    for outcome in ["failed script_exhausted", "answered", "answered"] {
        assert_eq!(ending(&runtime.run(ask("Order 1?")).await.unwrap()), outcome);
    }
    assert!(shop.seen("/").is_empty());
}

#[tokio::test]
async fn an_in_process_write_that_panics_is_unknown() {
    let shop =
        Shop::new(&[("Take.", json!([{ "calls": [call("stock.take", json!({}))] }, says_done()]))])
            .await;
    let take = || ask("Take.").grant(Grant::new("stock.take"));
    let panics =
        shop.builder().tool("stock.take", |_| async { panic!("half way") }).build().await.unwrap();
    assert_eq!(ending(&panics.run(take()).await.unwrap()), "handed-off action_unknown");
    let fails = shop
        .builder()
        .tool("stock.take", |_| async { Err(ToolError::failed("none left")) })
        .build()
        .await
        .unwrap();
    assert_eq!(ending(&fails.run(take()).await.unwrap()), "handed-off action_failed");
    assert_eq!(ending(&shop.scripted().await.run(take()).await.unwrap()), "failed no_back_end");
}

#[tokio::test]
async fn a_misspelt_in_process_tool_is_refused() {
    let shop = Shop::new(&[("Hello.", json!([says_done()]))]).await;
    let error =
        shop.builder().tool("stock.tak", |_| async { Ok(json!({})) }).build().await.err().unwrap();
    assert_eq!(
        error.to_string(),
        "`stock.tak` cannot run in process: it is not a tool of the project"
    );
}
