//! Statements whose results nobody reads. PostgreSQL is sent many of them in one round trip.

use std::borrow::Cow;
use std::fmt::Write;

use super::Param;
use crate::error::{Error, Result};

/// Statements to run in order, within one transaction.
#[derive(Clone, Default)]
pub(crate) struct Plan(pub(super) Vec<Planned>);

#[derive(Clone)]
pub(super) struct Planned {
    pub(super) sql: Cow<'static, str>,
    pub(super) params: Vec<Param<'static>>,
    /// The error if the statement counts no row, the error if it counts only one, and so on.
    otherwise: Vec<Error>,
}

impl Plan {
    pub(crate) fn add(&mut self, sql: impl Into<Cow<'static, str>>, params: &[Param<'_>]) {
        let params = params.iter().map(Param::owned).collect();
        self.0.push(Planned { sql: sql.into(), params, otherwise: Vec::new() });
    }

    /// Adds a statement that must change a row. If it does not, the transaction fails with this error.
    pub(crate) fn require(&mut self, sql: &'static str, params: &[Param<'_>], otherwise: Error) {
        let params = params.iter().map(Param::owned).collect();
        self.0.push(Planned { sql: sql.into(), params, otherwise: vec![otherwise] });
    }

    /// The same plan in fewer of PostgreSQL's statements, each of which costs the server a reply.
    ///
    /// The parts of one statement do not see each other's changes. So neighbours are joined only if
    /// they change different tables and read no other. A statement that was put together at run
    /// time stays alone, or each connection would prepare ever more combinations.
    pub(super) fn joined(&self) -> Vec<Planned> {
        let (mut joined, mut rest) = (Vec::new(), self.0.as_slice());
        while !rest.is_empty() {
            let mut tables = Vec::new();
            for table in rest.iter().map_while(Planned::only_table) {
                if tables.contains(&table) {
                    break;
                }
                tables.push(table);
            }
            let (group, later) = rest.split_at(tables.len().max(1));
            joined.push(if let [alone] = group { alone.clone() } else { join(group) });
            rest = later;
        }
        joined
    }
}

impl Planned {
    pub(super) fn check(&self, counted: u64) -> Result<()> {
        let unmet = usize::try_from(counted).ok().and_then(|counted| self.otherwise.get(counted));
        unmet.cloned().map_or(Ok(()), Err)
    }

    /// The table that a fixed statement changes, unless it may read another.
    fn only_table(&self) -> Option<&'static str> {
        let Cow::Borrowed(sql) = self.sql else { return None };
        let starts = ["insert into ", "update ", "delete from "];
        let rest = starts.iter().find_map(|start| sql.strip_prefix(start))?;
        rest.split_whitespace().next().filter(|_| !sql.contains("select"))
    }
}

/// One statement that gives a row for each requirement, up to the first that is not met. The
/// required parts run first, in their order.
fn join(group: &[Planned]) -> Planned {
    let (mut sql, mut cases) = (String::new(), String::new());
    let (mut params, mut otherwise) = (Vec::new(), Vec::new());
    for (place, part) in group.iter().enumerate() {
        let (lead, body) =
            (if place == 0 { "with" } else { "," }, renumbered(&part.sql, params.len()));
        // Writing to a string cannot fail.
        let _ = write!(sql, "{lead} part{place} as ({body} returning 1)");
        if !part.otherwise.is_empty() {
            let _ = write!(
                cases,
                "when not exists (select from part{place}) then {} ",
                otherwise.len()
            );
        }
        params.extend_from_slice(&part.params);
        otherwise.extend_from_slice(&part.otherwise);
    }
    let _ = write!(
        sql,
        " select from generate_series(1, case {cases}when true then {} end)",
        otherwise.len()
    );
    Planned { sql: sql.into(), params, otherwise }
}

/// The statement with the number of each parameter raised by `more`.
fn renumbered(sql: &str, more: usize) -> String {
    let mut pieces = sql.split('?');
    let mut renumbered = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = piece[..piece.len() - rest.len()].parse().unwrap_or_default();
        let _ = write!(renumbered, "?{}{rest}", number + more);
    }
    renumbered
}
