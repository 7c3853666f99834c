//! `remit docs`: checks and searches a project's collections of documents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use remitrun_runtime::Project;
use remitrun_runtime::internal::files::{nearest, parse_duration};
use remitrun_runtime::internal::referee::{Catalog, Document, Lapse};
use remitrun_runtime::internal::tools::documents::{Collection, Passage};
use serde::Serialize;

use crate::error::{Error, Result, Status};
use crate::indexing::warn_of_left_out;
use crate::input::Lines;
use crate::options::{Global, time};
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

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    parse_duration(text).ok_or("write a duration such as `365d`")
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let shelf = |name| Shelf::find(&project, name, &args);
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

/// A collection, with what it takes to tell which documents are current.
struct Shelf<'a> {
    name: &'a str,
    collection: &'a Collection,
    catalog: &'a Catalog,
    now: ZonedDateTime,
    max_age: Option<Duration>,
}

/// Something that an owner of the documents should mend.
#[derive(Serialize)]
struct Finding<'a> {
    collection: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    code: &'static str,
    message: String,
}

impl<'a> Shelf<'a> {
    fn find(project: &'a Project, name: &'a str, args: &Args) -> Result<Self> {
        let Some((collection, catalog)) = project.collection(name).zip(project.catalog(name))
        else {
            return Err(Error::unknown(
                "collection",
                name,
                project.collections().keys().map(String::as_str),
            ));
        };
        let users = project.assistants().filter(|contract| contract.catalogs.contains_key(name));
        let max_age =
            args.max_age.or_else(|| users.filter_map(|contract| contract.evidence.max_age).min());
        let now =
            args.now.unwrap_or_else(Timestamp::now).to_zoned_datetime(project.timezone().clone());
        Ok(Self { name, collection, catalog, now, max_age })
    }

    fn lapse(&self, document: &Document) -> Option<Lapse> {
        self.catalog.lapse(document, &self.now, self.max_age)
    }

    fn search(&self, query: &str, search: &Search) -> Result<Vec<Passage>> {
        let keep = |id: &str| {
            search.all
                || self.catalog.get(id).is_some_and(|document| self.lapse(document).is_none())
        };
        self.collection.search(query, search.limit, &keep).map_err(Error::failed)
    }

    fn findings(&self) -> Vec<Finding<'a>> {
        let collection = self.name;
        let left_out = self.collection.problems().iter().map(|problem| Finding {
            collection,
            file: &problem.file,
            line: problem.line,
            source: None,
            code: "unreadable",
            message: problem.message.clone(),
        });
        let mut findings: Vec<_> = left_out.collect();
        for document in self.catalog.documents() {
            let (file, source) =
                (document.file.as_deref().unwrap_or(&document.id), Some(document.id.as_str()));
            let faults =
                self.faults(document).into_iter().chain(self.faults_of_succession(document));
            findings.extend(faults.map(|(code, message)| Finding {
                collection,
                file,
                line: None,
                source,
                code,
                message,
            }));
        }
        findings.sort_by_key(|finding| finding.file);
        findings
    }

    fn faults(&self, document: &Document) -> Vec<(&'static str, String)> {
        let date = |date: &Option<String>| date.clone().unwrap_or_default();
        let mut faults = match self.lapse(document) {
            // It was retired on purpose.
            Some(Lapse::Archived | Lapse::Superseded(_)) => return Vec::new(),
            Some(Lapse::Expired) => {
                vec![("expired", format!("was valid only until {}", date(&document.valid_until)))]
            }
            Some(Lapse::TooOld) => vec![(
                "too_old",
                format!(
                    "is past its `max_age`: it was last updated on {}",
                    date(&document.updated)
                ),
            )],
            Some(_) => Vec::new(),
            None => self
                .catalog
                .disputes(document, &self.now, self.max_age)
                .into_iter()
                .map(|dispute| {
                    (
                        "contradicted",
                        format!(
                            "gives {} for `{}`, but `{}` gives {}",
                            dispute.ours, dispute.fact, dispute.other.id, dispute.theirs
                        ),
                    )
                })
                .collect(),
        };
        if document.owner.is_none() {
            faults.push(("no_owner", "has no `owner`".into()));
        }
        if document.updated.is_none() && self.max_age.is_some() {
            faults.push(("no_date", "has no `updated`, so its age cannot be checked".into()));
        }
        faults
    }

    fn faults_of_succession(&self, document: &Document) -> Vec<(&'static str, String)> {
        let dangling =
            document.supersedes.iter().filter(|id| self.catalog.get(id).is_none()).map(|id| {
                let near = nearest(
                    id,
                    self.catalog
                        .documents()
                        .iter()
                        .map(|known| known.id.as_str())
                        .filter(|known| *known != document.id),
                );
                let advice =
                    near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                (
                    "dangling_supersedes",
                    format!("supersedes `{id}`, but no document has that id{advice}"),
                )
            });
        let circular = self.supersedes_itself(document).then(|| {
            ("circular_supersedes", "supersedes itself, directly or through others".into())
        });
        dangling.chain(circular).collect()
    }

    fn supersedes_itself(&self, document: &Document) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), Vec::from_iter(&document.supersedes));
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending
                    .extend(self.catalog.get(id).into_iter().flat_map(|older| &older.supersedes));
            }
        }
        seen.contains(&document.id)
    }
}

fn check(shelves: &[Shelf<'_>], global: &Global) -> Result {
    let findings: Vec<_> = shelves.iter().flat_map(Shelf::findings).collect();
    let documents: usize = shelves.iter().map(|shelf| shelf.catalog.documents().len()).sum();
    if global.json {
        output::json_line(&serde_json::json!({ "documents": documents, "findings": findings }))?;
    } else {
        for Finding { collection, file, line, code, message, .. } in &findings {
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
        out!("{}, {verdict}", count(documents, "document"))?;
    }
    Ok(Status::ok_if(findings.is_empty()))
}

fn search_batch(shelf: &Shelf<'_>, search: &Search, file: &Path) -> Result {
    let mut all_read = true;
    for line in Lines::open(file)?.with_blanks() {
        let line = line?;
        let query = line.text.unwrap_or_else(|cause| {
            note!("{}:{}: {cause}", file.display(), line.number);
            all_read = false;
            String::new()
        });
        output::json_line(&shelf.search(&query, search)?)?;
    }
    Ok(Status::ok_if(all_read))
}

fn search_once(shelf: &Shelf<'_>, search: &Search, global: &Global) -> Result {
    let passages = shelf.search(&search.query.join(" "), search)?;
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
