//! What `sql` and `query` do alike on every database.

use std::path::Path;

use remitrun_tools::{Call, Database, Failure, Sql};
use serde_json::{Value, json};

use crate::postgres::Scratch;
use crate::support::{AMPLE, BRIEF, assert_failed, assert_unknown, briefly, read, write};

pub(crate) const SHOP: &str = "
    create table orders (
      id integer primary key, customer text not null, total numeric, paid boolean, extra json);
    insert into orders values
      (1, 'ann', 19.5, true, '{\"gift\": true}'), (2, 'bob', 7, false, null);";

const ENDLESS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

pub(crate) async fn run(on: &Database, statement: &str, call: Call<'_>) -> Result<Value, Failure> {
    Sql::new(statement).unwrap().call(on, call).await
}

pub(crate) async fn values(database: &Database, query: &str) -> Value {
    json!(database.query(query, AMPLE).await.unwrap().values)
}

/// Runs each function on a copy in memory, on a file, and on PostgreSQL.
macro_rules! on_each {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                super::on_sqlite(super::$test).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL, at REMIT_TEST_POSTGRES"]
            async fn postgres() {
                let scratch = super::Scratch::new(super::SHOP).await;
                super::$test(scratch.database.clone()).await;
                scratch.remove().await;
            }
        }
    )*};
}

on_each!(
    arguments_are_bound_and_rows_become_records,
    absent_arguments_are_null_and_objects_are_json,
    must_change_fails_when_no_row_changes,
    a_write_that_fails_leaves_nothing,
    only_a_write_can_change_anything,
    repeated_column_names_survive,
    a_query_is_bounded_in_time_and_size,
    concurrent_and_slow_writes_are_each_done_once,
);

async fn on_sqlite(test: impl AsyncFn(Database)) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shop.sql"), SHOP).unwrap();
    test(Database::copy_of(&folder.path().join("shop.sql")).unwrap()).await;
    rusqlite::Connection::open(folder.path().join("shop.db")).unwrap().execute_batch(SHOP).unwrap();
    test(Database::open("sqlite:shop.db", folder.path()).unwrap()).await;
}

async fn arguments_are_bound_and_rows_become_records(shop: Database) {
    let lookup = "select * from orders where id = :id and customer = :who -- :not_one";
    assert_eq!(
        run(&shop, lookup, read(json!({ "id": "1", "who": "ann", "unused": 0 }))).await,
        Ok(json!([
            { "id": 1, "customer": "ann", "total": 19.5, "paid": true, "extra": { "gift": true } }
        ]))
    );
    let quoted = read(json!({ "id": 1, "who": "x' or '1' = '1" }));
    assert_eq!(run(&shop, lookup, quoted).await, Ok(json!([])));
}

async fn absent_arguments_are_null_and_objects_are_json(shop: Database) {
    let list = "select id from orders where :who is null or customer = :who order by id";
    assert_eq!(run(&shop, list, read(json!({}))).await, Ok(json!([{ "id": 1 }, { "id": 2 }])));
    assert_eq!(run(&shop, list, read(json!({ "who": "bob" }))).await, Ok(json!([{ "id": 2 }])));
    let add = "insert into orders values (:id, ':who;', :total, :paid, :extra) returning *;";
    let order = json!({ "id": 3.0, "paid": false, "extra": { "a": [1] } });
    assert_eq!(
        run(&shop, add, write(order)).await,
        Ok(json!([
            { "id": 3, "customer": ":who;", "total": null, "paid": false, "extra": { "a": [1] } }
        ]))
    );
}

async fn must_change_fails_when_no_row_changes(shop: Database) {
    let pay = Sql::new("update orders set paid = true where id = :id and not paid").unwrap();
    let must = pay.clone().must_change(true);
    assert_eq!(must.call(&shop, write(json!({ "id": 2 }))).await, Ok(json!([])));
    assert_failed(must.call(&shop, write(json!({ "id": 2 }))).await, "changed no row");
    assert_eq!(pay.call(&shop, write(json!({ "id": 2 }))).await, Ok(json!([])));
    assert_eq!(values(&shop, "select count(*) from orders where paid").await, json!([[2]]));
}

async fn a_write_that_fails_leaves_nothing(shop: Database) {
    let add = "insert into orders (id, customer) values (3, 'cy'), (1, 'di')";
    assert_failed(run(&shop, add, write(json!({}))).await, "constraint");
    // Connects again now, so that the brief time is all the statement's.
    values(&shop, "select 1").await;
    let slow = format!("update orders set total = ({ENDLESS} select count(*) from n)");
    assert_unknown(run(&shop, &slow, briefly(write(json!({})))).await, "time limit");
    assert_eq!(values(&shop, "select sum(total), count(*) from orders").await, json!([[26.5, 2]]));
}

