//! What is PostgreSQL's own.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use remitrun_tools::Database;
use serde_json::json;
use tokio_postgres::{Client, NoTls};

use crate::sql::{SHOP, run, values};
use crate::support::{AMPLE, assert_failed, assert_unknown, closed_port, eventually, read, write};

/// A schema of one test's own, on the server that `REMIT_TEST_POSTGRES` names.
pub(crate) struct Scratch {
    pub(crate) database: Database,
    admin: Client,
    name: String,
}

impl Scratch {
    pub(crate) async fn new(script: &str) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let url = remitrun_testkit::provided("REMIT_TEST_POSTGRES");
        let name = format!("tools_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let setup = format!("create schema {name}; set search_path = {name}; {script}");
        admin.batch_execute(&setup).await.unwrap();
        let url = format!("{url}?application_name={name}&schema={name}");
        Self { database: Database::open(&url, Path::new(".")).unwrap(), admin, name }
    }

    /// Ends this test's own connections that are in some state, and says whether there were any.
    async fn disconnect(&self, state: &str) -> bool {
        let end = format!(
            "select pg_terminate_backend(pid, 10000) from pg_stat_activity
             where application_name = $1 and {state}"
        );
        !self.admin.query(&end, &[&self.name]).await.unwrap().is_empty()
    }

    pub(crate) async fn remove(self) {
        self.admin.batch_execute(&format!("drop schema {} cascade", self.name)).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn values_of_every_type_become_json() {
    let scratch = Scratch::new("create type mood as enum ('glad')").await;
    for (expression, expected) in [
        ("0::numeric", json!(0)),
        ("-0.00012::numeric", json!(-0.00012)),
        ("10000.50", json!(10000.5)),
        ("1e8::numeric", json!(100_000_000)),
        ("10 / 4.0", json!(2.5)),
        ("12345678901234567.89", json!("12345678901234567.89")),
        ("1.234567890123456789", "1.234567890123456789".parse().unwrap()),
        ("'[89470000123456789017]'::jsonb", json!([89_470_000_123_456_789_017_u128])),
        (r#"'"\ud83d"'::json"#, json!("\u{fffd}")),
        ("'NaN'::numeric", json!("NaN")),
        ("0.1::real", json!(0.1)),
        ("date '1999-12-31'", json!("1999-12-31")),
        ("date 'infinity'", json!("infinity")),
        ("timestamptz '2026-03-01 10:00:00.5+02'", json!("2026-03-01T08:00:00.5Z")),
        ("time '09:30'", json!("09:30:00")),
        ("interval '2 days'", json!("2 days")),
        ("array[1, null]", json!([1, null])),
        ("'glad'::mood", json!("glad")),
        ("'\\x00ff'::bytea", json!("AP8=")),
        ("md5('')::uuid", json!("d41d8cd9-8f00-b204-e980-0998ecf8427e")),
        ("'{\"a\": 1}'::jsonb", json!({ "a": 1 })),
    ] {
        let found = values(&scratch.database, &format!("select {expression}")).await;
        assert_eq!(found, json!([[expected]]), "{expression}");
    }
    let typed = "select :day::date + 1 as next, :tags::text[] as tags, :note::jsonb as note";
    let arguments = json!({ "day": "2026-02-28", "tags": ["a\",\\", null], "note": "hi" });
    assert_eq!(
        run(&scratch.database, typed, read(arguments)).await,
        Ok(json!([{ "next": "2026-03-01", "tags": ["a\",\\", null], "note": "hi" }]))
    );
    scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_query_leaves_no_trace_on_its_connection() {
    let scratch = Scratch::new(&format!("{SHOP} create sequence s")).await;
    let shop = &scratch.database;
    for change in ["select nextval('s')", "select * into copy from orders"] {
        assert_failed(shop.query(change, AMPLE).await, "may only read");
    }
    let unlock = "select set_config('transaction_read_only', 'off', false)";
    assert_failed(shop.query(unlock, AMPLE).await, "read-write mode");
    values(shop, "select set_config('search_path', '', false), pg_advisory_lock(pg_backend_pid())")
        .await;
    let after = "select count(*), (select count(*) from pg_locks
        where locktype = 'advisory' and pid = pg_backend_pid()) from orders";
    assert_eq!(values(shop, after).await, json!([[2, 0]]));
    scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_write_that_loses_its_connection_is_unknown_and_not_sent_again() {
    let scratch = Scratch::new("create sequence sent").await;
    let slow = run(&scratch.database, "select nextval('sent'), pg_sleep(30)", write(json!({})));
    let cut = eventually(async || scratch.disconnect("wait_event = 'PgSleep'").await);
    assert_unknown(tokio::join!(slow, cut).0, "connection was lost");
    assert_eq!(values(&scratch.database, "select last_value from sent").await, json!([[1]]));
    scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn a_connection_that_died_while_idle_costs_no_write() {
    let scratch = Scratch::new(SHOP).await;
    values(&scratch.database, "select 1").await;
    assert!(scratch.disconnect("true").await);
    let delete = "delete from orders where id = 1 returning id";
    assert_eq!(run(&scratch.database, delete, write(json!({}))).await, Ok(json!([{ "id": 1 }])));
    scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
async fn the_schema_gives_columns_keys_and_comments() {
    let script = "create type mood as enum ('glad', 'sad');
        create table people (id int primary key, boss int references people, \"Mood\" mood);
        comment on column people.boss is 'who they report to'";
    let scratch = Scratch::new(script).await;
    let schema = scratch.database.schema().await.unwrap();
    let expected = "-- PostgreSQL
create table people (
  id integer not null,
  boss integer /* who they report to */,
  \"Mood\" mood /* one of 'glad', 'sad' */,
  PRIMARY KEY (id),
  FOREIGN KEY (boss) REFERENCES people(id)
);
";
    assert_eq!(schema, expected);
    scratch.remove().await;
}

#[tokio::test]
async fn a_refused_connection_is_a_failure_that_hides_the_password() {
    let (_socket, address) = closed_port();
    let database =
        Database::open(&format!("postgres://u:hunter2@{address}/d"), Path::new(".")).unwrap();
    let result = run(&database, "delete from t", write(json!({}))).await;
    assert!(!format!("{result:?} {database:?}").contains("hunter2"));
    assert_failed(result, "cannot connect");
}

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS, and REMIT_TEST_CERTIFICATES"]
async fn tls_is_used_and_only_the_right_certificate_is_accepted() {
    let cases = remitrun_testkit::postgres_over_tls();
    for (url, refusal) in cases {
        let database = Database::open(&url, Path::new(".")).unwrap();
        let is_encrypted = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
        match refusal {
            None => assert_eq!(values(&database, is_encrypted).await, json!([[true]]), "{url}"),
            Some(words) => {
                assert_failed(run(&database, is_encrypted, write(json!({}))).await, words)
            }
        }
    }
}

#[test]
fn a_stray_at_sign_does_not_make_a_host_of_the_password() {
    let error = Database::open("postgres://u:a@hunter2@localhost/d", Path::new(".")).unwrap_err();
    assert!(error.help().unwrap().contains("percent-encode"), "{error}");
}
