//! Opening a store, and refusing to.

use std::fs;
use std::path::Path;

use remitrun_store::*;
use tokio::task::JoinSet;

use crate::place::Place;
use crate::samples::*;

on_both!(workers_that_start_together_make_one_store, a_newer_store_is_refused);

async fn workers_that_start_together_make_one_store(place: &Place) {
    let mut workers = JoinSet::new();
    for worker in 0..6 {
        let (url, root) = (place.url.clone(), place.root.path().to_owned());
        workers.spawn(async move {
            let store = Store::open(&url, &root).await.unwrap();
            store.append_log(&entry(&worker.to_string())).await.unwrap();
        });
    }
    workers.join_all().await;
    assert_eq!(logged(&place.open().await, &LogFilter::default()).await.len(), 6);
}

async fn a_newer_store_is_refused(place: &Place) {
    let store = place.open().await;
    store.ping().await.unwrap();
    place.sql("insert into migrations values (9000)").await;
    let error = Store::open(&place.url, place.root.path()).await.unwrap_err();
    assert!(matches!(error, Error::Newer { found: 9000, .. }), "{error}");
    assert_eq!(store.ping().await, Err(error));
}

#[tokio::test]
async fn temporary_stores_share_nothing() {
    let (one, two) = (Store::temporary().unwrap(), Store::temporary().unwrap());
    let held = lease(&one, "r", None).await;
    let entry = entry("r");
    one.commit(&held, with!(writing("w"), log = Some(&entry))).await.unwrap();
    assert!(is_busy(&one, "r", None).await && !is_busy(&two, "r", None).await);
    assert_eq!((writes(&one).await, writes(&two).await), (vec![WriteStatus::Sent], vec![]));
    assert_eq!(one.erase_expired(in_hours(2)).await.unwrap(), 1);
}

#[tokio::test]
async fn a_file_that_is_not_a_store_is_left_as_it_is() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("notes.txt"), "not a database, but long enough to have a header")
        .unwrap();
    let shop = rusqlite::Connection::open(root.path().join("shop.db")).unwrap();
    shop.execute_batch("create table orders (id)").unwrap();
    for (file, cause) in [("notes.txt", "not a database"), ("shop.db", "such as `orders`")] {
        let before = fs::read(root.path().join(file)).unwrap();
        let error =
            Store::open(&format!("sqlite:{file}"), root.path()).await.unwrap_err().to_string();
        assert!(error.contains(file) && error.contains(cause), "{error}");
        assert_eq!(fs::read(root.path().join(file)).unwrap(), before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_file_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::sqlite();
    let _store = place.open().await;
    for file in [".remit/remit.db", ".remit/remit.db-wal"] {
        assert_eq!(
            fs::metadata(place.root.path().join(file)).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[tokio::test]
async fn no_error_shows_a_password() {
    // A server of our own that hangs up on everyone.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for (url, cause) in [
        (format!("postgres://u:hunter2@{host}/d"), "is not available"),
        (format!("postgres://u@{host}/d?password=hunter2"), "is not available"),
        (format!("postgres://u:a@hunter2@{host}/d"), "percent-encode"),
        (format!("postgres://u:a?hunter2=b@{host}/d"), "percent-encode"),
        (format!("postgres://u@{host}/d?password=a&hunter2=b"), "unknown parameter"),
        (format!("postgres://u:hunter2@{host}/d?schema=a;b"), "`schema`"),
        (format!("postgres://u:hunter2@{host}/d?sslrootcert=none.pem"), "`none.pem`"),
        (format!("mysql://u:hunter2@{host}/d"), "neither"),
        ("sqlite:".to_owned(), "names no file"),
    ] {
        let error = Store::open(&url, Path::new("")).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains(cause) && !shown.contains("hunter2"), "{url}: {shown}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_read_only_server_can_be_read_and_says_why_it_cannot_be_written() {
    let place = Place::postgres();
    place.open().await.append_log(&entry("r")).await.unwrap();
    let url = format!("{}&options=-c%20default_transaction_read_only%3Don", place.url);
    let store = Store::open(&url, place.root.path()).await.unwrap();
    assert_eq!(logged(&store, &LogFilter::default()).await, ["r"]);
    assert!(matches!(store.append_log(&entry("s")).await, Err(Error::ReadOnly { .. })));
    place.sql(&format!("drop schema {} cascade", place.schema)).await;
}
