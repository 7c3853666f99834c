//! An eval file: questions, each with the records that a right query gives.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use remitrun_project::files::{Node, Reader};
use remitrun_referee::Yields;
use remitrun_runtime::{Error, Event, Fixture, LoadError, Project, Request, Runtime};
use serde_json::Value;

use super::{Trial, compare, refuse_pauses};
use crate::record::Recording;
use crate::scenario::{only, read_assistant, read_results, with_defaults};

const REQUEST: [&str; 7] = ["message", "input", "actor", "grants", "read_only", "locale", "now"];
const CASE: [&str; 4] = ["records", "reference", "ordered", "results"];
const REFERENCE_TIME: Duration = Duration::from_secs(30);

/// A loaded eval file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eval {
    /// The assistant that is asked.
    pub assistant: String,
    /// The database that a `reference` runs on.
    pub database: Option<String>,
    cases: Vec<Case>,
}

#[derive(Debug)]
struct Case {
    request: Request,
    results: Vec<Fixture>,
    ordered: bool,
    records: Vec<Vec<Value>>,
    /// SQL that has yet to give the records.
    reference: Option<Node>,
}

impl Eval {
    /// Reads a file, and reports every problem in it.
    pub fn load(project: &Project, path: &Path) -> Result<Self, LoadError> {
        let mut reader = Reader::default();
        let name = path.strip_prefix(project.root()).unwrap_or(path).to_string_lossy();
        let file = reader.file(path, &name, &["assistant", "database", "defaults", "cases"]);
        match file.and_then(|file| read_file(&mut reader, project, &file)) {
            Some(eval) => reader.finish(eval),
            None => Err(reader.into_error()),
        }
    }

    /// How many cases it has. There is at least one.
    pub fn cases(&self) -> usize {
        self.cases.len()
    }

    /// Runs each `reference` on a test copy, so that a broken one is found before a call is bought.
    pub async fn prepare(&mut self, project: &Project) -> Result<(), Error> {
        let spec = self.database.as_deref().and_then(|name| project.database(name));
        let Some(database) = spec.and_then(|spec| spec.test_copy()).transpose()? else {
            return Ok(());
        };
        let mut reader = Reader::default();
        for case in &mut self.cases {
            let Some(reference) = case.reference.take() else { continue };
            match database.query(reference.as_text().unwrap_or_default(), REFERENCE_TIME).await {
                Ok(rows) => case.records = rows.values,
                Err(failure) => {
                    reader.report(reference.problem(format!("the reference fails: {failure}")))
                }
            }
        }
        Ok(reader.finish(())?)
    }

    /// Runs one case on fresh test copies, and compares the whole result of its last successful query.
    pub async fn run(
        &self,
        runtime: &Runtime,
        case: usize,
        recording: &mut Recording,
    ) -> Result<Trial, Error> {
        let case = self.cases.get(case).filter(|case| case.reference.is_none());
        let case =
            case.ok_or_else(|| Error::SetUp("the case has no records to compare with".to_owned()))?;
        let sandbox = runtime.fresh_sandbox(case.results.clone(), None).await?;
        let last = Mutex::new(None);
        let watcher = |event: Event<'_>| {
            if let Event::Rows(rows) = event {
                *last.lock().unwrap_or_else(PoisonError::into_inner) = Some(rows.values.clone());
            }
        };
        let results = vec![recording.run(&sandbox, case.request.clone(), &watcher).await?];
        refuse_pauses(&sandbox, &results).await?;

        let Some(rows) = last.into_inner().unwrap_or_else(PoisonError::into_inner) else {
            return Ok(Trial::new(
                &case.request.message,
                results,
                vec!["no query succeeded".to_owned()],
            ));
        };
        let difference = compare(&case.records, &rows, case.ordered);
        let reasons = difference.iter().map(|difference| difference.why.clone()).collect();
        Ok(Trial { difference, ..Trial::new(&case.request.message, results, reasons) })
    }
}

fn read_file(reader: &mut Reader, project: &Project, file: &Node) -> Option<Eval> {
    let named = reader.required(file, "assistant")?;
    let contract = read_assistant(reader, project, named)?;
    let assistant = contract.name.clone();
    if !contract.tools.values().any(|tool| tool.yields == Yields::Query) {
        reader.report(named.problem(format!(
            "`{assistant}` has no `query` tool, so it gives no records to compare"
        )));
    }
    let database = file.get("database").and_then(|node| {
        let name = reader.text(node)?;
        if project.database(&name).is_none() {
            reader.report(node.unknown("database", project.databases().keys().map(String::as_str)));
        }
        Some(name)
    });

    let known = [&REQUEST[..], &CASE].concat();
    let defaults = with_defaults(reader, file, &["assistant"], &known);
    let list = reader.required(file, "cases")?;
    let nodes = reader.list(list);
    if nodes.is_empty() {
        reader.report(list.problem("an evaluation needs at least one case"));
    }
    let mut cases = Vec::new();
    for node in nodes {
        if reader.keys(node, &known) {
            cases.extend(read_case(reader, project, &node.over(&defaults)));
        }
    }
    if let Some(reference) =
        cases.iter().find_map(|case| case.reference.as_ref()).filter(|_| database.is_none())
    {
        reader.report(reference.problem("a `reference` needs the file to name its `database`"));
    }
    Some(Eval { assistant, database, cases })
}

fn read_case(reader: &mut Reader, project: &Project, node: &Node) -> Option<Case> {
    let request = reader.parse(&only(node, &[&REQUEST[..], &["assistant"]].concat()));
    let ordered =
        node.get("ordered").and_then(|ordered| reader.boolean(ordered)).unwrap_or_default();
    let (records, reference) = match (node.get("records"), node.get("reference")) {
        (Some(records), None) => (read_records(reader, records), None),
        (None, Some(reference)) => (Vec::new(), reader.text(reference).map(|_| reference.clone())),
        _ => {
            reader.report(node.problem("a case needs either `records` or `reference`"));
            return None;
        }
    };
    Some(Case {
        request: request?,
        results: read_results(reader, project, node),
        ordered,
        records,
        reference,
    })
}

/// A row is a list, a map or a lone value. Maps are lined up by the names in the first.
fn read_records(reader: &mut Reader, list: &Node) -> Vec<Vec<Value>> {
    let mut names: Option<Vec<String>> = None;
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for node in reader.list(list) {
        let row = match node.to_json() {
            Value::Array(values) => Some(values),
            Value::Object(members) => {
                let names = names.get_or_insert_with(|| members.keys().cloned().collect());
                names
                    .iter()
                    .map(|name| members.get(name).cloned())
                    .collect::<Option<Vec<_>>>()
                    .filter(|row| row.len() == members.len())
            }
            lone => Some(vec![lone]),
        };
        match row.filter(|row| rows.first().is_none_or(|first| first.len() == row.len())) {
            Some(row) => rows.push(row),
            None => reader.report(node.problem("this row does not have the columns of the first")),
        }
    }
    rows
}
