//! `remit docs`: checks and searches a project's collections of documents.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use remitrun_harness::documents::{Finding, Shelf};
use remitrun_tools::documents::Passage;

use crate::error::{Error, Result, Status};
use crate::indexing::warn_of_left_out;
use crate::input::Lines;
use crate::options::{Global, duration, time};
use crate::output::{self, bad, bold, count, dim, good};

/// Check and search the project's documents
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Judge what is current at this date or instant [default: the present]
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    now: Option<Timestamp>,
    /// Count documents updated longer ago as outdated [default: the least `max_age` of the assistants that use them]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    max_age: Option<Duration>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Find documents that are unreadable, have no owner, are out of date or contradict each other
    Check {
        /// The collection [default: all]
        collection: Option<String>,
    },
    /// Find the passages that match a query best
    Search(Search),
}

#[derive(clap::Args)]
struct Search {
    /// The collection
    collection: String,
    /// The words to search for
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    query: Vec<String>,
    /// Read a query from each line of this file (`-`: standard input), and write a line of JSON for each
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// Give at most this many passages
    #[arg(long, default_value_t = 5, value_name = "N")]
    limit: usize,
    /// Search documents that are not current, too
    #[arg(long)]
    all: bool,
}

impl Search {
    fn passages(&self, shelf: &Shelf<'_>, query: &str) -> Result<Vec<Passage>> {
        let keep = |id: &str| self.all || shelf.is_current(id);
        shelf.collection.search(query, self.limit, &keep).map_err(Error::failed)
    }
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let now = args.now.unwrap_or_else(Timestamp::now);
    let shelf = |name| {
        let known = project.collections().keys().map(String::as_str);
        Shelf::find(&project, name, now, args.max_age)
            .ok_or_else(|| Error::unknown("collection", name, known))
    };
    match &args.action {
        Action::Check { collection } => {
            let names = collection
                .as_ref()
                .map_or_else(|| project.collections().keys().collect(), |name| vec![name]);
            check(&names.into_iter().map(|name| shelf(name)).collect::<Result<Vec<_>>>()?, global)
        }
        Action::Search(search) => {
            let shelf = shelf(&search.collection)?;
            warn_of_left_out(shelf.name, shelf.collection);
            match &search.batch {
                Some(file) => search_batch(&shelf, search, file),
                None => search_once(&shelf, search, global),
            }
        }
    }
}

fn check(shelves: &[Shelf<'_>], global: &Global) -> Result {
    let findings: Vec<_> = shelves.iter().flat_map(Shelf::findings).collect();
    let notes: Vec<_> = shelves.iter().flat_map(Shelf::notes).collect();
    let documents: usize = shelves.iter().map(|shelf| shelf.catalog.documents().len()).sum();
    if global.json {
        output::json_line(
            &serde_json::json!({ "documents": documents, "findings": findings, "notes": notes }),
        )?;
    } else {
        for Finding { collection, file, line, code, message, .. } in findings.iter().chain(&notes) {
            let place = format!(
                "{collection}: {file}{}:",
                line.map(|line| format!(":{line}")).unwrap_or_default()
            );
            out!(
                "{} {} {}",
                bold(output::line(&place)),
                output::line(message),
                dim(format!("[{code}]"))
            )?;
        }
        let verdict = if findings.is_empty() {
            good("no findings")
        } else {
            bad(count(findings.len(), "finding"))
        };
        let noted = (!notes.is_empty()).then(|| format!(", {}", count(notes.len(), "note")));
        let noted = noted.unwrap_or_default();
        out!("{}, {verdict}{noted}", count(documents, "document"))?;
    }
    Ok(Status::ok_if(findings.is_empty()))
}

fn search_batch(shelf: &Shelf<'_>, search: &Search, file: &Path) -> Result {
    let mut all_read = true;
    for line in Lines::open(file)?.with_blanks() {
        let line = line?;
        let query = line.text.unwrap_or_else(|cause| {
            note!("{}:{}: {cause}", output::line(&file.to_string_lossy()), line.number);
            all_read = false;
            String::new()
        });
        output::json_line(&search.passages(shelf, &query)?)?;
    }
    Ok(Status::ok_if(all_read))
}

fn search_once(shelf: &Shelf<'_>, search: &Search, global: &Global) -> Result {
    let passages = search.passages(shelf, &search.query.join(" "))?;
    if global.json {
        output::json_line(&passages)?;
        return Ok(Status::OK);
    }
    if passages.is_empty() {
        out!("no passage matches")?;
    }
    for (rank, passage) in passages.iter().enumerate() {
        let lapse = shelf.catalog.get(&passage.source).and_then(|document| shelf.lapse(document));
        let details = [
            passage.page.map(|page| format!("page {page}")),
            passage.heading.clone(),
            passage.score.map(|score| format!("score {score:.2}")),
            lapse.map(|lapse| lapse.to_string()),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let gap = if rank == 0 { "" } else { "\n" };
        out!(
            "{gap}{} {}",
            bold(output::line(&passage.source)),
            dim(format!("({})", output::line(&details)))
        )?;
        for line in output::text(&passage.text).lines().filter(|line| !line.trim().is_empty()) {
            out!("  {line}")?;
        }
    }
    Ok(Status::OK)
}
