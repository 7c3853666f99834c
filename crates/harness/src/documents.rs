//! Finds the documents that are unreadable, have no owner, are out of date or contradict each other.

use std::collections::HashSet;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use remitrun_base::spelling::nearest;
use remitrun_referee::{Catalog, Document, Lapse};
use remitrun_runtime::Project;
use remitrun_tools::documents::{Collection, Doubt};
use serde::Serialize;

/// A collection, with what it takes to tell which documents are current.
pub struct Shelf<'a> {
    /// The collection's name.
    pub name: &'a str,
    /// Its passages.
    pub collection: &'a Collection,
    /// What its documents say about themselves.
    pub catalog: &'a Catalog,
    now: ZonedDateTime,
    max_age: Option<Duration>,
}

/// Something that an owner of the documents should mend.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// The collection's name.
    pub collection: &'a str,
    /// The file within it.
    pub file: &'a str,
    /// The line, from 1, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The document's id, if it could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<&'a str>,
    /// Such as `no_owner`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
}

impl<'a> Shelf<'a> {
    /// The collection at `now`. By default `max_age` is the least of the contracts that use it.
    pub fn find(
        project: &'a Project,
        name: &'a str,
        now: Timestamp,
        max_age: Option<Duration>,
    ) -> Option<Self> {
        let (collection, catalog) = project.collection(name).zip(project.catalog(name))?;
        let users = project.assistants().filter(|contract| contract.catalogs.contains_key(name));
        let max_age =
            max_age.or_else(|| users.filter_map(|contract| contract.evidence.max_age).min());
        let now = now.to_zoned_datetime(project.timezone().clone());
        Some(Self { name, collection, catalog, now, max_age })
    }

    /// Why a document is not current, if it is not.
    pub fn lapse(&self, document: &Document) -> Option<Lapse> {
        self.catalog.lapse(document, &self.now, self.max_age)
    }

    /// Whether a document has this id and is current.
    pub fn is_current(&self, id: &str) -> bool {
        self.catalog.get(id).is_some_and(|document| self.lapse(document).is_none())
    }

    /// All that is wrong with the documents, file by file.
    pub fn findings(&self) -> Vec<Finding<'a>> {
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

    /// Doubts about how files were read. The files are served, and may well be right.
    pub fn notes(&self) -> impl Iterator<Item = Finding<'a>> {
        self.collection.notes().iter().map(|note| Finding {
            collection: self.name,
            file: &note.problem.file,
            line: note.problem.line,
            source: None,
            code: match note.doubt {
                Doubt::GuessedEncoding => "guessed_encoding",
                Doubt::MisplacedMetadata => "misplaced_metadata",
            },
            message: note.problem.message.clone(),
        })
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
