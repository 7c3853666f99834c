//! What a conversation writes to the store, and what survives a store that goes away.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use remitrun_models::Environment;
use remitrun_runtime::{Consent, Grant, Models, Project, Request, RunResult, Runtime};
use remitrun_store::{JournalFilter, WriteStatus};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::shop::{Shop, ask, call, cancels, ending, log, lookup, says_done, says_status};

/// A shop in which each count of the stock adds a source to the conversation.
async fn shop() -> Shop {
    let mails = json!([{ "calls": [call("mail.send", json!({ "to": "a" }))] }, says_done()]);
    let counts =
        json!([{ "calls": [call("stock.count", json!({}))] }, { "clarify": { "text": "And?" } }]);
    Shop::new(&[
        ("Count.", counts),
        ("Mail.", mails),
        ("Cancel.", cancels("2")),
        ("Order 1?", json!([lookup("1"), says_status("1")])),
        ("Status?", json!([says_status("1")])),
    ])
    .await
}

async fn counting(shop: &Shop) -> Runtime {
    let count = |_| async { Ok(json!({ "shelf": "x".repeat(2000) })) };
    shop.builder().tool("stock.count", count).build().await.unwrap()
}

fn say(message: &str) -> Request {
    ask(message).conversation("c")
}

fn put_store_in(shop: &Shop, server: &str) {
    let schema = format!("test_{}", fastrand::u64(..));
    shop.edit(
        "remit.yaml",
        "providers:",
        &format!("store: \"{server}?schema={schema}\"\nproviders:"),
    );
}

/// The bytes that SQLite logs for a keyed read, a keyed write, and a pause with its write.
async fn bytes_written(shop: &Shop, runtime: &Runtime, key: &str) -> u64 {
    // This empties the write-ahead log.
    runtime.records().tidy().await.unwrap();
    runtime.run(say("Count.").key(format!("read {key}"))).await.unwrap();
    let granted = say("Mail.").grant(Grant::new("mail.send")).key(format!("write {key}"));
    assert_eq!(ending(&runtime.run(granted).await.unwrap()), "acted");
    let pause = runtime.run(say("Cancel.")).await.unwrap().confirmation.unwrap();
    assert_eq!(ending(&runtime.confirm(&pause.id, Consent::yes()).await.unwrap()), "acted");
    std::fs::metadata(shop.folder.path().join(".remit/remit.db-wal")).unwrap().len()
}

#[tokio::test]
async fn what_a_turn_writes_does_not_grow_with_its_conversation() {
    let shop = shop().await;
    let runtime = counting(&shop).await;
    runtime.run(say("Order 1?")).await.unwrap();
    let mut written = Vec::new();
    for turns in [10, 100] {
        for _ in 0..turns {
            assert_eq!(ending(&runtime.run(say("Count.")).await.unwrap()), "clarified");
        }
        written.push(bytes_written(&shop, &runtime, &turns.to_string()).await);
    }
    assert!(written[1] < written[0] * 5 / 4, "{written:?}");
    let first_source = runtime.run(say("Status?")).await.unwrap();
    assert_eq!(ending(&first_source), "answered");
}

#[tokio::test]
async fn a_conversation_is_whole_for_each_worker_until_it_is_erased() {
    assert_whole_until_erased(None).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_conversation_on_postgresql_is_whole_for_each_worker_until_it_is_erased() {
    assert_whole_until_erased(Some(remitrun_testkit::provided("REMIT_TEST_POSTGRES"))).await;
}

async fn assert_whole_until_erased(server: Option<String>) {
    let shop = shop().await;
    server.inspect(|server| put_store_in(&shop, server));
    shop.live().await.run(say("Order 1?").key("k")).await.unwrap();
    let pause = shop.live().await.run(say("Cancel.")).await.unwrap().confirmation.unwrap();
    shop.live().await.confirm(&pause.id, Consent::yes()).await.unwrap();
    shop.live().await.run(say("Mail.")).await.unwrap();
    let runtime = shop.live().await;
    assert_eq!(ending(&runtime.run(say("Status?")).await.unwrap()), "answered");
    let messages = |seen: &crate::shop::Seen| seen.body["messages"].as_array().unwrap().clone();
    let sent: Vec<_> = shop.seen("/v1").iter().map(messages).collect();
    assert!(sent.windows(2).all(|pair| pair[1].starts_with(&pair[0])));

    let in_two_days = jiff::Timestamp::now() + Duration::from_secs(48 * 60 * 60);
    runtime.records().store().erase_expired(in_two_days).await.unwrap();
    let stored = std::fs::read(shop.folder.path().join(".remit/remit.db")).unwrap_or_default();
    assert!(!String::from_utf8_lossy(&stored).contains("Order 1?"));
    assert_eq!(runtime.run(say("Status?")).await.unwrap().steps[0].codes, ["not_read"]);
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            std::fs::write(to, std::fs::read(from).unwrap()).unwrap();
        }
    }
}

