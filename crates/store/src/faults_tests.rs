//! Faults that can be brought about only on the store's own SQLite connection.

use crate::db::params;
use crate::*;

async fn open(root: &tempfile::TempDir) -> Store {
    Store::open("sqlite:remit.db", root.path()).await.unwrap()
}

async fn set(store: &Store, pragma: &str) {
    store.database().session().await.unwrap().script(&format!("pragma {pragma}")).await.unwrap();
}

fn entry(run: &str, size: usize) -> LogEntry {
    LogEntry { run: run.into(), sources: vec!["x".repeat(size)], ..LogEntry::default() }
}

#[tokio::test]
async fn a_full_disk_is_named_and_loses_nothing() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    store.append_log(&entry("before", 1)).await.unwrap();
    let lease = store.lease(&Scope::default(), "r", None).await.unwrap().unwrap();
    set(&store, "max_page_count = 1").await;

    let error = store.append_log(&entry("big", 100_000)).await.unwrap_err();
    assert!(
        error.to_string().ends_with("remit.db` cannot be written: its disk is full"),
        "{error}"
    );
    let write = NewWrite { key: "w", tool: "t", arguments: &"x".repeat(100_000) };
    let commit = Commit { journal: Some(write), ..Commit::default() };
    assert_eq!(store.commit(&lease, commit).await, Err(error));
    assert_eq!(store.run("r").await.unwrap(), None);

    set(&store, "max_page_count = 100000").await;
    store.commit(&lease, commit).await.unwrap();
    assert!(store.log_entry("before").await.unwrap().is_some());
}

#[tokio::test]
async fn a_read_only_store_is_named() {
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    set(&store, "query_only = on").await;
    let error = store.append_log(&entry("r", 1)).await.unwrap_err();
    assert!(error.to_string().ends_with("remit.db` cannot be written: it is read-only"), "{error}");
}

#[tokio::test]
async fn only_a_durable_transaction_waits_for_the_disk() {
    const NORMAL: i64 = 1;
    const FULL: i64 = 2;
    let root = tempfile::tempdir().unwrap();
    let store = open(&root).await;
    for expected in [NORMAL, FULL, NORMAL] {
        let mut session = match expected {
            FULL => store.database().durable_transaction().await.unwrap(),
            _ => store.database().transaction().await.unwrap(),
        };
        let level =
            session.first("select * from pragma_synchronous", params![], |row| row.integer());
        assert_eq!(level.await.unwrap(), Some(expected));
    }
}
