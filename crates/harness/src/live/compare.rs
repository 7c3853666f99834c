//! Whether two results hold the same records, whatever their columns' names and order.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

/// How many differing rows are kept, of each kind.
const MAX_ROWS: usize = 10;
/// Columns that look alike could be paired in very many ways. Past this many tries, it is a miss.
const MAX_PAIRINGS: usize = 10_000;

/// How a result differs from the expected one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// In a few words.
    pub why: String,
    /// The first expected rows that it lacks.
    pub missing: Vec<Vec<Value>>,
    /// The first of its rows that are not expected.
    pub extra: Vec<Vec<Value>>,
}

/// Compares as bags of rows, or as lists if `ordered`. Two empty results are the same.
pub fn compare(
    expected: &[Vec<Value>],
    actual: &[Vec<Value>],
    ordered: bool,
) -> Option<Difference> {
    let mut numbers = HashMap::new();
    let mut number = |rows: &[Vec<Value>]| -> Vec<Vec<usize>> {
        let mut of_cell = |cell| {
            let next = numbers.len();
            *numbers.entry(spelling(cell)).or_insert(next)
        };
        rows.iter().map(|row| row.iter().map(&mut of_cell).collect()).collect()
    };
    let (ours, theirs) = (number(expected), number(actual));
    let width = |rows: &[Vec<usize>]| rows.first().map_or(0, Vec::len);
    let is_same = |ordered| {
        Pairing { ours: &ours, theirs: &theirs, ordered, tries: 0 }.extend(&mut Vec::new())
    };

    let why = if ours.len() != theirs.len() {
        format!("rows: expected {}, got {}", ours.len(), theirs.len())
    } else if width(&ours) != width(&theirs) {
        format!("columns: expected {}, got {}", width(&ours), width(&theirs))
    } else if is_same(ordered) {
        return None;
    } else if ordered && is_same(false) {
        "the right rows, in another order".to_owned()
    } else {
        "other values".to_owned()
    };
    Some(Difference {
        why,
        missing: surplus(expected, &ours, &theirs),
        extra: surplus(actual, &theirs, &ours),
    })
}

/// The same for `5` and `5.0`, for `true` and `1`, and for sums that differ only by rounding.
fn spelling(cell: &Value) -> String {
    match cell {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Number(number) => {
            let exact = remitrun_base::number::plain(number);
            let fraction = number.as_f64().filter(|_| exact.contains('.'));
            let rounded = fraction.and_then(|it| format!("{it:.11e}").parse::<f64>().ok());
            rounded.map_or_else(|| exact.into(), |rounded| rounded.to_string())
        }
        other => other.to_string(),
    }
}

/// A search for the column of theirs that goes with each of ours.
struct Pairing<'a> {
    ours: &'a [Vec<usize>],
    theirs: &'a [Vec<usize>],
    ordered: bool,
    tries: usize,
}

impl Pairing<'_> {
    fn extend(&mut self, chosen: &mut Vec<usize>) -> bool {
        let width = self.ours.first().map_or(0, Vec::len);
        if chosen.len() == width {
            return true;
        }
        let ours = self.project(self.ours, &(0..=chosen.len()).collect::<Vec<_>>());
        for column in 0..width {
            if chosen.contains(&column) || self.tries >= MAX_PAIRINGS {
                continue;
            }
            self.tries += 1;
            chosen.push(column);
            if self.project(self.theirs, chosen) == ours && self.extend(chosen) {
                return true;
            }
            chosen.pop();
        }
        false
    }

    fn project(&self, rows: &[Vec<usize>], columns: &[usize]) -> Vec<Vec<Option<usize>>> {
        let mut rows: Vec<Vec<_>> = rows
            .iter()
            .map(|row| columns.iter().map(|column| row.get(*column).copied()).collect())
            .collect();
        if !self.ordered {
            rows.sort_unstable();
        }
        rows
    }
}

/// The first rows that have no like among `others`, in any order of columns.
fn surplus(rows: &[Vec<Value>], numbered: &[Vec<usize>], others: &[Vec<usize>]) -> Vec<Vec<Value>> {
    let sorted = |row: &Vec<usize>| {
        let mut row = row.clone();
        row.sort_unstable();
        row
    };
    let mut left: HashMap<_, isize> = HashMap::new();
    others.iter().for_each(|row| *left.entry(sorted(row)).or_default() += 1);
    let unmatched = rows.iter().zip(numbered).filter(|(_, row)| {
        let count = left.entry(sorted(row)).or_default();
        *count -= 1;
        *count < 0
    });
    unmatched.take(MAX_ROWS).map(|(row, _)| row.clone()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn why(expected: Value, actual: Value, ordered: bool) -> Option<String> {
        let rows = |rows| serde_json::from_value::<Vec<Vec<Value>>>(rows).unwrap();
        compare(&rows(expected), &rows(actual), ordered).map(|difference| difference.why)
    }

    #[test]
    fn the_order_of_columns_and_the_spelling_of_numbers_do_not_matter() {
        assert_eq!(
            why(json!([["a", 5], ["b", 0.3]]), json!([[0.1 + 0.2, "b"], [5.0, "a"]]), false),
            None
        );
        assert_eq!(why(json!([]), json!([]), true), None);
    }

    #[test]
    fn repeats_types_and_pairs_of_values_do() {
        assert!(why(json!([[1], [1], [2]]), json!([[1], [2], [2]]), false).is_some());
        assert!(why(json!([[1]]), json!([["1"]]), false).is_some());
        assert!(why(json!([[1, 2], [3, 4]]), json!([[1, 2], [4, 3]]), false).is_some());
        assert_eq!(
            why(json!([[1], [2]]), json!([[2], [1]]), true).unwrap(),
            "the right rows, in another order"
        );
    }
}
