//! Bounds the memory that a statement written by the model can take.
//!
//! The limits on a result are not enough, since a statement takes memory before it gives a row.
//! SQLite's own heap limit holds for the whole process and can never be raised again, so it would
//! fail the store's writes too. Instead the process is watched while the statement runs. SQLite can
//! be stopped only where it loops, so what it can take between two loops is bounded beforehand.

use std::time::Duration;

use rusqlite::Connection;
use rusqlite::limits::Limit;

use super::MAX_QUERY_VALUE_BYTES;
use crate::Failure;

/// How much the process may grow during a query, and how much a query's values may hold together.
const BUDGET_BYTES: usize = 256 << 20;
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(5);

/// SQLite copies a `with` clause for each use, so nested ones can double the statement at each level.
const COMPILING: [(Limit, i32); 2] =
    [(Limit::SQLITE_LIMIT_CTES, 200), (Limit::SQLITE_LIMIT_VDBE_OP, 250_000)];

/// A sort writes runs of this size to disk, and at its end holds one row of each run in memory.
const SORT_RUN_KIB: i32 = 32 << 10;
const USUAL_CACHE_KIB: i32 = 2000;

/// Runs a query, and drops it if the process grows too much meanwhile.
pub(super) async fn watched<T>(
    query: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let Some(before) = resident_bytes() else { return query.await };
    let outgrown = async {
        loop {
            tokio::time::sleep(TIME_BETWEEN_LOOKS).await;
            if resident_bytes().is_some_and(|now| now > before + BUDGET_BYTES) {
                break;
            }
        }
    };
    tokio::select! {
        biased;
        result = query => result,
        () = outgrown => {
            let mib = BUDGET_BYTES >> 20;
            Err(Failure::Failed(format!("the statement needs more than {mib} MiB of memory; ask for less")))
        }
    }
}

/// The memory that the process holds. Only Linux tells.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: usize = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib << 10)
}

/// Runs `query`, which executes `sql`, under limits that fit that statement.
pub(super) fn confined<T>(
    connection: &Connection,
    sql: &str,
    query: impl FnOnce() -> T,
) -> rusqlite::Result<T> {
    let usual = COMPILING.map(|(limit, value)| (limit, connection.set_limit(limit, value)));
    let result = longest_value(connection, sql).and_then(|longest| {
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest)?;
        connection.pragma_update(None, "cache_size", -SORT_RUN_KIB)?;
        Ok(query())
    });
    for (limit, value) in usual {
        connection.set_limit(limit, value?)?;
    }
    // If this is interrupted, the connection only keeps a larger cache until its next query.
    let _ = connection.pragma_update(None, "cache_size", -USUAL_CACHE_KIB);
    result
}

/// Shares the budget among the instructions of a statement, each of which may keep a value.
fn longest_value(connection: &Connection, sql: &str) -> rusqlite::Result<i32> {
    let mut program = connection.prepare(&format!("explain {sql}"))?;
    let (mut instructions, mut values) = (program.raw_query(), 1);
    while let Some(instruction) = instructions.next()? {
        // This one instruction copies several values.
        let is_copy = instruction.get_ref("opcode")?.as_str()? == "Copy";
        values += 1 + if is_copy { instruction.get::<_, u32>("p3")? as usize } else { 0 };
    }
    Ok(((BUDGET_BYTES / values) as i32).min(MAX_QUERY_VALUE_BYTES))
}
