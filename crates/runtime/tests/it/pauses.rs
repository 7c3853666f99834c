//! Confirmations, conversations and keys, through the store.

use remitrun_runtime::{Actor, Consent, Error, Grant, RunResult};
use serde_json::json;

use crate::shop::{Shop, ask, call, cancels, codes, ending, log, lookup, says_done, says_status};

fn id(result: &RunResult) -> &str {
    &result.confirmation.as_ref().unwrap().id
}

fn mail(to: &str) -> serde_json::Value {
    call("mail.send", json!({ "to": to }))
}

#[tokio::test]
async fn a_write_before_the_pause_is_not_repeated_after_it() {
    let shop = Shop::new(&[(
        "Mail.",
        json!([{ "calls": [mail("a"), mail("b"), mail("c")] }, says_done()]),
    )])
    .await;
    let request = ask("Mail.").grant(Grant::new("mail.send").argument("to", "a"));
    let paused = shop.scripted().await.run(request).await.unwrap();
    assert_eq!(paused.confirmation.as_ref().unwrap().calls.len(), 2);
    assert_eq!(shop.seen("/mail").len(), 1);

    let later = shop.scripted().await;
    let result = later.confirm(id(&paused), Consent::yes()).await.unwrap();
    assert_eq!(
        (ending(&result), result.spent.attempts, &result.run),
        ("acted".into(), 4, &paused.run)
    );
    let sent = shop.seen("/mail");
    assert_eq!(
        sent.iter().map(|seen| seen.body["to"].as_str().unwrap()).collect::<Vec<_>>(),
        ["a", "b", "c"]
    );
    assert_eq!(
        sent.iter().map(|seen| &seen.key).collect::<std::collections::HashSet<_>>().len(),
        3
    );
    assert_eq!(
        log(&later).await.iter().map(|entry| entry.outcome.as_str()).collect::<Vec<_>>(),
        ["acted"]
    );
}

#[tokio::test]
async fn an_answer_reaches_only_its_own_run_and_works_once() {
    let script = |to| json!([{ "calls": [mail(to)] }, { "calls": [mail("other")] }]);
    let shop = Shop::new(&[("A.", script("a")), ("B.", script("b"))]).await;
    let runtime = shop.scripted().await;
    let (first, second) =
        (runtime.run(ask("A.")).await.unwrap(), runtime.run(ask("B.")).await.unwrap());
    assert_ne!(id(&first), id(&second));

    let mut stranger = Consent::yes();
    stranger.actor = Some(Actor::new("c-2"));
    assert!(matches!(runtime.confirm(id(&second), stranger).await, Err(Error::NotFound)));
    let answers = futures_util::future::join_all(
        (0..4).map(|_| runtime.confirm(id(&second), Consent::yes())),
    )
    .await;
    let again: Vec<_> = answers.into_iter().flatten().collect();
    assert_eq!(
        again.iter().map(ending).collect::<Vec<_>>(),
        ["awaiting-confirmation"],
        "the next write needs its own"
    );
    assert_ne!(id(&again[0]), id(&second));
    assert_eq!(shop.seen("/mail").iter().map(|seen| &seen.body["to"]).collect::<Vec<_>>(), ["b"]);
}

#[tokio::test]
async fn a_record_that_changed_during_the_pause_is_shown_again() {
    let shop = Shop::new(&[("Cancel.", cancels("1"))]).await;
    let runtime = shop.scripted().await;
    let paused = runtime.run(ask("Cancel.")).await.unwrap();
    shop.world.lock().unwrap().status = Some("shipped");
    let again = runtime.confirm(id(&paused), Consent::yes()).await.unwrap();
    assert!(shop.seen("/cancel").is_empty());
    assert_eq!(ending(&runtime.confirm(id(&again), Consent::yes()).await.unwrap()), "acted");
    assert_eq!(shop.seen("/cancel").len(), 1);
}

#[tokio::test]
async fn a_pause_does_not_outlive_its_contract() {
    let shop = Shop::new(&[("Cancel.", cancels("1"))]).await;
    let paused = shop.scripted().await.run(ask("Cancel.")).await.unwrap();
    shop.edit("assistants/shop.yaml", "tool_calls: 6", "tool_calls: 7");
    let result = shop.scripted().await.confirm(id(&paused), Consent::yes()).await.unwrap();
    assert_eq!(ending(&result), "stopped contract_changed");
    assert!(shop.seen("/cancel").is_empty());
}