#[tokio::test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
async fn the_keys_conversations_and_pause_of_the_first_release_go_on() {
    let released = remitrun_testkit::shared("released/d0fcbc5");
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    copy_folder(&released, root);
    std::fs::create_dir(root.join(".remit")).unwrap();
    std::fs::rename(root.join("store.db"), root.join(".remit/remit.db")).unwrap();
    let lines = |file| -> Vec<Value> {
        let text = std::fs::read_to_string(root.join(file)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let (requests, results) = (lines("requests.jsonl"), lines("results.jsonl"));
    let request = |at: usize| serde_json::from_value::<Request>(requests[at].clone()).unwrap();
    let project = Project::load_with(root, &|_| None).unwrap();
    let models = Models::stub(&project, None).unwrap();
    let builder = Runtime::builder(project, models).environment(Environment::default());
    let runtime = builder.build().await.unwrap();

    let repeated = runtime.run(request(0)).await.unwrap();
    assert_eq!((json!(repeated.run), repeated.request_differs), (results[0]["run"].clone(), false));
    let pause = results[4]["confirmation"]["id"].as_str().unwrap();
    assert_eq!(ending(&runtime.confirm(pause, Consent::yes()).await.unwrap()), "acted");
    for (name, source) in [("first", "order-1001"), ("second", "order-1002")].repeat(2) {
        let opened = remitrun_runtime::Drive::open(&runtime, request(1).conversation(name)).await;
        let mut drive = opened.unwrap().unwrap();
        assert!(drive.run().0.memory().source_ids().any(|id| id == source));
        assert_eq!(ending(&drive.complete(&|_| {}).await.unwrap()), "answered");
    }
}

/// Passes connections on to a server, and drops them all while the switch is off.
async fn behind_a_switch(server: &str) -> (String, Arc<watch::Sender<bool>>) {
    let target = server.rsplit('@').next().unwrap().split('/').next().unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = server.replace(&target, &listener.local_addr().unwrap().to_string());
    let (switch, is_on) = watch::channel(true);
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, mut is_on) = (TcpStream::connect(&target).await.unwrap(), is_on.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = is_on.wait_for(|is_on| !is_on) => {}
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
            });
        }
    });
    (url, Arc::new(switch))
}

/// Runs a write, just before whose answer PostgreSQL goes away for longer than the store waits.
async fn write_into_an_outage(server: &str, time: &str) -> (Shop, Runtime, RunResult) {
    let takes = json!([{ "calls": [call("stock.take", json!({}))] }, says_done()]);
    let shop = Shop::new(&[("Take.", takes)]).await;
    let (url, switch) = behind_a_switch(server).await;
    put_store_in(&shop, &url);
    shop.edit("assistants/shop.yaml", "tool_calls: 6", &format!("tool_calls: 6, time: {time}"));
    let take = move |_| {
        let switch = Arc::clone(&switch);
        assert!(switch.send_replace(false), "the write is sent once");
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(14)).await;
            switch.send_replace(true);
        });
        async { Ok(json!({ "taken": 1 })) }
    };
    let runtime = shop.builder().tool("stock.take", take).build().await.unwrap();
    let result = runtime.run(ask("Take.").grant(Grant::new("stock.take"))).await.unwrap();
    (shop, runtime, result)
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_write_that_was_answered_during_an_outage_of_the_store_is_recorded_as_done() {
    let server = remitrun_testkit::provided("REMIT_TEST_POSTGRES");
    let (patient, hasty) =
        tokio::join!(write_into_an_outage(&server, "120s"), write_into_an_outage(&server, "5s"));
    assert_eq!([ending(&patient.2), ending(&hasty.2)], ["acted", "failed store_error"]);
    for (_shop, runtime, _) in [patient, hasty] {
        let recovered = async {
            while log(&runtime).await.is_empty() {
                tokio::time::sleep(Duration::from_millis(50)).await;
                runtime.records().tidy().await.unwrap();
            }
        };
        tokio::time::timeout(Duration::from_secs(60), recovered).await.unwrap();
        let journal = runtime.records().store().journal(&JournalFilter::default()).await.unwrap();
        assert_eq!(journal.iter().map(|it| it.status).collect::<Vec<_>>(), [WriteStatus::Done]);
        assert_eq!(log(&runtime).await[0].more["actions"][0]["status"], "done");
    }
}
