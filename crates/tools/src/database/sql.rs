//! Statements: the project's own, with parameters, and the model's.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio_postgres::types::Type;

use super::tokens::{Token, statements};
use super::{Database, Dialect, Engine, Kind, READ_ONLY, Rows};
use crate::call::Effect;
use crate::{Call, Error, Failure};

const MAX_QUERY_BYTES: usize = 100_000;

const READING: [&str; 5] = ["select", "with", "values", "table", "("];
const WRITING: [&str; 6] = ["insert", "update", "delete", "replace", "merge", "call"];

/// One statement, ready for a database of one dialect.
#[derive(Debug, Default)]
pub(super) struct Statement {
    pub(super) text: String,
    /// The argument that each of the numbered parameters in `text` stands for.
    pub(super) parameters: Vec<String>,
    /// The types that PostgreSQL had to be told, once they are known.
    pub(super) types: OnceLock<Vec<Type>>,
}

impl Statement {
    /// A statement that the model wrote.
    pub(super) fn query(sql: &str, dialect: Dialect) -> Result<Self, Error> {
        if sql.len() > MAX_QUERY_BYTES {
            return Err(Error::new(format!(
                "the statement is longer than {MAX_QUERY_BYTES} bytes"
            )));
        }
        let tokens = only_statement(sql, dialect)?;
        if WRITING.iter().any(|word| tokens[0].is(word)) {
            return Err(Error::new(READ_ONLY));
        }
        if !READING.iter().any(|word| tokens[0].is(word)) {
            let word = tokens[0].text;
            return Err(Error::new(format!("only a `select` can be run here, not `{word}`")));
        }
        let text = sql[tokens[0].start..tokens[tokens.len() - 1].end()].to_owned();
        Ok(Self { text, ..Self::default() })
    }

    /// A statement of the project's. Each use of a parameter gets a number of its own, so that
    /// PostgreSQL can give each its own type.
    fn template(sql: &str, dialect: Dialect) -> Result<Self, Error> {
        let tokens = only_statement(sql, dialect)?;
        if !READING.iter().chain(&WRITING).any(|word| tokens[0].is(word)) {
            return Err(Error::new(format!("a tool cannot run `{}`", tokens[0].text))
                .with_help("write one `select`, `insert`, `update` or `delete`"));
        }
        let mut statement = Self::default();
        let mut copied = tokens[0].start;
        let mut previous: Option<&Token<'_>> = None;
        for token in &tokens {
            // In the slice `items[low:high]`, `:high` is no parameter.
            let ends_slice = dialect == Dialect::Postgres
                && previous.is_some_and(|before| {
                    before.end() == token.start && before.text.ends_with(char::is_alphanumeric)
                });
            if let Some(name) = token.parameter().filter(|_| !ends_slice) {
                statement.parameters.push(name.to_owned());
                let mark = if dialect == Dialect::Postgres { '$' } else { '?' };
                statement.text += &sql[copied..token.start];
                statement.text += &format!("{mark}{}", statement.parameters.len());
                copied = token.end();
            } else if is_other_parameter(token.text, dialect) {
                return Err(Error::new(format!("the parameter `{}` has no `:name`", token.text))
                    .with_help("name each parameter after its argument, as in `:order_id`"));
            }
            previous = Some(token);
        }
        statement.text += &sql[copied..tokens[tokens.len() - 1].end()];
        Ok(statement)
    }
}

fn is_other_parameter(token: &str, dialect: Dialect) -> bool {
    match dialect {
        Dialect::Sqlite => token.starts_with(['?', '$', '@']),
        Dialect::Postgres => token.strip_prefix('$').is_some_and(|n| n.parse::<u32>().is_ok()),
    }
}

/// The tokens of the one statement in `sql`. There is at least one.
fn only_statement(sql: &str, dialect: Dialect) -> Result<Vec<Token<'_>>, Error> {
    // SQLite would stop reading there, and run what came before.
    if sql.contains('\0') {
        return Err(Error::new("the statement holds a NUL character"));
    }
    let mut found = statements(sql, dialect);
    match (found.next(), found.next()) {
        (Some(tokens), None) => Ok(tokens),
        (None, _) => Err(Error::new("the statement is empty")),
        _ => Err(Error::new("only one statement can be run at a time")),
    }
}

/// A tool that is one SQL statement, whose `:name` parameters are the call's arguments.
#[derive(Debug, Clone)]
pub struct Sql {
    sqlite: Result<Arc<Statement>, Error>,
    postgres: Result<Arc<Statement>, Error>,
    parameters: Vec<String>,
    must_change: bool,
}

impl Sql {
    /// Reads a statement for either dialect, since a seed may stand in for PostgreSQL.
    pub fn new(statement: &str) -> Result<Self, Error> {
        let sqlite = Statement::template(statement, Dialect::Sqlite).map(Arc::new);
        let postgres = Statement::template(statement, Dialect::Postgres).map(Arc::new);
        // SQLite's brackets would hide the parameters in PostgreSQL's `array[:a, :b]`.
        let either = postgres.as_ref().or(sqlite.as_ref()).map_err(Error::clone)?;
        let mut parameters = Vec::new();
        for name in &either.parameters {
            if !parameters.contains(name) {
                parameters.push(name.clone());
            }
        }
        Ok(Self { sqlite, postgres, parameters, must_change: false })
    }

    /// Makes it a failure for a write to change no row.
    #[must_use]
    pub fn must_change(self, must_change: bool) -> Self {
        Self { must_change, ..self }
    }

    /// The names of the parameters, once each and without the colon.
    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }

    /// Finds what can be found without running the statement or reaching a server.
    pub fn check(&self, database: &Database, write: bool) -> Result<(), Error> {
        if self.must_change && !write {
            return Err(Error::new("`must_change` is set on a tool that may only read")
                .with_help("give the tool `effect: write`"));
        }
        let statement = self.statement(database)?;
        let effect = if write { Effect::Write } else { Effect::Read };
        match &database.0.engine {
            Engine::Sqlite(sqlite) => sqlite.check(&statement, effect).map(drop),
            Engine::Postgres(_) => Ok(()),
        }
    }

    /// The names of its columns, where they can be known without reaching a server.
    pub fn columns(&self, database: &Database) -> Option<Vec<String>> {
        match &database.0.engine {
            Engine::Sqlite(sqlite) => {
                sqlite.check(&*self.statement(database).ok()?, Effect::Write).ok()
            }
            Engine::Postgres(_) => None,
        }
    }

    /// Runs the statement once, in a transaction of its own, and gives its rows as records.
    pub async fn call(&self, database: &Database, call: Call<'_>) -> Result<Value, Failure> {
        let statement = self.statement(database)?;
        let argument = |name| call.arguments.get(name).cloned().unwrap_or_default();
        let values = statement.parameters.iter().map(argument).collect();
        let kind =
            if call.write { Kind::Write { must_change: self.must_change } } else { Kind::Read };
        database.run(statement, values, kind, call.time_left).await.map(Rows::into_records)
    }

    fn statement(&self, database: &Database) -> Result<Arc<Statement>, Error> {
        match database.dialect() {
            Dialect::Sqlite => self.sqlite.clone(),
            Dialect::Postgres => self.postgres.clone(),
        }
    }
}
