//! Seeds, checks at load, and what else is SQLite's own.

use std::path::Path;

use remitrun_tools::{Database, Error, Seed, Sql};
use rusqlite::Connection;
use serde_json::json;

use crate::sql::{SHOP, run, values};
use crate::support::{AMPLE, assert_failed, briefly, read, write};

fn seed(bytes: impl AsRef<[u8]>) -> Result<Seed, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("seed.sql"), bytes).unwrap();
    Seed::read(&folder.path().join("seed.sql"))
}

#[tokio::test]
async fn copies_share_nothing() {
    let seed = seed(SHOP).unwrap();
    let (first, second) = (seed.copy().unwrap(), seed.copy().unwrap());
    run(&first, "delete from orders", write(json!({}))).await.unwrap();
    assert_eq!(values(&first.clone(), "select count(*) from orders").await, json!([[0]]));
    assert_eq!(values(&second, "select count(*) from orders").await, json!([[2]]));
}

#[tokio::test]
async fn a_seed_file_is_copied_with_its_write_ahead_log_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.db");
    let open = Connection::open(&path).unwrap();
    open.execute_batch(&format!("pragma journal_mode = wal; {SHOP}")).unwrap();
    let copy = Database::copy_of(&path).unwrap();
    let deleted = run(&copy, "delete from orders returning id", write(json!({}))).await;
    assert_eq!(deleted, Ok(json!([{ "id": 1 }, { "id": 2 }])));
    assert_eq!(open.query_one("select count(*) from orders", [], |row| row.get(0)), Ok(2));
}

#[tokio::test]
async fn scripts_load_as_people_save_them() {
    let script = "begin;\r\ncreate table t (a text);\r\ncreate table log (a);\r\n\
        create trigger noted after insert on t begin\r\n\
          insert into log values (case when 1 then new.a end); select 1;\r\nend;\r\n\
        insert into t values ('é;'); -- done;\r\ncommit";
    let utf16 = [0xFEFF].into_iter().chain(script.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [script.into(), format!("\u{FEFF}{script}").into(), utf16.collect::<Vec<_>>()] {
        let copy = seed(bytes).unwrap().copy().unwrap();
        assert_eq!(values(&copy, "select a from log").await, json!([["é;"]]));
    }
}

#[test]
fn a_bad_seed_names_its_file_line_and_cause() {
    for (script, cause) in [
        (
            &b"create table t (a);\n\ninsert into t\n valeus (1);"[..],
            "line 4: near \"valeus\": syntax error",
        ),
        (
            b"create table t (a not null);\ninsert into t values (null);",
            "line 2: NOT NULL constraint failed: t.a",
        ),
        (b"begin; create table t (a);", "a `begin` has no `commit`"),
        (b"\n", "it has no tables"),
        (b"\n-- caf\xE9", "line 2 is not valid UTF-8; save it as UTF-8"),
        (b"PK\x03\x04\0\xE9", "it is neither a SQLite file nor text in UTF-8"),
        (b"SQLite format 3\0 and no more", "file is not a database"),
    ] {
        let error = seed(script).unwrap_err().to_string();
        assert!(error.ends_with(&format!("seed.sql`: {cause}")), "{error}");
    }
}

#[test]
fn a_check_finds_faults_without_running_the_statement() {
    let shop = seed(SHOP).unwrap().copy().unwrap();
    let check = |sql, write| Sql::new(sql).unwrap().check(&shop, write).map_err(|e| e.to_string());
    assert_eq!(check("delete from orders where id = :id", true), Ok(()));
    assert!(check("delete from orders", false).unwrap_err().contains("may only read"));
    assert!(check("select totl from orders", false).unwrap_err().ends_with("no such column: totl"));
    assert!(check("select * from orders where id = ?", false).unwrap_err().contains("`?`"));
}

#[tokio::test]
async fn a_missing_file_is_not_created() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open("sqlite:shpo.db", folder.path()).unwrap();
    assert_failed(
        run(&database, "delete from t", write(json!({}))).await,
        "shpo.db` does not exist",
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_locked_file_is_waited_for_until_the_time_is_up() {
    let folder = tempfile::tempdir().unwrap();
    let other = Connection::open(folder.path().join("shop.db")).unwrap();
    other.execute_batch(&format!("{SHOP} begin exclusive")).unwrap();
    let shop = Database::open("sqlite:shop.db", folder.path()).unwrap();
    assert_failed(run(&shop, "delete from orders", briefly(write(json!({})))).await, "locked");
    let (count, ()) =
        tokio::join!(run(&shop, "select count(*) n from orders", read(json!({}))), async {
            other.execute_batch("commit").unwrap();
        });
    assert_eq!(count, Ok(json!([{ "n": 2 }])));
}

#[tokio::test]
async fn a_write_that_sqlite_would_keep_in_part_is_rolled_back() {
    let shop = seed(SHOP).unwrap().copy().unwrap();
    let add = "insert or fail into orders (id, customer) values (3, 'cy'), (1, 'di')";
    assert_failed(run(&shop, add, write(json!({}))).await, "UNIQUE");
    assert_eq!(values(&shop, "select count(*) from orders").await, json!([[2]]));
}

#[tokio::test]
async fn a_query_reaches_the_data_and_nothing_else() {
    let script =
        "create virtual table notes using fts5(body); insert into notes values ('red fox');
        create table t (id integer primary key autoincrement); create view v as select 1";
    let notes = seed(script).unwrap().copy().unwrap();
    assert_eq!(values(&notes, "select body from notes('fox')").await, json!([["red fox"]]));
    assert_eq!(
        values(&notes, "select \"text\", x'00ff', 1e999").await,
        json!([["text", "AP8=", "inf"]])
    );
    for (query, words) in [
        ("select * from pragma_database_list", "not authorized"),
        ("select load_extension('x')", "not authorized"),
        ("select zeroblob(2000000)", "too big"),
        ("select :a", "no value"),
    ] {
        assert_failed(notes.query(query, AMPLE).await, words);
    }
    assert_eq!(
        notes.schema().await.unwrap(),
        "-- SQLite\nCREATE VIRTUAL TABLE notes using fts5(body);\n\
         CREATE TABLE t (id integer primary key autoincrement);\nCREATE VIEW v as select 1;\n"
    );
}

#[tokio::test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
async fn the_reference_queries_of_spider_give_their_recorded_row_counts() {
    let folder = remitrun_testkit::shared("data/sql");
    let mut copies = std::collections::HashMap::new();
    for line in std::fs::read_to_string(folder.join("questions.jsonl")).unwrap().lines() {
        let question: serde_json::Value = serde_json::from_str(line).unwrap();
        let file = format!("databases/{}.sqlite", question["db"].as_str().unwrap());
        let copy = (copies.entry(file))
            .or_insert_with_key(|file| Database::copy_of(&folder.join(Path::new(file))).unwrap());
        let rows = copy.query(question["gold_sql"].as_str().unwrap(), AMPLE).await;
        assert_eq!(
            rows.map(|rows| json!(rows.values.len())),
            Ok(question["gold_row_count"].clone())
        );
    }
    assert_eq!(copies.len(), 10);
}