#[tokio::test]
async fn a_new_message_refuses_the_pause_and_keeps_the_sources() {
    let shop = Shop::new(&[
        ("Cancel.", cancels("1")),
        ("Status?", json!([says_status("1"), { "hand_off": { "text": "No." } }])),
    ])
    .await;
    let runtime = shop.live().await;
    let paused = runtime.run(ask("Cancel.").conversation("c")).await.unwrap();
    let stranger =
        runtime.run(ask("Status?").conversation("c").actor(Actor::new("c-2"))).await.unwrap();
    assert_eq!(codes(&stranger), ["not_read"], "a conversation is its actor's own");

    assert_eq!(ending(&runtime.run(ask("Status?").conversation("c")).await.unwrap()), "answered");
    assert_eq!(
        ending(&runtime.result(&paused.run).await.unwrap().unwrap()),
        "declined not_confirmed"
    );
    assert!(matches!(runtime.confirm(id(&paused), Consent::yes()).await, Err(Error::NotFound)));
    assert!(shop.seen("/cancel").is_empty());
}

#[tokio::test]
async fn requests_with_one_key_make_one_run() {
    let shop = Shop::new(&[("Cancel.", cancels("1"))]).await;
    let runtime = shop.scripted().await;
    let request = || ask("Cancel.").grant(Grant::new("orders.cancel")).key("k");
    let results =
        futures_util::future::try_join_all((0..5).map(|_| runtime.run(request()))).await.unwrap();
    assert!(results.iter().all(|result| result.run == results[0].run && ending(result) == "acted"));
    assert_eq!((shop.seen("/cancel").len(), log(&runtime).await.len()), (1, 1));

    let other = runtime.run(request().actor(Actor::new("c-2"))).await.unwrap();
    assert_ne!(other.run, results[0].run);
}

#[tokio::test]
async fn a_key_that_comes_with_another_request_says_so() {
    let pays = |to| json!([{ "calls": [mail(to)] }, says_done()]);
    let shop = Shop::new(&[("Pay 5.", pays("a")), ("Pay 500.", pays("b"))]).await;
    let runtime = shop.scripted().await;
    let request = |message| ask(message).grant(Grant::new("mail.send")).key("k");
    let first = json!(runtime.run(request("Pay 5.")).await.unwrap());
    assert_eq!(first.get("request_differs"), None);
    let mut marked = first.clone();
    marked["request_differs"] = true.into();
    for other in [request("Pay 500."), request("Pay 5.").conversation("c"), ask("Pay 5.").key("k")]
    {
        assert_eq!(json!(runtime.run(other).await.unwrap()), marked);
    }
    assert_eq!(json!(runtime.run(request("Pay 5.")).await.unwrap()), first);
    assert_eq!(shop.seen("/mail").len(), 1);
}

#[tokio::test]
async fn a_key_outlives_the_working_state() {
    let shop = Shop::new(&[("Cancel.", cancels("1"))]).await;
    let runtime = shop.scripted().await;
    let request = || ask("Cancel.").grant(Grant::new("orders.cancel")).key("k");
    runtime.run(request()).await.unwrap();
    let in_two_days = jiff::Timestamp::now() + std::time::Duration::from_secs(48 * 60 * 60);
    runtime.records().store().erase_expired(in_two_days).await.unwrap();
    assert_eq!(ending(&runtime.run(request()).await.unwrap()), "failed expired");
    assert_eq!((shop.seen("/cancel").len(), log(&runtime).await.len()), (1, 1));
}

#[tokio::test]
async fn a_plain_run_leaves_none_of_its_words_in_the_store() {
    let shop = Shop::new(&[("A private question.", json!([lookup("1"), says_status("1")]))]).await;
    let runtime = shop.scripted().await;
    let result = runtime.run(ask("A private question.")).await.unwrap();
    assert_eq!(log(&runtime).await[0].run, result.run);
    let files = std::fs::read_dir(shop.folder.path().join(".remit")).unwrap();
    let bytes: Vec<_> =
        files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect();
    let stored = String::from_utf8_lossy(&bytes);
    assert!(
        stored.contains("orders.lookup")
            && !stored.contains("private question")
            && !stored.contains("It is open")
    );
}
