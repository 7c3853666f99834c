//! Faults that can be brought about only on the store's own connections.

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
    let arguments = "x".repeat(100_000);
    let write = NewWrite::new("w", "t", &arguments);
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

/// Three callers come at different times while another process holds the lock, and it is released
/// once the first two have been refused. If their waits added up, or were one wait for all, the third
/// would not be served, or the second would.
async fn check_that_each_has_its_own_deadline(store: &Store, release: impl AsyncFnOnce()) {
    let patience = store.database().patience;
    let after = |fraction: f32| tokio::time::sleep(patience.mul_f32(fraction));
    let call = async |run: &str, delay| {
        after(delay).await;
        let (entry, scope) = (entry(run, 1), Scope::default());
        let (logged, leased) =
            tokio::join!(store.append_log(&entry), store.lease(&scope, run, None));
        [logged.is_ok(), leased.is_ok()]
    };
    let hold = async {
        after(0.2).await;
        assert_eq!(store.run("r").await, Ok(None), "a reader does not wait for the lock");
        after(1.2).await;
        release().await;
    };
    let (first, second, third, ()) =
        tokio::join!(call("a", 0.0), call("b", 0.1), call("c", 0.9), hold);
    assert_eq!([first, second, third], [[false; 2], [false; 2], [true; 2]]);
    assert_eq!(store.log_entry("b").await, Ok(None));
}

async fn impatient(url: &str, root: &tempfile::TempDir) -> Store {
    Store::open(url, root.path()).await.unwrap();
    let mut database = crate::db::Database::open(url, root.path()).await.unwrap();
    database.patience = std::time::Duration::from_secs(2);
    Store::new(database)
}

#[tokio::test]
async fn waits_for_a_locked_sqlite_store_do_not_add_up() {
    let root = tempfile::tempdir().unwrap();
    let store = impatient("sqlite:remit.db", &root).await;
    let other = rusqlite::Connection::open(root.path().join("remit.db")).unwrap();
    other.execute_batch("begin immediate").unwrap();
    check_that_each_has_its_own_deadline(&store, async || drop(other)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn waits_for_locked_postgresql_tables_do_not_add_up() {
    let server = remitrun_testkit::provided("REMIT_TEST_POSTGRES");
    let (root, schema) =
        (tempfile::tempdir().unwrap(), format!("test_{}", uuid::Uuid::new_v4().simple()));
    let url = format!("{server}?schema={schema}");
    let (store, other) =
        (impatient(&url, &root).await, Store::open(&url, root.path()).await.unwrap());
    let mut holder = other.database().transaction().await.unwrap();
    holder.script("lock table log, leases in exclusive mode").await.unwrap();
    check_that_each_has_its_own_deadline(&store, async || holder.commit().await.unwrap()).await;
    let mut session = other.database().session().await.unwrap();
    session.script(&format!("drop schema {schema} cascade")).await.unwrap();
}