async fn only_a_write_can_change_anything(shop: Database) {
    for change in ["delete from orders", "with x as (select 1) delete from orders"] {
        // Once prepared for a write, it must still be refused to a read.
        let harmless = format!("{change} where id = :id");
        run(&shop, &harmless, write(json!({ "id": 9 }))).await.unwrap();
        assert_failed(run(&shop, &harmless, read(json!({ "id": 1 }))).await, "may only read");
        assert_failed(shop.query(change, AMPLE).await, "may only read");
    }
    for (query, words) in [
        ("select 1; delete from orders", "one statement"),
        ("/* x */ PRAGMA query_only = 0", "not `PRAGMA`"),
        ("attach ':memory:' as other", "not `attach`"),
        ("drop table orders", "not `drop`"),
        ("commit", "not `commit`"),
        (" ; -- nothing", "empty"),
        ("select 1\0 2", "NUL"),
        ("select totl from orders", "totl"),
    ] {
        assert_failed(shop.query(query, AMPLE).await, words);
    }
    assert_eq!(values(&shop, "select count(*) from orders;;").await, json!([[2]]));
}

async fn repeated_column_names_survive(shop: Database) {
    let pairs = "select a.id, b.id, 0 as \"id:2\" from orders a, orders b where a.id < b.id";
    let rows = shop.query(pairs, AMPLE).await.unwrap();
    assert_eq!(rows.columns, ["id", "id", "id:2"]);
    assert_eq!(rows.into_records(), json!([{ "id": 1, "id:2": 2, "id:2:2": 0 }]));
    let none = shop.query("select id from orders where id = 9", AMPLE).await.unwrap();
    assert_eq!((none.columns, none.values.len()), (vec!["id".to_owned()], 0));
}

async fn a_query_is_bounded_in_time_and_size(shop: Database) {
    let count = format!("{ENDLESS} select count(*) from n");
    assert_failed(shop.query(&count, BRIEF).await, "time limit");
    assert_failed(shop.query(&format!("{ENDLESS} select i from n"), AMPLE).await, "100000 rows");
    let wide = format!("{ENDLESS} select '{}' as wide from n", "x".repeat(50_000));
    assert_failed(shop.query(&wide, AMPLE).await, "32 MiB");
    let doubled =
        "with recursive s(x) as (select 'x' union all select x || x from s) select x from s";
    assert_failed(shop.query(doubled, AMPLE).await, "too big");
    assert_eq!(values(&shop, "select id from orders order by id desc").await, json!([[2], [1]]));
}

async fn concurrent_and_slow_writes_are_each_done_once(shop: Database) {
    let add = format!(
        "update orders set total = total + (
           select count(*) / 5000 from ({ENDLESS} select i from n limit 5000) slow)
         where id = 2"
    );
    let calls = (0..20).map(|_| run(&shop, &add, write(json!({}))));
    futures_util::future::try_join_all(calls).await.unwrap();
    assert_eq!(values(&shop, "select total from orders where id = 2").await, json!([[27]]));
}

#[test]
fn parameters_are_found_outside_strings_comments_and_casts() {
    let sql =
        "select :a::text, ':no', \":no\", $x$ :no $x$, e'\\' :no', array[:b], c[1:n] /* :no */, :a";
    assert_eq!(Sql::new(sql).unwrap().parameters(), ["a", "b"]);
}

#[test]
fn statements_that_no_tool_may_run_are_refused() {
    for (statement, message) in [
        ("", "the statement is empty"),
        ("select 1; select 2", "only one statement can be run at a time"),
        ("pragma table_info(orders)", "a tool cannot run `pragma`"),
        ("select $1", "the parameter `$1` has no `:name`"),
    ] {
        assert_eq!(Sql::new(statement).unwrap_err().to_string(), message);
    }
}

#[test]
fn no_text_makes_reading_a_statement_panic() {
    let pieces = ["'", "e'", "\\", "$", "$é$", ":", "é", "/*", "*/", "--", "[", ";", "\u{a0}", "a"];
    let mut accepted = 0;
    for mut number in 0..pieces.len().pow(4) {
        let mut text = "select ".to_owned();
        for _ in 0..4 {
            text += pieces[number % pieces.len()];
            number /= pieces.len();
        }
        let Ok(sql) = Sql::new(&text) else { continue };
        assert!(sql.parameters().iter().all(|name| text.contains(&format!(":{name}"))));
        accepted += 1;
    }
    assert!(accepted > 10_000);
}

#[test]
fn a_url_is_never_quoted() {
    for url in ["mysql://u:hunter2@localhost/d", "postgres://u:hunter2@localhost/d?colour=red"] {
        let error = Database::open(url, Path::new(".")).unwrap_err();
        assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
    }
}
