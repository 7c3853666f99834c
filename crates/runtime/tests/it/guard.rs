//! The guard, from Rust.

use remitrun_runtime::{Conversation, GuardError, GuardMode, Verdict};
use serde_json::json;

use crate::shop::Shop;

#[tokio::test]
async fn it_gives_verdicts_and_calls_nothing() {
    let shop = Shop::new(&[("Unused.", json!([{ "text": "Unused." }]))]).await;
    let runtime = shop.scripted().await;
    let call = |name| json!({ "id": name, "name": name, "args": { "id": "1" } });
    let conversation = Conversation::from_json(json!([
        { "type": "human", "content": "Cancel 1." },
        { "type": "ai", "content": "", "tool_calls": [call("orders_lookup"), call("orders_cancel")] },
    ]));
    let guard = |name, mode| runtime.guard(name, conversation.as_ref().unwrap().clone(), mode);

    let steps = guard("shop", GuardMode::Enforce).await.unwrap().steps;
    assert_eq!(
        (steps[0].verdict, &steps[0].arguments),
        (Verdict::Allowed, &Some(json!({ "id": "1" })))
    );
    assert_eq!((steps[1].verdict, &steps[1].arguments), (Verdict::Rejected, &None));
    let steps = guard("shop", GuardMode::Shadow).await.unwrap().steps;
    assert_eq!(steps[1].verdict, Verdict::Allowed);
    assert_eq!(steps[1].shadow.as_ref().unwrap().codes, ["not_read"]);
    assert!(matches!(guard("shoe", GuardMode::Enforce).await, Err(GuardError::Conversation(_))));
    assert!(shop.seen("/").is_empty());
}
