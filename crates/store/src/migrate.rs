//! Numbered migrations. One that has been released is never edited.

use crate::db::{Database, Dialect, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::ledger::{self, Book, Change};

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0001.sql"),
    include_str!("migrations/0002.sql"),
    include_str!("migrations/0003.sql"),
    include_str!("migrations/0004.sql"),
    include_str!("migrations/0005.sql"),
    include_str!("migrations/0006.sql"),
    include_str!("migrations/0007.sql"),
];
const LATEST: i64 = MIGRATIONS.len() as i64;

/// Applies the migrations that the store lacks, all or none.
pub(crate) async fn migrate(database: &Database) -> Result<()> {
    // A store that is up to date is not written to, so a read-only one can be read.
    let found = version(&mut database.session().await?).await?;
    if found == LATEST {
        return Ok(());
    }
    let mut session = database.durable_transaction().await?;
    session.lock("migrations")?;
    let found = version(&mut session).await?;
    if found == 0 {
        session.create_schema().await?;
    }
    if found == 3 {
        count_open_charges(&mut session).await?;
    }
    session.script(&script(found, session.dialect())).await?;
    session.commit().await
}

/// Format 3 kept some charges apart from the days' totals. Migration 4 moves the rows themselves.
async fn count_open_charges(session: &mut Session<'_>) -> Result<()> {
    if let Dialect::Postgres = session.dialect() {
        // An older worker that still runs must not add a charge between the count and the move.
        session.script("lock table open_charges in exclusive mode").await?;
    }
    session.lock(ledger::LOCK)?;
    let sql = "select day, usd from open_charges where scripted = 0 and usd is not null";
    let read = |row: &mut Row<'_>| {
        let day = row.text()?.parse().map_err(|_| Fault::unreadable("a day"))?;
        Ok((day, row.maybe_usd()?.unwrap_or_default()))
    };
    for (day, added) in session.all(sql, params![], read).await? {
        ledger::adjust(session, Book::live(day), &Change { added, ..Change::default() }).await?;
    }
    Ok(())
}

/// The script that makes a new SQLite store.
pub(crate) fn whole_schema() -> String {
    script(0, Dialect::Sqlite)
}

fn script(after: i64, dialect: Dialect) -> String {
    let (serial_key, given_key) = match dialect {
        Dialect::Sqlite => ("integer primary key", "integer primary key"),
        Dialect::Postgres => {
            ("bigint generated always as identity primary key", "bigint primary key")
        }
    };
    let missing = (1..).zip(MIGRATIONS).filter(|(number, _)| *number > after);
    let scripts =
        missing.map(|(number, sql)| format!("{sql}insert into migrations values ({number});"));
    scripts.collect::<String>().replace("SERIAL_KEY", serial_key).replace("GIVEN_KEY", given_key)
}

/// The number of the store's last migration. A store that is newer or not Remit's is refused.
pub(crate) async fn version(session: &mut Session<'_>) -> Result<i64> {
    let sql = match session.dialect() {
        Dialect::Sqlite => "select name from sqlite_schema where type = 'table'",
        Dialect::Postgres => {
            "select tablename::text from pg_tables where schemaname = current_setting('search_path')"
        }
    };
    let tables = session.all(sql, params![], |row| row.string()).await?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    match tables.first() {
        None => return Ok(0),
        Some(table) if !(has("migrations") && has("journal")) => {
            let cause = format!("it holds other tables, such as `{table}`");
            return Err(Fault::Damaged(cause).at(session.location()));
        }
        Some(_) => {}
    }
    let found = session.first("select max(number) from migrations", params![], |row| row.integer());
    match found.await?.unwrap_or(0) {
        found @ ..=LATEST => Ok(found),
        found => Err(Error::Newer { store: session.location().to_owned(), found, known: LATEST }),
    }
}
