//! The result of a statement.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;

const MAX_ROWS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;

/// What a value counts for beside its text, so that a flood of nulls meets the limit too.
const VALUE_BYTES: usize = 16;

/// The whole result of a statement. Two columns may have the same name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rows {
    /// The names of the columns, in order.
    pub columns: Vec<String>,
    /// The rows, each with a value for every column.
    pub values: Vec<Vec<Value>>,
}

impl Rows {
    pub(super) fn new(columns: Vec<String>, values: Vec<Vec<Value>>) -> Self {
        Self { columns, values }
    }

    /// A list of objects. A repeated column name becomes `name:2`, `name:3` and so on.
    pub fn into_records(self) -> Value {
        let mut taken = HashSet::new();
        let mut keys = self.columns;
        for key in &mut keys {
            let mut numbered = (2..).map(|n| format!("{key}:{n}"));
            if taken.contains(key) {
                *key = numbered.find(|key| !taken.contains(key)).unwrap_or_default();
            }
            taken.insert(key.clone());
        }
        let record = |row: Vec<Value>| Value::Object(keys.iter().cloned().zip(row).collect());
        self.values.into_iter().map(record).collect()
    }
}

/// Counts a result as it is read. A part of one would pass for the whole, so too much is a failure.
pub(super) struct Allowance {
    rows: usize,
    bytes: usize,
    bytes_per_row: usize,
}

impl Allowance {
    pub(super) fn new(columns: &[String]) -> Self {
        let bytes_per_row = columns.iter().map(|name| name.len() + VALUE_BYTES).sum();
        Self { rows: 0, bytes: 0, bytes_per_row }
    }

    pub(super) fn count_row(&mut self) -> Result<(), Failure> {
        self.rows += 1;
        self.count_bytes(self.bytes_per_row)
    }

    pub(super) fn count_bytes(&mut self, bytes: usize) -> Result<(), Failure> {
        self.bytes += bytes;
        if self.rows <= MAX_ROWS && self.bytes <= MAX_BYTES {
            return Ok(());
        }
        let mib = MAX_BYTES >> 20;
        let text = format!("the result has more than {MAX_ROWS} rows or {mib} MiB; ask for less");
        Err(Failure::Failed(text))
    }
}

/// JSON has no infinities, and null would say that there is no value.
pub(super) fn float(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

pub(super) fn blob(bytes: &[u8]) -> Value {
    use base64::Engine;
    base64::engine::general_purpose::STANDARD.encode(bytes).into()
}
